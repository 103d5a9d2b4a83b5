"""What the light network sees of a panorama: means over the cells of a grid, and cues from them."""

from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.primaries import luminance
from hdrjax.colour.transfer import ResponseCurve
from hdrjax.core import sphere
from hdrjax.core.filters import block_mean
from hdrjax.core.shapes import AnyArray
from hdrjax.core.sphere import Map
from hdrjax.core.statistics import ramp
from hdrjax.reconstruction.default.samples import as_samples, clipping
from hdrjax.reconstruction.histograms import apply_curve

# Trained weights depend on these.
CELL = 8
"""The samples along a side of a cell."""
CLIPPED_CODES = (217, 247)
"""Between these a sample comes to count as clipped. JPEG spreads white over the codes above."""
WHITE_CODES = (238, 248)
"""Between these, in its darkest channel, a pixel comes to count as part of a light source."""
BANDS = (-5, -3.5, -2.5, -1.5, -0.5)
"""In stops from white. The areas brighter than each trace the glare around a lamp, which is in
proportion to the lamp's light however small it is."""
BLACK = 2.0**-8
"""Added to light before its logarithm. Anything darker is noise."""
FEW = 2.0**-8
"""Added to a share of a cell's samples before its logarithm: a quarter of one sample."""
GLOW_SCALES = (3, 7, 16)
"""In degrees: the blurs by which the middle of a glow is looked for."""
WHITE_SEARCH = 192
"""The side of the grid of samples on which the camera's white is looked for."""
HEADING_ROWS = 128
"""How many rows are read to find where a panorama's grid begins."""


class Cells(NamedTuple):
    """Means over each cell. Light is linear, by stage 1's curve, which puts white at `ceiling`."""

    light: Float[Array, "rows columns 3"]
    clipped: Float[Array, "rows columns 3"]
    """The part of `light` that is in clipped samples."""
    white: Float[Array, "rows columns 1"]
    """The share of pixels that are white."""
    offset: Float[Array, "rows columns 2"]
    """How far the white pixels' centre lies below and to the right of the cell's, in cells."""
    texture: Float[Array, "rows columns cues"]
    """What a cell's mean hides: the share above each of `BANDS`, the share of solid white, and the
    deviation and the mean of the stops. None of it changes in a mirror."""
    ceiling: Float[Array, ""]
    """The light of white."""


def first_column(photo: AnyArray) -> Any:
    """Where the grid begins. A turned panorama gives the very same samples, and so one result."""
    height, _, channels = photo.shape
    rows = (2 * np.arange(HEADING_ROWS) + 1) * height // (2 * HEADING_ROWS)
    green = photo.take(rows, 0, mode="clip")[..., channels // 2]
    return sphere.column_opposite(green.astype(np.float32).mean(0))


def sample_sphere(photo: AnyArray, rows: int, first: Any) -> AnyArray:
    """The evenly spaced pixels of a grid of so many rows of cells, from column `first` around."""
    for axis, (count, start) in enumerate([(CELL * rows, 0), (2 * CELL * rows, first)]):
        size = photo.shape[axis]
        places = start + (2 * np.arange(count) + 1) * size // (2 * count)
        photo = photo.take(places % size, axis, mode="clip")
    return photo


def summarise(pixels: Array, curve: ResponseCurve) -> Cells:
    """Reduce the result of `sample_sphere` to its cells."""
    samples = as_samples(pixels, WHITE_SEARCH)
    light = apply_curve(curve, samples)
    white = clipping(reduce(jnp.minimum, jnp.unstack(samples, axis=-1)), WHITE_CODES)
    stops = jnp.log2(luminance(light) / curve[-1] + BLACK)
    share = block_mean(white, CELL)[..., None]
    down, across = ((np.arange(size) % CELL + 0.5) / CELL - 0.5 for size in white.shape)
    moments = jnp.dstack([block_mean(white * away, CELL) for away in (down[:, None], across)])

    quarters = block_mean(stops, CELL // 2)
    average = block_mean(quarters, 2)
    texture = [
        *(block_mean(ramp(stops - band, (-0.5, 0.5)), CELL) for band in BANDS),
        block_mean(block_mean(white, 2) ** 4, CELL // 2),  # white that is more than a speck
        jnp.sqrt(jnp.maximum(block_mean(quarters**2, 2) - average**2, 0) + 1e-4),
        average,
    ]
    return Cells(
        block_mean(light, CELL),
        block_mean(light * clipping(samples, CLIPPED_CODES), CELL),
        share,
        moments / (share + 1e-4),
        jnp.dstack(texture),
        curve[-1],
    )


def tint(rgb: Array) -> Array:
    """Colours in stops, less their grey."""
    return rgb - rgb.mean(-1, keepdims=True)


def _centrality(cells: Cells, sigma: float) -> Map:
    """How much white and light lies around each cell, and how near to the most that is.

    A glow is brightest, and its clipped part deepest, where the sun is.
    """
    brightness = luminance(cells.light)[..., None] / cells.ceiling
    around = sphere.blur(jnp.dstack([cells.white, brightness]), np.radians(sigma))
    of_most = around / (around.max((0, 1)) + 1e-6)
    return jnp.dstack([3 * of_most**8, 2 * around[..., :1]])


def cues(cells: Cells) -> Map:
    """The network's inputs, each scaled to about ±1."""
    rows, columns, _ = cells.light.shape
    light, clipped = cells.light / cells.ceiling, cells.clipped / cells.ceiling
    stops = jnp.log2(light + BLACK)
    grey = stops.mean(-1, keepdims=True)
    # Glare, and its hue, are in the pixels beside the white ones.
    beside = jnp.log2((jnp.maximum(light - cells.white, 0) + FEW) / (1 + FEW - cells.white) + BLACK)
    shares = jnp.dstack([cells.white, clipped, cells.texture[..., :-2]])
    contrast, average = cells.texture[..., -2:-1], cells.texture[..., -1:]
    around = sphere.blur(jnp.dstack([grey, cells.white, cells.texture[..., 1:-3]]), np.pi / rows)
    level = sphere.mean(grey)
    whole = jnp.r_[
        level / 2 + 1.5,
        jnp.log2(cells.ceiling),
        jnp.log2(sphere.mean(shares[..., :1]) + 1e-5) / 4 + 2,
    ]
    height = np.broadcast_to(sphere.latitudes(rows)[:, None, None], grey.shape)
    return jnp.dstack(
        [
            grey / 2 + 1.5,
            (grey - level) / 2,
            2 * tint(stops)[..., ::2],
            beside.mean(-1) / 2 + 1.5,
            2 * tint(beside)[..., ::2],
            jnp.log2(shares + FEW) / 4 + 1.5,
            2 * cells.white,
            grey - around[..., :1],
            jnp.log2(around[..., 1:] + FEW / 4) / 4 + 1.5,
            jnp.log2(contrast + 0.05) / 2 + 1,
            2 * (grey - average),
            1.5 * np.sin(height),
            np.tanh(8 * height),
            jnp.broadcast_to(whole, (rows, columns, len(whole))),
            *(_centrality(cells, sigma) for sigma in GLOW_SCALES),
        ]
    )
