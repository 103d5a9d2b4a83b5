"""Fattal's operator: large gradients are attenuated, and the image is integrated again."""

from typing import Any

import jax.numpy as jnp

from hdrjax.core.cpu import settle
from hdrjax.core.filters import separable, shrink
from hdrjax.core.limits import Positive, Weight, Whole
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import SIDE, Halved, in_tiles, namespace
from hdrjax.core.statistics import power
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import EPSILON, TRACE, Rgb, exceeds, gamma, recolour, span, stretch
from hdrjax.tonemap.scene import Range
from hdrjax.tonemap.solvers import convergence, differences, integrate
from hdrjax.tonemap.staging import Source, quantiles_of, repaired

COARSEST = 8
"""The least side of a level of the pyramid, as in pfstmo."""
_NEARBY: dict[str, Any] = {"reach": 2, "edges": "edge", "side": SIDE}
"""The settings of `in_tiles`. With one `side`, all levels share their programs."""


def _blur(plane: Plane) -> Plane:
    return separable(plane, (0.25, 0.5, 0.25))


def _logs(light: Plane, darkest: Scalar, brightest: Scalar) -> Plane:
    return jnp.log(100 * (light - darkest) / span(darkest, brightest) + EPSILON)


def _smaller(level: Plane) -> Halved:
    return Halved(shrink(_blur(level), 2))


def _larger(like: Plane, coarse: Halved) -> Plane:
    edged = jnp.pad(coarse.planes, (0, 1), "edge")  # for an odd side
    return _blur(edged.repeat(2, 1).repeat(2, 0)[: like.shape[0], : like.shape[1]])


def _gradient_length(level: Plane, spacing: float) -> Plane:
    edged = jnp.pad(settle(level), 1, "edge")
    down, across = edged[2:, 1:-1] - edged[:-2, 1:-1], edged[1:-1, 2:] - edged[1:-1, :-2]
    return power(down**2 + across**2, 0.5) / spacing


def _attenuated(
    factor: Plane, length: Plane, mean: Scalar, alpha: float, beta: float, noise: float
) -> Plane:
    relative = (length + noise) / (alpha * mean + TRACE)
    return factor * (1 + exceeds(length, EPSILON) * (relative ** (beta - 1) - 1))


def _factors(level: Plane, index: int, untouched: int, *options: float) -> Plane:
    """What each pixel's gradient is multiplied by, from this level of the pyramid and all above."""
    height, width = level.shape
    if min(height, width) < 2 * COARSEST:
        factor: Plane = namespace(level).ones_like(level)
    else:
        smaller = in_tiles(_smaller, (level,), **_NEARBY).planes[: height // 2, : width // 2]
        coarse = Halved(_factors(smaller, index + 1, untouched, *options))
        factor = in_tiles(_larger, (level, coarse), **_NEARBY)
    if index < untouched:
        return factor
    length = in_tiles(_gradient_length, (level,), (2.0 ** (index + 1),), **_NEARBY)
    return in_tiles(_attenuated, (factor, length), (length.mean(), *options), side=SIDE)


def _sources(logs: Plane, factor: Plane) -> Plane:
    """The `convergence` of the differences, each times the mean factor of its two pixels."""
    pairs = zip(differences(settle(logs)), differences(settle(factor)), strict=True)
    return convergence(*(settle(step * (factor + change / 2)) for step, change in pairs))


def _fattal(
    rgb: Rgb, light: Plane, logs: Plane, ends: Range, exponent: float, saturation: float
) -> Rgb:
    display = stretch(*(jnp.exp(exponent * x) for x in (logs, *ends)))
    return gamma(recolour(rgb, light, jnp.maximum(display, EPSILON), saturation))


@staged_operator(source="Fattal, Lischinski and Werman, 2002")
def fattal(
    image: Source,
    *,
    alpha: Positive = 1,
    beta: Positive = 0.9,
    noise: Positive = 0.002,
    detail_levels: Whole = 3,
    exponent: Positive = 0.8,
    saturation: Weight = 0.8,
) -> Rgb:
    """Attenuate large gradients.

    alpha: Gradients of this many times the mean are left as they are.
    beta: Lower values compress more.
    noise: Added to each gradient, so that noise is not amplified.
    detail_levels: How many of the finest levels of the pyramid are left alone.
    exponent: Of the result's luminance.
    saturation: The power of the colour ratios.
    """
    light, scene = repaired(image.light())
    logs = in_tiles(_logs, (light,), (scene.darkest, scene.brightest))
    factor = _factors(logs, 0, detail_levels, alpha, beta, noise)
    logs = integrate(in_tiles(_sources, (logs, factor), **_NEARBY))
    ends = quantiles_of(logs, 0.001, 0.995)
    return image.shown(_fattal, (light, logs), ends, exponent, saturation)
