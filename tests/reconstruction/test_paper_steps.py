"""Each step of the paper against an independent implementation."""

import cv2
import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

import hdrjax
from hdrjax import reconstruction as steps
from hdrjax.reconstruction.default.model import curve_from_slopes
from hdrjax.training.weights import SHIPPED

RNG = np.random.default_rng(0)
NOISE = RNG.integers(0, 256, (13, 18, 3), np.uint8)


@pytest.mark.parametrize("photo", [NOISE, NOISE[..., 0], NOISE[:1, :2]])
def test_expansion_equals_opencv(photo):
    large = cv2.resize(photo * 16.0, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    expected = cv2.resize(large, photo.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert np.abs(steps.expand(photo) - np.clip(expected, 0, 4095)).max() <= 0.51


def test_expansion_follows_equations_1_and_2():
    def kernel(i, alpha=-0.5):
        i = abs(i)
        if i <= 1:
            return (alpha + 2) * i**3 - (alpha + 3) * i**2 + 1
        return alpha * i**3 - 5 * alpha * i**2 + 8 * alpha * i - 4 * alpha if i < 2 else 0

    grey = NOISE[:5, :6, 0]
    large = np.zeros((20, 24))
    for row, column in np.ndindex(large.shape):
        y, x = (row + 0.5) / 4 - 0.5, (column + 0.5) / 4 - 0.5
        for j, i in np.ndindex(4, 4):
            yj, xi = int(np.floor(y)) + j - 1, int(np.floor(x)) + i - 1
            sample = 16.0 * grey[np.clip(yj, 0, 4), np.clip(xi, 0, 5)]
            large[row, column] += sample * kernel(x - xi) * kernel(y - yj)
    expected = np.clip(large.reshape(5, 4, 6, 4).mean((1, 3)), 0, 4095)
    assert np.abs(steps.expand(grey, alpha=-0.5) - expected).max() <= 0.51


def test_expansion_takes_batches_and_floats():
    expected = np.stack([steps.expand(NOISE), steps.expand(NOISE[::-1])]).astype(int)
    assert np.abs(steps.expand(np.stack([NOISE, NOISE[::-1]]) / 255) - expected).max() <= 1


def test_cumulative_histogram_equals_numpy():
    codes = np.asarray(steps.expand(NOISE))
    expected = [np.bincount(codes[..., c].ravel(), minlength=4096).cumsum() for c in range(3)]
    np.testing.assert_allclose(steps.cumulative_histogram(codes) * 13 * 18, expected, rtol=1e-6)


@pytest.mark.parametrize(("window", "order"), [(51, 3), (5, 2), (301, 4), (1, 0)])
def test_smoothing_equals_scipy(window, order):
    curves = np.linspace(0, 1, 4096) + RNG.normal(0, 0.02, (3, 4096))
    smooth = steps.savitzky_golay(curves, window=window, order=order)
    np.testing.assert_allclose(smooth, savgol_filter(curves, window, order), atol=5e-6)


def test_running_maximum_equals_numpy():
    curves = RNG.random((3, 99), np.float32)
    np.testing.assert_array_equal(steps.running_maximum(curves), np.maximum.accumulate(curves, 1))


@given(st.integers(0, 999))
def test_matching_equals_matching_by_rank(seed):
    rng = np.random.default_rng(seed)
    codes, other = rng.integers(0, 40, (8, 8, 1)), rng.integers(0, 4096, (8, 8, 1))
    ranks = (codes.ravel() <= codes[..., None]).sum(-1)
    matched = steps.match_histogram(codes, steps.cumulative_histogram(other))
    np.testing.assert_array_equal(matched, np.sort(other.ravel())[ranks - 1])


def test_times_16():
    np.testing.assert_array_equal(steps.to_16_bits(np.array([0, 1, 4095])), [0, 16, 65520])


OPENCV = {
    "box": lambda x: cv2.blur(x, (5, 5)),
    "bilateral_1.0": lambda x: cv2.bilateralFilter(x, 5, 1.0, 5.0),
    "bilateral_0.1": lambda x: cv2.bilateralFilter(x, 5, 0.1, 5.0),
    "median": lambda x: cv2.medianBlur(x, 5),
    "gaussian_1.5": lambda x: cv2.GaussianBlur(x, (5, 5), 1.5),
    "gaussian_0.5": lambda x: cv2.GaussianBlur(x, (5, 5), 0.5),
    **{f"{n:+}": lambda x, n=n: x + n / 65535 for n in (1, -1, 10, -10, 100, -100)},
    "nothing": lambda x: x,
}


@pytest.mark.parametrize("name", OPENCV)
def test_each_action_equals_opencv(name):
    assert list(steps.ACTIONS) == list(OPENCV)
    plane = np.random.default_rng(1).random((23, 31), np.float32)
    np.testing.assert_allclose(jax.jit(steps.ACTIONS[name])(plane), OPENCV[name](plane), atol=5e-6)


def test_doing_nothing_earns_zero():
    plane = jnp.asarray(images.photo()[..., 0] / 255)
    after = steps.act(plane, jnp.full(plane.shape, 12), actions=list(steps.ACTIONS.values()))
    assert not steps.squared_error_drop(plane, after, plane[::-1]).any()
    assert steps.squared_error_drop(1.0, 3.0, 4.0) == 8


@given(st.lists(st.floats(-50, 50), min_size=24, max_size=24))
def test_the_default_curve_rises_whatever_the_network_says(slopes):
    curve = np.asarray(jax.jit(curve_from_slopes)(np.array(slopes), 6.0))
    assert curve[0] == 0
    assert (np.diff(curve) > 0).all()
    assert curve[124] == pytest.approx(images.undo_srgb(np.array(124)), rel=1e-5)


def test_the_shipped_paper_model_undoes_a_cameras_curve():
    model, scene = hdrjax.load("paper_narrow"), images.scene(48, 64)
    assert SHIPPED["paper_narrow"].stat().st_size <= 5e6
    assert model.method == hdrjax.read_config("paper_narrow").method
    cut = np.minimum(scene, 1)
    photo = np.round(255 * 1.15 * cut / (cut + 0.15)).astype(np.uint8)
    first, *_, last = hdrjax.trace(photo, model=model).images
    nothing, *stages = (
        np.std(images.stops(found) - images.stops(scene))
        for found in (images.undo_srgb(photo), first, last)
    )
    assert max(stages) < 0.9 * nothing
    assert (first != last).mean() > 0.5
