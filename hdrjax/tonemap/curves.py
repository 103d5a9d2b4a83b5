"""Global operators: one curve for the whole image."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np

from hdrjax.config import Fraction, Positive
from hdrjax.filters import interpolate, settle
from hdrjax.shapes import Plane
from hdrjax.statistics import histogram, power, quantiles
from hdrjax.tonemap.parts import Rgb, by_luminance, gamma, span, stretch
from hdrjax.tonemap.surveys import Curve, GlobalOperator, Survey


def _between_quantiles(scene: Survey, compress: Callable[[Plane], Plane], *shares: float) -> Curve:
    low, high = quantiles(compress(scene.light), *shares, where=scene.present)
    return lambda rgb: gamma(
        by_luminance(rgb, lambda x: jnp.clip(stretch(compress(x), low, high), 0, 1))
    )


@GlobalOperator
def best_exposure(scene: Survey, *, stops: Positive = 8) -> Curve:
    """The one exposure that holds the most pixels (Banterle et al., 2017).

    stops: The range that the display shows.
    """
    bins, (low, high) = 4096, jnp.log2(jnp.array([scene.darkest, scene.brightest]) + 1e-6)
    width = span(low, high)
    positions = (jnp.log2(scene.light + 1e-6) - low) * ((bins - 1) / width)
    counts = jnp.round(histogram(positions, bins, scene.present) * scene.present.sum())
    below, centres = jnp.cumulative_sum(counts, include_initial=True), jnp.arange(bins)
    reach = jnp.round(jnp.minimum(stops / 2 / width, 1) * bins).astype(int)
    held = below[jnp.minimum(centres + reach + 1, bins)] - below[jnp.maximum(centres - reach, 0)]
    exposure = 2 ** -(low + (jnp.argmax(held) + 1) * width / bins + stops / 2)
    return lambda rgb: gamma(rgb * exposure)


@GlobalOperator
def drago(scene: Survey, *, bias: Fraction = 0.85) -> Curve:
    """Adaptive logarithmic mapping (Drago, Myszkowski, Annen and Chiba, 2003).

    bias: Lower values brighten the shadows.
    """
    key = scene.key / (0.15 + bias) ** 5

    def compress(light: Plane) -> Plane:
        x, peak = light / key, scene.brightest / key
        base = 2 + 8 * power(x / peak, jnp.log(bias) / np.log(0.5))
        return jnp.log1p(x) * np.log(10) / (jnp.log1p(peak) * jnp.log(base))

    def encode(linear: Rgb) -> Rgb:
        """The paper's transfer curve, with its toe placed where the two parts meet."""
        return jnp.where(linear < 0.0106, 6.78 * linear, 1.099 * power(linear, 0.9 / 2.2) - 0.099)

    return lambda rgb: encode(by_luminance(rgb, compress))


@GlobalOperator
def exponential(scene: Survey, *, rate: Positive = 1) -> Curve:
    """An exponential approach to white (Banterle et al., 2017).

    rate: Higher values brighten.
    """
    exposure = rate / scene.key
    return lambda rgb: gamma(by_luminance(rgb, lambda light: -jnp.expm1(-exposure * light)))


@GlobalOperator
def kim_kautz(scene: Survey, *, focus: Positive = 3, contrast: Positive = 0.5) -> Curve:
    """Consistent tone reproduction (Kim and Kautz, 2008).

    focus: How narrowly contrast is kept around the mean; the paper's c1.
    contrast: The overall slope; the paper's c2.
    """
    width = jnp.maximum(jnp.log(scene.brightest + 1e-6) - jnp.log(scene.darkest + 1e-6), 1e-2)
    mean = jnp.log(scene.light + 1e-6).mean(where=scene.present)
    squeeze = np.log(300 / 0.3) / width

    def compress(light: Plane) -> Plane:
        offset = jnp.log(light + 1e-6) - mean
        weight = jnp.exp(-0.5 * (offset * (focus / width)) ** 2)
        return jnp.exp(contrast * ((1 - squeeze) * weight + squeeze) * offset)

    return _between_quantiles(scene, compress, 0.01, 0.99)


@GlobalOperator
def logarithmic(scene: Survey, *, shadows: Positive = 1, peak: Positive = 1) -> Curve:
    """The logarithm of the luminance (Banterle et al., 2017).

    shadows: Scales the luminance; the book's q.
    peak: Scales the largest luminance; the book's k.
    """
    white = jnp.log1p(peak * scene.brightest)
    return lambda rgb: gamma(by_luminance(rgb, lambda light: jnp.log1p(shadows * light) / white))


@GlobalOperator
def mai(scene: Survey, *, exponent: Positive = 1 / 3) -> Curve:
    """The curve that loses least in 8-bit coding (Mai et al., 2011).

    exponent: Each tenth of a decade gets a share of the range that is its count to this power.
    """

    def position(values: Rgb) -> Rgb:
        return 10 * (jnp.log10(jnp.maximum(values, 1e-5)) + 6)

    shares = power(histogram(position(scene.light), 181, scene.present), exponent)
    curve = jnp.cumulative_sum(shares, include_initial=True) / shares.sum()
    return lambda rgb: settle(interpolate(curve, settle(position(rgb))))


@GlobalOperator
def normalize(scene: Survey, *, black: Fraction = 0.01, white: Fraction = 0.999) -> Curve:
    """A linear stretch between two quantiles (Banterle et al., 2017).

    black: The quantile that becomes 0.
    white: The quantile that becomes 1.
    """
    return _between_quantiles(scene, lambda light: light, black, white)


@GlobalOperator
def reinhard(scene: Survey, *, key: Positive = 0.18) -> Curve:
    """The global photographic operator (Reinhard, Stark, Shirley and Ferwerda, 2002).

    key: Where the geometric mean is placed.
    """
    exposure = key / scene.key

    def compress(light: Plane) -> Plane:
        return (exposure * light + (light / scene.brightest) ** 2) / (1 + exposure * light)

    return lambda rgb: gamma(by_luminance(rgb, compress))


@GlobalOperator
def schlick(scene: Survey, *, lift: Positive = 200) -> Curve:
    """Uniform rational quantisation (Schlick, 1995).

    lift: The slope at black; the paper's p.
    """
    return lambda rgb: gamma(
        by_luminance(rgb, lambda x: lift * x / ((lift - 1) * x + scene.brightest))
    )
