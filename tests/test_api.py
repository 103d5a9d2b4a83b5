import io
import subprocess
import sys
from pathlib import Path

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

import hdrjax
from hdrjax import api

PHOTO = images.photo()


def test_midtones_stay_and_highlights_rise():
    hdr = hdrjax.reconstruct(PHOTO)
    assert (type(hdr), hdr.dtype, hdr.shape) == (np.ndarray, np.float32, PHOTO.shape)
    assert hdr.flags.writeable
    middle = (PHOTO > 110) & (PHOTO < 140)
    assert np.abs(np.log2(hdr[middle] / images.undo_srgb(PHOTO)[middle])).max() < 0.15
    assert hdr[PHOTO.min(-1) == 255].mean() > 2


def test_a_known_curve_changes_highlights_only():
    hdr = hdrjax.reconstruct(PHOTO, response="srgb")
    np.testing.assert_allclose(hdr[PHOTO < 217], images.undo_srgb(PHOTO)[PHOTO < 217], rtol=1e-5)
    truth, clipped = images.scene(), PHOTO.max(-1) == 255
    errors = [
        np.abs(images.stops(guess) - images.stops(truth))[clipped].mean()
        for guess in (hdr, images.undo_srgb(PHOTO))
    ]
    assert errors[0] < 0.6 * errors[1]


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 128, 3), (96, 1, 1), (5, 7, 3), (3, 3), (800, 1250, 3), (2, 1, 5, 7, 3)]
)
def test_any_shape_comes_out_as_it_went_in(shape):
    hdr = hdrjax.reconstruct(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert hdr.shape == shape
    assert 0 <= hdr.min() <= hdr.max() < 100


@pytest.mark.parametrize("code", [0, 51, 255])
def test_a_flat_photo_gives_no_bright_light(code):
    photo = np.full((40, 40, 3), code, np.uint8)
    hdr = hdrjax.reconstruct(photo)
    np.testing.assert_allclose(hdr, hdrjax.decide(photo).curve[code], rtol=1e-5)
    assert hdr.max() <= 2.5 * images.undo_srgb(code)


def test_precisions_agree():
    expected = hdrjax.reconstruct(PHOTO)
    for other in (PHOTO.astype(np.uint16) * 257, PHOTO / 255):
        np.testing.assert_allclose(hdrjax.reconstruct(other), expected, rtol=2e-3, atol=1e-6)


def test_grey_equals_three_equal_channels():
    grey = PHOTO[..., 1]
    rgb = hdrjax.reconstruct(np.dstack([grey] * 3))
    np.testing.assert_allclose(np.dstack([hdrjax.reconstruct(grey)] * 3), rgb, rtol=1e-3)


def test_tiles_jit_and_vmap_agree():
    batch = np.stack([images.photo(150, 1100, seed) for seed in range(2)])
    tiled = hdrjax.reconstruct(batch)
    whole = jax.jit(jax.vmap(hdrjax.reconstruct))(jnp.asarray(batch))
    np.testing.assert_allclose(tiled, whole, rtol=2e-4)
    assert not np.allclose(tiled[0], tiled[1])


def test_the_model_is_an_argument_of_jit_and_loads_inside_one():
    api._shipped_model.cache_clear()
    inside = jax.jit(lambda: hdrjax.reconstruct(PHOTO))()
    passed = jax.jit(lambda model: hdrjax.reconstruct(PHOTO, model=model))(hdrjax.load())
    np.testing.assert_allclose(inside, passed, rtol=2e-4)
    np.testing.assert_allclose(inside, hdrjax.reconstruct(PHOTO), rtol=2e-4)


def test_the_trace_replays_to_the_result():
    steps, model = hdrjax.trace(PHOTO), hdrjax.load()
    assert len(steps.actions) == len(steps.values) == len(steps.images) - 1 == 2
    np.testing.assert_allclose(steps.actions.sum(0), steps.states[-1], atol=1e-5)
    np.testing.assert_allclose(steps.images[-1], hdrjax.reconstruct(PHOTO), rtol=2e-4)
    stage_one = hdrjax.reconstruct(PHOTO, model=model.without_agents())
    np.testing.assert_allclose(steps.images[0], stage_one, rtol=2e-4)
    np.testing.assert_allclose(stage_one, np.asarray(steps.curve)[PHOTO], rtol=2e-4)


@pytest.mark.parametrize(
    ("photo", "options", "cause"),
    [
        (PHOTO.astype(np.float32), {}, r"in \[0, 1\]"),
        (np.full((4, 4), np.nan), {}, r"in \[0, 1\]"),
        (PHOTO.astype(np.int64), {}, "int64"),
        (np.zeros((4, 4, 5), np.uint8), {}, "1 or 3"),
        (np.zeros((0, 4, 3), np.uint8), {}, "empty"),
        ("street.jpg", {}, "read_image"),
        (Image.fromarray(PHOTO).convert("P"), {}, "convert it to RGB"),
        (PHOTO, {"response": "sRGB"}, "srgb"),
        (PHOTO, {"model": "runs/mine"}, "hdrjax.load"),
    ],
)
def test_refusals_name_their_cause(photo, options, cause):
    with pytest.raises(hdrjax.InputError, match=cause):
        hdrjax.reconstruct(photo, **options)


@pytest.mark.parametrize("colour", [(1, 1, 1), (1, 0.7, 0.4)])
@pytest.mark.parametrize(("sigma", "peak"), [(0.1, 4), (0.13, 8), (0.2, 3)])
def test_a_glow_has_no_artefacts(sigma, peak, colour):
    photo = images.glow(512, sigma, peak, colour)
    hdr = hdrjax.reconstruct(photo)
    light = images.stops(hdr)
    assert max(np.abs(np.diff(light, axis=axis)).max() for axis in (0, 1)) < 0.15
    for ray in (light[256, 256:], light[256::-1, 256], np.diag(light)[256:]):
        assert (ray - np.minimum.accumulate(ray)).max() < 0.1
    rim = 255 + np.argmax(photo[256, 256:].max(-1) < 255)
    assert light[256, 256] - light[256, rim] > 0.5
    warmth = np.log2(hdr[..., 0] / hdr[..., 2])
    assert np.abs(warmth).max() < 0.01 if colour[2] == 1 else warmth[256, 256] > 0.3


def test_jpeg_and_a_lower_white_move_highlights_little():
    photo, saved = images.glow(512, 0.1, 6, (1, 0.8, 0.6)), io.BytesIO()
    Image.fromarray(photo).save(saved, "JPEG", quality=75)
    clipped = photo.max(-1) >= 250
    expected = images.stops(hdrjax.reconstruct(photo))[clipped]
    for other, limit in ((np.asarray(Image.open(saved)), 0.15), (np.minimum(photo, 250), 0.2)):
        assert np.abs(images.stops(hdrjax.reconstruct(other))[clipped] - expected).mean() < limit


def test_a_render_gets_srgbs_own_curve():
    curve = hdrjax.trace(images.glow(512, 0.1, 6)).curve
    np.testing.assert_allclose(curve, images.undo_srgb(np.arange(256)), rtol=1e-4)


def test_the_defaults_give_the_stored_picture():
    """If new weights or a new default change this on purpose, store the new values."""
    hdr = hdrjax.reconstruct(PHOTO)
    both = np.stack([hdr, hdrjax.tone_map(hdr)])[:, 1::4, ::4]
    np.testing.assert_allclose(
        both, np.load(Path(__file__).with_name("golden.npy")), rtol=0.01, atol=2e-3
    )


def test_white_paper_does_not_glow():
    scene = np.minimum(images.scene(256, 256), 0.5)
    scene[60:190, 70:200] = 1.05
    hdr = hdrjax.reconstruct(images.to_codes(scene))
    assert (
        np.quantile(hdr[60:190, 70:200], 0.99) < 2 * hdrjax.trace(images.to_codes(scene)).curve[-1]
    )


def test_a_model_prints_as_a_summary():
    text = repr(hdrjax.load())
    assert "'agents': " in text
    assert len(text) < 500


def test_a_path_in_the_wrong_place_is_named(tmp_path):
    with pytest.raises(hdrjax.InputError, match="read_image"):
        hdrjax.tone_map(tmp_path / "a.exr")
    for write in (hdrjax.write_hdr, hdrjax.write_photo):
        with pytest.raises(hdrjax.InputError, match="a path must be text"):
            write(PHOTO, tmp_path / "a.tif")
    with pytest.raises(hdrjax.InputError, match="mode P"):
        hdrjax.write_photo(tmp_path / "a.png", Image.fromarray(PHOTO).convert("P"))


def test_exported_weights_load(tmp_path):
    hdrjax.export(hdrjax.load(), tmp_path / "model")
    again = hdrjax.reconstruct(PHOTO, model=hdrjax.load(tmp_path / "model"))
    np.testing.assert_array_equal(again, hdrjax.reconstruct(PHOTO))
    assert api.SHIPPED_WEIGHTS.stat().st_size < 8e6


def test_stored_weights_of_format_1_give_their_picture():
    stored = Path(__file__).with_name("stored_default.npz")
    hdr = hdrjax.reconstruct(PHOTO, model=hdrjax.load(stored))
    np.testing.assert_allclose(hdr[1::4, ::4], np.load(stored.with_suffix(".npy")), rtol=0.01)


def test_bad_weights_are_refused(tmp_path):
    np.savez(tmp_path / "other.npz", x=1)
    np.savez(tmp_path / "later.npz", hdrjax='{"version": 99}')
    (tmp_path / "cut.npz").write_bytes(api.SHIPPED_WEIGHTS.read_bytes()[:5000])
    causes = {"other.npz": "not an hdrjax", "later.npz": "upgrade", "cut.npz": "cut short"}
    for name, cause in (causes | {"absent.npz": "No such file", "": "not a run"}).items():
        with pytest.raises(hdrjax.InputError, match=cause):
            hdrjax.load(tmp_path / name)


def test_help_does_not_import_jax():
    code = "import sys, hdrjax.cli as c\ntry: c.main(['--help'])\nfinally: print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "reconstruct" in words
    assert not {"jax", "numpy"} & set(words)
