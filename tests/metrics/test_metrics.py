from functools import partial

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter

from hdrjax import InputError, metrics
from hdrjax.colour.transfer import encode_pu21
from hdrjax.core.statistics import order_statistics

SCENE = 200 * images.scene(19, 21)
NOISE = np.random.default_rng(0).normal(size=SCENE.shape).astype(np.float32)
WORSENING = np.stack([SCENE * 2 ** (amount * NOISE) for amount in (0, 0.05, 0.5)])


@pytest.mark.parametrize(
    ("metric", "perfect"),
    [
        (metrics.hdrvdp2, 100),
        (metrics.hdrvdp3, 10),
        (metrics.pu21_ssim, 1),
        (metrics.mu_law_ssim, 1),
        (lambda *pair: -metrics.pu21_mse(*pair), 0),
    ],
)
def test_scores_fall_with_noise_and_can_be_losses(metric, perfect):
    scores, gradients = jax.jit(jax.vmap(jax.value_and_grad(metric), (0, None)))(WORSENING, SCENE)
    assert scores[0] == pytest.approx(perfect, abs=1e-5)
    assert scores[0] > scores[1] > scores[2]
    assert np.isfinite(gradients).all()
    assert np.sum(gradients[2] * (SCENE - WORSENING[2])) > 0


@pytest.mark.parametrize(
    "name", ["hdrvdp2_mos", "pu21_psnr", "mu_law_psnr", "tone_mapped_psnr", "tone_mapped_ssim"]
)
def test_a_batch_gets_one_score_an_image(name):
    scores = getattr(metrics, name)(WORSENING, np.stack([SCENE] * 3))
    assert scores.shape == (3,)
    assert scores[0] > scores[1] > scores[2]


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
    x, y = (images.photo(30, 40, seed)[..., 1] / 255 for seed in (0, 1))
    mean = partial(gaussian_filter, sigma=1.5, radius=5)
    mx, my = mean(x), mean(y)
    top = (2 * mx * my + 1e-4) * (2 * (mean(x * y) - mx * my) + 9e-4)
    bottom = (mx**2 + my**2 + 1e-4) * (mean(x * x + y * y) - mx**2 - my**2 + 9e-4)
    assert metrics.ssim(x, y) == pytest.approx((top / bottom)[5:-5, 5:-5].mean(), abs=1e-5)


def test_tmqi_prefers_a_good_picture_at_any_scale():
    scene = images.scene(161, 170)
    pictures = np.stack([images.to_codes(scene * gain) for gain in (1, 1, 1e-3)])
    scores = metrics.tmqi(pictures, np.stack([scene, scene * 1e20, scene])).tolist()
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)
    assert 1 > scores[0] > scores[2] + 0.1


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
        (metrics.ssim, [(3, 20, 20)] * 2, "1 or 3"),
        (partial(metrics.hdrvdp3, ppd=0), [(20, 20)] * 2, "ppd"),
    ],
)
def test_refusals_name_their_cause(metric, shapes, cause):
    with pytest.raises(InputError, match=cause):
        metric(*map(np.ones, shapes))
