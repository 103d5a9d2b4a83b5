"""Global operators whose curve is a formula of the image's mean and extremes."""

import jax.numpy as jnp
import numpy as np

from hdrjax.core.cpu import root, settle
from hdrjax.core.limits import Fraction, Positive
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import power, quantiles
from hdrjax.tonemap.operator import Values, global_operator
from hdrjax.tonemap.parts import FLAT_LOGS, GAMMA, Rgb, by_luminance, gamma, stretch
from hdrjax.tonemap.scene import Statistics

HANDBOOK = "Banterle et al., 2017"
"""Advanced High Dynamic Range Imaging, the book that defines the simplest operators."""
TOE, TOE_SLOPE = 0.0106, 6.78
"""The straight part of Drago's transfer curve, placed where it meets the power smoothly."""
SHOULDER = 0.099
"""The offset of that curve's power, as in Rec.709."""
USUAL_BIAS = 0.85
"""Drago's. With any other, the paper adapts to another level, to keep the picture as bright."""
KIM_KAUTZ_CONTRAST = 300 / 0.3
"""The display's white over its black."""
KIM_KAUTZ_SHOWN = 0.01, 0.99
"""The quantiles that become black and white."""


def _drago(rgb: Rgb, *, adaptation: Scalar, white: Scalar, bias: Scalar) -> Rgb:
    def compress(light: Plane) -> Plane:
        x, peak = jnp.minimum(light, white) / adaptation, white / adaptation
        base = settle(2 + 8 * power(x / peak, jnp.log(bias) / np.log(0.5)))
        return jnp.log(1 + x) * np.log(10) / (jnp.log1p(peak) * jnp.log(base))

    linear = by_luminance(rgb, compress)
    curved = (1 + SHOULDER) * root(jnp.maximum(linear, TOE), 0.9 / GAMMA) - SHOULDER
    return jnp.where(linear < TOE, TOE_SLOPE * linear, curved)


@global_operator(_drago, source="Drago, Myszkowski, Annen and Chiba, 2003")
def drago(scene: Statistics, *, bias: Fraction = USUAL_BIAS) -> Values:
    """Adaptive logarithmic mapping.

    With `x = L / mean` and its greatest value `m`, a luminance `L` is shown as
    `ln(1 + x) / (log10(1 + m) ln(2 + 8 (x / m)^(ln(bias) / ln(0.5))))`.

    bias: Lower values brighten the shadows.
    """
    adaptation = scene.key / (1 + bias - USUAL_BIAS) ** 5
    return {"adaptation": adaptation, "white": scene.brightest, "bias": bias}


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
    """Kim and Kautz's curve, over the geometric mean. `width` is the range of the logarithms."""
    offset = settle(jnp.clip(jnp.log(light) - mean, -width, width))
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

    With `x = ln(L / mean)`, its range `d`, `k = ln(1000) / d` and `w = exp(-(focus x / d)² / 2)`,
    a luminance `L` becomes `exp(contrast ((1 - k) w + k) x)`, and is stretched from 0 to 1.

    focus: How narrowly contrast is kept around the mean; the paper's c1.
    contrast: The overall slope; the paper's c2.
    """
    width = jnp.maximum(jnp.log(scene.brightest / scene.darkest), FLAT_LOGS)
    shape: Values = {"mean": scene.log_mean, "width": width, "focus": focus, "contrast": contrast}
    black, white = quantiles(_squeeze(scene.light, **shape), *KIM_KAUTZ_SHOWN, where=scene.present)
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
