"""Lightness by anchoring: each framework of similar luminance gets its own white.

The frameworks are clusters in the histogram of log10 luminance. Each pixel is then judged against
a mean of their whites, weighted by how much it and the like pixels around it belong to each.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.limits import Fraction
from hdrjax.core.shapes import Plane, Scalar, loop_start
from hdrjax.core.statistics import histogram, place_of_quantile, running_total
from hdrjax.core.tiling import Place
from hdrjax.tonemap.bilateral import Bilateral, Cells, Grid
from hdrjax.tonemap.loops import for_any_image
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import OFFSET, Rgb, gamma, recolour
from hdrjax.tonemap.scene import TRIMMED, Statistics, trimmed
from hdrjax.tonemap.staging import Source, repaired

T = TypeVar("T")
MOST_FRAMEWORKS = 20
"""One for each decade that the light can span, and its top."""
UNUSED = 1e3
"""The centroid of an unused framework, which sorts last and is nearest to nothing."""
BINS, BIN_WIDTH = 640, 0.025
"""The histogram spans 8 decades to each side of the mean. Bins that began at the darkest pixel
would all move with it, and the choice of frameworks with them."""
ROUNDS = 30
"""Of K-means. With fewer, the result rests on where it starts."""
FULL_SAY = 8e-5
"""A framework with a smaller share of the pixels has less say, so that one pixel has little.

It is the smallest that the reference pictures show in full: a sun of 4 pixels in 49,000.
"""
STRONG = 0.6
"""A framework stays only if some pixels belong to it by more than this: `TRIMMED` of them all."""
ARTICULATED = 0.33
"""In decades. A framework of a narrower range has less say."""
SPECK = 1e-6
"""Added to counts and weights, so that an empty framework's means are not 0 over 0."""
SIGMA, LEVELS, ROOM = 0.4, 4, 8
"""The bilateral filter of a membership: its range sigma, and a grid for an image of 3 to 1."""
Centroids = Float[Array, " frameworks"]
WeightedWhites = tuple[Plane, Plane]
"""The sum of the frameworks' weighted whites, and that of their weights."""


class Histogram(NamedTuple):
    """Of log10 luminance. The `levels` are the bins' middles."""

    levels: Float[Array, " bins"]
    counts: Float[Array, " bins"]

    def held(self, centroids: Centroids) -> Float[Array, "frameworks bins"]:
        """The pixels nearest to each centroid. A bin on a border is shared."""
        borders = (centroids[1:] + centroids[:-1])[:, None] / 2
        below = jnp.clip((borders - self.levels) / BIN_WIDTH + 0.5, 0, 1)
        return jnp.diff(below, axis=0, prepend=0, append=1) * self.counts

    def say_of(self, pixels: Array) -> Array:
        """How much a framework of so many pixels counts, from 0 to 1."""
        return jnp.clip(pixels / (FULL_SAY * self.counts.sum() + SPECK), 0, 1)

    def widest_gap(self, centroids: Centroids, sizes: Array) -> Scalar:
        """Between neighbouring centroids. A gap with few pixels on one side counts for less."""
        below, above = running_total(sizes)[:-1], running_total(sizes[::-1])[-2::-1]
        gaps = jnp.diff(centroids) * self.say_of(jnp.minimum(below, above))
        return jnp.max(gaps, where=centroids[1:] < UNUSED / 2, initial=1)


def _centroids(bins: Histogram, first: Scalar) -> Centroids:
    """K-means from `first` and each decade above, then merging of those too close or too weak."""

    def move_to_means(_: int, centroids: Centroids) -> Centroids:
        held = bins.held(centroids)
        pulls = jnp.sum(held * (bins.levels - centroids[:, None]), 1)
        return centroids + pulls / (held.sum(1) + SPECK)

    def merge_first(_: int, state: tuple[Centroids, Array]) -> tuple[Centroids, Array]:
        centroids, sizes = state
        closeness = -0.5 * ((bins.levels - centroids[:, None]) / bins.widest_gap(*state)) ** 2
        belongs = jax.nn.softmax(closeness, 0) > STRONG
        weak = jnp.sum(belongs * bins.counts, 1)[:-1] <= TRIMMED * bins.counts.sum()
        used = centroids[1:] < UNUSED
        close = used & (jnp.diff(centroids) < 1)
        wrong = jnp.where(close.any(), close, used & weak)
        chosen = jnp.where(wrong.any(), jnp.argmax(wrong), MOST_FRAMEWORKS)
        later, more = jnp.append(centroids[1:], UNUSED), jnp.append(sizes[1:], SPECK)
        merged = (centroids * sizes + later * more) / (sizes + more), sizes + more
        return jax.tree.map(
            lambda *each: jnp.select([places < chosen, places == chosen], each[:2], each[2]),
            *(state, merged, (later, more)),
        )

    places = np.arange(MOST_FRAMEWORKS)
    centroids = jax.lax.fori_loop(0, ROUNDS, move_to_means, first + places)
    is_needed = (bins.held(centroids).sum(1) > SPECK) | (places == 0)
    centroids = jnp.sort(jnp.where(is_needed, centroids, UNUSED))
    state = centroids, bins.held(centroids).sum(1) + SPECK
    return jax.lax.fori_loop(0, MOST_FRAMEWORKS, merge_first, state)[0]


def _whites_and_ranges(
    bins: Histogram, centroids: Centroids, anchor: float
) -> tuple[Centroids, Centroids]:
    """Each framework's quantile at `anchor`, and the decades that its pixels span."""
    held = bins.held(centroids)
    up_to = running_total(held)
    inside = jnp.clip(up_to, 0, 1) * jnp.clip(up_to[:, -1:] - up_to, 0, 1)
    whites = bins.levels[0] + BIN_WIDTH * (place_of_quantile(held, anchor) - 0.5)
    whites = jnp.where(up_to[:, -1] > 0, whites, centroids)
    return whites, BIN_WIDTH * inside.sum(1)


class Framework(NamedTuple):
    """One framework, or all of them along a first axis. Levels are in decades."""

    centroid: Scalar
    gap: Scalar
    """The sigma of membership around the centroid."""
    white: Scalar
    say: Scalar
    """Its weight against the others, from 0 to 1."""
    smoothed: Bilateral
    """Its membership, filtered."""


def _membership(logs: Array, centroid: Scalar, gap: Scalar) -> Array:
    return jnp.exp(-0.5 * ((logs - centroid) / gap) ** 2)


def _if_used(centroid: Scalar, function: Callable[[], T], otherwise: T) -> T:
    result: T = jax.lax.cond(for_any_image(centroid < UNUSED), function, lambda: otherwise)
    return result


@programs.jit
def _frameworks(scene: Statistics, grid: Grid, anchor: float) -> Framework:
    lights = scene.light, scene.darkest, scene.brightest, trimmed(scene)[0]
    logs, low, high, shadows = (jnp.log10(light + OFFSET) for light in lights)
    mean = jnp.log10(scene.key)
    counts = histogram((logs - mean) / BIN_WIDTH + BINS / 2, BINS, scene.present)
    bins = Histogram(mean + BIN_WIDTH * (np.arange(BINS, dtype="f4") + 0.5 - BINS / 2), counts)
    centroids = _centroids(bins, mean + jnp.round(shadows - mean) + 0.5)
    whites, ranges = _whites_and_ranges(bins, centroids, anchor)
    sizes = bins.held(centroids).sum(1)
    says = (1 + SPECK - jnp.exp(-0.5 * (ranges / ARTICULATED) ** 2)) * bins.say_of(sizes)
    gap = bins.widest_gap(centroids, sizes)

    def framework(centroid: Scalar, white: Scalar, say: Scalar) -> Framework:
        def depths() -> Cells:
            shares = _membership(logs, centroid, gap)
            return Bilateral.of(shares, grid, low=least, sigma=SIGMA, levels=LEVELS).depths

        least = jnp.minimum(_membership(low, centroid, gap), _membership(high, centroid, gap))
        cells = _if_used(centroid, depths, loop_start(jnp.zeros((*grid.shape, LEVELS)), logs, gap))
        return Framework(centroid, gap, white, say, Bilateral(cells, grid.spacing, least, SIGMA))

    found: Framework = jax.lax.map(lambda each: framework(*each), (centroids, whites, says))
    return found


def _krawczyk(rgb: Rgb, light: Plane, frameworks: Framework, *, place: Place) -> Rgb:
    def add(sums: WeightedWhites, framework: Framework) -> tuple[WeightedWhites, None]:
        def with_it() -> WeightedWhites:
            smooth = smoothed.at(_membership(logs, centroid, gap), place)
            weight = settle((say * smooth + SPECK**2) * (centroid < UNUSED))
            return sums[0] + weight * white, sums[1] + weight

        centroid, gap, white, say, smoothed = framework
        return _if_used(centroid, with_it, sums), None

    logs = jnp.log10(light + OFFSET)
    nothing = loop_start((jnp.zeros(logs.shape), jnp.zeros(logs.shape)), frameworks)
    (total, weight), _ = jax.lax.scan(add, nothing, frameworks)
    decades = jnp.clip(logs - total / weight, -2, 0)
    return gamma(recolour(rgb, light, jnp.exp(np.log(10) * decades)))


@staged_operator(source="Krawczyk, Myszkowski and Seidel, 2005")
def krawczyk(image: Source, *, anchor: Fraction = 0.95) -> Rgb:
    """Lightness perception by anchoring.

    The choice of frameworks has no derivative: the picture jumps where two of them merge.

    anchor: The quantile of each framework that is seen as white.
    """
    light, scene = repaired(image.light())
    frameworks = _frameworks(scene, Grid.over(light, min(light.shape) / 2, room=ROOM), anchor)
    return image.shown(_krawczyk, (light,), frameworks, placed=True)
