"""Filtering and resizing planes for the metrics, as stages that take NumPy or JAX arrays."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from hdrjax.core.filters import cubic_kernel, take
from hdrjax.core.stages import namespace

BAND_VALUES = 2**17
"""So many products fit in a core's cache."""


def _correlate_on_host(padded: np.ndarray, kernels: np.ndarray, step: int) -> Any:
    """A matrix product filters the rows by each column of the kernels; those are then shifted."""
    count, side, _ = kernels.shape
    columns, width = kernels.swapaxes(1, 2).reshape(-1, side), padded.shape[1] - side + 1
    windows = sliding_window_view(np.ascontiguousarray(padded), side, 0)[::step].swapaxes(1, 2)
    rows = max(BAND_VALUES // (len(columns) * width), 1)
    filtered = np.zeros((count, len(windows), -(-width // step)), np.float32)
    for top in range(0, len(windows), rows):
        products = (columns @ windows[top : top + rows]).reshape(-1, count, side, padded.shape[1])
        band = filtered[:, top : top + rows].swapaxes(0, 1)
        for x in range(side):
            band += products[:, :, x, x : x + width : step]
    return filtered


def correlate(
    plane: Float[Array, "height width"],
    kernels: Float[np.ndarray, "count side side"],
    step: int = 1,
) -> Float[Array, "count rows columns"]:
    """Filter with several square kernels and mirrored edges, keeping every `step`-th sample."""
    padded = namespace(plane).pad(plane, kernels.shape[-1] // 2, mode="reflect")
    if isinstance(padded, np.ndarray):
        return _correlate_on_host(padded, kernels, step)
    return jax.lax.conv(
        padded[None, None],
        jnp.asarray(kernels[:, None], plane.dtype),
        (step, step),
        "VALID",
        "highest",
    )[0]


def sums_on_host(
    planes: Float[np.ndarray, "*count height width"],
    axis: int,
    places: Int[np.ndarray, "taps outputs"],
    weights: Float[np.ndarray, "taps outputs"],
) -> Any:
    """Along `axis`, each output is a weighted sum of the samples at its `places`."""
    from scipy.sparse import csr_array

    rows, (taps, outputs) = np.moveaxis(planes, axis, 0), places.shape
    entries = weights.T.ravel(), places.T.ravel(), taps * np.arange(outputs + 1)
    sums = csr_array(entries, (outputs, len(rows))) @ rows.reshape(len(rows), -1)
    return np.moveaxis(sums.reshape(outputs, *rows.shape[1:]), 0, axis)


def resize_cubic(planes: Float[Array, "*count height width"], shape: Sequence[int]) -> Array:
    """Resize the last two axes as MATLAB's `imresize` does; `jax.image` differs at the edges."""
    # Rows are slower to resize than columns, so they go while the planes are small.
    for axis in (-1, -2) if shape[0] > planes.shape[-2] else (-2, -1):
        old, new = planes.shape[axis], shape[axis]
        if old == new:
            continue
        stretch = max(old / new, 1)
        centres = (np.arange(new) + 0.5) * old / new - 0.5
        places = np.floor(centres - 2 * stretch) + 1 + np.arange(np.ceil(4 * stretch))[:, None]
        weights = cubic_kernel((places - centres) / stretch, -0.5)
        weights = (weights / weights.sum(0)).astype(np.float32)
        places = places.astype(np.int32) % (2 * old)
        mirrored = np.minimum(places, 2 * old - 1 - places)
        if isinstance(planes, np.ndarray):
            planes = sums_on_host(planes, axis, mirrored, weights)
            continue
        samples = take(jnp.moveaxis(planes, axis, 0), jnp.asarray(mirrored))
        weights = np.expand_dims(weights, tuple(range(2, planes.ndim + 1)))
        planes = jnp.moveaxis(jnp.sum(samples * weights, 0), 0, axis)
    return planes
