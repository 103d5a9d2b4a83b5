import contextlib
import csv
import json
from functools import partial

import images
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import hdrjax
from hdrjax.faces import compose, inspect, load_dataset
from hdrjax.faces.annotations import read_notes
from hdrjax.faces.renderings import expose

HEADER = "file,x,y,width,height\n"
CLEAN = HEADER + "in/é.tif,1,2.5,10,12\nin/é.tif,20,3,8,9\nout/b.tif,0,0,5,6\n"
EXPECTED = [
    ("in/é.tif", "in", [[1, 2.5, 10, 12], [20, 3, 8, 9]]),
    ("out/b.tif", "out", [[0, 0, 5, 6]]),
    ("out/c.exr", "out", []),
]


@pytest.fixture
def data(tmp_path):
    hdrjax.write_hdr(tmp_path / "in/é.tif", np.ones((30, 40)), bits=16)
    for name in ("out/b.tif", "out/c.exr"):
        hdrjax.write_hdr(tmp_path / name, np.ones((30, 40)))
    return tmp_path


def loaded(folder, **options):
    return [(i.name, i.scene, i.faces.tolist()) for i in load_dataset(folder, **options)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace("2.5", "2,5").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        f"Faces, 2026\n\n{CLEAN},,,,\nout/c.exr,,,,\n".replace("file,x", "File , X").encode(),
        CLEAN.replace("in/é", "in\\e\u0301").replace("out/", "").replace("\n", ",\r").encode(),
    ],
)
def test_a_csv_as_spreadsheets_save_it(data, content):
    (data / "boxes.csv").write_bytes(content)
    assert loaded(data) == EXPECTED


def test_coco(data):
    boxes = [(i, box) for i, (_, _, own) in enumerate(EXPECTED) for box in own]
    coco = {
        "images": [{"id": i, "file_name": row[0]} for i, row in enumerate(EXPECTED)],
        "categories": [{"id": 1, "name": "person"}, {"id": 2, "name": "Face"}],
        "annotations": [{"image_id": i, "category_id": 2, "bbox": box} for i, box in boxes]
        + [{"image_id": 2, "category_id": 1, "bbox": [0, 0, 9, 9]}],
    }
    (data / "faces.json").write_text(json.dumps(coco))
    assert loaded(data) == EXPECTED


def test_voc_counts_pixels_from_one(data):
    for name, _, boxes in EXPECTED:
        objects = "".join(
            f"<object><name>face</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
            f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for x, y, w, h in boxes
        )
        text = f"<annotation><filename>{(data / name).name}</filename>{objects}</annotation>"
        (data / name).with_suffix(".xml").write_text(text, encoding="utf-8")
    assert loaded(data) == EXPECTED


def test_scenes_from_a_column(data):
    (data / "boxes.csv").write_text(CLEAN, encoding="utf-8")
    (data / "images.csv").write_text("file,group,Room\nb.tif,1,hall\nc.exr,2,hall\n")
    assert [scene for _, scene, _ in loaded(data)] == ["in", "1", "2"]
    assert [scene for _, scene, _ in loaded(data, scene_column="room")] == ["in", "hall", "hall"]
    with pytest.raises(hdrjax.InputError, match="a column 'place'"):
        load_dataset(data, scene_column="place")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "gone.tif,1,1,5,5", "line 2: 'gone.tif' is not an image"),
        (HEADER + "b.tif,36,1,5,5", "b.tif: is 40 x 30; the box 36, 1, 5, 5 is outside"),
        (HEADER + "b.tif,1,-1,5,5", "outside"),
        (HEADER + "b.tif,1,1,0,5", "no area"),
        (HEADER + "b.tif,nan,1,5,5", "no area"),
        (HEADER + "b.tif,1,1,5", "height is ''"),
        (HEADER + 'b.tif,"1,024",1,5,5', "thousands"),
        (HEADER + "b.tif,1,5,1,5,5", "more cells"),
        (HEADER + "b.tif,1,1,5,5\n" * 2, "twice"),
        ("b.tif,1,1,5,5", "no header"),
    ],
)
def test_refusals_come_before_any_work(command, data, text, cause):
    (data / "boxes.csv").write_text(text)
    status, _, errors = command(
        "faces", "benchmark", data, "--detectors", "vj_alt", "-o", data / "o"
    )
    assert (status, errors.count("\n")) == (1, 1)
    assert cause in errors
    assert not list(data.glob("o/*"))


def test_inspect(command, tmp_path):
    for name, (black, peak) in {"a": (0, 65535), "b": (1, 62000), "c": (4, 65535)}.items():
        counts = np.full((40, 50), black, np.uint32 if name == "b" else np.uint16)
        counts[0, 0], counts[10:20, :10] = 0, peak
        tifffile.imwrite(tmp_path / f"{name}.tif", counts)
    status, printed, _ = command("faces", "inspect", tmp_path, "-o", tmp_path / "o")
    assert status == 0
    for words in (
        "a.tif: 65,535:1; 5.000%",
        "c.tif: 16,384:1",
        "2 of 3",
        "1 are above 65,000:1: 33",
    ):
        assert words in printed
    with (tmp_path / "o/ranges.csv").open() as file:
        assert [row["passes_filter"] for row in csv.DictReader(file)] == ["True", "True", "False"]
    assert hdrjax.read_photo(tmp_path / "o/a.tif.png").max() == 255
    assert inspect(counts / np.float32(4096)).dynamic_range == 16384
    assert inspect(counts).histogram[[0, -1]].tolist() == [1900, 100]
    assert inspect(0 * counts).dynamic_range == inspect(-1.0 * counts).dynamic_range == 0
    for wrong, cause in ((np.nan * counts, "NaN"), (np.ones((4, 4, 4)), "shape")):
        with pytest.raises(hdrjax.InputError, match=cause):
            inspect(wrong)


def test_ranges_are_the_stand_ins_own(reference):
    with (reference / "faces/wdr/images.csv").open() as file:
        for row in csv.DictReader(file):
            seen = inspect(hdrjax.read_hdr(reference / "faces/wdr" / row["file"]))
            assert seen.dynamic_range == pytest.approx(int(row["dynamic_range"]), abs=1)


def test_composed_boxes_are_exact(command, tmp_path):
    portrait = np.full((200, 160), 60, np.uint8)
    portrait[50:150, 40:120] = 240
    hdrjax.write_photo(tmp_path / "people/a.png", portrait)
    (tmp_path / "people/boxes.csv").write_text(HEADER + "a.png,40,50,80,100")
    hdrjax.write_hdr(tmp_path / "places/hall.exr", images.scene(64, 128))
    job = (
        "faces",
        "compose",
        tmp_path / "people",
        tmp_path / "places",
        "--count",
        3,
        "--size",
        400,
        "--difficulty",
        "easy",
    )
    assert [command(*job, "-o", tmp_path / out)[0] for out in "aba"] == [0, 0, 1]
    for image in load_dataset(tmp_path / "a"):
        counts = tifffile.imread(image.path)
        assert (counts.dtype, counts.max(), image.scene) == (np.uint16, 65535, "hall.exr")
        np.testing.assert_array_equal(counts, tifffile.imread(tmp_path / "b" / image.name))
        assert 1 <= len(image.faces) <= 4
        for x, y, width, height in image.faces.round().astype(int):
            down = counts[y - 2 : y + height + 2, x + width // 2 - 4 :][:, :8].mean(1)
            across = counts[y + height // 2 - 4 :, x - 2 : x + width + 2][:8].mean(0)
            for line in (down, across):
                assert min(line[3] / line[0], line[-4] / line[-1]) > 4
            assert 0 < counts[y + 3 : y + height - 3, x + width // 2].std() < down[3] < 65535 / 3


@pytest.mark.parametrize("view", [images.scene(64, 128), np.ones((64, 128))])
def test_composed_scenes_pass_the_filter_and_one_exposure_loses_their_faces(tmp_path, view):
    for name in "abcd":
        hdrjax.write_photo(tmp_path / f"people/{name}.png", np.full((40, 40), 200, np.uint8))
    (tmp_path / "people/boxes.csv").write_text(
        HEADER + "".join(f"{name}.png,12,10,16,20\n" for name in "abcd")
    )
    hdrjax.write_hdr(tmp_path / "places/hall.tif", view)
    out = tmp_path / "places/out"  # a later run must not take these for panoramas
    job = partial(compose, tmp_path / "people", tmp_path / "places", out, size=64)

    def exposed_faces(**options):
        job(count=6, people=2, overwrite=True, **options)
        for image in load_dataset(out):
            assert image.scene == "hall.tif"
            counts = hdrjax.read_hdr(image.path)
            assert inspect(counts).dynamic_range >= 32768
            for x, y, width, height in image.faces.astype(int):
                yield np.median(expose(counts)[y : y + height, x : x + width])

    codes = [[*exposed_faces(**o)] for o in ({"difficulty": "easy"}, {}, {"difficulty": "hard"})]
    easy, usual, hard = np.median(codes, 1)
    assert np.shape(codes) == (3, 12)
    assert hard < usual < 16 < 32 < easy
    for options, cause in ({"difficulty": "harder"}, "'hard'"), ({"people": 5}, "1 to 4"):
        with pytest.raises(hdrjax.InputError, match=cause):
            job(**options)


@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN) - 1), st.sampled_from(',;"\n\0-.e9 é')), max_size=4
    )
)
def test_a_damaged_csv_gives_boxes_or_a_refusal(tmp_path_factory, changes):
    text = list(CLEAN)
    for place, character in changes:
        text[place] = character
    (path := tmp_path_factory.mktemp("csv") / "a.csv").write_text("".join(text), encoding="utf-8")
    with contextlib.suppress(hdrjax.InputError):
        assert all(note.box is None or len(note.box) == 4 for note in read_notes(path))
