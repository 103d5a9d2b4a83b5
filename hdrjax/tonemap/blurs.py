"""Wide blurs that give the same values in a tile as in the whole plane."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import gaussian_taps, separable, stretch_rows
from hdrjax.core.shapes import Plane
from hdrjax.core.tiling import Place

SHARPEST = 1.5
"""The least sigma, in its own pixels, at which a shrunken plane is blurred without aliasing."""
SIGMAS = 2.5
"""How far a Gaussian's taps reach. They hold 99% of it."""
BLOCK = 6
"""A plane is shrunk by a divisor of this, so tiles that lie so far apart share their blocks."""
SPARE_BLOCKS = 9
"""Blocks past the far edge: enough for most blurs, which can then share a shrunken plane."""
WIDE_SIDE = 64 * BLOCK
"""The side of a tile for these blurs. A smaller one would be mostly margin."""


def _mirrored(places: np.ndarray, size: int) -> np.ndarray:
    return np.minimum(places % (2 * size), (-1 - places) % (2 * size))


def _plan(sigma: float) -> tuple[int, list[float]]:
    """The factor to shrink by, and the taps that then complete the blur."""
    factor = max(n for n in range(1, BLOCK + 1) if BLOCK % n == 0 and n <= max(sigma / SHARPEST, 1))
    # Shrinking and enlarging blur too, with a variance of a quarter of a small pixel.
    rest = ((sigma / factor) ** 2 - 0.25 * (factor > 1)) ** 0.5
    return factor, gaussian_taps(rest, int(SIGMAS * rest + 1))


def tiles_for(*rounds: Iterable[float]) -> dict[str, Any]:
    """The settings of `in_tiles` for `gaussian`s of some sigmas. A later round blurs again."""
    plans = (map(_plan, sigmas) for sigmas in rounds)
    reach = sum(max(factor * (len(taps) // 2 + 1) for factor, taps in plan) for plan in plans)
    return {"reach": -(-reach // BLOCK) * BLOCK, "edges": "symmetric", "side": WIDE_SIDE}


def gaussian(plane: Plane, sigma: float) -> Plane:
    """Blur with mirrored edges. A wide blur runs on a shrunken plane, so it costs no more."""
    (factor, taps), (height, width) = _plan(sigma), plane.shape
    if factor == 1:
        return separable(plane, taps, edges="symmetric")
    for axis, size in enumerate(plane.shape):  # rows first, where a CPU adds many values at once
        # The far edge may lie inside a block, so it is mirrored before shrinking.
        count = -(-size // factor) + max(len(taps) // 2 + 1, SPARE_BLOCKS)
        beyond = _mirrored(np.arange(size, count * factor), size)
        plane = jnp.concatenate([plane, jnp.take(plane, beyond, axis, mode="clip")], axis)
        blocks = (*plane.shape[:axis], -1, factor, *plane.shape[axis + 1 :])
        plane = settle(plane.reshape(blocks).sum(axis + 1))
    small = separable(plane / factor**2, taps, edges="symmetric")
    wide = settle(stretch_rows(small.T, 0, width, 1 / factor).T)
    return stretch_rows(wide, 0, height, 1 / factor)


def gaussian_matrix(size: int, sigma: float, room: int) -> Float[np.ndarray, "room room"]:
    """The same blur of a few values, as a matrix that is padded with zeros."""
    reach, matrix = int(SIGMAS * sigma + 1), np.zeros((room, room), np.float32)
    rows = np.arange(size)[:, None]
    columns = _mirrored(rows + np.arange(-reach, reach + 1), size)
    np.add.at(matrix, (rows, columns), gaussian_taps(sigma, reach))
    return matrix


def box_mean(plane: Plane, radius: int, place: Place) -> Plane:
    """The mean over a square that reaches so far, and is cut at the image's edges."""
    for axis, (at, length) in enumerate(place.along(plane.shape)):
        size, far = len(at), min(radius, len(at) - 1)
        count = jnp.minimum(at + far, length - 1) - jnp.maximum(at - far, 0) + 1
        plane = plane * jnp.expand_dims((at >= 0) & (at < length), 1 - axis)
        run = settle(jnp.pad(plane, [(far, far) if a == axis else (0, 0) for a in range(2)]))
        part = partial(jax.lax.slice_in_dim, axis=axis)
        # Sums of 1, 4, 16... neighbours make up any width in a few passes.
        parts: list[Array] = []
        start, summed, left = 0, 1, 2 * far + 1
        while left:
            for _ in range(left % 4):
                parts.append(part(run, start, start + size))
                start += summed
            if left := left // 4:
                kept = run.shape[axis] - 3 * summed
                quarters = (part(run, i * summed, i * summed + kept) for i in range(4))
                run, summed = settle(jnp.asarray(sum(quarters))), 4 * summed
        plane = settle(sum(parts) / jnp.expand_dims(jnp.maximum(count, 1), 1 - axis))
    return plane
