"""Each metric as a loss. One compiled program serves all the checks of a metric."""

from functools import cache

import jax
import metric_cases
import numpy as np
import pytest

from hdrjax import metrics
from hdrjax.evaluation.protocol import METRICS, Aligned, Protocol
from hdrjax.metrics import vdp2

(NOISY, *_), (SCENE, *_) = metric_cases.distortions(17, 18)
STEP = 0.04


def on_unit_range(metric):
    return lambda test, scene: metric(test / 8000, scene / 8000)


def tmqi(test, scene):
    test, scene = (jax.numpy.tile(image, (10, 9, 1)) for image in (test, scene))
    return metrics.tmqi(test / (test + 40), scene)


def clip(test, scene):
    clips = (jax.numpy.stack([scene, image, scene])[:, :4, :5] for image in (test, scene))
    return metrics.cvvdp(*clips, fps=8)


PERFECT = {
    "hdrvdp2": 100,
    "hdrvdp3": 10,
    "cvvdp": 10,
    "clip": 10,
    "pu21_mse": 0,
    **dict.fromkeys(["ssim", "pu21_ssim", "mu_law_ssim", "tone_mapped_ssim"], 1),
}
NAMES = [*PERFECT, "hdrvdp2_mos", "tmqi", "psnr", "pu21_psnr", "mu_law_psnr", "tone_mapped_psnr"]
SPECIAL = {
    "psnr": on_unit_range(metrics.psnr),
    "ssim": on_unit_range(metrics.ssim),
    "tmqi": tmqi,
    "clip": clip,
}


VDP2 = ["hdrvdp2", "hdrvdp2_mos"]


@jax.jit
@jax.value_and_grad
def either_vdp2(test, scene, index):
    """Both come from one model, which is slow to compile."""
    return jax.numpy.stack(vdp2._qualities(test, scene, 30.0))[index]


@cache
def with_gradient(name):
    if name in VDP2:
        return lambda *pair: jax.device_get(either_vdp2(*pair, VDP2.index(name)))
    both = jax.jit(jax.value_and_grad(SPECIAL.get(name) or getattr(metrics, name)))
    return lambda *pair: jax.device_get(both(*pair))


@pytest.mark.parametrize("name", NAMES)
def test_the_gradient_equals_finite_differences(name):
    loss = with_gradient(name)
    test = 0.9 * NOISY
    direction = test - SCENE
    slope = np.sum(loss(test, SCENE)[1] * direction)
    ahead, behind = (loss(test + sign * STEP * direction, SCENE)[0] for sign in (1, -1))
    assert slope == pytest.approx((ahead - behind) / (2 * STEP), rel=0.02)
    assert name == "tmqi" or (slope > 0) == (name == "pu21_mse")


@pytest.mark.parametrize("name", [name for name in NAMES if name in METRICS])
def test_evaluation_gives_the_same_score_and_compiles_nothing_for_a_new_size(name, caplog):
    protocol = Protocol((name,), "gain", None, None, 30.0, "reinhard")

    def score(*pair):
        return protocol.score(Aligned(pair[1], *pair), with_map=False)[0][name]

    assert score(NOISY, SCENE) == pytest.approx(with_gradient(name)(NOISY, SCENE)[0], rel=2e-5)
    caplog.clear()
    with jax.log_compiles():
        score(*(np.pad(x, [(0, 2), (0, 5), (0, 0)], "edge") for x in (NOISY, SCENE)))
    assert not caplog.records
    for value in (np.nan, np.inf, -np.inf):
        assert np.isnan(score(np.where(NOISY.max() == NOISY, value, NOISY), SCENE))


@pytest.mark.parametrize("name", PERFECT)
def test_identical_images_are_perfect_with_a_finite_gradient(name):
    score, gradient = with_gradient(name)(SCENE, SCENE)
    assert score == pytest.approx(PERFECT[name], abs=1e-5)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("name", NAMES)
def test_one_pixel_that_is_not_finite_gives_nan(name):
    for value in (np.nan, np.inf, -np.inf):
        spoilt = NOISY.copy()
        spoilt[0, 1, 2] = value
        assert np.isnan(with_gradient(name)(spoilt, SCENE)[0])
        assert np.isnan(with_gradient(name)(SCENE, spoilt)[0])


@pytest.mark.parametrize("name", ["hdrvdp2", "hdrvdp3", "cvvdp"])
@pytest.mark.parametrize("gain", [1e12, 1e25, 4e34, -1])
def test_a_diverged_prediction_never_scores_well(name, gain):
    loss, wild = with_gradient(name), gain * NOISY[::-1]
    assert not loss(wild, SCENE)[0] >= loss(NOISY, SCENE)[0]
    assert name == "cvvdp" or not getattr(metrics, name)(wild, SCENE) >= loss(NOISY, SCENE)[0]


@pytest.mark.parametrize("level", [-1e4, -1, 0, 2e4, 1e9])
def test_pu21_mse_leads_back_into_range(level):
    loss, test = with_gradient("pu21_mse"), np.full_like(SCENE, level)
    gradient, step = loss(test, SCENE)[1], 0.01 * abs(level) + 0.004
    assert (np.sign(gradient) == np.sign(level - 1)).all()
    change = loss(test + step, SCENE)[0] - loss(test - step, SCENE)[0]
    assert gradient.sum() == pytest.approx(change / (2 * step), rel=0.02)
    assert loss(test, test)[0] == 0
