import gc
from functools import lru_cache, partial

import images
import jax
import jax.numpy as jnp
import metric_cases
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter

from hdrjax import Image, InputError, metrics
from hdrjax.colour.transfer import encode_pu21
from hdrjax.core import batches
from hdrjax.core.statistics import order_statistics

SCENE = 200 * images.scene(19, 21)
CODES, OTHER_CODES = (images.photo(19, 21, seed) for seed in (0, 1))


class Tensor:
    """Another library's array, which offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("name", metrics.__all__)
def test_tensors_are_taken_and_a_batch_gets_one_result_an_image(name):
    batch = np.full((2, 3, 161, 162, 1) if name == "tmqi" else (2, 3, 17, 18, 1), 1.5, np.float32)
    arguments = [Tensor(batch)] * (1 if name == "stretch_percentiles" else 2)
    axes = 4 if name.endswith("_map") else 2
    axes = 5 if name in ("correct_response", "stretch_percentiles") else axes
    assert jax.eval_shape(lambda: getattr(metrics, name)(*arguments)).shape == batch.shape[:axes]


@pytest.mark.parametrize("metric", [metrics.psnr, metrics.ssim])
def test_codes_score_alike_in_any_type(metric):
    expected = float(metric(CODES / 255, OTHER_CODES / 255))
    if metric is metrics.psnr:
        by_hand = 10 * np.log10(255**2 / np.mean((1.0 * CODES - OTHER_CODES) ** 2))
        assert expected == pytest.approx(by_hand, abs=1e-4)
    for score in (
        metric(CODES, OTHER_CODES),
        metric(CODES, OTHER_CODES, peak=1),
        metric(CODES, OTHER_CODES, peak=255),
        metric(CODES / 255, np.uint16(OTHER_CODES) * 257),
        metric(CODES / 255, (np.uint16(OTHER_CODES) * 257).astype(">u2")),
        metric(np.uint16(CODES) * 4, np.uint16(OTHER_CODES) * 4, peak=1020),
        metric(np.int64(CODES), 1.0 * OTHER_CODES, peak=255),
    ):
        assert score == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("metric", [metrics.psnr, metrics.ssim, metrics.tmqi])
def test_codes_of_unknown_white_are_refused(metric):
    codes = images.photo(161, 161)
    for pair in ([np.int64(codes)] * 2, [np.float32(codes)] * 2, [codes + 0.5, codes]):
        with pytest.raises(InputError, match="codes"):
            metric(*pair)


def test_codes_cast_to_floats_on_a_device_give_nan():
    assert np.isnan(metrics.psnr(jnp.float32(CODES), jnp.float32(OTHER_CODES)))


def test_the_programs_of_old_sizes_are_freed(monkeypatch):
    monkeypatch.setattr(batches, "_program", lru_cache(2)(batches._program.__wrapped__))

    def programs():
        gc.collect()
        return len(jax.devices()[0].client.live_executables())

    def run(widths):
        for width in widths:
            metrics.psnr(*[jax.device_put(np.ones((2, width), np.float32))] * 2, peak=1)
        return programs()

    full = run([1, 2])
    assert run([3, 4, 5]) <= full


def test_a_long_clip_is_held_a_few_frames_at_a_time():
    frames, held = metric_cases.flicker(10, 8, 9)[1], []

    def clip():
        for frame in np.tile(frames, (3, 1, 1, 1)):
            held.append(len(jax.live_arrays()))
            yield frame

    assert metrics.cvvdp(clip(), clip(), fps=24) == pytest.approx(10)
    assert max(held[30:]) <= max(held[:30])


@pytest.mark.parametrize(("shape", "skipped"), [((2, 1), 0), ((2, 2**15), 3), ((3, 200_001), 5)])
def test_every_value_counts_once_wherever_its_memory_begins(shape, skipped):
    values = np.random.default_rng(0).random(np.prod(shape) + skipped, np.float32)
    test = values[skipped:].reshape(shape)
    test[0, 0] = test[-1, -1] = 100
    expected = -10 * np.log10(np.mean(np.float64(test) ** 2))
    assert metrics.psnr(test, 0 * test, peak=1) == pytest.approx(expected, abs=1e-4)


def test_identical_images_have_an_infinite_psnr():
    for metric in (metrics.pu21_psnr, metrics.mu_law_psnr, partial(metrics.psnr, peak=777)):
        assert metric(SCENE, SCENE) == np.inf


def test_a_batch_of_large_images_scores_as_each_does():
    batch = np.random.default_rng(0).uniform(1, 900, (2, 2, 257, 256, 1)).astype(np.float32)
    each = [metrics.pu21_psnr(*pair) for pair in zip(*batch, strict=True)]
    np.testing.assert_array_equal(metrics.pu21_psnr(*batch), each)


def test_units_are_those_that_an_image_states_and_relative_ones_are_noticed():
    test, reference = (Image(gain * SCENE / 50, transfer="linear") for gain in (0.9, 1))
    stated = metrics.pu21_psnr(test, reference.replace(white_luminance=50))
    assert stated == pytest.approx(float(metrics.pu21_psnr(0.9 * SCENE, SCENE)), abs=1e-3)
    with pytest.warns(UserWarning, match="relative"):
        metrics.pu21_psnr(CODES / 255, OTHER_CODES / 255)


def test_known_values():
    published = [5.717074, 36.543911, 256.383897, 420.096921, 595.393920]
    np.testing.assert_allclose(encode_pu21(np.array([0.1, 1, 100, 1e3, 1e4])), published, atol=1e-3)
    flat = np.ones((4, 4))
    expected = 20 * np.log10(256 / (published[3] - published[2]))
    assert metrics.pu21_psnr(100 * flat, 1000 * flat) == pytest.approx(expected, abs=1e-3)
    assert metrics.psnr(np.uint8(51 * flat), np.uint8(0 * flat)) == pytest.approx(13.9794)
    expected = -20 * np.log10(1 - np.log(501) / np.log(5001))
    assert metrics.mu_law_psnr(0.7 * flat, 7 * flat) == pytest.approx(expected, abs=1e-3)


def test_ssim_equals_the_papers_formula():
    x, y = (images.photo(130, 530, seed)[..., 1] / 255 for seed in (0, 1))
    mean = partial(gaussian_filter, sigma=1.5, radius=5)
    mx, my = mean(x), mean(y)
    top = (2 * mx * my + 1e-4) * (2 * (mean(x * y) - mx * my) + 9e-4)
    bottom = (mx**2 + my**2 + 1e-4) * (mean(x * x + y * y) - mx**2 - my**2 + 9e-4)
    assert metrics.ssim(x, y) == pytest.approx((top / bottom)[5:-5, 5:-5].mean(), abs=1e-5)


def test_response_correction_undoes_a_curve_and_a_cast():
    test = 300 * (SCENE / 200) ** 0.8 * np.float32([1.1, 1, 0.9])
    corrected = metrics.correct_response(test, SCENE)
    assert metrics.pu21_psnr(corrected, SCENE) > metrics.pu21_psnr(test, SCENE) + 12
    assert np.isfinite(metrics.correct_response(np.ones_like(SCENE), SCENE)).all()


def test_percentiles_become_1_and_999():
    stretched = np.sort(metrics.stretch_percentiles(images.scene(40, 50)), axis=None)
    np.testing.assert_allclose(stretched[[5, -6]], [1, 999], rtol=1e-5)


@given(arrays(np.float32, 20, elements=st.floats(width=32, allow_nan=False, allow_subnormal=False)))
def test_order_statistics_equal_a_sort(values):
    np.testing.assert_array_equal(
        jax.jit(order_statistics)(values, jnp.arange(20)), np.sort(values)
    )


@pytest.mark.parametrize(
    ("metric", "shapes", "cause"),
    [
        (metrics.pu21_psnr, [(20, 20), (20, 21)], "differ in shape"),
        (metrics.hdrvdp2, [(16, 20)] * 2, "too small.*17"),
        (metrics.hdrvdp3, [(20, 12)] * 2, "too small.*13"),
        (metrics.tmqi, [(160, 200)] * 2, "too small.*161"),
        (metrics.pu21_psnr, [(20, 20, 4)] * 2, "1 or 3"),
        (metrics.ssim, [(3, 20, 20)] * 2, "1 or 3"),
        (partial(metrics.hdrvdp3, ppd=0), [(20, 20)] * 2, "ppd"),
        (partial(metrics.psnr, peak=0), [(20, 20)] * 2, "peak"),
        (metrics.cvvdp, [(3, 20)] * 2, "too small.*4"),
        (partial(metrics.cvvdp, fps=0), [(2, 9, 9)] * 2, "fps"),
        (partial(metrics.cvvdp, fps=24), [(2, 9, 9), (3, 9, 9)], "length"),
        (partial(metrics.cvvdp, fps=24), [(0, 9, 9)] * 2, "no frames"),
    ],
)
def test_refusals_name_their_cause(metric, shapes, cause):
    with pytest.raises(InputError, match=cause):
        metric(*(np.full(shape, 1.5) for shape in shapes))
