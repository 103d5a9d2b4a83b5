"""Global operators: one curve for the whole image."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.limits import Fraction, Positive
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import histogram, power, quantiles
from hdrjax.tonemap.operator import Statistics, Values, global_operator
from hdrjax.tonemap.parts import Rgb, by_luminance, expose, gamma, span, stretch

HANDBOOK = "Banterle et al., 2017"


@global_operator(expose, source=HANDBOOK)
def best_exposure(scene: Statistics, *, stops: Positive = 8) -> Values:
    """The one exposure that holds the most pixels.

    stops: The range that the display shows.
    """
    bins, (low, high) = 4096, jnp.log2(jnp.array([scene.darkest, scene.brightest]) + 1e-6)
    width = span(low, high)
    positions = (jnp.log2(scene.light + 1e-6) - low) * ((bins - 1) / width)
    counts = jnp.round(histogram(positions, bins, scene.present) * scene.present.sum())
    below, centres = jnp.cumulative_sum(counts, include_initial=True), jnp.arange(bins)
    reach = jnp.round(jnp.minimum(stops / 2 / width, 1) * bins).astype(int)
    held = below[jnp.minimum(centres + reach + 1, bins)] - below[jnp.maximum(centres - reach, 0)]
    return {"exposure": 2 ** -(low + (jnp.argmax(held) + 1) * width / bins + stops / 2)}


def _drago(rgb: Rgb, *, adaptation: Scalar, white: Scalar, bias: Scalar) -> Rgb:
    def compress(light: Plane) -> Plane:
        x, peak = light / adaptation, white / adaptation
        base = 2 + 8 * power(x / peak, jnp.log(bias) / np.log(0.5))
        return jnp.log1p(x) * np.log(10) / (jnp.log1p(peak) * jnp.log(base))

    linear = by_luminance(rgb, compress)
    # The paper's transfer curve, with its toe placed where the two parts meet.
    return jnp.where(linear < 0.0106, 6.78 * linear, 1.099 * power(linear, 0.9 / 2.2) - 0.099)


@global_operator(_drago, source="Drago, Myszkowski, Annen and Chiba, 2003")
def drago(scene: Statistics, *, bias: Fraction = 0.85) -> Values:
    """Adaptive logarithmic mapping.

    bias: Lower values brighten the shadows.
    """
    return {"adaptation": scene.key / (0.15 + bias) ** 5, "white": scene.brightest, "bias": bias}


def _exponential(rgb: Rgb, *, exposure: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda light: -jnp.expm1(-exposure * light)))


@global_operator(_exponential, source=HANDBOOK)
def exponential(scene: Statistics, *, rate: Positive = 1) -> Values:
    """An exponential approach to white.

    rate: Higher values brighten.
    """
    return {"exposure": rate / scene.key}


def _squeeze(light: Plane, mean: Scalar, width: Scalar, focus: Scalar, contrast: Scalar) -> Plane:
    offset, slope = jnp.log(light + 1e-6) - mean, np.log(300 / 0.3) / width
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
    width = jnp.maximum(jnp.log(scene.brightest + 1e-6) - jnp.log(scene.darkest + 1e-6), 1e-2)
    mean = jnp.log(scene.light + 1e-6).mean(where=scene.present)
    shape: Values = {"mean": mean, "width": width, "focus": focus, "contrast": contrast}
    black, white = quantiles(_squeeze(scene.light, **shape), 0.01, 0.99, where=scene.present)
    return {"black": black, "white": white, **shape}


def _logarithmic(rgb: Rgb, *, shadows: Scalar, white: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda light: jnp.log1p(shadows * light) / white))


@global_operator(_logarithmic, source=HANDBOOK, level=1.0)
def logarithmic(scene: Statistics, *, shadows: Positive = 1, peak: Positive = 1) -> Values:
    """The logarithm of the luminance.

    shadows: Scales the luminance; the book's q.
    peak: Scales the largest luminance; the book's k.
    """
    return {"shadows": shadows, "white": jnp.log1p(peak * scene.brightest)}


def _tenths_of_decades(values: Array) -> Array:
    return 10 * (jnp.log10(jnp.maximum(values, 1e-5)) + 6)


def _mai(rgb: Rgb, *, curve: Float[Array, " nodes"]) -> Rgb:
    return settle(interpolate(curve, settle(_tenths_of_decades(rgb))))


@global_operator(_mai, source="Mai et al., 2011")
def mai(scene: Statistics, *, exponent: Positive = 1 / 3) -> Values:
    """The curve that loses least in 8-bit coding.

    exponent: Each tenth of a decade gets a share of the range that is its count to this power.
    """
    shares = power(histogram(_tenths_of_decades(scene.light), 181, scene.present), exponent)
    return {"curve": jnp.cumulative_sum(shares, include_initial=True) / shares.sum()}


def _normalize(rgb: Rgb, *, black: Scalar, white: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda light: jnp.clip(stretch(light, black, white), 0, 1)))


@global_operator(_normalize, source=HANDBOOK)
def normalize(scene: Statistics, *, black: Fraction = 0.01, white: Fraction = 0.999) -> Values:
    """A linear stretch between two quantiles.

    black: The quantile that becomes 0.
    white: The quantile that becomes 1.
    """
    low, high = quantiles(scene.light, black, white, where=scene.present)
    return {"black": low, "white": high}


def _reinhard(rgb: Rgb, *, exposure: Scalar, white: Scalar) -> Rgb:
    return gamma(
        by_luminance(rgb, lambda x: (exposure * x + (x / white) ** 2) / (1 + exposure * x))
    )


@global_operator(_reinhard, source="Reinhard, Stark, Shirley and Ferwerda, 2002")
def reinhard(scene: Statistics, *, key: Positive = 0.18) -> Values:
    """The global photographic operator.

    key: Where the geometric mean is placed.
    """
    return {"exposure": key / scene.key, "white": scene.brightest}


def _schlick(rgb: Rgb, *, lift: Scalar, white: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda x: lift * x / ((lift - 1) * x + white)))


@global_operator(_schlick, source="Schlick, 1995")
def schlick(scene: Statistics, *, lift: Positive = 200) -> Values:
    """Uniform rational quantisation.

    lift: The slope at black; the paper's p.
    """
    return {"lift": lift, "white": scene.brightest}
