import images
import numpy as np
import OpenEXR
import pytest

import hdrjax
from hdrjax import tonemap

SCENE = images.scene()


@pytest.fixture(autouse=True)
def scenes_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hdrjax.write_hdr("in/relative.exr", SCENE)
    header = {"type": OpenEXR.scanlineimage, "whiteLuminance": 0.5}
    OpenEXR.File(header, {"RGB": SCENE}).write("in/absolute.exr")


def test_the_command_equals_the_library_and_honours_white_luminance(command):
    options = ("--operator", "ward_global", "--set", "display_peak=200")
    assert command("tonemap", "in", "-o", "out", *options)[0] == 0
    assert (
        command("tonemap", "in/absolute.exr", "-o", "out/told.png", "--scale", 9, *options)[0] == 0
    )
    for name, scale in (("relative", "auto"), ("absolute", 0.5), ("told", 9)):
        expected = 255 * hdrjax.tone_map(SCENE, "ward_global", scale=scale, display_peak=200)
        assert np.abs(hdrjax.read_photo(f"out/{name}.png") - expected).max() < 0.51


def test_a_layer_is_chosen_and_shown_in_its_display_window(command):
    channels = {f"{n}.{c}": SCENE[..., i].copy() for n in ("BG", "FG") for i, c in enumerate("RGB")}
    window = (np.int32([-6, 0]), np.int32([63, 47]))
    OpenEXR.File({"type": OpenEXR.scanlineimage, "displayWindow": window}, channels).write("a.exr")
    assert "BG; FG" in command("tonemap", "a.exr", "-o", "a.png")[2]
    assert command("tonemap", "a.exr", "-o", "a.png", "--layer", "FG")[0] == 0
    picture = hdrjax.read_photo("a.png")
    assert (picture.shape, picture[:, :6].max()) == ((48, 70, 3), 0)
    assert np.abs(picture[:, 6:] - 255 * hdrjax.tone_map(SCENE)).mean() < 3


def test_compare_has_a_panel_for_each_operator(command, monkeypatch):
    few = {name: tonemap.OPERATORS[name] for name in ("drago", "schlick")}
    monkeypatch.setattr(tonemap, "OPERATORS", few)
    assert command("tonemap", "in/relative.exr", "--compare")[0] == 0
    sheet = hdrjax.read_photo("relative.compare.png")
    for index, name in enumerate(few):
        panel = sheet[24:, 4 + 244 * index :][:161, :215]
        assert panel.mean() == pytest.approx(255 * hdrjax.tone_map(SCENE, name).mean(), abs=12)


def test_photomatix_is_listed_as_a_stand_in(command, capfd):
    with pytest.raises(SystemExit):
        command("tonemap", "--list")
    assert "photomatix (stand-in)" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("--operator dargo", "'drago'"), ("--set ambiant=3", "'ambient'"), ("--scale -1", "above 0")],
)
def test_refusals(command, arguments, cause):
    status, _, errors = command("tonemap", "in/relative.exr", "-o", "a.png", *arguments.split())
    assert (status, cause in errors) == (1, True)
