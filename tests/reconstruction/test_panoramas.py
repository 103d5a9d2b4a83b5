"""The shipped panorama model: the sun, the seam, the poles, and what users may set."""

import jax
import numpy as np
import pytest
import skies

import hdrjax
from hdrjax import InputError, metrics
from hdrjax.reconstruction.panorama import moving_sun
from hdrjax.training.weights import SHIPPED

SCENE = skies.sunny()
PHOTO = skies.photo(SCENE)


def reconstruct(photo, **options):
    return hdrjax.reconstruct(photo, panorama=True, **options)


def decide(photo):
    return hdrjax.decide(photo, panorama=True)


@pytest.mark.parametrize("exposure", [1, 4])
def test_the_sun_is_one_small_disc_in_its_place_however_wide_its_glow(exposure):
    hdr = reconstruct(skies.photo(exposure * SCENE))
    assert skies.degrees_from(40, 100)[hdr[..., 1] > hdr.max() / 50].max() < 6
    assert skies.AREA.repeat(512, 1)[hdr[..., 1] > hdr.max() / 50].sum() < 1e-4  # 1.1° in radius
    assert metrics.sun_direction_error(hdr, SCENE) < 5
    assert metrics.sun_share_error(hdr, SCENE) < 0.2


def test_a_glow_rises_from_its_clipped_edge_with_no_step():
    photo = skies.photo(4 * SCENE)
    stops, is_white = np.log2(reconstruct(photo, sun=0)[:100, :, 1]), photo[:100].min(-1) >= 248
    assert abs(np.diff(stops, 1, 1))[is_white[:, 1:] != is_white[:, :-1]].max() < 0.25
    assert np.ptp(stops[is_white]) > 2


def test_the_light_is_nearer_the_truth_than_a_photos():
    def error(hdr):
        return metrics.lighting_error(hdr * np.median(SCENE / hdr), SCENE)

    assert error(reconstruct(PHOTO)) < error(hdrjax.reconstruct(PHOTO)) / 2


@pytest.mark.parametrize("photo", [skies.photo(skies.overcast()), PHOTO // 2, 0 * PHOTO])
def test_there_is_no_sun_in_an_overcast_sky_or_where_nothing_clips(photo):
    assert decide(photo).sun == 0
    assert reconstruct(photo).max() < 8


def test_what_did_not_clip_keeps_its_curve():
    decision, unclipped = decide(PHOTO), PHOTO.max(-1) < 217
    expected = np.asarray(decision.curve)[PHOTO]
    np.testing.assert_allclose(hdrjax.apply(PHOTO, decision)[unclipped], expected[unclipped])


@pytest.mark.parametrize("columns", [1, 37, 114, 256])  # 114 puts the sun on the edge
def test_turning_the_panorama_turns_the_result(columns):
    turned = reconstruct(np.roll(PHOTO, columns, 1))
    np.testing.assert_allclose(turned, np.roll(reconstruct(PHOTO), columns, 1), rtol=0.01)


def test_light_at_a_pole_is_the_same_all_around_it():
    lamp = 40 * (skies.degrees_from(84, 30) < 10)[..., None]
    top = np.log2(reconstruct(skies.photo(skies.overcast() / 4 + lamp), sun=0)[0, :, 1])
    assert top.min() > 0.5
    assert np.ptp(top) < 0.1


@pytest.mark.parametrize("photo", [PHOTO, skies.photo(skies.overcast())])
def test_the_suns_strength_is_its_light_over_all_the_rest(photo):
    none, weak, strong = (skies.mean(reconstruct(photo, sun=sun)) for sun in (0, 0.5, 3))
    assert [weak / none, strong / none] == pytest.approx([1.5, 4], rel=0.05)


def test_the_sun_has_the_same_light_at_any_size():
    decision, large = decide(PHOTO), PHOTO.repeat(4, 0).repeat(4, 1)
    small = hdrjax.apply(large, decision).reshape(256, 4, 512, 4, 3).mean((1, 3))
    assert skies.mean(small) == pytest.approx(skies.mean(hdrjax.apply(PHOTO, decision)), rel=0.04)


def test_grey_stays_grey_and_a_table_is_followed():
    hdr = reconstruct(PHOTO[..., [1, 1, 1]])
    np.testing.assert_allclose(hdr[..., 0], hdr[..., 2], rtol=1e-4)
    shapes = jax.eval_shape(
        lambda photo: reconstruct(photo, response=np.arange(256.0)), PHOTO[None, :9, :7, :1]
    )
    assert shapes.shape == (1, 9, 7, 1)


def test_a_360_degree_clip_holds_its_light_and_its_sun_as_the_camera_turns():
    turns, noise = 95 + 3 * np.arange(14), np.random.default_rng(0)
    photos = [np.roll(PHOTO, n, 1) + noise.normal(size=PHOTO.shape) for n in turns]
    photos = [photo.round().clip(0, 255).astype(np.uint8) for photo in photos]
    frames = hdrjax.reconstruct_frames(photos, panorama=True)
    light = [np.roll(frame, -n, 1) for frame, n in zip(frames, turns, strict=True)]
    assert abs(np.diff(np.log2([skies.mean(frame) for frame in light]))).max() < 0.04
    assert max(metrics.sun_direction_error(frame, reconstruct(PHOTO)) for frame in light) < 2.5


def test_a_clips_sun_fades_out_before_it_appears_elsewhere():
    shown = decide(PHOTO)
    start, wanted = shown.sun_place, shown.replace(sun_place=shown.sun_place - 0.5)
    drifted, strengths = jax.jit(moving_sun.drifted), []
    for _ in range(40):
        shown = drifted(shown, wanted, 0.3)
        strengths.append(float(shown.sun))
        assert min(abs(shown.sun_place - x).max() for x in (start, wanted.sun_place)) < 1e-4
    assert min(strengths) < 0.02
    np.testing.assert_allclose([shown.sun, *shown.sun_place], [wanted.sun, *wanted.sun_place], 0.01)


def test_an_image_says_whether_it_is_a_panorama():
    plain, tagged = hdrjax.Image(PHOTO), hdrjax.Image(PHOTO, projection="equirectangular")
    for result in (hdrjax.reconstruct(tagged), reconstruct(plain)):
        assert result.projection == "equirectangular"
        np.testing.assert_array_equal(result.pixels, reconstruct(PHOTO))
    for result in (hdrjax.reconstruct(plain), hdrjax.reconstruct(tagged, panorama=False)):
        assert (result.projection, result.pixels.max() < 100) == (None, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"panorama": True, "sun": -1}, "strength is from 0"),
        ({"panorama": True, "sun": np.nan}, "strength is from 0"),
        ({"panorama": True, "sun": "2"}, "strength is from 0"),
        ({"sun": 1}, "only a panorama"),
        ({"panorama": "no"}, "True, False or None"),
        ({"panorama": True, "model": "paper_narrow"}, "not for panoramas"),
        ({"panorama": False, "model": "panorama"}, "for panoramas only"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        hdrjax.reconstruct(PHOTO, **options | {"model": hdrjax.load(options.get("model"))})


def test_the_weights_are_small():
    assert SHIPPED["panorama"].stat().st_size < 2e6


def test_a_real_sun_is_restored(reference):
    decision = decide(hdrjax.read_photo(reference / "cases/pano_noon_sun.jpg"))
    assert 1 < decision.sun < 3
