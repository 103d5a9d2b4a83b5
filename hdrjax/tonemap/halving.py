"""Averaging a plane down to half its size, rounded down, as pfstmo's pyramids do.

Each cell of the smaller plane covers an equal share of the larger. So on an odd side, cell `i`
takes pixel `2 * i + 1` and parts of the two beside it.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane
from hdrjax.core.stages import namespace
from hdrjax.core.tiling import Place, Position
from hdrjax.tonemap.solvers import shifted

LEAST_SIDE = 3
"""Of a pyramid's top, as in pfstmo."""


def half_of(size: Position) -> Position:
    """How many cells a side has. A single pixel is a single cell."""
    return size // 2 + (size == 1)


def _covered(cells: Any, steps: Any, size: Position) -> Any:
    """How much each cell covers of the pixel so many steps after pixel `2 * cell`."""
    xp, count = namespace(cells, size), half_of(size)
    start, stop = ((cells + edge) * (size - 2 * count) / count + 2 * edge for edge in (0, 1))
    overlap = xp.minimum(stop, steps + 1) - xp.maximum(start, steps)
    return xp.maximum(overlap, 0).astype(np.float32)


class SmallPyramid(NamedTuple):
    """All contrasts of a small plane, as matrices that are padded with zeros to one size.

    There are two kinds for each level, finest first: down the columns, and along the rows.
    """

    left: Float[np.ndarray, "kinds room room"]
    right: Float[np.ndarray, "kinds room room"]
    areas: Float[np.ndarray, " kinds"]
    """How many of the plane's pixels each of a level's stands for."""

    @classmethod
    def of(cls, height: int, width: int, room: int) -> "SmallPyramid":
        def halved(matrix: np.ndarray) -> np.ndarray:
            cells, size = np.arange(len(matrix) // 2)[:, None], len(matrix)
            return (
                np.dot(_covered(cells, np.arange(size) - 2 * cells, size), matrix)
                * len(cells)
                / size
            )

        kinds = 2 * (room // LEAST_SIDE).bit_length()
        matrices, areas = np.zeros((2, kinds, room, room), np.float32), np.zeros(kinds, np.float32)
        pair = [np.eye(height, room), np.eye(width, room)]
        for kind in range(0, kinds, 2):
            for axis, means in enumerate(pair):
                matrices[axis, kind + axis, : len(means) - 1] = np.diff(means, axis=0)
                matrices[axis, kind + 1 - axis, : len(means)] = means
            areas[kind : kind + 2] = height * width / (len(pair[0]) * len(pair[1]))
            if min(map(len, pair)) < 2 * LEAST_SIDE:
                break
            pair = [*map(halved, pair)]
        return cls(matrices[0], matrices[1], areas)

    def contrasts(self, plane: Plane) -> Float[Array, "kinds room room"]:
        return jnp.einsum("kyi,ij,kxj->kyx", self.left, plane, self.right, precision="highest")


class _AlongAxis(NamedTuple):
    axis: int
    of_cells: Float[Array, "3 cells"]
    """The weights, in each cell's mean, of its own two pixels and of the next cell's first."""
    of_pixels: Float[Array, "2 pixels"]
    """How much of each pixel lies in its own cell, and in the one before."""

    def halve(self, plane: Plane) -> Plane:
        even = jnp.pad(
            plane, [(0, size % 2 * (a == self.axis)) for a, size in enumerate(plane.shape)]
        )
        first, second = (jax.lax.slice_in_dim(even, i, None, 2, self.axis) for i in (0, 1))
        return settle(self._weighted(self.of_cells, first, second, shifted(first, self.axis, 1)))

    def spread(self, cells: Plane) -> Plane:
        doubled = settle(cells).repeat(2, self.axis)
        own = jax.lax.slice_in_dim(doubled, 0, self.of_pixels.shape[1], axis=self.axis)
        own = settle(own) if self.axis else own  # repeated rows are quick to read again
        return self._weighted(self.of_pixels, own, shifted(own, self.axis, -2))

    def _weighted(self, shares: Array, *parts: Plane) -> Plane:
        return jnp.asarray(sum(map(jnp.multiply, jnp.expand_dims(shares, 2 - self.axis), parts)))


class Halving:
    """Of a tile that starts at an even row and column. An odd side gives one spare cell."""

    def __init__(self, shape: tuple[int, ...], place: Place) -> None:
        def along(axis: int, at: Any, size: Position) -> _AlongAxis:
            back = np.arange(2)[:, None]
            of_cells = _covered(at[::2] // 2, np.arange(3)[:, None], size) * (half_of(size) / size)
            of_pixels = _covered(at // 2 - back, at % 2 + 2 * back, size)
            return _AlongAxis(axis, settle(of_cells), settle(of_pixels))

        self._down, self._across = (along(i, *each) for i, each in enumerate(place.along(shape)))

    def means(self, plane: Plane) -> Plane:
        """The plane at half its size."""
        return self._across.halve(self._down.halve(plane))

    def enlarged(self, cells: Plane) -> Plane:
        """Each pixel gets the values of the cells that cover it."""
        return self._down.spread(self._across.spread(cells))
