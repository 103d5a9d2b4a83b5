"""HDR-VDP's filters in the Fourier domain: the scatter of light in the eye, and wide blurs."""

import importlib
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
CACHED_COLUMNS = 64
"""So many columns of a spectrum stay in the cache from one transform to the next."""
RETINA_RANGE = (1e-5, 1e10)
"""The cd/m² within which the authors hold the scattered light."""


def _distances(down: np.ndarray, across: np.ndarray, xp: Any) -> Plane:
    rows, columns = (xp.asarray(each**2, np.float32) for each in (down, across))
    distances: Plane = xp.sqrt(rows[:, None] + columns)
    return distances


def frequencies(shape: tuple[int, ...], xp: Any) -> Float[Array, "height half_width"]:
    """The cycles a sample of each coefficient of a real Fourier transform."""
    return _distances(np.fft.fftfreq(shape[0]), np.fft.rfftfreq(shape[1]), xp)


def _transforms(plane: Plane) -> Any:
    """SciPy's are three times as fast as NumPy's, but slow to import."""
    return importlib.import_module("scipy.fft") if isinstance(plane, np.ndarray) else jnp.fft


def fourier_filter(
    plane: Plane,
    gain: Callable[[tuple[int, int]], Plane],
    *,
    reach: float = np.inf,
    edges: Any = "constant",
    surround: float | Array = 0,
) -> Plane:
    """Filter a plane after doubling it at its bottom and right, as the authors do.

    Args:
        plane: What is filtered.
        gain: From the padded plane's shape to the gain at each of its `frequencies`.
        reach: The filter's, in pixels. If the padding is flat, so much of it is enough.
        edges: The mode of `numpy.pad`.
        surround: The value of constant padding.
    """
    xp, fft, (height, width) = namespace(plane), _transforms(plane), plane.shape
    rows, columns = (
        int(min(2 * size, np.ceil((size + reach) / ROUND_LENGTH) * ROUND_LENGTH))
        for size in plane.shape
    )
    # One axis at a time, so that the rows of padding are never transformed across.
    spectrum = fft.rfft(xp.pad(plane - surround, [(0, 0), (0, columns - width)], edges))
    gains, done = gain((rows, columns)), []
    step = CACHED_COLUMNS if xp is np else spectrum.shape[1]
    for left in range(0, spectrum.shape[1], step):
        strip = xp.pad(spectrum[:, left : left + step], [(0, rows - height), (0, 0)], edges)
        strip = fft.fft(strip, axis=0) * gains[:, left : left + step]
        done.append(fft.ifft(strip, axis=0)[:height].copy())
    filtered: Plane = fft.irfft(xp.hstack(done), columns)[:, :width]
    return filtered + surround * gains[0, 0]


def _gaussian_gain(frequency: Plane, sigma: float) -> Plane:
    return jnp.exp(-2 * (np.pi * sigma * frequency) ** 2)


def wide_blur(plane: Plane, sigma: float, edges: str) -> Plane:
    """A Gaussian blur, which sees the padding of the far edges at the near ones."""

    def gain(shape: tuple[int, int]) -> Plane:
        return in_tiles(_gaussian_gain, (frequencies(shape, namespace(plane)),), (sigma,))

    return fourier_filter(plane, gain, reach=SIGMAS * sigma, edges=edges)


def optical_transfer(frequency: float | Array) -> Array:
    """The contrast that the eye's optics pass at so many cycles a degree."""
    u, v = 0.061466549455263, 0.9972737002377707
    terms = ((0.426 * v, 0.028), (0.574 * v, 0.37), ((1 - v) * u, 37), ((1 - v) * (1 - u), 360))
    return jnp.asarray(sum(weight * jnp.exp(-decay * frequency) for weight, decay in terms))


def _optical_gain(frequency: Plane, ppd: float | Array) -> Plane:
    return settle(optical_transfer(frequency * ppd))


def _cosine_filter(plane: Any, gains: Plane) -> Any:
    """The transform of a plane and its mirror images, for a quarter of the work."""
    fft = _transforms(plane)
    return fft.idctn(fft.dctn(plane) * gains)


def glare(
    like: ChannelsFirst, ppd: float | Array, **padding: Any
) -> Callable[[ChannelsFirst], ChannelsFirst]:
    """A function that scatters light as the eye does, in images of this kind and size.

    `padding` is for `fourier_filter`. Channels go in turn, since a transform takes much memory.
    """
    xp, (height, width) = namespace(like), like.shape[-2:]
    if xp is np and padding == {"edges": "symmetric"}:
        cycles = _distances(np.arange(height) / (2 * height), np.arange(width) / (2 * width), np)
        scatter = partial(_cosine_filter, gains=in_tiles(_optical_gain, (cycles,), (ppd,)))
    else:
        gains = in_tiles(_optical_gain, (frequencies((2 * height, 2 * width), xp),), (ppd,))
        scatter = partial(fourier_filter, gain=lambda _: gains, **padding)
    return lambda channels: in_turn(scatter, channels).clip(*RETINA_RANGE)
