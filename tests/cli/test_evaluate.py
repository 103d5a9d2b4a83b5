import csv
import html
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import images
import numpy as np
import pytest
import tifffile
from scipy.stats import ttest_1samp

import hdrjax

NAMES = ["plain", "=1+1 <img src=x onerror=alert(1)> & |_"]
QUICK = ("--metrics", "pu21_psnr", "highlight_error")


@pytest.fixture(autouse=True)
def data_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(NAMES):
        scene = images.scene(seed=seed)
        hdrjax.write_photo(f"data/ldr/{name}.png", images.to_codes(scene))
        hdrjax.write_hdr(f"data/hdr/{name}.exr", scene / 50)
        for folder, gain in (("peer", 1), ("scaled", 1000)):
            hdrjax.write_hdr(f"{folder}/{name}.exr", gain * np.minimum(scene, 3 + 9 * seed) ** 0.95)


def read(name):
    with Path("out", name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def scores(method, metric="pu21_psnr"):
    return [float(row[metric]) for row in read("scores.csv") if row["method"] == method]


@pytest.mark.parametrize("alignment", ["gain", "percentiles", "response", "none"])
def test_an_alignment_removes_the_scale(command, alignment):
    arguments = ("data", "--predictions", "peer", "scaled", "--align", alignment, "-o", "out")
    assert command("evaluate", *arguments, *QUICK)[0] == 0
    assert np.allclose(scores("peer"), scores("scaled"), atol=0.01) == (alignment != "none")
    assert {row["alignment"] for row in read("scores.csv") + read("summary.csv")} == {alignment}


def test_shards_merge_into_the_result_of_one_run(command, monkeypatch):
    run = ("evaluate", "data", "--predictions", "peer", *QUICK)
    assert "output folder" in command(*run, "--shard", "0/3")[2]
    assert command(*run, "-o", "one")[0] == 0
    assert [command(*run, "-o", "out", "--shard", f"{n}/3")[0] for n in (2, 1, 0)] == [0] * 3
    assert os.listdir("out") == ["work"]
    monkeypatch.delattr("hdrjax.evaluation.scoring.score")
    assert command(*run, "-o", "out")[0] == 0
    for path in Path("one").glob("*.*"):
        assert path.read_bytes() == Path("out", path.name).read_bytes()
    with pytest.raises(hdrjax.InputError, match="function"):
        hdrjax.evaluate("data", models=np.sqrt, out="out", shard=(0, 2))


def test_the_outputs_agree_and_keep_names_as_text(command):
    status, printed, _ = command("evaluate", "data", "-o", "out", *QUICK, "--peak", "4000")
    assert status == 0
    assert printed == Path("out/table.md").read_text(encoding="utf-8")
    assert read("scores.csv")[0]["image"] == f"'{NAMES[1]}"
    assert float(read("scores.csv")[0]["reference_peak_nits"]) == pytest.approx(4000)
    settings = json.loads(Path("out/settings.json").read_text())
    assert (settings["peak"], settings["hdrjax"]) == (4000, hdrjax.__version__)

    gains = np.subtract(scores("hdrjax"), scores("doing nothing"))
    (paired,) = (r for r in read("summary.csv") if r["less"] and r["metric"] == "pu21_psnr")
    found = [float(paired[key]) for key in ("low", "mean", "high")]
    low, high = ttest_1samp(gains, 0).confidence_interval()
    np.testing.assert_allclose(found, [low, gains.mean(), high], atol=1e-6)
    assert f"{gains.mean():+.2f}" in printed
    best = max(np.mean(scores("hdrjax")), np.mean(scores("doing nothing")))
    assert rf"\textbf{{{best:.2f}}}" in Path("out/table.tex").read_text(encoding="utf-8")

    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    worst, best = np.array(sorted(NAMES))[np.argsort(scores("hdrjax"))]
    assert page.index(f"<h3>{html.escape(worst)}") < page.index(f"<h3>{html.escape(best)}")
    assert "--overwrite" in command("evaluate", "data", "-o", "out")[2]


def test_named_methods_with_a_suffix_and_a_baseline(command):
    for name in NAMES:
        Path(f"peer/{name}.exr").rename(f"peer/{name}_out.exr")
    arguments = ("data", "--predictions", "Ours=peer", "Theirs=scaled", "-o", "out", *QUICK)
    status, printed, _ = command("evaluate", *arguments, "--baseline", "Theirs")
    assert (status, "Each method less Theirs" in printed) == (0, True)
    assert {row["method"] for row in read("summary.csv") if row["less"] == "Theirs"} == {
        "doing nothing",
        "Ours",
    }
    for name in NAMES:
        shutil.copy(f"data/hdr/{name}.exr", f"peer/{name}_gt.exr")
    assert "--suffix" in command("evaluate", *arguments)[2]
    assert command("evaluate", *arguments, "--suffix", "_out")[0] == 0
    np.testing.assert_allclose(scores("Ours"), scores("Theirs"), atol=0.01)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -0.01])
def test_a_diverged_prediction_is_named_and_never_best(command, value):
    nearly_perfect = {name: images.scene(seed=seed) for seed, name in enumerate(NAMES)}
    nearly_perfect["plain"][5, 5] = value
    for name, pixels in nearly_perfect.items():
        Path(f"peer/{name}.exr").unlink()
        tifffile.imwrite(f"peer/{name}.tif", pixels, photometric="rgb")
    status, printed, errors = command("evaluate", "data", "--predictions", "peer", *QUICK)
    row = next(line for line in printed.splitlines() if line.startswith("| peer"))
    named = "peer, plain: the prediction has NaN or infinite" in errors
    assert (status, named, "**" in row) == (
        (0, False, True) if value == -0.01 else (1, True, False)
    )


def test_missing_and_wrong_predictions_are_reported(command):
    Path("peer/plain.exr").unlink()
    hdrjax.write_hdr("scaled/plain.exr", np.ones((5, 6)))
    status, printed, errors = command("evaluate", "data", "--predictions", "peer", "scaled", *QUICK)
    assert (status, printed.count("only 1 of 2 images")) == (1, 4)
    assert "no prediction" in errors
    assert "6 x 5" in errors


@pytest.mark.parametrize(
    "layout",
    [
        ("set/01/input.png", "set/01/gt.hdr", "set/01/theirs.hdr"),
        (
            "set/input/clip_95/1.png",
            "set/reference/1.exr",
            "set/reconstructions/theirs/clip_95/1.exr",
        ),
    ],
)
def test_results_that_come_with_a_data_set(command, layout):
    hdrjax.write_photo(layout[0], images.photo())
    hdrjax.write_hdr(layout[1], images.scene())
    hdrjax.write_hdr(layout[2], images.scene() * 1.3)
    assert command("evaluate", "set", "--predictions", "theirs", "-o", "out", *QUICK)[0] == 0
    assert scores("theirs")[0] > 50


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("data --nits 1", "look relative"),
        ("data --peak 1", "cd/m²"),
        ("data --metrics hdrvpd3", "'hdrvdp3'"),
        ("data --align gian", "'gain'"),
        ("data --predictions absent", "neither a folder"),
        ("peer", "has no photo"),
        ("data --predictions data/ldr", "holds no HDR image"),
        ("data --predictions a=peer a=scaled", "names two methods"),
        ("data --baseline hdrjx", "'hdrjax'"),
        ("data --figure plane", "'plain'"),
        ("data -o peer/plain.exr/out", "peer/plain.exr/out"),
    ],
)
def test_refusals(command, arguments, cause):
    status, _, errors = command("evaluate", *arguments.split())
    assert (status, cause in errors) == (1, True)


def test_a_relative_prediction_is_not_taken_for_absolute(command):
    for name in NAMES:
        hdrjax.write_hdr(f"data/hdr/{name}.exr", 203 * hdrjax.read_hdr(f"data/hdr/{name}.exr") * 50)
    arguments = ("data", "--nits", 1, "--align", "none", "--predictions", "peer", "-o", "out")
    assert "look relative" in command("evaluate", *arguments, *QUICK)[2]
    assert min(scores("doing nothing")) > 15


def test_a_photo_is_no_reference(command):
    shutil.copy("data/ldr/plain.png", "data/hdr/plain.exr")
    assert "PNG photo" in command("evaluate", "data", *QUICK)[2]


def test_scores_equal_an_independent_scorers(command, reference):
    script = [sys.executable, reference / "reconstruction/score.py", "data", "peer"]
    psnr, stops, *_ = subprocess.check_output(script, text=True).splitlines()[-1].split("|")
    command("evaluate", "data", "--predictions", "peer", "-o", "out", *QUICK)
    assert np.mean(scores("peer")) == pytest.approx(float(psnr), abs=0.01)
    assert np.mean(scores("peer", "highlight_error")) == pytest.approx(float(stops), abs=0.002)
