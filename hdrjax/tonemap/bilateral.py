"""The bilateral grid (Chen, Paris and Durand, 2007): a quick blur that does not cross edges.

The grid has cells over rows, columns and levels of a pixel's value, which is its depth. The cells
are filled from the `sampled` pixels, blurred, and read at every pixel.
"""

import dataclasses
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import take
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import share_out, stride_of
from hdrjax.core.tiling import Place
from hdrjax.tonemap.blurs import gaussian_matrix
from hdrjax.tonemap.staging import is_sample, with_padding

Cells = Float[Array, "rows columns levels"]
Spacing = tuple[Any, Any]
"""The pixels from one cell to the next, down and across."""
Matrices = list[Any]
"""A filter down the rows of cells, and one across their columns."""
SEED = 1e-3
"""Every cell starts with this share of a pixel, so that an empty one stands for its own level."""
MOST_CELLS = 512
"""Along a side. A finer grid would have more cells than there are samples to fill them."""


def _cells_over(plane: Any, spacing: Spacing) -> list[int]:
    return [int((size - 1) / apart) + 2 for size, apart in zip(plane.shape, spacing, strict=False)]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Grid:
    """Which cell each sample is in, and whether it counts: padding does not."""

    cell: Array
    weight: Array
    spacing: Spacing
    shape: tuple[int, int] = dataclasses.field(metadata={"static": True})

    @classmethod
    def over(cls, plane: Any, spacing: float | Spacing, *, room: int) -> "Grid":
        """Cells that lie `spacing` pixels apart, or at least 1.

        For a NumPy plane the grid's sides are multiples of `room`, so that sizes share programs.
        """
        down, across = np.maximum(spacing, np.divide(plane.shape, MOST_CELLS)).clip(1).tolist()
        room = min(room, MOST_CELLS + 2) if isinstance(plane, np.ndarray) else 1
        spacing = down, across
        rows, columns = (-(-count // room) * room for count in _cells_over(plane, spacing))
        y, x = (
            np.round(np.arange(0, size, stride_of(plane.shape), dtype=np.float32) / apart)
            for size, apart in zip(plane.shape, spacing, strict=True)
        )
        cell = with_padding(y[:, None] * columns + x, plane)
        return cls(cell, is_sample(plane), spacing, (rows, columns))

    def gaussians(self, plane: Any, sigma: float) -> Matrices:
        """For `filtered`: a blur of so many pixels, mirrored at the plane's edges."""
        sides = zip(_cells_over(plane, self.spacing), self.spacing, self.shape, strict=True)
        return [gaussian_matrix(count, sigma / apart, room) for count, apart, room in sides]

    def sums(self, samples: list[Array]) -> Cells:
        """Each cell's count of samples, and then its sum of each kind."""
        kinds = jnp.stack([self.weight, *(self.weight * kind for kind in samples)], -1)
        table = jnp.zeros((self.shape[0] * self.shape[1], kinds.shape[-1]))
        return table.at[self.cell.astype(int)].add(kinds).reshape(*self.shape, -1)

    def splat(self, depth: Array, levels: int) -> Float[Array, "2 rows columns levels"]:
        """The count of samples at each level of each cell, and the sum of their depths.

        A sample is shared between two levels, which gives both a derivative.
        """
        kinds, cells = [self.weight, self.weight * depth], self.shape[0] * self.shape[1]
        sums = share_out(depth, levels, kinds, self.cell.astype(int), cells)
        return sums.reshape(2, *self.shape, levels)


def filtered(cells: Cells, matrices: Matrices) -> Cells:
    """Filter each level of the cells down its columns and along its rows."""
    return jnp.einsum("yi,ijl,xj->yxl", matrices[0], cells, matrices[1], precision="highest")


def _in_cells(place: Place, shape: tuple[int, ...], spacing: Spacing) -> list[Array]:
    """Each row's and each column's position. A tile's padding is held to the image's edge."""
    axes = zip(place.along(shape), spacing, strict=True)
    return [jnp.minimum(at, length - 1) / apart for (at, length), apart in axes]


def read(cells: Cells, depth: Plane, spacing: Spacing, place: Place) -> Plane:
    """Interpolate the cells at each pixel."""
    (_, columns, levels), table = cells.shape, settle(cells.ravel())
    y, x = _in_cells(place, depth.shape, spacing)
    depth = jnp.clip(depth, 0, levels - 1)
    top, left, near = y.astype(int), x.astype(int), jnp.minimum(depth.astype(int), levels - 2)
    first = settle(top * (columns * levels))[:, None] + settle(left * levels) + near
    shares = settle(y - top)[:, None], settle(x - left), depth - near

    def between(start: int | Array, steps: tuple[Any, ...]) -> Plane:
        if not steps:
            return take(table, first + start)
        lower, upper = (between(start + step, steps[1:]) for step in (0, steps[0]))
        return lower + shares[-len(steps)] * (upper - lower)

    return between(0, (columns * levels, levels, 1))


def enlarged(cells: Cells, shape: tuple[int, ...], spacing: Spacing, place: Place) -> list[Plane]:
    """Each level of a few cells, interpolated at each pixel."""
    axes = zip(_in_cells(place, shape, spacing), cells.shape, strict=False)
    down, across = (jnp.maximum(1 - abs(at[:, None] - jnp.arange(n)), 0) for at, n in axes)
    return list(jnp.einsum("yi,ijl,xj->lyx", down, cells, across, precision="highest"))


def _blur(cells: Cells) -> Cells:
    """A Gaussian of about one cell, with nothing outside the grid."""
    cells = jnp.pad(cells, 1)
    for axis in range(3):
        part = partial(jax.lax.slice_in_dim, settle(cells), axis=axis)
        cells = part(1, -1) + np.exp(-0.5) * (part(0, -2) + part(2, None))
    return settle(cells)


class Bilateral(NamedTuple):
    """A plane smoothed in all but its edges, with a sigma of one cell."""

    depths: Cells
    spacing: Spacing
    low: float | Scalar
    sigma: float | Scalar

    @classmethod
    def of(cls, samples: Array, grid: Grid, *, low: Any, sigma: Any, levels: int) -> "Bilateral":
        """From `low`, so many `levels` of `sigma` must cover the values."""
        count, total = jax.vmap(_blur)(grid.splat((samples - low) / sigma, levels))
        return cls((total + SEED * jnp.arange(levels)) / (count + SEED), grid.spacing, low, sigma)

    def at(self, tile: Plane, place: Place) -> Plane:
        """Its values at a tile of the plane."""
        depth = (tile - self.low) / self.sigma
        return self.low + self.sigma * read(self.depths, depth, self.spacing, place)
