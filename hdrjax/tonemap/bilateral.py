"""The bilateral grid (Chen, Paris and Durand, 2007): cells over x, y and a guide's value."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import take
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import share_out

Cells = Float[Array, "rows columns levels"]
SAMPLES_PER_CELL = 12
"""Along each side. More add nothing that a blur over several cells would keep."""
SEED = 1e-3
"""Of a pixel, in every cell, so that one with no pixel near it stands for its own level."""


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

    def splat(self) -> Float[Array, "2 rows columns levels"]:
        """The count of pixels in each cell, and the sum of their depths.

        A pixel is shared between two levels, which gives both a derivative.
        """
        every = np.s_[:: max(int(self.cell / SAMPLES_PER_CELL), 1)]
        (rows, columns, levels), depth = self.shape, self.depth[every, every]
        y, x = (np.round(place[every]).astype(np.int32) for place in self._places())
        cell = jnp.asarray(y * columns)[:, None] + x
        sums = share_out(depth, levels, [jnp.ones(()), depth], cell, rows * columns)
        return sums.reshape(2, *self.shape)

    def read(self, cells: Cells) -> Plane:
        """Interpolate the cells at each pixel."""
        _, columns, levels = self.shape
        (down, top), (across, left) = map(np.modf, self._places())
        # Interpolating along y first, for whole rows of cells, halves the look-ups of each pixel.
        upper, lower = (take(cells, jnp.asarray(top + i, jnp.int32)) for i in (0, 1))
        table = settle((upper + down[:, None, None] * (lower - upper)).ravel())
        depth = jnp.clip(self.depth, 0, levels - 1)
        near = jnp.minimum(depth.astype(jnp.int32), levels - 2)
        rows = jnp.arange(len(top))[:, None] * (columns * levels)
        index = rows + left.astype(np.int32) * levels + near
        a, b, c, d = (take(table, index + step) for step in (0, 1, levels, levels + 1))
        first, second = a + (depth - near) * (b - a), c + (depth - near) * (d - c)
        return first + across * (second - first)


def _blur(cells: Cells) -> Cells:
    """A Gaussian of about one cell, with nothing outside the grid."""
    cells = jnp.pad(cells, 1)
    for axis in range(3):
        part = partial(jax.lax.slice_in_dim, settle(cells), axis=axis)
        cells = part(1, -1) + np.exp(-0.5) * (part(0, -2) + part(2, None))
    return settle(cells)


def bilateral(
    plane: Plane, *, low: float | Scalar, sigma_space: float, sigma_range: float, levels: int
) -> Plane:
    """Smooth all but edges. From `low`, `levels` cells of `sigma_range` must cover the values."""
    grid = Grid((plane - low) / sigma_range, max(sigma_space, 1), levels)
    count, total = jax.vmap(_blur)(grid.splat())
    return low + sigma_range * grid.read((total + SEED * jnp.arange(levels)) / (count + SEED))
