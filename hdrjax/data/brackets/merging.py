"""The light of a scene: each sample's mean over the frames, weighted by how sure each is of it."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from hdrjax.core import executor
from hdrjax.core.cpu import settle
from hdrjax.core.devices import to_device
from hdrjax.core.filters import take
from hdrjax.core.statistics import ramp
from hdrjax.core.tiling import Place, Tiling
from hdrjax.data.brackets.alignment import Homography
from hdrjax.data.brackets.calibration import Curves, Frame

TILING = Tiling((128, 512))
ENTRIES = {1: 255 * 8 + 1, 2: 65536}
"""The length of a frame's tables, by the bytes of a code. Resampling gives eighths of a code."""
TRUSTED = (0.0, 30.0, 150.0, 252.0)
"""The codes at which a sample starts to count, counts in full, starts to fade, and has faded."""
CLIPPED = (0.8, 1.3)
"""A frame fades out as the darker frames put a sample between these shares of its white."""
MOVED = (10.0, 20.0)
"""By how many codes, over the channels, a frame differs from the view's own where it starts to
count as showing something that moved, and where it counts no more."""
SURE_CODES = 225
"""Over this, the view's own frame may be clipped and compressed, so any brighter light agrees."""
READ_NOISE = 0.7
"""In codes: rounding, compression and the sensor's own."""
SHOT_NOISE = 1e-4
"""The variance of a linear value of 1."""


class _Source(NamedTuple):
    """A frame's codes in one row, the way to it, and each code's weight and weighted light."""

    codes: Shaped[Array, " samples"]
    motion: Float[Array, "3 3"] | None
    weights: Float[Array, " 3*entries"]
    lights: Float[Array, " 3*entries"]
    in_view: Float[Array, " 3*entries"]
    """The code that the same light has at the exposure of the view's own frame."""
    white: Float[Array, " 3"]


def _tables(
    curves: Curves, exposure: float, entries: int, *, darkest: bool, brightest: bool
) -> list[np.ndarray]:
    """A `_Source`'s three tables. Weights are inverse variances, and fade towards black and white.

    The darkest frame's white and the brightest one's black still count, as no frame knows more.
    """
    codes = np.linspace(0, 255, entries)
    light, slope = (
        np.stack([np.interp(codes, np.arange(256), channel) for channel in table.T])
        for table in (curves, np.gradient(curves, axis=0))
    )
    variance = ((READ_NOISE * slope) ** 2 + SHOT_NOISE * light + 1e-10) / exposure**2
    trust = np.interp(codes, TRUSTED, (brightest, 1, 1, darkest))
    weights = trust**2 / variance + 1e-20
    sure = curves[: SURE_CODES + 1]
    in_view = [np.interp(light[c] / exposure, sure[:, c], np.arange(len(sure))) for c in range(3)]
    tables = (weights, weights * light / exposure, np.stack(in_view))
    return [table.ravel().astype(np.float32) for table in tables]


def _read(source: _Source, y: Array, x: Array, place: Place) -> tuple[list[Array], Array | bool]:
    """A frame's three channels at these pixels of the result, and whether it covers them."""
    if source.motion is None:
        first = 3 * (
            jnp.minimum(y, place.height - 1) * place.width + jnp.minimum(x, place.width - 1)
        )
        return [take(source.codes, first + c).astype(jnp.float32) for c in range(3)], True
    x, y, w = (row[0] * x + row[1] * y + row[2] for row in source.motion)
    x, y = x / w, y / w
    inside = (x > -0.5) & (x < place.width - 0.5) & (y > -0.5) & (y < place.height - 0.5)
    x, y = jnp.clip(x, 0, place.width - 1), jnp.clip(y, 0, place.height - 1)
    left = jnp.minimum(x.astype(jnp.int32), place.width - 2)
    top = jnp.minimum(y.astype(jnp.int32), place.height - 2)
    first, u, v = 3 * (top * place.width + left), x - left, y - top

    def along(start: Array) -> Array:
        a, b = (take(source.codes, start + offset).astype(jnp.float32) for offset in (0, 3))
        return a + u * (b - a)

    return [
        (1 - v) * along(first + c) + v * along(first + c + 3 * place.width) for c in range(3)
    ], inside


def _entries(source: _Source, y: Array, x: Array, place: Place) -> tuple[list[Array], Array | bool]:
    """`_read`, as places in the frame's tables."""
    (channels, inside), entries = _read(source, y, x, place), len(source.weights) // 3
    spacing = (entries - 1) / np.iinfo(source.codes.dtype).max
    places = [(codes * spacing + 0.5).astype(jnp.int32) for codes in channels]
    return [index + c * entries for c, index in enumerate(places)], inside


def _fade(values: Array, ends: tuple[float, float]) -> Array:
    """From 1 to nearly 0, so that some frame always counts."""
    return jnp.maximum(ramp(values, ends[::-1]), 1e-8)


@partial(jax.jit, static_argnames="view")
def _merge_tile(
    tile: Array, place: Place, sources: list[_Source], *, view: int
) -> Float[Array, "rows columns 3"]:
    y, x = place.top + jnp.arange(tile.shape[0])[:, None], place.left + jnp.arange(tile.shape[1])
    read = [_entries(source, y, x, place) for source in sources]
    seen = [take(sources[view].in_view, index) for index in read[view][0]]
    sums = [[jnp.zeros(tile.shape[:2])] * 2 for _ in range(3)]
    for source, (indices, inside) in zip(sources, read, strict=True):
        changes = [jnp.abs(take(source.in_view, indices[c]) - seen[c]) for c in range(3)]
        still = settle(inside * _fade(jnp.asarray(sum(changes)) / 3, MOVED))
        for c, index in enumerate(indices):
            # Compression leaves some clipped samples well under white. Darker frames know better.
            expected = sums[c][0] / (sums[c][1] + 1e-30) / source.white[c]
            kept = still * _fade(expected, CLIPPED)
            tables = (source.lights, source.weights)
            sums[c] = [
                total + kept * take(table, index)
                for total, table in zip(sums[c], tables, strict=True)
            ]
    return jnp.stack([light / weight for light, weight in sums], -1)


def combine(
    frames: Sequence[Frame],
    exposures: Sequence[float],
    motions: Sequence[Homography],
    curves: Curves,
    view: int,
) -> Float[np.ndarray, "height width 3"]:
    """The light as frame `view` saw it. Its exposure is 1, and `motions` lead from it to each.

    The frames go from dark to bright. Where something has moved, those that differ are left out.
    """
    sources = []
    for frame, exposure, motion in zip(frames, exposures, motions, strict=True):
        ends = {"darkest": exposure == min(exposures), "brightest": exposure == max(exposures)}
        tables = _tables(curves, exposure, ENTRIES[frame.itemsize], **ends)
        way = None if np.allclose(motion, np.eye(3), 0, 1e-9) else motion.astype(np.float32)
        arrays: Any = to_device(
            (frame.reshape(-1), way, *tables, np.float32(curves[-1] / exposure))
        )
        sources.append(_Source(*arrays))
    # Tiles read the frames themselves, wherever their motions lead, so they need no pixels.
    blank = np.broadcast_to(np.uint8(0), (*frames[0].shape[:2], 1))
    return np.asarray(executor.map_tiles(partial(_merge_tile, view=view), blank, sources, TILING))
