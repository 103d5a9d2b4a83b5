"""A formula in stages gives on NumPy arrays what it gives on JAX arrays."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import ndimage

from hdrjax.core.stages import in_tiles
from hdrjax.metrics import alignments, optics, resampling

RANDOM = np.random.default_rng(0)


def box(planes, gain, *, mode):
    """The sum of 3 x 3 pixels, and the middle one."""
    padded = jnp.pad(planes, [(0, 0), (1, 1), (1, 1)], mode) if mode else planes
    _, rows, columns = np.subtract(padded.shape, 2)
    shifts = [padded[:, y : y + rows, x : x + columns] for y, x in np.ndindex(3, 3)]
    return gain * sum(shifts), shifts[4][0]


@example(257, 512, "edge")
@given(st.integers(3, 300), st.integers(3, 300), st.sampled_from([None, "edge"]))
def test_tiles_give_what_the_whole_does(height, width, mode):
    planes = RANDOM.random((2, height, width), np.float32)
    inside = np.s_[..., :, :] if mode else np.s_[..., 1:-1, 1:-1]
    sums, middles = in_tiles(box, (planes,), (2.0,), reach=1, edges=mode, mode=mode)
    expected = 18 * ndimage.uniform_filter(planes, (1, 3, 3), mode="nearest")
    np.testing.assert_allclose(sums, expected[inside], rtol=1e-5)
    np.testing.assert_array_equal(middles, planes[0][inside])
    image = np.moveaxis(planes, 0, -1)
    brightest = in_tiles(jnp.max, (image,), channels_last=True, axis=-1)
    np.testing.assert_array_equal(brightest, planes.max(0))


@pytest.mark.parametrize(
    "stage",
    [
        lambda x: resampling.correlate(x[0], np.float32(np.arange(50).reshape(2, 5, 5) / 50), 2),
        partial(resampling.resize_cubic, shape=(9, 50)),
        lambda x: optics.glare(x, 30.0, edges="symmetric")(x),
        alignments.stretched,
        lambda x: alignments.corrected(*(100 * x.T**power for power in (1, 0.8))),
    ],
)
def test_numpy_stands_in_for_jax(stage):
    planes = 0.1 + np.random.default_rng(0).random((3, 37, 42), np.float32)
    on_host = stage(planes)
    assert (type(on_host), on_host.dtype) == (np.ndarray, np.float32)
    np.testing.assert_allclose(on_host, jax.jit(stage)(planes), rtol=1e-4, atol=1e-4)


def test_a_wide_blur_needs_little_padding():
    plane = RANDOM.random((100, 150), np.float32)
    doubled = np.pad(plane, [(0, 100), (0, 150)], "edge")
    expected = ndimage.gaussian_filter(doubled, 4.5, mode="wrap", truncate=8)[:100, :150]
    np.testing.assert_allclose(optics.wide_blur(plane, 4.5, "edge"), expected, atol=1e-6)
