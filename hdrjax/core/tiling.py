"""How an image is cut into tiles of one shape. `executor` runs functions on them."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Int, Shaped

Position = int | Int[Array, ""]
SIDES_AN_OCTAVE = 4
"""Of tiles that cover a whole image. So a side is padded by a quarter at most."""


class Place(NamedTuple):
    """Where a tile's first pixel lies, and the size of the whole image."""

    top: Position
    left: Position
    height: Position
    width: Position

    def along(self, shape: tuple[int, ...]) -> list[tuple[Any, Position]]:
        """For a tile's rows and then its columns: where each lies, and how many the image has."""
        rows, columns = self.top + np.arange(shape[0]), self.left + np.arange(shape[1])
        return [(rows, self.height), (columns, self.width)]


class Span(NamedTuple):
    """Along one axis, a tile begins at `origin` and gives the results from `start` to `stop`."""

    origin: int
    start: int
    stop: int

    def kept(self, every: int) -> tuple[slice, slice]:
        """Where each `every`-th result goes, and where in the tile it comes from."""
        first = -(-self.start // every)
        within = slice(first * every - self.origin, self.stop - self.origin, every)
        return slice(first, -(-self.stop // every)), within


class Tiling(NamedTuple):
    """Tiles shift to stay inside the image, so a function meets the image's real edges."""

    shape: tuple[int, int]
    """Rows and columns, the halo included."""
    halo: int = 0
    """How many pixels away a result may depend on."""
    wraps: bool = False
    """Whether the left and the right edge join, as a panorama's do."""
    saves_memory: bool = False
    """Whether an array on a device is tiled too. By default it is one tile."""
    shift: int = 0
    """All tiles but the first begin so many columns early."""

    def covering(self, height: int, width: int) -> "Tiling":
        """The same, with one tile for an image of this size, and for those of like sizes."""

        def side(size: int, least: int) -> int:
            size += 2 * self.halo
            step = max(2 ** (size.bit_length() - 1) // SIDES_AN_OCTAVE, 1)
            return least if size <= least else -(-size // step) * step

        return self._replace(shape=(side(height, self.shape[0]), side(width, self.shape[1])))

    def spans(self, height: int, width: int) -> list[tuple[Span, Span]]:
        """Each tile's rows and columns."""

        def along(size: int, side: int, wraps: bool, shift: int) -> list[Span]:
            if not wraps and (size == side or size + self.halo <= side):
                return [Span(0, 0, size)]
            # An image that all but fills a tile leaves no room there for its mirrored halo.
            core, low = side - 2 * self.halo, -self.halo * wraps
            high = size if wraps or size < side else size - side
            return [
                Span(min(max(start - self.halo, low), high), max(start, 0), min(start + core, size))
                for start in range(-shift, size, core)
            ]

        rows = along(height, self.shape[0], False, 0)
        columns = along(width, self.shape[1], self.wraps, self.shift)
        return list(itertools.product(rows, columns))

    def cut(
        self, image: Shaped[np.ndarray, "height width channels"], top: int, left: int
    ) -> Shaped[np.ndarray, "rows columns channels"]:
        """One tile. An image that is smaller is mirrored to fill it, or with no halo, extended."""
        rows, columns = self.shape
        band = image[top : top + rows]
        if self.wraps:
            tile = band[:, np.arange(left, left + columns) % image.shape[1]]
        else:
            tile = band[:, left : left + columns]
        if tile.shape[:2] == self.shape:
            return tile
        missing = [(0, rows - tile.shape[0]), (0, columns - tile.shape[1]), (0, 0)]
        return np.pad(tile, missing, "reflect" if self.halo else "edge")
