"""What the operators share: luminance, ranges, colour and encoding."""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.colour.primaries import luminance
from hdrjax.core.cpu import root
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import TINY, power

Rgb = Float[Array, "height width 3"]

DARKEST, BRIGHTEST = 1e-9, 1e12
"""Operators see no luminance outside this range, so that their powers stay inside float32."""
LARGEST = 1e37
"""A factor that float32 holds, and its inverse too."""
OFFSET = 1e-6
"""In cd/m². The reference implementations add it before they take a logarithm."""
EPSILON = 1e-4
"""What the references of `fattal` and `lischinski` add before a logarithm or a division."""
FLAT = 1e-4
"""A range that is narrower than this share of its values is rounding, and is not stretched."""
FLAT_LOGS = 1e-2
"""The same for a range of logarithms."""
TRACE = 1e-9
"""Added to a divisor that a flat image would make 0."""
BLEND = 0.2
"""A choice is blended within this share of its threshold, to either side."""
GAMMA = 2.2


def light_of(rgb: Rgb) -> Plane:
    """Luminance that is safe to divide by."""
    return jnp.maximum(luminance(rgb), DARKEST)


def exceeds(value: Array, threshold: float | Array) -> Array:
    """`value > threshold` as a ramp from 0 to 1, so that what it chooses has a derivative."""
    return jnp.clip((value / threshold - 1) / (2 * BLEND) + 0.5, 0, 1)


def span(low: Scalar, high: Scalar) -> Scalar:
    """The width of a range, safe to divide by."""
    return jnp.maximum(high - low, FLAT * jnp.maximum(abs(low), abs(high)) + DARKEST)


def stretch(values: Array, low: Scalar, high: Scalar) -> Array:
    """Map `low` to 0 and `high` to 1. If they are the same, that value is 0.5 unless black."""
    width = span(low, high)
    slack = jnp.where(high > DARKEST, width - (high - low), 0)
    return (values - (low - slack / 2)) / width


def recolour(
    rgb: Rgb, light: Plane, display: Plane, saturation: float | Plane | None = None
) -> Rgb:
    """Give each pixel the luminance `display`, and its channels' ratios to a power."""
    if saturation is None:
        return rgb * (display / light)[..., None]
    return power(rgb / light[..., None], jnp.asarray(saturation)[..., None]) * display[..., None]


def by_luminance(rgb: Rgb, curve: Callable[[Plane], Plane]) -> Rgb:
    """Apply a curve to the luminance, and keep the colours."""
    light = light_of(rgb)
    return recolour(rgb, light, curve(light))


def gamma(linear: Rgb) -> Rgb:
    """Encode for a display, as the operators' references do. The slope at black has no limit."""
    return jnp.where(linear > TINY, root(jnp.clip(linear, TINY, 1), 1 / GAMMA), 0)


def expose(rgb: Rgb, *, exposure: Scalar) -> Rgb:
    """Multiply by one gain, and encode."""
    return gamma(rgb * exposure)
