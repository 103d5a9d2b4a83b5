"""Burt and Adelson's pyramids, down to a side of one pixel. Kernels are renormalised at edges."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane

TAPS = (0.05, 0.25, 0.4, 0.25, 0.05)


def _reduce(plane: Plane, axis: int) -> Plane:
    size = plane.shape[axis]
    padded = settle(jnp.pad(plane, [(2, 2) if a == axis else (0, 0) for a in range(2)]))
    total = sum(t * jax.lax.slice_in_dim(padded, i, i + size, 2, axis) for i, t in enumerate(TAPS))
    weight = np.convolve(np.ones(size), TAPS)[2:-2:2].astype(np.float32)
    return settle(jnp.asarray(total) * np.expand_dims(1 / weight, 1 - axis))


def _expand(plane: Plane, size: int, axis: int) -> Plane:
    places = np.arange(size)
    near = places // 2 + np.array([[-1], [0], [1]])
    taps = np.where(places % 2, [[0], [0.25], [0.25]], [[0.05], [0.4], [0.05]])
    taps *= (near >= 0) & (near < plane.shape[axis])
    taps = np.expand_dims(taps / taps.sum(0), 2 - axis).astype(np.float32)
    parts = (jnp.take(plane, index, axis, mode="clip") for index in near)
    return jnp.asarray(sum(tap * part for tap, part in zip(taps, parts, strict=True)))


def expand(plane: Plane, like: Plane) -> Plane:
    """Enlarge one level to the size of the one below it."""
    return _expand(settle(_expand(settle(plane), like.shape[1], 1)), like.shape[0], 0)


def shapes(plane: Plane) -> list[tuple[int, ...]]:
    """Of each level."""
    return [level.shape for level in jax.eval_shape(gaussian, plane)]


def gaussian(plane: Plane) -> list[Plane]:
    """Ever smaller copies, the plane itself first."""
    levels = [settle(plane)]
    while min(levels[-1].shape) > 1:
        levels.append(_reduce(_reduce(levels[-1], 0), 1))
    return levels


def laplacian(plane: Plane) -> list[Plane]:
    """What each level adds to the next, and then the smallest level."""
    levels = gaussian(plane)
    return [fine - expand(coarse, fine) for fine, coarse in pairwise(levels)] + levels[-1:]


def collapse(bands: list[Plane]) -> Plane:
    """Undo `laplacian`."""
    plane = bands[-1]
    for band in bands[-2::-1]:
        plane = band + expand(plane, band)
    return plane
