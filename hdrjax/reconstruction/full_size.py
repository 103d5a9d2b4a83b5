"""The default model's one pass over the full image: the curve, times the enlarged gain."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from hdrjax import tiles
from hdrjax.colour import Curve, unit_range
from hdrjax.filters import stretch_rows
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.reconstruction.thumbnail import clipping

TILE = (128, 1024)
"""Rows and columns. One shape serves every photo, so one compilation does."""

Gain = Float[Array, "rows columns channels"]
Position = int | Int[Array, ""]


@partial(jax.jit, static_argnames="count")
def _widen(gain: Gain, left: Position, count: int, width: Position) -> Float[Array, "rows samples"]:
    """Enlarge the gain along x. Channels are folded into the rows, which lets a CPU vectorise."""
    wide = stretch_rows(gain.swapaxes(0, 1), left, count, gain.shape[1] / width).swapaxes(0, 1)
    return wide.reshape(len(gain), -1)


@jax.jit
def _apply(
    tile: Shaped[Array, "height samples"],
    curve: Curve,
    wide_gain: Float[Array, "rows samples"],
    top: Position,
    height: Position,
) -> Float[Array, "height samples"]:
    gain = stretch_rows(wide_gain, top, len(tile), len(wide_gain) / height)
    raised = jnp.exp(math.log(2) * clipping(unit_range(tile)) * gain)
    return (apply_curve(curve, tile) * raised).astype(jnp.float32)


def render(
    photo: Shaped[Array, "height width channels"], curve: Curve, gain: Gain
) -> Float[Array, "height width channels"]:
    """Linearise a photo, and raise its clipped samples by the stops of a small `gain` map."""
    height, width, _ = photo.shape
    flat = _apply(photo.reshape(height, -1), curve, _widen(gain, 0, width, width), 0, height)
    return jnp.reshape(flat, photo.shape)


def render_into(
    out: Float[np.ndarray, "height width channels"],
    photo: Shaped[np.ndarray, "height width channels"],
    curve: Curve,
    gain: Gain,
) -> None:
    """The same as `render`, a tile at a time, with no memory beyond `out`."""
    height, width, channels = photo.shape
    lefts = range(0, width, TILE[1])
    wide_gains = {left: _widen(gain, left, TILE[1], width) for left in lefts}

    def render_band(top: int) -> None:
        tile = np.zeros((*TILE, channels), photo.dtype)
        for left in lefts:
            place = np.s_[top : top + TILE[0], left : left + TILE[1]]
            rows, columns, _ = photo[place].shape
            tile[:rows, :columns] = photo[place]
            done = _apply(tile.reshape(TILE[0], -1), curve, wide_gains[left], top, height)
            out[place] = np.asarray(done).reshape(tile.shape)[:rows, :columns]

    tiles.each(render_band, range(0, height, TILE[0]))
