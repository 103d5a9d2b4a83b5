"""HDR-VDP's filters in the Fourier domain: the scatter of light in the eye, and wide blurs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane
from hdrjax.core.stages import in_tiles, in_turn, namespace
from hdrjax.metrics.vision import ChannelsFirst

SIGMAS = 6
"""Further away, a Gaussian is under float32's rounding."""
ROUND_LENGTH = 64
"""A transform whose length is a multiple of this has no large prime factor, and so is quick."""


def _distances(down: np.ndarray, across: np.ndarray, xp: Any) -> Plane:
    rows, columns = (xp.asarray(each**2, np.float32) for each in (down, across))
    distances: Plane = xp.sqrt(rows[:, None] + columns)
    return distances


def frequencies(height: int, width: int, xp: Any) -> Float[Array, "height half_width"]:
    """The cycles a sample of each coefficient of a real Fourier transform."""
    return _distances(np.fft.fftfreq(height), np.fft.rfftfreq(width), xp)


def fourier_filter(
    plane: Plane, gain: Callable[[Plane], Plane], *, reach: float = np.inf, **padding: Any
) -> Plane:
    """Filter by a function of cycles a sample, after doubling the plane at its bottom and right.

    If the padding is flat and the filter has a `reach`, less padding gives the same.
    """
    xp, sizes = namespace(plane), np.array(plane.shape)
    lengths = np.minimum(2 * sizes, np.ceil((sizes + reach) / ROUND_LENGTH) * ROUND_LENGTH)
    padded = xp.pad(plane, [(0, int(more)) for more in lengths - sizes], **padding)
    spectrum = xp.fft.rfft2(padded) * gain(frequencies(len(padded), padded.shape[1], xp))
    filtered: Plane = xp.fft.irfft2(spectrum, padded.shape)[: sizes[0], : sizes[1]]
    return filtered


def _gaussian_gain(frequency: Plane, sigma: float) -> Plane:
    return jnp.exp(-2 * (np.pi * sigma * frequency) ** 2)


def wide_blur(plane: Plane, sigma: float, edges: str) -> Plane:
    """A Gaussian blur, which sees the padding of the far edges at the near ones."""

    def gain(frequency: Plane) -> Plane:
        return in_tiles(_gaussian_gain, (frequency,), (sigma,))

    return fourier_filter(plane, gain, reach=SIGMAS * sigma, mode=edges)


def optical_transfer(frequency: float | Array) -> Array:
    """The contrast that the eye's optics pass at so many cycles a degree."""
    u, v = 0.061466549455263, 0.9972737002377707
    terms = ((0.426 * v, 0.028), (0.574 * v, 0.37), ((1 - v) * u, 37), ((1 - v) * (1 - u), 360))
    return jnp.asarray(sum(weight * jnp.exp(-decay * frequency) for weight, decay in terms))


def _optical_gain(frequency: Plane, ppd: float | Array) -> Plane:
    return settle(optical_transfer(frequency * ppd))


def _cosine_filter(plane: Any, gains: Plane) -> Any:
    """The transform of a plane and its mirror images, for a quarter of the work."""
    from scipy import fft

    return fft.idctn(fft.dctn(plane) * gains)


def glare(
    like: ChannelsFirst, ppd: float | Array, **padding: Any
) -> Callable[[ChannelsFirst], ChannelsFirst]:
    """A function that scatters light as the eye does, in images of this kind and size.

    Channels go in turn, since a transform takes much memory.
    """
    xp, (height, width) = namespace(like), like.shape[-2:]
    if xp is np and padding == {"mode": "symmetric"}:
        cycles = _distances(np.arange(height) / (2 * height), np.arange(width) / (2 * width), np)
        scatter = partial(_cosine_filter, gains=in_tiles(_optical_gain, (cycles,), (ppd,)))
    else:
        gains = in_tiles(_optical_gain, (frequencies(2 * height, 2 * width, xp),), (ppd,))
        scatter = partial(fourier_filter, gain=lambda _: gains, **padding)
    return lambda channels: in_turn(scatter, channels).clip(1e-5, 1e10)
