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

from hdrjax.core import executor, programs
from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import greatest, histogram, place_of_quantile
from hdrjax.tonemap.exposure import Pixels, own_light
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

    It is an even grid of pixels in reading order, as an array of any shape.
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
        return geometric_mean(self.log_mean)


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


@programs.jit
def in_order(low: float | Scalar, high: float | Scalar) -> Range:
    """A `supported_range` that is safe to divide by, even if nothing was lit."""
    high = jnp.clip(high, DARKEST, BRIGHTEST)
    return jnp.clip(low, DARKEST, high), high


@functools.partial(programs.jit, static_argnames=("black", "lead"))
def _range_of_tile(tile: Pixels, size: tuple[int, int], black: float, lead: float) -> Array:
    light = own_light(tile)
    return jnp.array(supported_range(jnp.where(light > black, light, 0), *size, lead=lead))


def range_of(image: Pixels, *, black: float = 0, lead: float = LEAD) -> Range:
    """The `supported_range` of a whole image's luminance, in its own units."""
    size, of_tile = image.shape[:2], functools.partial(_range_of_tile, black=black, lead=lead)
    ends = executor.summarise_tiles(of_tile, image, size, halo=min(size[1], LONGEST_ROW))
    return ends[:, 0].min(), ends[:, 1].max()


def extremes(plane: Plane, *, lead: float = LEAD) -> Range:
    """That of a plane in cd/m², safe to divide by."""
    return in_order(*range_of(plane[..., None], black=DARKEST, lead=lead))


def is_present(light: Plane, darkest: Scalar, brightest: Scalar) -> Bool[Array, "height width"]:
    """Whether each pixel is neither black nor stray."""
    return (light > jnp.maximum(darkest / LEAD, DARKEST)) & (light < brightest * LEAD)


@programs.jit
def within(light: Plane, darkest: Scalar, brightest: Scalar) -> Statistics:
    """The statistics of some pixels of an image whose extremes are known."""
    present = is_present(light, darkest, brightest)
    light, weights = jnp.clip(light, darkest, brightest), present.astype(float)
    log_mean = jnp.sum(weights * jnp.log(light)) / jnp.maximum(weights.sum(), 1)
    return Statistics(light, present, darkest, brightest, log_mean)


def geometric_mean(log_mean: Scalar) -> Scalar:
    """As the references have it, which is safe to divide by."""
    return jnp.exp(log_mean) + OFFSET


@programs.jit
def trimmed(scene: Statistics) -> Range:
    """The range of nearly all pixels, which does not rest on even a real extreme one."""
    low, high = jnp.log(scene.darkest), jnp.log(scene.brightest)
    step = span(low, high) / TRIM_BINS
    places = (jnp.log(scene.light) - low) / step
    counts = histogram(places, TRIM_BINS, scene.present)
    # Each end is counted from its own side, where the sums are small and exact.
    up, down = step * place_of_quantile(jnp.stack([counts, counts[::-1]]), TRIMMED)
    return in_order(jnp.exp(low + up), jnp.exp(high - down))
