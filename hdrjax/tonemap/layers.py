"""Local operators that split an image into a base, which they compress, and its detail."""

from functools import partial

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.errors import InputError
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles
from hdrjax.core.statistics import power, quantiles
from hdrjax.core.tiling import Place
from hdrjax.tonemap.bilateral import Bilateral, Grid
from hdrjax.tonemap.blurs import WIDE_SIDE, box_mean
from hdrjax.tonemap.operator import Size, staged_operator
from hdrjax.tonemap.parts import FLAT_LOGS, OFFSET, Rgb, gamma, light_of, recolour, stretch
from hdrjax.tonemap.scene import Range, extremes, is_present
from hdrjax.tonemap.solvers import differences
from hdrjax.tonemap.staging import Source, is_sample, repaired, sampled, statistics_of

LOWEST, DECADES = -7, 19
"""`log10(light + OFFSET)` lies above the first, by at most the second."""
LEAST_SIGMA_RANGE = 0.01
"""In decades. `durand`'s grid has a level for each sigma, so less would only fill the memory."""
GU_RADII, GU_GAIN = (2, 20), 1e6
"""The paper's two windows, and what it multiplies luminance by before the logarithm."""
GU_REACH = sum(2 * radius + 1 for radius in GU_RADII)
"""How far `gu` looks: each of its filters takes a mean of a mean of differences."""
VARIANCE_NOISE = 1e-7
"""What rounding leaves of the variance of a flat window."""
GU_LIFT = 3
"""Keeps the layers' sum above 0, so that a flat image is grey and not black."""


def _decades(light: Plane) -> Plane:
    return jnp.log10(light + OFFSET) - LOWEST


@partial(programs.jit, static_argnames="sigma")
def _smoothed(samples: Array, grid: Grid, sigma: float) -> Bilateral:
    levels = int(DECADES / sigma) + 2
    return Bilateral.of(_decades(samples), grid, low=0.0, sigma=sigma, levels=levels)


def _base(light: Plane, smoothed: Bilateral, ends: Range, *, place: Place) -> Plane:
    """It is 0 at black and stray pixels, which leaves them out of its extremes."""
    return jnp.where(is_present(light, *ends), smoothed.at(settle(_decades(light)), place), 0)


def _durand(rgb: Rgb, base: Plane, low: Scalar, high: Scalar, contrast: float) -> Rgb:
    light, squeeze = light_of(rgb), jnp.log10(contrast) / jnp.maximum(high - low, FLAT_LOGS)
    detail = _decades(light) - jnp.where(base > 0, base, low)
    decades = (base.clip(low, high) - high) * squeeze + detail
    return gamma(recolour(rgb, light, settle(jnp.exp(np.log(10) * decades))))


@staged_operator(source="Durand and Dorsey, 2002")
def durand(
    image: Source, *, contrast: Positive = 5, sigma_space: Size = 0.02, sigma_range: Size = 0.4
) -> Rgb:
    """Compress the bilaterally filtered logarithm.

    The two sigmas set the size of a grid, and have no derivative.

    contrast: The ratio that is left in the base.
    sigma_space: As a share of the longer side. Under 0.002, it counts as that.
    sigma_range: In decades, at least 0.01.
    """
    if sigma_range < LEAST_SIGMA_RANGE:
        raise InputError(f"sigma_range must be at least {LEAST_SIGMA_RANGE}, not {sigma_range}")
    scene = statistics_of(light := image.light())
    grid = Grid.over(light, sigma_space * max(light.shape), room=int(1 / sigma_space) + 2)
    shared = _smoothed(scene.light, grid, sigma_range), (scene.darkest, scene.brightest)
    base = in_tiles(_base, (light,), shared, placed=True)
    return image.shown(_durand, (base,), *extremes(base, lead=1), contrast)


def _gu_layers(
    light: Plane, log_mean: Scalar, brightest: Scalar, alpha: float, beta: float, *, place: Place
) -> tuple[Plane, Plane]:
    """The sum of the two compressed layers of detail, and the coarse layer that is left."""

    def smooth(plane: Plane, radius: int) -> Plane:
        """The paper's filter, which keeps a window's variation if it outweighs its gradients."""
        mean = partial(box_mean, radius=radius, place=place)
        (y, height), (x, width) = place.along(plane.shape)
        down, across = differences(plane)
        squares = (y[:, None] + 1 < height) * down**2 + (x + 1 < width) * across**2
        centre = mean(plane)
        variance = jnp.maximum(mean(plane**2) - centre**2, 0)
        kept = variance / (variance + alpha * mean(power(squares, 1 - beta / 2)) + VARIANCE_NOISE)
        return settle(mean(kept) * plane + mean((1 - kept) * centre))

    # The logarithms are centred, or rounding would swamp the variance.
    logs = jnp.log1p(GU_GAIN * light) - jnp.log1p(GU_GAIN * jnp.exp(log_mean))
    logs = settle(logs / jnp.log1p(GU_GAIN * brightest))
    fine = smooth(logs, GU_RADII[0])
    coarse = smooth(fine, GU_RADII[1])
    return _squashed(logs - fine) + _squashed(fine - coarse), coarse


def _squashed(detail: Plane) -> Plane:
    return jnp.arctan(20 * detail)


def _gu_sum(details: Plane, coarse: Plane, mean: Scalar) -> Plane:
    return GU_LIFT + details + 0.5 * _squashed(coarse - mean)


@programs.jit
def _gu_levels(details: Array, coarse: Array, real: Array) -> tuple[Scalar, list[Scalar]]:
    mean = coarse.sum() / real.sum()
    return mean, quantiles(_gu_sum(details, coarse, mean), 0.01, 0.99, where=real > 0)


def _gu(
    rgb: Rgb, light: Plane, layers: list[Plane], mean: Scalar, ends: Range, saturation: float
) -> Rgb:
    display = jnp.clip(stretch(_gu_sum(layers[0], layers[1], mean), *ends), 0, 1)
    return recolour(rgb, light, settle(display), saturation)


@staged_operator(source="Gu, Li, Zhu and Wang, 2013")
def gu(image: Source, *, alpha: Positive = 0.1, beta: Weight = 1, saturation: Weight = 0.6) -> Rgb:
    """Local edge-preserving multiscale decomposition.

    alpha: Higher values smooth more.
    beta: The gradient counts to the power of 2 less this.
    saturation: The power of the colour ratios.
    """
    light, scene = repaired(image.light([1 / 3] * 3))
    shared = scene.log_mean, scene.brightest, alpha, beta
    layers = in_tiles(
        _gu_layers, (light,), shared, reach=GU_REACH, edges="edge", side=WIDE_SIDE, placed=True
    )
    levels = _gu_levels(sampled(layers[0]), sampled(layers[1]), is_sample(light))
    return image.shown(_gu, (light, layers), *levels, saturation)
