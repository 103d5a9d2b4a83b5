"""Stage 1: cumulative histograms, and the curve that matches one to another."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Integer, Shaped, UInt16

from hdrjax.colour.transfer import unit_range
from hdrjax.core.filters import interpolate, take


@partial(jax.jit, static_argnames="bins")
def cumulative_histogram(
    codes: Integer[ArrayLike, "height width channels"], *, bins: int = 4096
) -> Float[Array, "channels bins"]:
    """For each channel and code, the share of the pixels that have that code or a lower one.

    Example:
        >>> codes = np.array([[[0], [1], [1], [3]]])
        >>> hdrjax.reconstruction.cumulative_histogram(codes, bins=4).tolist()
        [[0.25, 0.75, 0.75, 1.0]]
    """
    height, width, channels = jnp.shape(codes)
    index = jnp.asarray(codes, jnp.int32) + bins * jnp.arange(channels)
    counts = jnp.bincount(index.ravel(), length=channels * bins)
    return jnp.cumsum(counts.reshape(channels, bins), -1) / (height * width)


@partial(jax.jit, static_argnames=("window", "order"))
def savitzky_golay(
    curves: Float[ArrayLike, "*channels bins"], *, window: int = 51, order: int = 3
) -> Float[Array, "*channels bins"]:
    """Smooth by fitting a polynomial around each bin, as `scipy.signal.savgol_filter` does."""
    curves = jnp.asarray(curves, jnp.float32)
    powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, window), order)
    fit = (powers @ np.linalg.pinv(powers)).astype(np.float32)
    half, exact = window // 2, jax.lax.Precision.HIGHEST
    slide = partial(jnp.correlate, v=fit[half], precision=exact)
    middle = jnp.apply_along_axis(slide, -1, curves)
    start = jnp.matmul(curves[..., :window], fit[:half].T, precision=exact)
    end = jnp.matmul(curves[..., -window:], fit[half + 1 :].T, precision=exact)
    return jnp.concatenate([start, middle, end], -1)


@jax.jit
def running_maximum(curves: Float[ArrayLike, "*channels bins"]) -> Float[Array, "*channels bins"]:
    """Raise each bin that is below the one before it, so that no count is negative.

    Example:
        >>> hdrjax.reconstruction.running_maximum(np.array([0, 0.5, 0.25, 1])).tolist()
        [0.0, 0.5, 0.5, 1.0]
    """
    return jax.lax.cummax(jnp.asarray(curves), jnp.ndim(curves) - 1)


@jax.jit
def matching_curve(
    source: Float[ArrayLike, "channels bins"], target: Float[ArrayLike, "channels bins"]
) -> UInt16[Array, "channels bins"]:
    """For each code, the lowest one at which the `target` histogram reaches the `source` one.

    Both are cumulative. A predicted target need not end at 1, so it is scaled to.
    """
    target = jnp.asarray(target)
    wanted = jnp.asarray(source) * target[:, -1:]
    return jnp.minimum(jax.vmap(jnp.searchsorted)(target, wanted), target.shape[-1] - 1).astype(
        "u2"
    )


@jax.jit
def match_histogram(
    codes: Integer[ArrayLike, "height width channels"], target: Float[ArrayLike, "channels bins"]
) -> UInt16[Array, "height width channels"]:
    """Give each channel of an image the cumulative histogram `target`.

    Example:
        >>> codes, target = np.array([[[0], [1]]]), np.array([[0, 0.5, 0.5, 1]])
        >>> hdrjax.reconstruction.match_histogram(codes, target).ravel().tolist()
        [1, 3]
    """
    source = cumulative_histogram(codes, bins=jnp.shape(target)[-1])
    return look_up(matching_curve(source, target), codes)


def look_up(
    curves: Shaped[Array, "channels bins"], codes: Integer[ArrayLike, "height width channels"]
) -> Shaped[Array, "height width channels"]:
    """Replace each code by its entry in its channel's curve."""
    return curves[jnp.arange(len(curves)), jnp.asarray(codes, jnp.int32)]


@jax.jit
def to_16_bits(codes: Integer[ArrayLike, "*shape"]) -> UInt16[Array, "*shape"]:
    """Multiply 12-bit codes by 16."""
    return jnp.asarray(codes, jnp.uint16) * 16


@jax.jit
def apply_curve(
    curve: Float[Array, " entries"], image: Shaped[ArrayLike, "*shape"]
) -> Float[Array, "*shape"]:
    """Look up each value of `image` in a curve whose entries span its range evenly."""
    image = jnp.asarray(image)
    if image.dtype == jnp.uint8 and len(curve) == 256:
        return take(curve, image.astype(jnp.int32))
    return interpolate(curve, unit_range(image) * (len(curve) - 1))
