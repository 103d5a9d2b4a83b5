"""What renderers put in an EXR besides its pixels."""

import images
import numpy as np
import OpenEXR
import pytest

import hdrjax
from hdrjax.colour import primaries

SCENE = images.scene(9, 12)


def write(path, channels=None, **header):
    OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, channels or {"RGB": SCENE}).write(
        str(path)
    )
    return path


def layers(**gains):
    return {f"{n}.{c}": SCENE[..., i] * x for n, x in gains.items() for i, c in enumerate("RGB")}


def window(left, top, width, height):
    return np.int32([left, top]), np.int32([left + width - 1, top + height - 1])


@pytest.mark.parametrize(
    "gains",
    [{"AO": 0, "Combined": 1}, {"Back.Combined": 0, "Composite.Combined": 1, "Fore.Combined": 2}],
)
def test_the_main_layer_is_found(tmp_path, gains):
    np.testing.assert_array_equal(
        hdrjax.read_hdr(write(tmp_path / "a.exr", layers(**gains))), SCENE
    )


@pytest.mark.parametrize("names", [("diffuse", "glossy"), ("BG.Combined", "FG.Combined")])
def test_ambiguous_layers_are_listed_and_can_be_chosen(tmp_path, names):
    path = write(tmp_path / "a.exr", layers(**dict(zip(names, (1, 2), strict=True))))
    for wanted in (None, "absent"):
        with pytest.raises(hdrjax.InputError, match=f"--layer.* {names[0]}; {names[1]}"):
            hdrjax.read_image(path, layer=wanted)
    for wanted in (names[1], names[1].partition(".")[0]):
        np.testing.assert_array_equal(hdrjax.read_hdr(path, layer=wanted), 2 * SCENE)


def test_channels_may_differ_in_type(tmp_path):
    kinds = zip("RGB", ("f2", "f4", "f2"), np.unstack(SCENE, axis=-1), strict=True)
    path = write(tmp_path / "a.exr", {name: plane.astype(kind) for name, kind, plane in kinds})
    np.testing.assert_allclose(hdrjax.read_hdr(path), SCENE, rtol=1e-3)


def test_the_display_window_pads_and_crops(tmp_path):
    windows = {"dataWindow": window(3, -2, 12, 9), "displayWindow": window(1, 0, 20, 5)}
    image = hdrjax.read_image(path := write(tmp_path / "a.exr", **windows))
    np.testing.assert_array_equal(image.pixels, np.pad(SCENE[2:7], [(0, 0), (2, 6), (0, 0)]))
    np.testing.assert_array_equal(image.alpha, image.pixels[..., 0] > 0)
    np.testing.assert_array_equal(hdrjax.read_hdr(path), SCENE)


def test_a_colour_interop_id_counts(tmp_path):
    path = write(tmp_path / "a.exr", colorInteropID="lin_ap1_scene")
    assert hdrjax.read_image(path).primaries == primaries.ACES_AP1
    path = write(path, colorInteropID="g22_rec709_scene")
    np.testing.assert_allclose(hdrjax.read_hdr(path), SCENE**2.2, rtol=2e-3)
    with pytest.raises(hdrjax.InputError, match="studio:log"):
        hdrjax.read_hdr(write(path, colorInteropID="studio:log"))


def test_text_that_is_not_utf_8_is_no_damage(tmp_path):
    channels = {"RGB": SCENE, "d@pth": SCENE[..., 0].copy()}
    path = write(tmp_path / "a.exr", channels, owner="Ren@", views=["c@t", "dog"])
    header, name, rest = path.read_bytes().partition(b"dog")
    for word in (b"d@pth", b"Ren@", b"c@t"):
        header = header.replace(word, word.replace(b"@", b"\xe9"))
    path.write_bytes(header + name + rest)
    np.testing.assert_array_equal(hdrjax.read_hdr(path), SCENE)


def test_what_an_image_carries_comes_back(tmp_path):
    rgba = np.dstack([SCENE, np.linspace(0, 1, 108, dtype=np.float32).reshape(9, 12)])
    told = {"whiteLuminance": 80.0, "expTime": 0.25, "envmap": OpenEXR.ENVMAP_LATLONG}
    hdrjax.write_hdr(
        tmp_path / "b.exr", hdrjax.read_image(write(tmp_path / "a.exr", {"RGBA": rgba}, **told))
    )
    with OpenEXR.File(str(tmp_path / "b.exr")) as file:
        np.testing.assert_array_equal(file.channels()["RGBA"].pixels, rgba)
        assert {name: file.header()[name] for name in told} == told


@pytest.mark.parametrize(("gain", "tolerance"), [(1, 1e-3), (1e6, 0), (1e-5, 0), (1e-12, 0)])
def test_half_floats_neither_overflow_nor_underflow(tmp_path, gain, tolerance):
    hdrjax.write_hdr(tmp_path / "a.exr", SCENE * np.float32(gain), bits=16)
    error = np.abs(hdrjax.read_hdr(tmp_path / "a.exr") / (SCENE * np.float32(gain)) - 1).max()
    assert tolerance / 10 <= error <= tolerance
