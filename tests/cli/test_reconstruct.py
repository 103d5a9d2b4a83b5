import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import images
import jax
import numpy as np
import pytest

import hdrjax

PHOTO = images.photo()


@pytest.fixture(autouse=True)
def photo_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hdrjax.write_photo("in/a.png", PHOTO)


def listing(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != ".hdrjax.jsonl")
    return sorted(p.relative_to(folder).as_posix() for p in files)


@pytest.mark.parametrize("out", ["a.exr", "a.hdr", "new/a.tif"])
def test_the_command_equals_the_library(command, out):
    status, printed, _ = command("reconstruct", "in/a.png", "-o", out)
    expected = hdrjax.reconstruct(PHOTO)
    assert status == 0
    error = np.abs(hdrjax.read_hdr(out) - expected) / expected.max(-1, keepdims=True)
    assert error.max() < (1 / 128 if out == "a.hdr" else 1e-3)
    clipped = np.mean(PHOTO.max(-1) >= 247)
    for words in ("curve: ", f"{clipped:.2%}", f"peak: {expected.max():.1f}", "range: "):
        assert words in printed


@pytest.mark.parametrize(("white", "tolerance"), [(10, 1e-3), (1e9, 1e-6)])
def test_half_floats_are_used_only_if_they_hold_the_result(command, white, tolerance):
    np.save("curve.npy", curve := np.append(np.linspace(0, 1, 255), white))
    assert command("reconstruct", "in/a.png", "-o", "a.exr", "--response", "curve.npy")[0] == 0
    expected = hdrjax.reconstruct(PHOTO, response=curve)
    np.testing.assert_allclose(hdrjax.read_hdr("a.exr"), expected, rtol=tolerance)
    assert np.array_equal(hdrjax.read_hdr("a.exr"), expected) == (white > 65504)


def test_a_known_curve_and_no_clipping_are_reported(command):
    hdrjax.write_photo("dark.png", PHOTO // 2)
    _, printed, _ = command("reconstruct", "dark.png", "-o", "a.exr", "--response", "srgb")
    assert "curve: sRGB" in printed
    assert "no highlights" in printed


def test_a_cameras_curve_is_reported_as_estimated(command):
    shutil.copy(Path(__file__).parents[2] / "docs/rocket.jpg", "rocket.jpg")
    assert "curve: estimated" in command("reconstruct", "rocket.jpg", "-o", "a.exr")[1]


def test_the_preview_shows_the_lamp_at_minus_four(command):
    assert command("reconstruct", "in/a.png", "-o", "a.exr", "--preview")[0] == 0
    sheet = hdrjax.read_photo("a.preview.png").astype(int)
    panel = {(r, c): sheet[24 + 72 * r :, 4 + 154 * c :][:48, :64] for r in (0, 1) for c in (0, 2)}
    np.testing.assert_array_equal(panel[0, 0], PHOTO)
    assert abs(np.median(panel[1, 0]) - np.median(PHOTO)) < 8
    assert panel[1, 2].max() > panel[0, 2].max() + 40


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.jpg -o a.exr", "absent.jpg: No such file"),
        ("cut.png -o a.exr", "cut.png"),
        ("text.jpg -o a.exr", "text.jpg: is not an image"),
        ("old.exr -o a.exr", "already an HDR"),
        ("in/a.png -o a.gif", "must end in"),
        ("in/a.png -o old.exr", "--overwrite"),
        ("b.tif -o ./b.tif --overwrite", "never replaced"),
        ("b.tif -o link.tif --overwrite", "never replaced"),
        ("in/a.png -o a.exr --preview in/a.png --overwrite", "never replaced"),
        ("in/a.png -o a.tif --preview a.tif", "twice"),
        ("in -o a.exr", "must be a folder"),
        ("in/a.png -o a.exr --model absent", "absent"),
        ("in/a.png -o text.jpg/a.exr", "text.jpg"),
    ],
)
def test_refusals_are_one_line_and_change_nothing(command, tmp_path, arguments, cause):
    (tmp_path / "cut.png").write_bytes((tmp_path / "in/a.png").read_bytes()[:2000])
    (tmp_path / "text.jpg").write_text("hello")
    hdrjax.write_hdr("old.exr", images.scene())
    hdrjax.write_photo("b.tif", PHOTO)
    (tmp_path / "link.tif").symlink_to("b.tif")
    before = {name: (tmp_path / name).read_bytes() for name in listing(tmp_path)}
    status, _, errors = command("reconstruct", *arguments.split())
    assert (status, errors.count("\n")) == (1, 1)
    assert cause in errors
    assert {name: (tmp_path / name).read_bytes() for name in listing(tmp_path)} == before


def test_a_folder_survives_a_bad_file_and_resumes(command, tmp_path):
    for name in ("in/a.jpg", "in/sub/b.v2.png"):
        hdrjax.write_photo(name, PHOTO[::-1])
    (tmp_path / "in/bad.png").write_text("no")
    status, _, errors = command("reconstruct", "in", "-o", "out")
    assert status == 1
    assert "bad.png" in errors
    assert listing(tmp_path / "out") == ["a.jpg.exr", "a.png.exr", "sub/b.v2.exr"]

    hdrjax.write_photo("in/bad.png", PHOTO)
    status, printed, _ = command("reconstruct", "in", "-o", "out")
    assert (status, printed.count("->"), "kept 3" in printed) == (0, 1, True)
    assert (tmp_path / "out/bad.exr").read_bytes() == (tmp_path / "out/a.png.exr").read_bytes()


def test_outputs_inside_the_input_are_not_read_again(command, tmp_path):
    for _ in range(2):
        assert command("reconstruct", "in", "-o", "in/out", "--format", "tif", "--preview")[0] == 0
    assert listing(tmp_path / "in") == ["a.png", "out/a.preview.png", "out/a.tif"]


@pytest.mark.parametrize("job", [("reconstruct", "exr"), ("tonemap", "png")])
def test_new_sizes_compile_nothing(command, caplog, job):
    for index, size in enumerate([(300, 400), (333, 517), (700, 401)]):
        hdrjax.write_photo(f"{index}/a.png", images.photo(*size))
        hdrjax.write_hdr(f"{index}/a.exr", images.scene(*size))
        caplog.clear()
        was = jax.config.jax_log_compiles
        jax.config.update("jax_log_compiles", True)  # the context manager does not reach threads
        try:
            assert command(job[0], index, "-o", "out", "--overwrite")[0] == 0
        finally:
            jax.config.update("jax_log_compiles", was)
        assert not index or "Compiling" not in caplog.text
    assert Path(f"out/a.{job[1]}").exists()


def test_every_device_is_used(tmp_path):
    for name in "bc":
        hdrjax.write_photo(f"in/{name}.png", PHOTO)
    code = """
import hdrjax.cli, hdrjax.reconstruction.model as f
apply = f._apply_to_tile
f._apply_to_tile = lambda *a: (done := apply(*a), print(f"device {done.device.id}"))[0]
hdrjax.cli.main(["reconstruct", "in", "-o", "out"])
"""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert {*re.findall(r"device (\d)", printed)} == {"0", "1"}
    assert len({path.read_bytes() for path in (tmp_path / "out").glob("*.exr")}) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_24_megapixels_take_under_one_and_a_quarter_gib():
    hdrjax.write_photo("large.jpg", PHOTO.repeat(84, 0).repeat(94, 1))
    code = "import sys, hdrjax.cli as c; assert not c.main(sys.argv[1:])"
    code += "; print(open('/proc/self/status').read())"
    line = [sys.executable, "-c", code, "reconstruct", "large.jpg", "-o", "large.exr"]
    printed = subprocess.check_output(line, env=os.environ | {"JAX_PLATFORMS": "cpu"}, text=True)
    assert int(re.search(r"VmHWM:\s+(\d+)", printed)[1]) < 1.25 * 2**20
