"""Global operators: one curve for the whole image."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.limits import Fraction, Positive
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import greatest, histogram, power, quantiles, running_total
from hdrjax.tonemap.operator import Values, global_operator
from hdrjax.tonemap.parts import (
    FLAT_LOGS,
    GAMMA,
    OFFSET,
    TRACE,
    Rgb,
    by_luminance,
    expose,
    gamma,
    span,
    stretch,
)
from hdrjax.tonemap.scene import Statistics, in_order, supported_range, within

HANDBOOK = "Banterle et al., 2017"
EXPOSURES = 4096
"""How many `best_exposure` tries, evenly in stops from the darkest light to the brightest."""
TOE, TOE_SLOPE = 0.0106, 6.78
"""The straight part of Drago's transfer curve, placed where it meets the power smoothly."""
KIM_KAUTZ_CONTRAST = 300 / 0.3
"""The display's white over its black."""
MAI_LOWEST, MAI_STEP, MAI_BINS, MAI_FLOOR = -6, 0.1, 181, 1e-5
"""The curve's nodes, in log10, and the light that counts as its darkest."""
SPARSE = 0.5
"""Below this count a bin's share falls to 0 in a line, where the power's slope has no limit."""


@global_operator(expose, source=HANDBOOK)
def best_exposure(scene: Statistics, *, stops: Positive = 8) -> Values:
    """The one exposure that holds the most pixels.

    White is the brightest pixel that it holds. The choice of that pixel has no derivative.

    stops: The range that the display shows.
    """
    bins, (low, high) = EXPOSURES, jnp.log2(jnp.array([scene.darkest, scene.brightest]) + OFFSET)
    width = span(low, high)
    logs = jnp.log2(scene.light + OFFSET)
    index = jnp.where(scene.present, ((logs - low) * ((bins - 1) / width)).astype(int), bins)
    counts = jnp.bincount(index.ravel(), length=bins)
    below, centres = jnp.cumulative_sum(counts, include_initial=True), jnp.arange(bins)
    reach = jnp.round(jnp.minimum(stops / 2 / width, 1) * bins).astype(int)
    held = below[jnp.minimum(centres + reach + 1, bins)] - below[jnp.maximum(centres - reach, 0)]
    last = jnp.minimum(jnp.argmax(held) + reach, bins - 1)
    return {"exposure": 2 ** -greatest(jnp.where(index <= last, logs, low)).clip(low + stops / 2)}


def _drago(rgb: Rgb, *, adaptation: Scalar, white: Scalar, bias: Scalar) -> Rgb:
    def compress(light: Plane) -> Plane:
        x, peak = jnp.minimum(light, white) / adaptation, white / adaptation
        base = 2 + 8 * power(x / peak, jnp.log(bias) / np.log(0.5))
        return jnp.log1p(x) * np.log(10) / (jnp.log1p(peak) * jnp.log(base))

    linear = by_luminance(rgb, compress)
    return jnp.where(linear < TOE, TOE_SLOPE * linear, 1.099 * power(linear, 0.9 / GAMMA) - 0.099)


@global_operator(_drago, source="Drago, Myszkowski, Annen and Chiba, 2003")
def drago(scene: Statistics, *, bias: Fraction = 0.85) -> Values:
    """Adaptive logarithmic mapping.

    With `x = L / mean` and its greatest value `m`, a luminance `L` is shown as
    `ln(1 + x) / (log10(1 + m) ln(2 + 8 (x / m)^(ln(bias) / ln(0.5))))`.

    bias: Lower values brighten the shadows.
    """
    return {"adaptation": scene.key / (0.15 + bias) ** 5, "white": scene.brightest, "bias": bias}


def _exponential(rgb: Rgb, *, exposure: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda light: -jnp.expm1(-exposure * light)))


@global_operator(_exponential, needs_extremes=False, source=HANDBOOK)
def exponential(scene: Statistics, *, rate: Positive = 1) -> Values:
    """An exponential approach to white.

    A luminance `L` is shown as `1 - exp(-rate * L / mean)`, where the mean is geometric.

    rate: Higher values brighten.
    """
    return {"exposure": rate / scene.key}


def _squeeze(light: Plane, mean: Scalar, width: Scalar, focus: Scalar, contrast: Scalar) -> Plane:
    offset = jnp.clip(jnp.log(light) - mean, -width, width)
    slope = np.log(KIM_KAUTZ_CONTRAST) / width
    weight = jnp.exp(-0.5 * (offset * (focus / width)) ** 2)
    return jnp.exp(contrast * ((1 - slope) * weight + slope) * offset)


def _kim_kautz(rgb: Rgb, *, black: Scalar, white: Scalar, **shape: Scalar) -> Rgb:
    return gamma(
        by_luminance(rgb, lambda x: jnp.clip(stretch(_squeeze(x, **shape), black, white), 0, 1))
    )


@global_operator(_kim_kautz, source="Kim and Kautz, 2008")
def kim_kautz(scene: Statistics, *, focus: Positive = 3, contrast: Positive = 0.5) -> Values:
    """Consistent tone reproduction.

    focus: How narrowly contrast is kept around the mean; the paper's c1.
    contrast: The overall slope; the paper's c2.
    """
    width = jnp.log(scene.brightest / scene.darkest)
    mean, width = scene.log_mean, jnp.maximum(width, FLAT_LOGS)
    shape: Values = {"mean": mean, "width": width, "focus": focus, "contrast": contrast}
    black, white = quantiles(_squeeze(scene.light, **shape), 0.01, 0.99, where=scene.present)
    return {"black": black, "white": white, **shape}


def _logarithmic(rgb: Rgb, *, shadows: Scalar, white: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda light: jnp.log1p(shadows * light) / white))


@global_operator(_logarithmic, source=HANDBOOK, level=1.0)
def logarithmic(scene: Statistics, *, shadows: Positive = 1, peak: Positive = 1) -> Values:
    """The logarithm of the luminance.

    A luminance `L` is shown as `log(1 + shadows * L) / log(1 + peak * max(L))`.

    shadows: Scales the luminance; the book's q.
    peak: Scales the largest luminance; the book's k.
    """
    return {"shadows": shadows, "white": jnp.log1p(peak * scene.brightest)}


def _mai_place(values: Array) -> Array:
    return (jnp.log10(jnp.maximum(values, MAI_FLOOR)) - MAI_LOWEST) / MAI_STEP


def _mai(rgb: Rgb, *, curve: Float[Array, " nodes"]) -> Rgb:
    return settle(interpolate(curve, settle(_mai_place(rgb))))


@global_operator(_mai, source="Mai et al., 2011")
def mai(scene: Statistics, *, exponent: Positive = 1 / 3) -> Values:
    """The curve that loses least in 8-bit coding.

    exponent: Each tenth of a decade gets a share of the range that is its count to this power.
    """
    counts = histogram(_mai_place(scene.light), MAI_BINS, scene.present)
    shares = counts * power(counts**2 + SPARSE**2, (exponent - 1) / 2)
    return {"curve": jnp.pad(running_total(shares), (1, 0)) / (shares.sum() + TRACE)}


def _normalize(rgb: Rgb, *, black: Scalar, white: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda light: jnp.clip(stretch(light, black, white), 0, 1)))


@global_operator(_normalize, needs_extremes=False, source=HANDBOOK)
def normalize(scene: Statistics, *, black: Fraction = 0.01, white: Fraction = 0.999) -> Values:
    """A linear stretch between two quantiles.

    black: The quantile that becomes 0.
    white: The quantile that becomes 1.
    """
    # Quantiles need no pass over the image. Only in a small one could a stray pixel sway them.
    assert scene.samples
    light, (_, *size) = jnp.where(scene.present, scene.light, 0), scene.samples
    scene = within(light, *in_order(*supported_range(light, *size)))
    low, high = quantiles(scene.light, black, white, where=scene.present, interpolated=True)
    return {"black": low, "white": high}


def _reinhard(rgb: Rgb, *, exposure: Scalar, white: Scalar) -> Rgb:
    def compress(light: Plane) -> Plane:
        return (exposure * light + jnp.minimum(light / white, 1) ** 2) / (1 + exposure * light)

    return gamma(by_luminance(rgb, compress))


@global_operator(_reinhard, source="Reinhard, Stark, Shirley and Ferwerda, 2002")
def reinhard(scene: Statistics, *, key: Positive = 0.18) -> Values:
    """The global photographic operator.

    With `x = key * L / mean`, a luminance `L` is shown as `x (1 + x / max(x)²) / (1 + x)`.

    key: Where the geometric mean is placed.
    """
    return {"exposure": key / scene.key, "white": scene.brightest}


def _schlick(rgb: Rgb, *, lift: Scalar, white: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda x: lift * x / (lift * x + jnp.maximum(white - x, 0))))


@global_operator(_schlick, source="Schlick, 1995")
def schlick(scene: Statistics, *, lift: Positive = 200) -> Values:
    """Uniform rational quantisation.

    A luminance `L` is shown as `lift * L / ((lift - 1) L + max(L))`.

    lift: The slope at black; the paper's p.
    """
    return {"lift": lift, "white": scene.brightest}
