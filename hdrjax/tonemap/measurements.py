"""The passes over an image that give a global operator its `Statistics`.

The scale may depend on the image, so the image is measured in its own units and converted later.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.core import executor, programs
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import sample, stride_of
from hdrjax.core.tiling import Place, Tiling
from hdrjax.tonemap.exposure import Pixels, in_nits, log_mean, own_light
from hdrjax.tonemap.parts import BRIGHTEST, DARKEST, LARGEST
from hdrjax.tonemap.scene import Range, SampleGrid, Statistics, in_order, range_of, within


class Surroundings(NamedTuple):
    """Blurs of the log10 luminance, with mirrored edges and within `reach` pixels."""

    filter: Callable[[Plane], Float[Array, "height width planes"]]
    reach: int


class Measurements(NamedTuple):
    """The parts of `Statistics` that need the whole image, in its own units."""

    samples: SampleGrid
    extremes: Range | None
    surroundings: Float[Array, "height width planes"] | None

    def statistics(self, scale: float | Scalar) -> Statistics:
        """Of the image, if a value of 1 is `scale` cd/m²."""
        light, blurs = own_light(self.samples.rgb), self.surroundings
        low, high = (end * scale for end in self.extremes) if self.extremes else (0.0, BRIGHTEST)
        mean = log_mean(light) + jnp.log(scale)
        return within(jnp.minimum(light * scale, BRIGHTEST), *in_order(low, high))._replace(
            log_mean=jnp.clip(mean, math.log(DARKEST), math.log(BRIGHTEST)),
            surroundings=None if blurs is None else blurs + jnp.log10(scale),
            samples=self.samples._replace(rgb=in_nits(self.samples.rgb, scale)),
        )


def sample_grid(image: Pixels) -> SampleGrid:
    """The pixels from which means, quantiles and histograms are taken. Any padding is black."""
    grid = sample(image)
    return SampleGrid(executor.of_one_shape(grid, image), *grid.shape[:2])


@partial(programs.jit, static_argnames="surroundings")
def _filter(tile: Pixels, _: Place, extremes: Range, surroundings: Surroundings) -> Array:
    return surroundings.filter(jnp.log10(jnp.maximum(own_light(tile).clip(*extremes), 1 / LARGEST)))


def _surroundings_of_samples(image: Pixels, extremes: Range, surroundings: Surroundings) -> Array:
    side = math.isqrt(executor.tile_pixels(image)) + 2 * surroundings.reach
    planes = executor.map_tiles(
        partial(_filter, surroundings=surroundings),
        image,
        extremes,
        Tiling((side, side), halo=surroundings.reach),
        every=stride_of(image.shape),
    )
    return executor.of_one_shape(planes, image)


def measure(image: Pixels, needs_extremes: bool, surroundings: Surroundings | None) -> Measurements:
    """The extremes and the surroundings each take a pass, so they are found only if needed."""
    if not (needs_extremes or surroundings):
        return Measurements(sample_grid(image), None, None)
    extremes = range_of(image)
    blurs = _surroundings_of_samples(image, extremes, surroundings) if surroundings else None
    return Measurements(sample_grid(image), extremes, blurs)
