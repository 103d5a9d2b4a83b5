"""What an operator learns of a whole image, in a way that no stray pixel can sway.

Black is a mask or a border. A lone pixel, far brighter or darker than the four beside it, is a
fault of a sensor or a renderer. Neither sets the image's extremes.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import SAMPLE, greatest, histogram, place_of_quantile, sample
from hdrjax.tonemap.parts import BRIGHTEST, DARKEST, LARGEST, OFFSET, Rgb, span

LEAD = 2.2
"""A pixel counts in full up to this ratio to its nearest neighbour in value.

The peak of a sun that is four pixels wide leads by 2.1, and the references take it for white.
"""
FEW = 128
"""In an image of fewer pixels none is stray: each is 2 codes of the picture's mean by itself."""
LONGEST_ROW = 2**14
"""In a wider image, a pixel's neighbours are those in its row, so that tiles need less overlap."""
TRIMMED, TRIM_BINS = 0.0005, 256
"""The share that `trimmed` leaves out at each end, as the HDR Toolbox does, and its precision."""

Length = int | Array
Range = tuple[Scalar, Scalar]


class SampleGrid(NamedTuple):
    """A global operator's grid of pixels as they are, and its size without padding."""

    rgb: Rgb
    rows: Length
    columns: Length


class Statistics(NamedTuple):
    """An image's luminance in cd/m², kept within its extremes.

    For a global operator it is an even grid of pixels in reading order, as an array of any shape.
    Values that are not `present` stand for black, stray pixels or padding.
    """

    light: Plane
    present: Bool[Array, "height width"]
    darkest: Scalar
    brightest: Scalar
    log_mean: Scalar
    """The mean natural logarithm."""
    surroundings: Float[Array, "height width planes"] | None = None
    """What a global operator's `surroundings` gives at those pixels."""
    samples: SampleGrid | None = None

    @property
    def key(self) -> Scalar:
        """The geometric mean, which stands for the luminance that a viewer adapts to."""
        return jnp.exp(self.log_mean) + OFFSET


def _larger(a: Array, b: Array) -> Array:
    """`jnp.maximum` without its care for NaN, which takes most of its time."""
    return jnp.where(a > b, a, b)


def supported_range(
    image: Float[Array, "_ _ *channels"], height: Length, width: Length, *, lead: float = LEAD
) -> Range:
    """The least and the greatest value but for black and stray ones.

    `image` holds an image of that size in reading order, or a part of it, or it and then padding.
    Past `lead`, a value fades to its nearest neighbour's, so the range is continuous.
    """
    row, channels, count = image.ravel(), math.prod(image.shape[2:]), height * width
    across = channels * (count >= FEW)
    down = across * ((width <= LONGEST_ROW) * (width - 1) + 1)
    margin = jnp.zeros(min(channels * LONGEST_ROW, len(row)))
    row = jnp.where(jnp.arange(len(row)) < count * channels, row, 0)
    padded = settle(jnp.concatenate([margin, row, margin]))  # four times as fast as `jnp.pad`
    # The darkest is the brightest of the negatives, so one pass finds both.
    sign, slope, fade = np.float32([[-1, 1], [1, 2 * lead], [lead - 1, 1]])[..., None]

    def shifted(step: Length) -> Float[Array, "2 values"]:
        part = jax.lax.dynamic_slice(
            padded, [len(margin) + step], row.shape, allow_negative_indices=False
        )
        return jnp.where(part > 0, sign * part, -LARGEST)

    own = shifted(0)
    nearest = functools.reduce(_larger, map(shifted, (-across, across, -down, down)))
    counted = -_larger(-own, -_larger(nearest, nearest * slope - own * fade))
    darkest, brightest = greatest(counted, 1)
    return -darkest, brightest


def in_order(low: float | Scalar, high: float | Scalar) -> Range:
    """A `supported_range` that is safe to divide by, even if nothing was lit."""
    high = jnp.clip(high, DARKEST, BRIGHTEST)
    return jnp.clip(low, DARKEST, high), high


def extremes(plane: Plane, *, lead: float = LEAD) -> tuple[Plane, Scalar, Scalar]:
    """The plane, computed once, and its `supported_range`."""
    plane = settle(jnp.where(plane > DARKEST, plane, 0))
    (height, width), rows = plane.shape, max(SAMPLE // plane.shape[1], 4)
    if height <= rows:
        return plane, *in_order(*supported_range(plane, height, width, lead=lead))

    def of_band(top: Array) -> Range:
        band = jax.lax.dynamic_slice_in_dim(plane, top, rows)
        return supported_range(band, height, width, lead=lead)

    # Overlapping bands stay in the cache, and need no more memory than the plane.
    lows, highs = jax.lax.map(of_band, jnp.arange(0, height - 1, rows - 1))
    return plane, *in_order(lows.min(), highs.max())


def within(light: Plane, darkest: Scalar, brightest: Scalar) -> Statistics:
    """The statistics of some pixels of an image whose extremes are known."""
    present = (light > jnp.maximum(darkest / LEAD, DARKEST)) & (light < brightest * LEAD)
    light, weights = jnp.clip(light, darkest, brightest), sample(present).astype(float)
    log_mean = jnp.sum(weights * jnp.log(sample(light))) / jnp.maximum(weights.sum(), 1)
    return Statistics(light, present, darkest, brightest, log_mean)


def repaired(light: Plane) -> Statistics:
    """The statistics of a whole image. A stray pixel has the light of the one before it.

    So no filter spreads it, and it is still black or white once it gets that pixel's gain.
    """
    light, darkest, brightest = extremes(light)
    scene = within(light, darkest, brightest)
    left = jnp.roll(light, 1).clip(darkest, brightest)
    return scene._replace(light=jnp.where(scene.present, scene.light, left))


def trimmed(scene: Statistics) -> Range:
    """The range of nearly all pixels, which does not rest on even a real extreme one."""
    low, high = jnp.log(scene.darkest), jnp.log(scene.brightest)
    step = span(low, high) / TRIM_BINS
    places = (jnp.log(sample(scene.light)) - low) / step
    counts = histogram(places, TRIM_BINS, sample(scene.present))
    # Each end is counted from its own side, where the sums are small and exact.
    up, down = step * place_of_quantile(jnp.stack([counts, counts[::-1]]), TRIMMED)
    return in_order(jnp.exp(low + up), jnp.exp(high - down))
