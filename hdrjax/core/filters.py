"""Spatial filters on the first two axes of one image. Use `jax.vmap` for a batch."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hdrjax.core.cpu import settle

Pixels = Float[Array, "height width *channels"]
Resized = Float[Array, "rows columns *channels"]
LEAST_EXPONENT = -30
"""A floor that keeps subnormal numbers, which are slow, out of a Gaussian's products."""


def separable(image: Pixels, taps: Sequence[float], *, edges: str = "edge") -> Pixels:
    """Filter along both axes with an odd number of `taps`. `edges` is a mode of `numpy.pad`."""
    height, width = image.shape[:2]
    reach = [(len(taps) // 2,) * 2] * 2 + [(0, 0)] * (image.ndim - 2)
    padded = settle(jnp.pad(settle(image), reach, mode=edges))
    rows = settle(
        jnp.asarray(sum(tap * padded[i : i + height] for i, tap in enumerate(taps) if tap))
    )
    return settle(
        jnp.asarray(sum(tap * rows[:, i : i + width] for i, tap in enumerate(taps) if tap))
    )


def block_mean(image: Pixels, size: int) -> Resized:
    """Average over square blocks, whose `size` must divide both sides."""
    height, width, *channels = image.shape
    bands = image.reshape(height // size, size, -1).mean(1)  # first, as a CPU adds whole rows fast
    return bands.reshape(height // size, width // size, size, *channels).mean(2)


def _weighted_means(weights: Float[np.ndarray, "*rows old"]) -> Float[np.ndarray, "*rows old"]:
    """Rows that sum to 1. Made in NumPy, they cost a program neither compiling nor running."""
    return (weights / weights.sum(-1, keepdims=True)).astype(np.float32)


def rescale(image: Pixels, factor: float) -> Resized:
    """Enlarge or shrink a small image with a triangle filter."""

    def matrix(size: int) -> Float[np.ndarray, "new old"]:
        step = size / (count := round(size * factor))
        distance = np.arange(size) - ((np.arange(count)[:, None] + 0.5) * step - 0.5)
        return _weighted_means(np.maximum(1 - np.abs(distance) / max(step, 1), 0))

    down, across = map(matrix, image.shape[:2])
    wide = jnp.einsum("xj,ij...->ix...", across, image, precision="highest")
    return jnp.einsum("yi,ix...->yx...", down, wide, precision="highest")


def enlarge(image: Pixels, factor: int) -> Resized:
    """`rescale` by a whole factor. With many channels, reading two rows beats a matrix product."""
    for _ in range(2):
        image = stretch_rows(image, 0, factor * len(image), 1 / factor).swapaxes(0, 1)
    return image


def soften(image: Pixels) -> Pixels:
    """Blur a small image by about a pixel. Both sides must be even."""
    return rescale(rescale(image, 0.5), 2)


def gaussian_stack(
    plane: Float[Array, "height width"], sigmas: Sequence[float]
) -> Float[Array, "sigmas height width"]:
    """Blur a small plane at several widths, however large, by weighing only pixels inside it."""

    def matrices(size: int) -> Float[np.ndarray, "sigmas size size"]:
        distance = np.arange(size) - np.arange(size)[:, None]
        exponent = -0.5 * (distance / np.reshape(sigmas, (-1, 1, 1))) ** 2
        return _weighted_means(np.exp(np.maximum(exponent, LEAST_EXPONENT)))

    down, across = map(matrices, plane.shape)
    return jnp.einsum("syi,ij,sxj->syx", down, plane, across, precision="highest")


def spread(image: Pixels, *, levels: int, falloff: float | Array) -> Pixels:
    """Add ever wider blurs of the image, each twice as wide and `falloff` times as strong.

    The kernel has heavy tails, as glare has. Both sides must divide by `2**levels`.
    """
    if levels == 0:
        return image
    coarse = spread(rescale(image, 0.5), levels=levels - 1, falloff=falloff)
    return image + falloff * rescale(coarse, 2)


def interpolate(table: Float[Array, " entries"], position: Array) -> Array:
    """Read a table linearly at fractional indices, holding its ends. Faster than `jnp.interp`."""
    position = jnp.clip(position, 0, len(table) - 1)
    below = jnp.minimum(position.astype(jnp.int32), len(table) - 2)
    return take(table, below) + (position - below) * take(jnp.diff(table), below)


def take(values: Array, indices: Int[Array, "..."]) -> Array:
    """Index the first axis with no checks, which on a CPU cost as much as the look-up."""
    return values.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def cubic_kernel(distance: np.ndarray, alpha: float) -> np.ndarray:
    """Keys's cubic convolution kernel."""
    x = np.abs(distance)
    near = (alpha + 2) * x**3 - (alpha + 3) * x**2 + 1
    return np.where(x <= 1, near, alpha * (x**3 - 5 * x**2 + 8 * x - 4) * (x < 2))


def gaussian_taps(sigma: float, reach: int) -> list[float]:
    """A sampled Gaussian that sums to 1."""
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (taps / taps.sum()).tolist()


def stretch_rows(values: Array, start: int | Array, count: int, spacing: float | Array) -> Array:
    """`count` rows from `start` of `values` enlarged linearly; a row is `spacing` old ones."""
    last = len(values) - 1
    position = jnp.clip((start + jnp.arange(count) + 0.5) * spacing - 0.5, 0, last)
    below = position.astype(jnp.int32)
    lower, upper = take(values, below), take(values, jnp.minimum(below + 1, last))
    return lower + jnp.expand_dims(position - below, range(1, values.ndim)) * (upper - lower)


def shrink(plane: Float[Array, "height width"], factor: int) -> Float[Array, "rows columns"]:
    """`block_mean` at any size: the last row and column repeat to fill their blocks."""
    return block_mean(jnp.pad(plane, [(0, -size % factor) for size in plane.shape], "edge"), factor)
