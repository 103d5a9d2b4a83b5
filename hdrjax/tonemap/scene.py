"""An image's extremes and statistics, taken so that no faulty pixel can sway them.

Black is a mask, a border or a dead pixel. A stray pixel is one that is far brighter or darker than
the four beside it, as a sensor's hot pixel or a renderer's firefly is. Neither sets an extreme.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from hdrjax.core import executor, programs
from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import greatest_of_each, histogram, place_of_quantile
from hdrjax.tonemap.exposure import Pixels, own_light
from hdrjax.tonemap.parts import BRIGHTEST, DARKEST, LARGEST, OFFSET, Rgb, span

LEAD = 2.2
"""A pixel counts in full up to this ratio to the neighbour that is nearest in value.

The peak of a sun of four pixels leads by 2.1, and the reference implementations take it for white.
"""
LEAD_BESIDE_BLACK = 128
"""The same for a bright pixel beside a black one, which may be the lost peak of its light.

With less, the suns of some training panoramas turned stray when their brightest pixel was lost.
"""
FEW = 128
"""In an image of fewer pixels, none is stray. Each is a visible part of the picture."""
PADDING = -1.0
"""The value of what lies outside an image, where black is 0."""
LONGEST_ROW = 2**14
"""In a wider image, a pixel's neighbours are those in its row, so that tiles need less overlap."""
TRIMMED, TRIM_BINS = 0.0005, 256
"""The share that `trimmed` leaves out at each end, as the HDR Toolbox does, and its precision."""

Length = int | Array
Range = tuple[Scalar, Scalar]


class SampleGrid(NamedTuple):
    """An even grid of an image's pixels in reading order, and its size without the padding."""

    rgb: Rgb
    rows: Length
    columns: Length


class Statistics(NamedTuple):
    """What a global operator is told of an image. Luminance is in cd/m².

    Attributes:
        light: The luminance at an even grid of pixels, kept within the extremes. The pixels are in
            reading order, but the array may have any shape.
        present: Which of those count. The rest are black, stray or padding.
        darkest: The least luminance in the whole image, but for black and stray pixels.
        brightest: Likewise the greatest.
        log_mean: The mean natural logarithm of the luminance.
        surroundings: What the operator's `surroundings` gives at the grid's pixels.
        samples: The grid's pixels in colour, as they are.
    """

    light: Plane
    present: Bool[Array, "height width"]
    darkest: Scalar
    brightest: Scalar
    log_mean: Scalar
    surroundings: Float[Array, "height width planes"] | None = None
    samples: SampleGrid | None = None

    @property
    def key(self) -> Scalar:
        """The geometric mean, which stands for the luminance that a viewer adapts to."""
        return geometric_mean(self.log_mean)


def _larger(a: Array, b: Array) -> Array:
    """`jnp.maximum` without its care for NaN, which takes most of its time."""
    return jnp.where(a > b, a, b)


def _smaller(a: Array, b: Array) -> Array:
    return jnp.where(a < b, a, b)


def _with_neighbours(image: Array, height: Length, width: Length) -> list[Array]:
    """An image's values in reading order, then those to their left, right, top and bottom."""
    row, channels, count = image.ravel(), math.prod(image.shape[2:]), height * width
    across = channels * (count >= FEW)  # with a step of 0, each pixel supports itself
    down = across * ((width <= LONGEST_ROW) * (width - 1) + 1)
    margin = jnp.full(min(channels * LONGEST_ROW, len(row)), PADDING)
    row = jnp.where(jnp.arange(len(row)) < count * channels, row, PADDING)
    padded = settle(jnp.concatenate([margin, row, margin]))  # four times as fast as `jnp.pad`
    return [
        jax.lax.dynamic_slice(padded, [len(margin) + step], row.shape, allow_negative_indices=False)
        for step in (0, -across, across, -down, down)
    ]


def supported_range(
    image: Float[Array, "_ _ *channels"], height: Length, width: Length, *, lead: float = LEAD
) -> Range:
    """The least and the greatest value but for black and stray ones.

    `image` holds an image of that size in reading order, or a part of it, or it and then padding.
    Past `lead`, a value fades to its nearest neighbour's, so the range is continuous.
    """
    own, *beside = values = _with_neighbours(image, height, width)
    is_beside_black = functools.reduce(jnp.logical_or, [value == 0 for value in beside])
    highest = functools.reduce(_larger, beside)
    limit = highest * jnp.where(is_beside_black, LEAD_BESIDE_BLACK, lead)
    as_bright = _smaller(own, _larger(highest, 2 * limit - own))
    own, *beside = (jnp.where(value > 0, value, LARGEST) for value in values)
    as_dark = _larger(own, functools.reduce(_smaller, beside) - (lead - 1) * own)
    minus_darkest, brightest = greatest_of_each([-as_dark, as_bright])
    return -minus_darkest, brightest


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
    """The `supported_range` of a whole plane in cd/m², safe to divide by."""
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
    """From a mean logarithm, with the reference implementations' offset. It is never 0."""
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
