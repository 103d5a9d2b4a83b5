"""The bilateral grid (Chen, Paris and Durand, 2007): cells over x, y and a guide's value."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.filters import take
from hdrjax.core.shapes import Plane

Cells = Float[Array, "rows columns levels"]
SAMPLES_PER_CELL = 12
"""Along each side. More add nothing that a blur over several cells would keep."""


class Grid(NamedTuple):
    """`depth` is each pixel's place along the third axis, and `cell` the spacing in pixels."""

    depth: Plane
    cell: float
    levels: int

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, columns = (int((size - 1) / self.cell) + 2 for size in self.depth.shape)
        return rows, columns, self.levels

    def _places(self) -> list[np.ndarray]:
        return [np.arange(size, dtype=np.float32) / self.cell for size in self.depth.shape]

    def splat(self, values: Plane | float) -> Cells:
        """Sum pixels into their nearest cells."""
        every = np.s_[:: max(int(self.cell / SAMPLES_PER_CELL), 1)]
        _, columns, levels = self.shape
        y, x = (np.round(place[every]).astype(np.int32) for place in self._places())
        z = jnp.round(jnp.clip(self.depth[every, every], 0, levels - 1)).astype(jnp.int32)
        index = jnp.asarray(y * columns * levels)[:, None] + x * levels + z
        values = jnp.broadcast_to(values, self.depth.shape)[every, every]
        return jnp.zeros(np.prod(self.shape)).at[index].add(values).reshape(self.shape)

    def read(self, cells: Cells) -> Plane:
        """Interpolate the cells at each pixel."""
        _, columns, levels = self.shape
        (down, top), (across, left) = map(np.modf, self._places())
        # Interpolating along y first, for whole rows of cells, halves the look-ups of each pixel.
        upper, lower = (take(cells, jnp.asarray(top + i, jnp.int32)) for i in (0, 1))
        table = (upper + down[:, None, None] * (lower - upper)).ravel()
        depth = jnp.clip(self.depth, 0, levels - 1)
        near = jnp.minimum(depth.astype(jnp.int32), levels - 2)
        rows = jnp.arange(len(top))[:, None] * (columns * levels)
        index = rows + left.astype(np.int32) * levels + near
        a, b, c, d = (take(table, index + step) for step in (0, 1, levels, levels + 1))
        first, second = a + (depth - near) * (b - a), c + (depth - near) * (d - c)
        return first + across * (second - first)


def blur_cells(cells: Cells, axes: tuple[int, ...] = (0, 1, 2)) -> Cells:
    """A Gaussian of about one cell, with nothing outside the grid."""
    for axis in axes:
        padded = jnp.pad(jnp.moveaxis(cells, axis, 0), ((1, 1), (0, 0), (0, 0)))
        cells = jnp.moveaxis(padded[1:-1] + np.exp(-0.5) * (padded[:-2] + padded[2:]), 0, axis)
    return cells


def bilateral(plane: Plane, *, sigma_space: float, sigma_range: float, levels: int) -> Plane:
    """Smooth all but edges. `levels` cells of `sigma_range` must cover the plane's values."""
    low = plane.min()
    grid = Grid((plane - low) / sigma_range, max(sigma_space, 1), levels)
    total, count = (blur_cells(grid.splat(values)) for values in (grid.depth, 1.0))
    # A cell with no pixel near it stands for its own level.
    return low + sigma_range * grid.read((total + 1e-3 * jnp.arange(levels)) / (count + 1e-3))
