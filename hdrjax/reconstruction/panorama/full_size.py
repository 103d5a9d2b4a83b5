"""A panorama's one pass over the full image: the curve, the enlarged grids, and the sun's disc."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from hdrjax.colour.transfer import ResponseCurve, unit_range
from hdrjax.core.cpu import settle
from hdrjax.core.filters import stretch_rows, take
from hdrjax.core.shapes import loop_start
from hdrjax.core.sphere import Map
from hdrjax.core.tiling import Place, Tiling
from hdrjax.reconstruction.default.full_size import TILING
from hdrjax.reconstruction.default.samples import clipping
from hdrjax.reconstruction.model import Decision, Linear, Photo
from hdrjax.reconstruction.panorama.cells import CLIPPED_CODES, WHITE_CODES

SUN_RADII = np.radians([0.27, 0.55])
"""The real sun's, and the most that a disc is widened to."""
HALF_FLOATS = 60_000
"""A disc is widened, with the same light, to stay under this. The panorama then fits in half
floats, which are written twice as fast and are all that many renderers' textures hold."""


def sun_radius(light: Float[Array, " channels"]) -> Float[Array, ""]:
    """Of the disc for a sun with this mean over the sphere."""
    return jnp.sqrt(jnp.clip(4 * light.max() / HALF_FLOATS, *SUN_RADII**2))


def _enlarge(grid: Map, turn: Array, shape: tuple[int, ...], place: Place) -> Array:
    """A tile of a grid that wraps around and has one value at each pole, with channels folded."""
    rows, columns, _ = grid.shape
    top, bottom = (2 * row.mean(1, keepdims=True) - row for row in (grid[:1], grid[-1:]))
    by_column = settle(jnp.concatenate([top, grid, bottom]).swapaxes(0, 1).reshape(columns, -1))
    position = ((place.left + jnp.arange(shape[1]) + 0.5) / place.width - turn) * columns - 0.5
    before = jnp.floor(position)
    left, right = (take(by_column, (before.astype(jnp.int32) + n) % columns) for n in (0, 1))
    turned = settle(left + (position - before)[:, None] * (right - left))
    wide = settle(turned.reshape(shape[1], rows + 2, -1).swapaxes(0, 1).reshape(rows + 2, -1))
    spacing = rows / place.height
    return stretch_rows(wide, jnp.asarray(place.top + 1 / spacing), shape[0], spacing)


def _disc(centre: Float[Array, " 2"], radius: Array, shape: tuple[int, ...], place: Place) -> Array:
    """A tile of a round disc with a soft edge, whose mean over the sphere is 1."""
    columns = jnp.arange(shape[1]).repeat(shape[2])
    latitude = np.pi * (0.5 - (place.top + jnp.arange(shape[0])[:, None] + 0.5) / place.height)
    longitude = 2 * np.pi * ((place.left + columns + 0.5) / place.width - 0.5)
    # The haversine formula, as float32 cannot tell the cosines of such small angles apart.
    down, across = (
        settle((2 * jnp.sin((angle - own) / 2)) ** 2)
        for angle, own in zip((latitude, longitude), centre, strict=True)
    )
    squared = down + settle(jnp.cos(latitude) * jnp.cos(centre[0])) * across
    pixel = np.pi * jnp.maximum(1 / place.height, 2 / place.width)
    radius = jnp.maximum(radius, pixel)
    cover = jnp.clip((radius**2 - squared) * (0.5 / (radius * pixel)) + 0.5, 0, 1)
    return cover * (4 / radius**2)


def _darkest(samples: Shaped[Array, "height samples"], channels: int) -> Array:
    """Each sample's darkest channel, in rows that have the channels folded into them."""
    count, reach = samples.shape[1], channels - 1
    padded, channel = (
        settle(jnp.pad(samples, [(0, 0), (reach, reach)])),
        jnp.arange(count) % channels,
    )
    darkest = samples
    for shift in range(-reach, channels):
        is_own = (channel + shift >= 0) & (channel + shift < channels)
        other = padded[:, reach + shift :][:, :count]
        darkest = jnp.minimum(darkest, jnp.where(is_own, other, samples))
    return settle(darkest)


class LightDecision(Decision):
    """A curve, the light that clipped pixels gain, and the sun, for a panorama of any size."""

    curve: ResponseCurve
    table: Float[Array, "256 channels"] | None
    """If a table was given, its one curve or its three."""
    glow: Float[Array, "rows columns channels"]
    """What clipped samples gain, as a multiple of their own light."""
    lamps: Float[Array, "rows columns channels"]
    """The base-2 logarithm of the light that white pixels gain besides."""
    turn: Float[Array, ""]
    """Where those grids begin, as a share of the width."""
    sun_place: Float[Array, " 2"]
    """The latitude, and the longitude from the middle, in radians."""
    sun_radius: Float[Array, ""]
    """In radians. The disc's radius is at least a pixel."""
    sun_colour: Float[Array, " channels"]
    """The mean over the sphere of the light of a sun whose strength is 1."""
    sun: Float[Array, ""]
    """The sun's strength: its light as a multiple of all the other light. 0 for no sun."""

    @property
    def gain(self) -> Float[Array, "rows columns grids"]:
        """`glow` and `lamps` as one grid."""
        return jnp.concatenate([self.glow, self.lamps], -1)

    @property
    def picture(self) -> Float[Array, "2 2"]:
        """The top and bottom, then the left and right, of the grids, as shares of the panorama."""
        return jnp.array([[0, 1], [self.turn, self.turn + 1]])

    def given_curves(self) -> Float[Array, "*batch 256 channels"] | None:
        return self.table

    def tiling(self) -> Tiling:
        return TILING

    def apply(self, tile: Photo, place: Place) -> Linear:
        # Most tiles have neither the sun nor a clipped sample, and so take a third of the time.
        sun_row = (0.5 - self.sun_place[0] / np.pi) * place.height - place.top
        soft_edge = 2 + 4 * place.height / place.width  # in rows, however the pixels are shaped
        reach = self.sun_radius / np.pi * place.height + soft_edge
        has_sun = abs(sun_row - len(tile) / 2) < len(tile) / 2 + reach
        is_lit = has_sun | (255 * unit_range(tile.max()) > CLIPPED_CODES[0])
        place = loop_start(place, tile)  # under `vmap`, all that a branch reads must vary alike
        light: Array = jax.lax.cond(
            is_lit, lambda: self._lit(tile, place), lambda: self.look_up(tile).astype(jnp.float32)
        )
        return light.reshape(tile.shape)

    def _lit(self, tile: Photo, place: Place) -> Float[Array, "height samples"]:
        """The light of a tile that has clipped samples or the sun."""
        # Channels are folded into the rows, which lets a CPU vectorise.
        samples = tile.reshape(len(tile), -1)
        glow, lamps = (_enlarge(g, self.turn, tile.shape, place) for g in (self.glow, self.lamps))
        light = self.look_up(tile) * (1 + clipping(unit_range(samples), CLIPPED_CODES) * glow)
        white = clipping(unit_range(_darkest(samples, tile.shape[2])), WHITE_CODES)
        colour = settle(jnp.tile(self.sun * self.sun_colour, tile.shape[1]))
        sun = _disc(self.sun_place, self.sun_radius, tile.shape, place) * colour
        light += white * jnp.exp(math.log(2) * lamps) + sun
        return light.astype(jnp.float32)
