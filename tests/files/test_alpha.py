"""Alpha is kept, and what it hides affects nothing."""

import images
import jax
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

import hdrjax
from hdrjax.colour.alpha import fill_hidden

PHOTO, SCENE = images.photo(), images.scene()
ALPHA = (300 - 12 * np.hypot(*np.mgrid[-24:24, -32:32])).clip(0, 255).astype(np.uint8)
SEEN = ALPHA > 0


def cut_out(image, hidden, alpha=ALPHA):
    return np.dstack([np.where(SEEN[..., None], image, hidden).astype(image.dtype), alpha])


@given(arrays(bool, (4, 7)))
def test_hidden_pixels_are_filled_with_visible_ones(visible):
    pixels = np.arange(1, 29).reshape(4, 7, 1)
    filled = fill_hidden(pixels, visible)
    np.testing.assert_array_equal(filled[visible], pixels[visible])
    assert set(filled.ravel()) == (set(pixels[visible].ravel()) or {0})


def test_a_rectangle_is_mirrored_on_the_host_and_on_a_device():
    visible, padding = np.zeros((48, 64), bool), [(20, 18), (5, 40), (0, 0)]
    visible[20:30, 5:24] = True
    for fill in (fill_hidden, jax.jit(fill_hidden)):
        expected = np.pad(PHOTO[20:30, 5:24], padding, "symmetric")
        np.testing.assert_array_equal(fill(PHOTO, visible), expected)


def test_rgba_arrays():
    cover = np.float32(ALPHA / 255)
    for function, image, alpha in (
        (hdrjax.reconstruct, PHOTO, ALPHA),
        (hdrjax.tone_map, SCENE, cover),
    ):
        dark, bright = (np.asarray(function(cut_out(image, each, alpha))) for each in (0, 255))
        np.testing.assert_array_equal(dark, bright)
        np.testing.assert_allclose(dark[..., 3], cover, atol=1e-6)
        assert np.median(np.abs(dark[..., :3] - function(image))[SEEN]) < 0.1


@pytest.mark.parametrize("suffix", [".exr", ".tif", ".avif", ".hdr", ".jpg"])
def test_hdr_files_keep_alpha_or_are_laid_over_black(tmp_path, suffix):
    paths = [tmp_path / f"{hidden}{suffix}" for hidden in (0, 255)]
    for path in paths:
        PIL.Image.fromarray(cut_out(PHOTO, int(path.stem))).save(tmp_path / "a.png")
        result = hdrjax.reconstruct(hdrjax.read_image(tmp_path / "a.png"))
        hdrjax.write_hdr(path, result.replace(response=None))
    assert paths[0].read_bytes() == paths[1].read_bytes()
    back, expected = hdrjax.read_image(paths[0]).decoded(), result.pixels * (ALPHA / 255)[..., None]
    assert np.median(np.abs(back.on_black().linear() - expected)[SEEN] / expected[SEEN]) < 0.06
    if suffix not in (".hdr", ".jpg"):
        np.testing.assert_allclose(back.alpha / back.alpha.max(), ALPHA / 255, atol=0.005)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_a_premultiplied_render_gets_no_dark_fringe(command, tmp_path, suffix):
    rgba = cut_out(SCENE, 0, np.float32(ALPHA / 255))
    hdrjax.write_hdr(tmp_path / "a.exr", rgba)
    np.testing.assert_allclose(hdrjax.read_hdr(tmp_path / "a.exr"), rgba[..., :3] * rgba[..., 3:])
    assert command("tonemap", tmp_path / "a.exr", "-o", tmp_path / f"a.{suffix}")[0] == 0
    picture = np.asarray(PIL.Image.open(tmp_path / f"a.{suffix}"))
    np.testing.assert_array_equal(picture[..., 3], ALPHA)
    error = np.abs(picture - 255 * np.asarray(hdrjax.tone_map(rgba)))[SEEN]
    assert error.mean() < (6 if suffix == "webp" else 0.3)
