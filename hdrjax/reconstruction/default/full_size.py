"""The default model's one pass over the full image: the curve, times the enlarged gain."""

import math

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float

from hdrjax.colour.transfer import ResponseCurve, unit_range
from hdrjax.core.cpu import settle
from hdrjax.core.filters import stretch_rows
from hdrjax.core.shapes import Plane
from hdrjax.core.tiling import Place, Position, Tiling
from hdrjax.reconstruction.default.samples import clipping
from hdrjax.reconstruction.model import Decision, Linear, Photo

TILING = Tiling((544, 672))
"""Each tile enlarges all rows of the gain, so tiles are tall. They cover 1080 rows, and 4032 or
6000 columns, with little to spare."""


def _stretch_over(
    gain: Plane, span: Float[Array, " 2"], first: Position, count: int, size: Position
) -> Plane:
    """`count` of an image's `size` rows, from `first` on. The gain covers `span`, and no more."""
    start, stop = span * size
    middles = first + jnp.arange(count) + 0.5
    inside = ((middles > start) & (middles < stop))[:, None]
    return inside * stretch_rows(gain, first - start, count, len(gain) / (stop - start))


class GainDecision(Decision):
    """A curve, and a grid of gains that is stretched over a photo of any size."""

    curve: ResponseCurve
    gain: Float[Array, "rows columns channels"]
    """The stops that clipped samples rise by."""
    picture: Float[Array, "2 2"]
    """The top and bottom, then the left and right, of what lies inside any borders, from 0 to 1."""
    balance: Float[Array, "256 channels"] | None
    """If a table was given, its one curve or its three over `curve`."""
    clipped_codes: tuple[int, ...] = struct.field(pytree_node=False)

    def given_curves(self) -> Float[Array, "*batch 256 channels"] | None:
        return None if self.balance is None else self.curve[..., None] * self.balance

    def tiling(self) -> Tiling:
        return TILING

    def apply(self, tile: Photo, place: Place) -> Linear:
        height, width, _ = tile.shape
        down, across = self.picture
        # Channels are folded into the rows, which lets a CPU vectorise.
        rows, columns, _ = self.gain.shape
        turned = settle(math.log(2) * self.gain.swapaxes(0, 1).reshape(columns, -1))
        turned = settle(_stretch_over(turned, across, place.left, width, place.width))
        wide = settle(turned.reshape(width, rows, -1).swapaxes(0, 1).reshape(rows, -1))
        gain = _stretch_over(wide, down, place.top, height, place.height)
        samples = tile.reshape(height, -1)
        raised = jnp.exp(clipping(unit_range(samples), self.clipped_codes) * gain)
        return settle((self.look_up(tile) * raised).astype(jnp.float32)).reshape(tile.shape)
