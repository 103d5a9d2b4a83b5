"""The shipped model holds still, and takes no graphics for lamps."""

import io

import images
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import hdrjax
from hdrjax.reconstruction.default.borders import find_picture
from hdrjax.reconstruction.default.samples import sample_grid

PHOTO = images.photo(300, 400)
CLIPPED = PHOTO.max(-1) >= 250


def stops(photo):
    return images.stops(hdrjax.reconstruct(photo))


def as_jpeg(photo):
    Image.fromarray(photo).save(saved := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(saved))


def framed(photo, widths, code):
    return np.pad(photo, [*widths, (0, 0)], constant_values=code)


def gain_over_white(photo):
    decision = hdrjax.decide(photo)
    return np.log2(hdrjax.apply(photo, decision).max(-1) / decision.curve[-1] + 1e-9)


@given(st.integers(1, 2000), st.sampled_from([32, 576]))
def test_samples_are_even_and_mirror_exactly(size, side):
    places = sample_grid(np.arange(size)[None], side)[0]
    np.testing.assert_array_equal(places, size - 1 - places[::-1])
    assert np.abs(places + 0.5 - (np.arange(side) + 0.5) * size / side).max() <= 0.5 + 1e-9


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4), st.sampled_from([0, 16, 255]))
def test_any_border_is_found(widths, code):
    (top, _), (left, _) = pairs = np.reshape(widths, (2, 2))
    found = find_picture(framed(np.maximum(PHOTO[:100, :120], 40), pairs, code))
    assert found.tolist() == [[top, top + 100], [left, left + 120]]


def test_a_clipped_sky_is_no_border_even_inside_one():
    photo = PHOTO.copy()
    photo[np.arange(300)[:, None] < 60 + 20 * np.sin(np.arange(400) / 30)] = 255
    assert find_picture(photo).tolist() == [[0, 300], [0, 400]]
    whole = as_jpeg(framed(photo, [(11, 11), (13, 13)], 255))
    for found in (find_picture(whole), jax.jit(find_picture)(whole / 255)):
        assert found.tolist() == [[11, 311], [13, 413]]


@given(st.integers(3, 20), st.integers(0, 7))
def test_a_thin_white_frame_is_found_through_jpegs_ringing(width, cut):
    grain = np.random.default_rng(cut).integers(0, 180, (120 - cut, 160, 3), np.uint8)
    whole = as_jpeg(framed(grain, [(width, width), (8, 8)], 255))
    assert find_picture(whole).tolist() == [[width, width + 120 - cut], [8, 168]]


@pytest.mark.parametrize(("widths", "code"), [([(9, 9), (12, 12)], 255), ([(50, 70), (0, 0)], 0)])
def test_borders_leave_the_picture_alone_and_gain_nothing(widths, code):
    whole = framed(PHOTO, widths, code)
    inside = np.s_[widths[0][0] :, widths[1][0] :]
    np.testing.assert_allclose(stops(whole)[inside][:300, :400], stops(PHOTO), atol=1e-3)
    assert gain_over_white(whole)[framed(0 * PHOTO, widths, 1)[..., 0] > 0].max() < 1e-3


def test_a_brighter_corner_does_not_move_a_low_white():
    dull, marked = np.minimum(PHOTO, 248), np.minimum(PHOTO, 248)
    marked[:4, :4] = 255
    assert np.abs(stops(marked) - stops(dull))[CLIPPED].max() < 0.05


def test_mirroring_and_cropping_change_little():
    light = stops(PHOTO)
    np.testing.assert_allclose(stops(PHOTO[:, ::-1])[:, ::-1], light, atol=1e-3)
    cropped = (stops(PHOTO[1:, 1:]) - light[1:, 1:])[CLIPPED[1:, 1:]]
    assert np.sqrt(np.mean(cropped**2)) < 0.06


@pytest.mark.parametrize("outline", [0, 2])
def test_a_subtitle_is_no_lamp_beside_one(outline):
    canvas, font = Image.fromarray(PHOTO), ImageFont.load_default(20)
    draw = ImageDraw.Draw(canvas)
    draw.text(
        (60, 260), "Is that the last train?", "white", font, stroke_width=outline, stroke_fill=0
    )
    gain = gain_over_white(np.asarray(canvas))
    assert gain[255:].max() < 0.3
    assert gain[:255].max() > 1.5


def test_leaves_leave_no_spots_on_the_sky():
    scene, rng = np.minimum(images.scene(300, 400), 0.5), np.random.default_rng(0)
    scene[:150] = np.linspace(6, 1, 150)[:, None, None]
    for y, x in rng.integers(1, (140, 390), (60, 2)):
        scene[y : y + 4, x : x + 4] = (0.05, 0.12, 0.02)
    hdr = hdrjax.reconstruct(photo := images.to_codes(scene))[:120]
    sky = np.where(photo[:120] == 255, np.log2(hdr), np.nan)
    assert (
        max(np.nanmax(np.abs(sky[8:] - sky[:-8])), np.nanmax(np.abs(sky[:, 8:] - sky[:, :-8])))
        < 0.3
    )
    assert np.nanmax(np.abs(sky[..., 2] - sky[..., 0])) < 0.4
