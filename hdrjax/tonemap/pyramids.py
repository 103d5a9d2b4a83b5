"""Blending versions of a plane band by band, in Burt and Adelson's pyramids.

They go down to a side of one pixel, and kernels are renormalised at edges. Every level runs in
tiles, so all sizes share a few small programs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, Scalar, loop_start
from hdrjax.core.stages import Halved, in_tiles
from hdrjax.core.tiling import Place

TAPS = (0.05, 0.25, 0.4, 0.25, 0.05)
"""The kernel that Burt and Adelson found nearest to a Gaussian."""
REACH = 4
"""How many pixels away a level's band looks, by reducing it and expanding it again."""
OUTSIDE = 1e-9
"""Added to a kernel's sum, which is 0 beyond the image."""

Version = tuple[Plane, ...]
"""The plane whose bands are taken, and any others that its weight needs."""


class Recipe(NamedTuple):
    """What to blend. The functions' last arguments are the blend's settings."""

    versions: Callable[..., Callable[[Scalar], Version]]
    """From the plane, a function from a level of light to a version."""
    weight: Callable[..., Plane]
    """A band's weight, from the plane and the version at that size, and the version's level."""
    base: Callable[[Any, Any], Any]
    """The top of the result's pyramid, from the tops of the plane's and of all the versions'."""


class Kernels(NamedTuple):
    """Along one axis of a tile, each tap's weight at each result."""

    axis: int
    reducing: Array
    expanding: Array

    @classmethod
    def of(cls, shape: tuple[int, ...], place: Place) -> list["Kernels"]:
        def weights(taps: Any, offsets: Any, at: Any, length: Any, axis: int) -> Array:
            taps = taps * ((at + offsets >= 0) & (at + offsets < length))
            taps = (taps / (taps.sum(0) + OUTSIDE)).astype(np.float32)
            return settle(jnp.expand_dims(taps, 2 - axis))

        def along(axis: int, at: Any, length: Any) -> "Kernels":
            odd, five = np.arange(len(at)) % 2, np.arange(-2, 3)[:, None]
            thirds = np.where(odd, [[0], [TAPS[1]], [TAPS[3]]], np.array(TAPS[::2])[:, None])
            reducing = weights(np.array(TAPS)[:, None], five, at[::2], length, axis)
            return cls(axis, reducing, weights(thirds, five[::2], at - odd, length, axis))

        return [along(axis, *each) for axis, each in enumerate(place.along(shape))]

    def reduce(self, plane: Plane) -> Plane:
        axis, size = self.axis, plane.shape[self.axis]
        padded = settle(jnp.pad(plane, [(2, 2) if a == axis else (0, 0) for a in range(2)]))
        parts = (jax.lax.slice_in_dim(padded, i, i + size, 2, axis) for i in range(len(TAPS)))
        return settle(jnp.asarray(sum(map(jnp.multiply, self.reducing, parts))))

    def expand(self, plane: Plane) -> Plane:
        near = np.arange(self.expanding.shape[1 + self.axis]) // 2 + np.arange(-1, 2)[:, None]
        parts = (jnp.take(settle(plane), index, self.axis, mode="clip") for index in near)
        return jnp.asarray(sum(map(jnp.multiply, self.expanding, parts)))


def _split_off_band(
    plane: Plane, versions: Any, levels: Array, *settings: Any, recipe: Recipe, place: Place
) -> tuple[Plane, Halved]:
    """The blend's band at this size, and the plane and its versions at the next."""
    plane, (down, across) = settle(plane), Kernels.of(plane.shape, place)
    make = None if versions else recipe.versions(plane, levels, *settings)

    def add(band: Plane, given: tuple[Scalar, Version]) -> tuple[Plane, Version]:
        level, version = given[0], make(given[0]) if make else given[1]
        smaller = tuple(across.reduce(down.reduce(each)) for each in version)
        detail = version[0] - down.expand(across.expand(smaller[0]))
        return band + recipe.weight(plane, version, level, *settings) * detail, smaller

    nothing = loop_start(jnp.zeros(plane.shape), plane, versions, levels, settings)
    band, smaller = jax.lax.scan(add, nothing, (levels, versions))
    return band, Halved((across.reduce(down.reduce(plane)), smaller))


def _with_band(band: Plane, coarse: Halved, *, place: Place) -> Plane:
    down, across = Kernels.of(band.shape, place)
    return band + down.expand(across.expand(coarse.planes))


def blended(plane: Plane, recipe: Recipe, levels: Array, *settings: Any) -> Plane:
    """A weighted sum, in each band, of one version of the plane for each of some levels."""
    bands: list[Plane] = []
    versions, shared = (), (levels, *settings)
    how: dict[str, Any] = {"reach": REACH, "edges": "edge", "placed": True}
    while not bands or min(plane.shape) > 1:
        band, rest = in_tiles(_split_off_band, (plane, versions), shared, recipe=recipe, **how)
        (plane, versions), bands = rest.planes, [*bands, band]
    result: Plane = recipe.base(plane, versions)
    while bands:
        result = in_tiles(_with_band, (bands.pop(), Halved(result)), **how)
    return result
