import csv
import shutil
from functools import partial
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import hdrjax
from hdrjax.faces import Detections, Detector, benchmark, load_dataset, renderings, sources
from hdrjax.faces.detectors import Thresholded
from hdrjax.faces.results import collect
from hdrjax.faces.work import Work

NAMES = ("dim/=1+1.tif", "dim/<img src=x>.tif", "lit/c.tif", "lit/empty.tif")


def bright_patch(picture):
    """Finds the 'face': whatever is brighter than the wall, left of the lamp."""
    rows, columns = np.nonzero(picture[:, :40] > int(picture[0, 0]) + 8)
    box = [[columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]] if len(rows) else []
    return Detections(np.array(box), np.ones(len(box)))


class Counted:
    def __init__(self, most=np.inf):
        self.calls, self.most = 0, most

    def detect(self, picture):
        if self.calls >= self.most:
            raise KeyboardInterrupt
        self.calls += 1
        return bright_patch(picture)

    def detector(self, settings="1"):
        return Detector("patch", lambda: self.detect, settings)


@pytest.fixture
def data(tmp_path):
    for index, name in enumerate(NAMES):
        image = np.full((48, 64), 0.01 + 0.001 * index)
        image[10:30, 10:26] *= 1 if "empty" in name else 3
        image[:4, 60:] = 60
        hdrjax.write_hdr(tmp_path / "data" / name, image, bits=16)
    rows = [f"{name},{0 if name == NAMES[0] else 10},10,16,20" for name in NAMES[:3]]
    (tmp_path / "data/boxes.csv").write_text("\n".join(["file,x,y,width,height", *rows]))
    return tmp_path / "data"


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_tables_and_report(data, tmp_path):
    blind = Detector("<b>blind", lambda: lambda _: Detections([]), "")
    out, detectors = tmp_path / "out", [Counted().detector(), blind]
    results = benchmark(data, out, operators=["reinhard", "schlick"], detectors=detectors)
    assert results.counts.sum(0)[0].tolist() == [[2, 1, 1, 1], [0, 0, 3, 1]]
    rows = table(out / "accuracy.csv")
    assert rows[0] == {"operator": "reinhard", "patch": "60.0", "<b>blind": "25.0"}
    assert [row["patch"] for row in rows[2:]] == ["60.0"] * 2
    assert [*table(out / "scenes.csv")[0].values()][2:] == ["33.33", "100.0", "66.67", "66.67"]
    seeing, unseeing = table(out / "scores.csv")[:2]
    assert [seeing[k] for k in ("precision", "recall", "average_precision")] == [
        "66.67",
        "66.67",
        "44.44",
    ]
    assert float(seeing["accuracy_low"]) < 60 < float(seeing["accuracy_high"])
    assert unseeing["precision"] == unseeing["average_precision"] == ""
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page
    assert "<b>blind" not in page
    assert hdrjax.read_photo(out / "faces.png").shape[1] > 4 * 96
    assert "cannot be told from it: schlick" in page
    assert {row["tied"] for row in table(out / "comparisons.csv")} == {"True"}
    # Under a lamp of 60, the misplaced box has the wall's light, and the others their faces'.
    medians = 60 / 2**results.darkness
    np.testing.assert_allclose(medians[[1, 0, 2]], [0.01, 0.033, 0.036], rtol=0.03)
    band = [*table(out / "brightness.csv")[0].values()]
    assert band == ["10 to 12", "2", "reinhard", "patch", "100.0"]
    frames = hdrjax.read_photo(out / "frames.png")
    red, green = (np.argwhere((frames == c).all(2)) for c in ([255, 48, 48], [0, 192, 96]))
    assert np.ptp(green, 0).tolist() == [20, 16]  # the one box that is not where its face is
    assert np.ptp(red[:, 0]) == 20


def doubtful(picture):
    """Sure of the lamp, less so of the place of two faces, and least of a corner."""
    return Detections([[60, 0, 4, 4], [10, 10, 16, 20], [0, 40, 8, 8]], np.array([0.9, 0.6, 0.2]))


def test_a_threshold_moves_the_accuracy_but_not_the_curve(data, tmp_path):
    def run(create, **options):
        detectors = [Detector("d", create, "", threshold=0.8)]
        return benchmark(
            data, tmp_path, operators=[], detectors=detectors, overwrite=True, **options
        )

    strict = run(lambda: Thresholded(doubtful, 0.8))
    lenient = run(pytest.fail, thresholds={"d": 0.6})  # it is not made again
    assert [r.counts.sum(0)[0, 0].tolist() for r in (strict, lenient)] == [
        [0, 4, 3, 0],
        [2, 6, 1, 0],
    ]
    assert strict.average_precision[0] == lenient.average_precision[0] == pytest.approx(100 / 6)
    points = [[*row.values()][2:] for row in table(tmp_path / "curves.csv")[:3]]
    assert points == [["0.9", "0.0", "0.0"], ["0.6", "25.0", "66.67"], ["0.2", "16.67", "66.67"]]


def test_faces_that_nothing_finds_can_be_dropped(data, tmp_path):
    def detect(picture):
        found = bright_patch(picture)
        return Detections([*found.boxes, [0, 10, 16, 20]], np.append(found.scores, 0.1))

    (data / NAMES[1]).unlink()
    hdrjax.write_hdr(data / NAMES[0], np.ones((48, 64)))
    (data / "boxes.csv").write_text(
        f"file,x,y,width,height\n{NAMES[0]},0,10,16,20\n{NAMES[2]},10,10,16,20"
    )
    run = partial(benchmark, data, operators=[], detectors=[Detector("d", lambda: detect, "", 0.5)])
    assert run(tmp_path / "all").counts.sum(0)[0, 0].tolist() == [1, 0, 1, 1]
    with pytest.warns(UserWarning, match="left out: 1 faces"):
        results = run(tmp_path / "found", drop_unfound=True)
    assert results.counted.tolist() == [False, True]
    assert results.counts.sum(0)[0, 0].tolist() == [1, 0, 0, 1]
    assert results.curves[renderings.EXPOSURE, "d"].precision.tolist() == [100, 100 / 3]


def test_copies_of_an_image_keep_their_own_faces(data, tmp_path):
    shutil.copy(data / NAMES[0], data / NAMES[3])
    run = partial(benchmark, data, operators="reinhard", detectors=Counted().detector(), workers=1)
    assert run(tmp_path / "out").counts.sum(0)[0, 0].tolist() == [2, 2, 1, 0]
    assert f"{NAMES[0]}: missed in 3 of 3" in (tmp_path / "out/report.html").read_text("utf-8")


def test_only_what_is_missing_or_changed_is_done(data, tmp_path):
    def calls(counter=None, settings="1", **options):
        counter = counter or Counted()
        options = {"operators": ["reinhard"], "workers": 1} | options
        benchmark(data, tmp_path / "out", detectors=[counter.detector(settings)], **options)
        return counter.calls

    with pytest.raises(KeyboardInterrupt):
        calls(Counted(most=5))
    assert [calls(), calls()] == [7, 0]
    damages = [b"", b'{"faces": [[1', bytes(90), b"\xff\xfe\xfd", b"[]", b"{}"]
    for path, content in zip((tmp_path / "out/work").glob("*/*"), damages, strict=False):
        path.write_bytes(content)
    assert calls() == len(damages)
    with pytest.raises(hdrjax.InputError, match="--overwrite"):
        calls(settings="2")
    again = partial(calls, overwrite=True)
    assert [again(settings="2"), again(scale=3.0), again()] == [12, 4, 0]
    hdrjax.write_hdr(data / NAMES[2], np.ones((48, 64)))
    assert again() == 3
    (data / "boxes.csv").write_text(f"file,x,y,width,height\n{NAMES[0]},10,10,16,20")
    assert again() == 0
    assert table(tmp_path / "out/accuracy.csv")[0]["patch"] == "75.0"

    def own(gain):
        return {"mine": lambda rgb: gain * rgb}

    assert [again(operators=own(gain)) for gain in (0.01, 0.01, 0.02)] == [4, 0, 4]


def test_work_is_filed_under_the_code_that_made_it(monkeypatch):
    texts = dict(sources._sources())
    monkeypatch.setattr(sources, "_sources", lambda: texts)

    def keys():
        parts = *renderings.choose(["drago", "gu"], None), hdrjax.faces.load_detector("vj_alt")
        return np.array([part.settings for part in parts])

    gu = hdrjax.tonemap.OPERATORS["gu"].apply.__module__.rpartition(".")[2]
    for module, changed in {
        f"tonemap/{gu}": [0, 1, 0, 1, 0],
        "tonemap/parts": [1, 1, 0, 1, 0],
        "faces/renderings": [1, 1, 1, 1, 0],
        "faces/detectors": [0, 0, 0, 0, 1],
        "faces/findings": [0, 0, 0, 0, 0],
    }.items():
        before = keys()
        texts[f"hdrjax.{module}".replace("/", ".")] += "CHANGED = 1\n"
        assert (keys() != before).tolist() == changed, module


def test_a_large_table_in_an_operator_of_ones_own_is_part_of_its_code():
    def key(last):
        gains = np.append(np.ones(4999), last)
        return renderings.choose({"mine": lambda rgb: jnp.asarray(gains)[rgb.astype(int)]}, None)[
            0
        ].settings

    assert key(1) == key(1) != key(2)


def test_work_that_version_1_stored_opens_and_is_kept(tmp_path):
    stored = Path(__file__).with_name("stored_work_1")
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    images, detector = load_dataset(tmp_path / "data"), Counted().detector()
    row = renderings.Rendering("reinhard", pytest.fail, "0.2.0 None reinhard")
    results = collect(Work(tmp_path / "work"), images, [row], [detector], np.zeros(1))
    assert results.counts.ravel().tolist() == [1, 0, 0, 0]
    assert benchmark(images, tmp_path, operators=["reinhard"], detectors=[detector]).accuracy.all()
    for path in stored.glob("work/*/*"):
        assert (tmp_path / path.relative_to(stored)).read_bytes() == path.read_bytes()


def test_shards_in_separate_folders_merge(data, tmp_path):
    run = partial(benchmark, data, operators=["reinhard"], workers=1)
    counter = Counted()
    for index in range(3):
        assert not run(tmp_path / str(index), detectors=[counter.detector()], shard=(index, 3))
        shutil.copytree(tmp_path / str(index), tmp_path / "all", dirs_exist_ok=True)
    merged = run(tmp_path / "all", detectors=[counter.detector()])
    assert counter.calls == 12
    whole = run(tmp_path / "one", detectors=[counter.detector()])
    np.testing.assert_array_equal(merged.counts, whole.counts)


def test_the_command_names_what_did_not_run(command, data):
    job = ("faces", "benchmark", data, "--operators", "reinhard", "--out", data / "out")
    status, _, errors = command(*job, "--detectors", "vj_alt", "yolov3")
    assert (status, "yolov3=FILE.weights" in errors) == (1, True)
    for wrong, cause in (
        ("mmod=-2", "from -1 to"),
        ("mod=1", "one of vj_alt,"),
        ("mmod=nan", "from"),
    ):
        status, _, errors = command(*job, "--thresholds", wrong)
        assert (status, cause in errors) == (1, True)
    status, printed, errors = command(*job, "--least-range", 5000, "--thresholds", "vj_alt=5")
    assert "Thresholds: vj_alt 5, vj_alt_tree 3" in printed.replace("\\", "")
    assert status == 0
    assert "mtcnn=FOLDER" in errors
    assert "left out: 1 images" in errors
    assert "on 3 images" in printed
    columns = ["operator", "vj_alt", "vj_alt_tree", "vj_default", "mmod"]
    assert [*table(data / "out/accuracy.csv")[0]] == columns
