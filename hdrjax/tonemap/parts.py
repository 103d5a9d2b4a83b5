"""What the operators share: luminance, its statistics, colour and encoding."""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.colour.primaries import luminance
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import power, quantiles, sample

Rgb = Float[Array, "height width 3"]

DARKEST, BRIGHTEST = 1e-9, 1e12
"""Operators see no luminance outside this range, so that their powers stay inside float32."""


def light_of(rgb: Rgb) -> Plane:
    """Luminance that is safe to divide by."""
    return jnp.maximum(luminance(rgb), DARKEST)


def log_mean(light: Plane) -> Scalar:
    """The mean natural logarithm. Pure black is a mask or a border, and does not count."""
    light = sample(light)
    lit = light > DARKEST
    return jnp.sum(jnp.where(lit, jnp.log(light + 1e-6), 0)) / jnp.maximum(
        jnp.sum(lit, dtype="f4"), 1
    )


def key_of(light: Plane) -> Scalar:
    """The geometric mean, which stands for the luminance that a viewer adapts to."""
    return jnp.exp(log_mean(light))


def span(low: Scalar, high: Scalar) -> Scalar:
    """The width of a range, safe to divide by."""
    return jnp.maximum(high - low, 1e-4 * jnp.maximum(abs(low), abs(high)) + DARKEST)


def stretch(values: Array, low: Scalar, high: Scalar) -> Array:
    """Map `low` to 0 and `high` to 1. If they are the same, that value is 0.5 unless black."""
    width = span(low, high)
    slack = jnp.where(high > DARKEST, width - (high - low), 0)
    return (values - (low - slack / 2)) / width


def stretch_quantiles(values: Array, low: float, high: float) -> Array:
    """`stretch` between two quantiles, and clip."""
    return jnp.clip(stretch(values, *quantiles(values, low, high)), 0, 1)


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
    """Encode for a display with a gamma of 2.2, as the operators' references do."""
    return power(jnp.minimum(linear, 1), 1 / 2.2)


def expose(rgb: Rgb, *, exposure: Scalar) -> Rgb:
    """Multiply by one gain, and encode."""
    return gamma(rgb * exposure)
