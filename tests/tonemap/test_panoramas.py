"""Panoramas have no seam and no pinch, and turn with their scene."""

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hdrjax
from hdrjax import tonemap
from hdrjax.tonemap.blurs import gaussian
from hdrjax.tonemap.parts import gamma


def sphere(height=48):
    """Smooth on the sphere, with one lamp beside the edge and one near a pole."""
    down, round_ = (np.mgrid[:height, : 2 * height] + 0.5) * np.pi / height
    x, y, z = np.sin(down) * np.cos(round_), np.sin(down) * np.sin(round_), np.cos(down)
    lamps = np.exp(40 * (0.96 * x + 0.28 * y - 1)) + np.exp(60 * (0.94 * z - 0.34 * x - 1))
    return np.float32((np.exp(np.sin(3 * y) + x) + 200 * lamps)[..., None] * [1, 0.9, 0.7])


def dodge(rgb):
    return gamma(rgb / (rgb + 3 * gaussian(rgb[..., 1], 2.9)[..., None]))


def steps(picture):
    """From each column to the next, in codes, away from the poles."""
    return 255 * (np.roll(picture, -1, 1) - picture)[8:-8]


def pinch(picture):
    return 255 * np.ptp(np.asarray(picture)[[0, -1]], axis=1).max()


@pytest.mark.parametrize("operator", [dodge, "photomatix"])
def test_no_seam_and_no_pinch_wherever_the_panorama_is_turned(operator):
    scene = sphere()
    scene[[0, -1]] = scene[[0, -1]].mean(1, keepdims=True)
    flat, whole = (np.asarray(hdrjax.tone_map(scene, operator, panorama=p)) for p in (False, True))
    assert pinch(whole) < 0.1 < 10 < pinch(flat)
    # Of two flat pictures, cut at opposite sides, one is sound in each column.
    other = np.roll(hdrjax.tone_map(np.roll(scene, 48, 1), operator), 48, 1)
    errors = [np.abs(steps(whole) - steps(each)).mean((0, 2)) for each in (flat, other)]
    assert np.minimum(*errors).max() < 2 < 10 < errors[0][-1]
    assert np.median(np.abs(whole - flat)) < 0.03
    for turn in (1, 17, 48):
        turned = hdrjax.tone_map(np.roll(scene, turn, 1), operator, panorama=True)
        np.testing.assert_allclose(turned, np.roll(whole, turn, 1), atol=1e-4)


def test_a_global_operator_samples_the_same_places_of_a_turned_panorama():
    scene = images.scene(400, 800)

    def white(turn, panorama):
        decision = tonemap.decide(np.roll(scene, turn, 1), "normalize", scale=1, panorama=panorama)
        return float(decision.values["white"])

    assert white(1, False) != pytest.approx(white(0, False), 1e-3)
    assert white(1, True) == pytest.approx(white(0, True), 1e-6)


def test_an_image_says_that_it_is_one_unless_overruled():
    plain = hdrjax.Image(sphere(), transfer="linear")
    tagged = plain.replace(projection="equirectangular")
    for image, said, expected in (
        (tagged, None, True),
        (plain, True, True),
        (tagged, False, False),
    ):
        picture = hdrjax.tone_map(image, dodge, panorama=said)
        assert (picture.projection == "equirectangular") == expected
        same = hdrjax.tone_map(sphere(), dodge, panorama=expected)
        np.testing.assert_allclose(picture.pixels, same, atol=1e-5)


def test_a_traced_batch_gives_the_same_pictures_and_finite_gradients():
    batch = np.stack([sphere(), np.roll(sphere(), 9, 1)])
    batch[1, 0, 3], batch[1, 2, 5] = 0, np.inf

    def total(scenes):
        pictures = tonemap.apply(scenes, tonemap.decide(scenes, dodge, panorama=True))
        return pictures.sum(), pictures

    slopes, pictures = jax.jit(jax.grad(total, has_aux=True))(jnp.asarray(batch))
    assert np.isfinite(slopes).all()
    for scene, picture in zip(batch, pictures, strict=True):
        np.testing.assert_allclose(picture, hdrjax.tone_map(scene, dodge, panorama=True), atol=1e-4)
