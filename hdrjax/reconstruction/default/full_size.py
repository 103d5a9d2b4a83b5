"""The default model's one pass over the full image: the curve, times the enlarged gain."""

import math

import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.colour.transfer import ResponseCurve, unit_range
from hdrjax.core.cpu import settle
from hdrjax.core.filters import stretch_rows
from hdrjax.core.tiling import Place, Tiling
from hdrjax.reconstruction.default.thumbnail import clipping
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.reconstruction.model import Decision, Linear, Photo

TILING = Tiling((384, 320))
"""About a megabyte of results. Each tile enlarges all rows of the gain, so tiles are tall."""


class GainDecision(Decision):
    """A curve, and a grid of gains that is stretched over a photo of any size."""

    curve: ResponseCurve
    gain: Float[Array, "rows columns channels"]
    """The stops that clipped samples rise by."""

    def tiling(self) -> Tiling:
        return TILING

    def apply(self, tile: Photo, place: Place) -> Linear:
        height, width, _ = tile.shape
        rows, columns, _ = self.gain.shape
        # Channels are folded into the rows, which lets a CPU vectorise.
        wide = stretch_rows(self.gain.swapaxes(0, 1), place.left, width, columns / place.width)
        wide, samples = settle(wide.swapaxes(0, 1).reshape(rows, -1)), tile.reshape(height, -1)
        gain = stretch_rows(wide, place.top, height, rows / place.height)
        raised = jnp.exp(math.log(2) * clipping(unit_range(samples)) * gain)
        return (apply_curve(self.curve, samples) * raised).astype(jnp.float32).reshape(tile.shape)
