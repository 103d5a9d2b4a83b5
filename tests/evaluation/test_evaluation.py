import shutil
import subprocess
import tempfile
from pathlib import Path

import images
import numpy as np
import pytest

import hdrjax
from hdrjax import InputError
from hdrjax.core import uncertainty
from hdrjax.evaluation import Row, scoring, trial
from hdrjax.evaluation.estimates import summarise
from hdrjax.evaluation.predictions import find_predictions
from hdrjax.evaluation.protocol import metric_names
from hdrjax.evaluation.references import find_pairs
from hdrjax.files import stored_work
from hdrjax.reports import comparison

QUICK = {"metrics": ["pu21_psnr", "highlight_error"]}
PEER = {"predictions": "peer", **QUICK}
SHOTS = {"1": (0, 1), "10": (0, 2), "2": (1, 1)}
"""Each image's scene and exposure."""


@pytest.fixture(autouse=True)
def data_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, (seed, exposure) in SHOTS.items():
        scene = exposure * images.scene(seed=seed)
        hdrjax.write_photo(f"data/ldr/{name}.png", images.to_codes(scene))
        hdrjax.write_hdr(f"data/hdr/{name}.exr", scene)
        hdrjax.write_hdr(f"peer/{name}.exr", np.minimum(scene, 4))


@pytest.fixture
def scored(monkeypatch):
    """A list that grows with each pair that is scored, and not recalled."""
    calls, score = [], scoring.score
    monkeypatch.setattr(scoring, "score", lambda *a, **k: calls.append(1) or score(*a, **k))
    return calls


def test_functions_are_scored_and_exposures_are_one_scene():
    def diverged(codes):
        return np.where(codes == codes.max(), np.nan, codes)

    with pytest.warns(UserWarning, match="diverged, 10: the prediction has NaN"):
        result = hdrjax.evaluate("data", models=[images.undo_srgb, diverged], **QUICK)
    assert [row.scene for row in result.rows[::3]] == [0, 0, 1]
    same = result.differences["undo_srgb"]["doing nothing"]["pu21_psnr"]
    assert (same.mean, same.images, same.scenes) == (pytest.approx(0, abs=1e-3), 3, 2)
    assert result.means["diverged"]["pu21_psnr"].images == 0
    Path("scenes.csv").write_text("image,scene\n1,a\n10,b\n2,b\n")
    result = hdrjax.evaluate("data", scenes="scenes.csv", **PEER)
    assert [row.scene for row in result.rows[::2]] == [0, 1, 1]


def test_more_images_of_the_same_scenes_make_nothing_surer():
    def difference(copies):
        rows = [
            Row(f"{scene} {copy}", scene, method, 0, {"psnr": 20 + gain * (method == "new")})
            for scene, gain in enumerate([1, 2, 3, 4, -0.5])
            for copy in range(copies)
            for method in ("old", "new")
        ]
        return summarise(rows, ["psnr"])[1]["new"]["old"]["psnr"]

    one, many = difference(1), difference(20)
    assert many._replace(images=5) == pytest.approx(one)
    assert one.low < one.mean == pytest.approx(1.9)
    assert one.p == 4 / 32  # all signs alike, or all but that of the -0.5


@pytest.mark.parametrize("scenes", [2, 5, 17])
def test_intervals_hold_the_truth_95_times_in_100_however_few_the_scenes(scenes):
    scores = np.random.default_rng(0).normal(size=(scenes, 4000))
    rows = np.stack([scores, np.ones_like(scores)], -1)
    low, high = uncertainty.interval(rows, lambda sums: sums[..., 0] / sums[..., 1], scenes)
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.01)


def test_all_metrics_go_with_others():
    assert metric_names(["lighting_error", "all"]) == ("lighting_error", *metric_names("all"))


@pytest.mark.parametrize("scenes", [10, 40])
def test_p_values_are_even_where_there_is_no_difference(scenes):
    noise = np.random.default_rng(0).normal(size=(scenes, 400))
    assert np.mean(uncertainty.p_value(noise) <= 0.1) == pytest.approx(0.1, abs=0.04)
    assert 0 < uncertainty.p_value(noise + 9).max() < 0.002


def test_bad_references_are_all_named_before_any_work(scored):
    Path("data/hdr/2.exr").write_bytes(b"")
    hdrjax.write_hdr("data/hdr/10.exr", np.zeros((48, 64)))
    with pytest.raises(InputError, match=r"10\.exr: is black.*2\.exr: is empty"):
        hdrjax.evaluate("data", out="out", **PEER)
    assert not scored


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(scored, monkeypatch):
    def refuse(**_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # permissions do not bind root
    with pytest.raises(InputError, match="out: Permission denied"):
        hdrjax.evaluate("data", out="out", **PEER)
    assert not scored


def test_a_stopped_run_resumes_and_only_changes_are_redone(scored, monkeypatch):
    keep = stored_work.keep

    def keep_until_killed(*arguments):
        keep(*arguments)
        if len(scored) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(stored_work, "keep", keep_until_killed)
    monkeypatch.setattr(trial, "cores", lambda: 1)  # or two pairs could pass the count together
    with pytest.raises(KeyboardInterrupt):
        hdrjax.evaluate("data", out="out", **PEER)
    first = hdrjax.evaluate("data", out="out", **PEER)
    assert len(scored) == 6
    assert str(hdrjax.evaluate("data", out="out", **PEER)) == str(first)
    assert len(scored) == 6
    next(Path("out/work").glob("*.json")).write_text("{}")
    assert str(hdrjax.evaluate("data", out="out", **PEER)) == str(first)
    assert len(scored) == 7
    hdrjax.write_hdr("peer/2.exr", np.minimum(images.scene(seed=1), 2))
    with pytest.raises(InputError, match="--overwrite"):
        hdrjax.evaluate("data", out="out", **PEER)
    second = hdrjax.evaluate("data", out="out", overwrite=True, **PEER)
    assert len(scored) == 8
    assert second.means["peer"]["pu21_psnr"].mean < first.means["peer"]["pu21_psnr"].mean


def test_the_figure_has_a_column_a_method_and_shows_where_errors_are_seen():
    shutil.copytree("data/hdr", "perfect")
    hdrjax.evaluate("data", predictions="perfect", out="out", figure="2", **QUICK)
    figure = hdrjax.read_photo("out/figure.png")
    assert figure.shape[1] // comparison.SIDE == 3
    nothing, perfect, _ = np.array_split(np.array_split(figure, 3)[2][60:-10], 3, axis=1)
    unseen = comparison.VISIBILITY_COLOURS[0]
    assert (
        np.abs(perfect[:, 10:-10] - unseen).max() < 20 < np.abs(nothing[:, 10:-10] - unseen).max()
    )


def test_a_suffix_never_takes_one_image_for_another():
    Path("peer/1.exr").unlink()
    found, _ = find_predictions(Path("peer"), find_pairs(Path("data")), Path("data"), None)
    assert [[path.name for path in paths] for paths in found.values()] == [
        [],
        ["10.exr"],
        ["2.exr"],
    ]


def test_references_and_predictions_may_be_made_for_screens():
    for name in SHOTS:
        scene = hdrjax.read_hdr(f"data/hdr/{name}.exr").clip(max=30)
        Path(f"data/hdr/{name}.exr").unlink()
        hdrjax.write_hdr(f"data/hdr/{name}.avif", scene)
        hdrjax.write_hdr(f"mapped/{name}.jpg", scene)
    result = hdrjax.evaluate("data", predictions="mapped", alignment="none", **QUICK)
    assert result.means["mapped"]["highlight_error"].mean < 0.3
    assert result.means["doing nothing"]["highlight_error"].mean > 1


def test_a_model_is_given_the_photo_as_the_command_gives_it():
    for name in SHOTS:
        Path(f"data/ldr/{name}.png").unlink()
        hdrjax.write_hdr(f"data/ldr/{name}.jpg", hdrjax.read_hdr(f"data/hdr/{name}.exr"))
        hdrjax.write_hdr(
            f"peer/{name}.exr", hdrjax.reconstruct(hdrjax.read_image(f"data/ldr/{name}.jpg"))
        )
    result = hdrjax.evaluate("data", models="default", **PEER)
    assert result.differences["hdrjax"]["peer"]["pu21_psnr"].mean == pytest.approx(0, abs=0.01)
    assert result.differences["hdrjax"]["doing nothing"]["highlight_error"].mean < -0.5


def test_the_latex_table_is_ready_for_a_paper():
    names = ["(a) Müller_et_al. 100% & co", "[b] λ=0.1 \\input{x} фото 写真 ^~#$"]
    result = hdrjax.evaluate("data", predictions=dict.fromkeys(names, "peer"), **QUICK)
    table = result.latex()
    for part in (r"\toprule", r"PSNR $\uparrow$", r"error $\downarrow$", "(dB)", r"M\"{u}ller\_"):
        assert part in table
    rows = table.split(r"\midrule")[1].split(r"\bottomrule")[0].strip().splitlines()
    assert [row.count(r"\textbf") for row in rows] == [0, 2, 2]
    assert table.isascii()
    if shutil.which("pdflatex"):
        start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        Path("paper.tex").write_text(f"{start}\n{table}\\end{{document}}")
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True)
