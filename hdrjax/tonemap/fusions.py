"""Local operators that blend several versions of an image, band by band."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.limits import Count, Positive, Weight
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import namespace
from hdrjax.core.statistics import power
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import GAMMA, OFFSET, Rgb, gamma, recolour, span
from hdrjax.tonemap.pyramids import Recipe, Version, blended
from hdrjax.tonemap.scene import Statistics
from hdrjax.tonemap.staging import Source, quantiles_of, repaired

LEAST_RANGE, HEADROOM = 0.1, 9
"""Natural logarithms: the least range that `local_laplacian` stretches, and its most over white."""
DISPLAY_CONTRAST = 100
"""The range that `local_laplacian` fills."""
MIDDLE_GREY, DEEPEST_LIFT = 0.2, 3
"""Each exposure of `photomatix` puts a level at grey: at most e to this power below the mean."""
WELL_EXPOSED = 0.2
"""The sigma of exposure fusion's weight, around a display value of a half."""
Versions = Callable[[Scalar], Version]


@partial(programs.jit, static_argnames="count")
def _references(scene: Statistics, count: int) -> tuple[Array, Scalar]:
    """Even levels over the range of the logarithms, and the step between them."""
    low, high = jnp.log(scene.darkest + OFFSET), jnp.log(scene.brightest + OFFSET)
    step = span(low, high) / max(count - 1, 1)
    return low + step * jnp.arange(count), step


def _remapped(logs: Plane, _: Array, step: Scalar, edge: float, compression: float) -> Versions:
    def around(reference: Scalar) -> Version:
        """Steps of up to `edge` from the reference are kept, and larger ones are compressed."""
        offset, limit = logs - reference, jnp.log(edge)
        return (compression * offset + (1 - compression) * jnp.clip(offset, -limit, limit),)

    return around


def _nearness(logs: Plane, _: Version, reference: Scalar, step: Scalar, *options: float) -> Plane:
    return jnp.maximum(1 - abs(logs - reference) / step, 0)


def _own_top(logs: Plane, _: Any) -> Plane:
    return logs


def _local_laplacian(rgb: Rgb, light: Plane, result: Plane, dark: Scalar, bright: Scalar) -> Rgb:
    slope = np.log(DISPLAY_CONTRAST) / jnp.maximum(bright - dark, LEAST_RANGE)
    return gamma(recolour(rgb, light, jnp.exp(jnp.minimum((result - bright) * slope, HEADROOM))))


@staged_operator(source="Paris, Hasinoff and Kautz, 2011")
def local_laplacian(
    image: Source, *, edge: Positive = 2.5, compression: Weight = 0, references: Count = 24
) -> Rgb:
    """Local Laplacian filtering, sampled as Aubry et al. do.

    edge: Ratios up to this are detail, and are kept.
    compression: The slope beyond that; the paper's beta.
    references: How many remapped pyramids are blended.
    """
    light, scene = repaired(image.light([20 / 61, 40 / 61, 1 / 61]))
    logs, recipe = namespace(light).log(light + OFFSET), Recipe(_remapped, _nearness, _own_top)
    result = blended(logs, recipe, *_references(scene, references), edge, compression)
    return image.shown(_local_laplacian, (light, result), *quantiles_of(result, 0.005, 0.995))


@partial(programs.jit, static_argnames="count")
def _middles(dark: Scalar, bright: Scalar, mean: Scalar, count: int) -> Array:
    """The logarithm of the light that each exposure puts at grey."""
    lowest = jnp.clip(jnp.log(dark), mean - DEEPEST_LIFT, mean)
    return jnp.linspace(lowest, jnp.maximum(jnp.log(bright) - 1, mean), count)


def _exposures(light: Plane, middles: Array) -> Versions:
    def shoot(middle: Scalar) -> tuple[Plane, Plane]:
        """An exposure, and how well it shows each pixel."""
        shot = jnp.exp(jnp.minimum(logs - middle + np.log(MIDDLE_GREY), 0) / GAMMA)
        return shot, jnp.exp(-0.5 * ((shot - 0.5) / WELL_EXPOSED) ** 2)

    def with_its_share(middle: Scalar) -> Version:
        shot, weight = shoot(middle)
        return settle(shot), weight / total

    logs = settle(jnp.log(light))
    total = settle(jnp.asarray(sum(shoot(middle)[1] for middle in middles)))
    return with_its_share


def _share(light: Plane, exposure: Version, _: Scalar) -> Plane:
    return exposure[1]


def _fused_tops(_: Plane, exposures: Any) -> Any:
    shots, shares = exposures
    return (shots * shares).sum(0)


def _photomatix(rgb: Rgb, light: Plane, fused: Plane, saturation: float) -> Rgb:
    return gamma(recolour(rgb, light, power(settle(fused), GAMMA), saturation))


@staged_operator(source="Mertens, Kautz and Van Reeth, 2007", label="photomatix (stand-in)")
def photomatix(image: Source, *, exposures: Count = 5, saturation: Weight = 0.6) -> Rgb:
    """A stand-in for the closed program: exposure fusion.

    exposures: How many are made, from one for the highlights to one for the shadows.
    saturation: The power of the colour ratios.
    """
    light, scene = repaired(image.light())
    middles = _middles(*quantiles_of(light, 0.05, 0.995), scene.log_mean, exposures)
    fused = blended(light, Recipe(_exposures, _share, _fused_tops), middles)
    return image.shown(_photomatix, (light, fused), saturation)
