"""Global operators that model how the eye adapts. They need luminance in cd/m²."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.limits import Positive, Share
from hdrjax.core.shapes import Scalar
from hdrjax.core.statistics import power
from hdrjax.tonemap.operator import Values, global_operator
from hdrjax.tonemap.parts import (
    BRIGHTEST,
    DARKEST,
    Rgb,
    by_luminance,
    expose,
    gamma,
    light_of,
    recolour,
    span,
    stretch,
)
from hdrjax.tonemap.scene import Statistics, in_order, supported_range

ROD_TINT = np.float32([1.05, 0.97, 1.27])
"""The blue of night vision, as the HDR Toolbox has it."""


def _thresholds(luminance: float | Scalar) -> tuple[Scalar, Scalar]:
    """The least change that cones and rods notice."""
    x = jnp.log10(luminance)
    cone = jnp.where(x >= 1.9, x - 1.255, power(0.249 * x + 0.65, 2.7) - 0.72)
    rod = jnp.where(x >= -1.44, x - 0.395, power(0.405 * x + 1.6, 2.18) - 2.86)
    return 10**cone, 10**rod


def _ferwerda(rgb: Rgb, *, cone_gain: Scalar, rod_gain: Scalar) -> Rgb:
    return gamma(cone_gain * rgb + rod_gain * ROD_TINT * light_of(rgb)[..., None])


@global_operator(_ferwerda, needs_extremes=False, level=400.0, source="Ferwerda et al., 1996")
def ferwerda(
    scene: Statistics, *, display_peak: Positive = 100, display_adaptation: Positive = 20
) -> Values:
    """Matched thresholds of cones and rods, blue at night.

    display_peak: The display's white, in cd/m².
    display_adaptation: What its viewer is adapted to, in cd/m².
    """
    key = scene.key
    cone, rod = (
        a / b for a, b in zip(_thresholds(display_adaptation), _thresholds(key), strict=True)
    )
    night = jnp.maximum((100 - key / 4) / (100 + key), 0)
    return {"cone_gain": cone / display_peak, "rod_gain": night * rod / display_peak}


EXCITATION = 0.73
"""The exponent of a photoreceptor's response, in Pattanaik's model."""
SATURATED = 1 - 1e-6
"""The largest response that can be inverted in float32."""
DISPLAY_ADAPTATION, DISPLAY_WHITE = 25, 125
"""In cd/m², for its viewer."""


def _cone_sigma(level: float | Scalar) -> float | Scalar:
    k4 = (5 * level + 1) ** -4
    return (12.9223 * level / (k4 * level + 0.171 * (1 - k4) ** 2 * level ** (1 / 3))) ** EXCITATION


def _respond(luminance: float | Array, sigma: float | Scalar) -> Array:
    excitation = power(jnp.asarray(luminance), EXCITATION)
    return excitation / (excitation + sigma)


def _receptors(luminance: Array, sigmas: Array, unbleached: Array) -> tuple[Array, Array]:
    """The cones' response, and the cones' and the rods' together."""
    cones, rods = (unbleached[i] * _respond(luminance, sigmas[i]) for i in range(2))
    return cones, cones + rods


def _display_responses() -> tuple[Array, Array]:
    """To the display's black and to its white."""
    sigma = _cone_sigma(DISPLAY_ADAPTATION)
    return _respond(DISPLAY_ADAPTATION / 6.4, sigma), _respond(DISPLAY_WHITE, sigma)


def _pattanaik(rgb: Rgb, *, sigmas: Array, unbleached: Array, gain: Scalar, shift: Scalar) -> Rgb:
    light, (display_black, display_white) = light_of(rgb), _display_responses()
    cones, both = _receptors(light, sigmas, unbleached)
    shown = jnp.clip(gain * both + shift, 0, SATURATED)
    excitation = _cone_sigma(DISPLAY_ADAPTATION) * shown / (1 - shown)
    display = power(excitation, 1 / EXCITATION) / DISPLAY_WHITE
    slope = EXCITATION * cones * (1 - cones / unbleached[0])
    saturation = slope * np.log10(32) / (display_white - display_black)
    colourful = display * cones / (both + DARKEST)
    return gamma(recolour(rgb, light, colourful, saturation) + (display - colourful)[..., None])


@global_operator(_pattanaik, needs_extremes=False, source="Pattanaik et al., 2000")
def pattanaik(scene: Statistics, *, adaptation: Positive = 5) -> Values:
    """Rod and cone responses with bleaching, at steady state.

    adaptation: The adapting luminance, in geometric means.
    """
    level = adaptation * scene.key
    j2 = (5e4 * level + 1) ** -2
    rod_sigma = 2.5874 * level / (19000 * j2 * level + 0.2615 * (1 - j2) ** 4 * level ** (1 / 6))
    eye = {
        "sigmas": jnp.array([_cone_sigma(level), rod_sigma**EXCITATION]),
        "unbleached": jnp.array([2e6 / (2e6 + level), 0.04 / (0.04 + level)]),
    }
    black, white = (_receptors(luminance, **eye)[1] for luminance in (level / 6.4, 5 * level))
    display_black, display_white = _display_responses()
    gain = jnp.minimum(1, (display_white - display_black) / span(black, white))
    too_bright, moves = white > display_white, (white > display_white) | (black < display_black)
    shift = jnp.where(too_bright, display_white - gain * white, display_black - gain * black)
    return {**eye, "gain": jnp.where(moves, gain, 1), "shift": jnp.where(moves, shift, 0)}


def _drive(rgb: Rgb, shared: Scalar, contrast: Scalar, own: Any = None, steady: Any = 0) -> Rgb:
    """Each channel over its semi-saturation: shares of the luminance, itself and the image's."""
    adapted = shared * light_of(rgb)[..., None] + steady
    adapted = adapted if own is None else adapted + own * rgb
    return rgb * power(adapted + DARKEST, -contrast)


def _reinhard_devlin(rgb: Rgb, *, black: Scalar, white: Scalar, **adaptation: Array) -> Rgb:
    drives = (_drive(rgb, **adaptation), black, white)
    return stretch(*(drive / (1 + drive) for drive in drives))


@global_operator(_reinhard_devlin, source="Reinhard and Devlin, 2005", level=1.0)
def reinhard_devlin(
    scene: Statistics, *, intensity: float = 0, chromatic: Share = 0, local: Share = 1
) -> Values:
    """A photoreceptor's response in each channel.

    intensity: Higher values brighten; from about -8 to 8.
    chromatic: How far each channel adapts on its own.
    local: How far a pixel adapts to itself and not to the whole image.
    """
    assert scene.samples
    (rgb, *size), gain = scene.samples, jnp.exp(-intensity)
    low, high = jnp.log(scene.darkest), jnp.log(scene.brightest)
    contrast = 0.3 + 0.7 * power(jnp.minimum((high - scene.log_mean) / span(low, high), 1), 1.4)
    adaptation: Values = {"shared": gain * local * (1 - chromatic), "contrast": contrast}
    # By default the channels share one semi-saturation, which is a third of the work.
    if not (isinstance(chromatic + local, int | float) and (chromatic, local) == (0, 1)):
        weights = scene.present[..., None].astype(float)
        mean = jnp.sum(weights * rgb, (0, 1)) / jnp.maximum(weights.sum(), 1)
        mean += (1 - chromatic) * (light_of(mean) - mean)
        adaptation |= {"own": gain * local * chromatic, "steady": gain * (1 - local) * mean}
    # A stray pixel stands out before the response saturates, so the extremes are found there. The
    # grid of a large image may miss the darkest and the brightest pixel, which are taken as grey.
    black, white = supported_range(_drive(rgb, **adaptation), *size)
    ends = _drive(jnp.array([[[scene.darkest] * 3, [scene.brightest] * 3]]), **adaptation)
    black, white = in_order(
        jnp.minimum(black, ends[0, 0].mean()), jnp.maximum(white, ends[0, 1].mean())
    )
    return {"black": black, "white": white, **adaptation}


def _tumblin(rgb: Rgb, *, key: Scalar, slope: Scalar, level: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda x: level * power(jnp.minimum(x / key, BRIGHTEST), slope)))


@global_operator(_tumblin, needs_extremes=False, source="Tumblin, Hodgins and Guenter, 1999")
def tumblin(
    scene: Statistics,
    *,
    display_peak: Positive = 100,
    display_adaptation: Positive = 20,
    display_contrast: Positive = 100,
) -> Values:
    """Matched brightness, revised.

    display_peak: The display's white, in cd/m².
    display_adaptation: What its viewer is adapted to, in cd/m².
    display_contrast: The ratio of its white to its black.
    """

    def sensitivity(luminance: float | Scalar) -> Scalar:
        return jnp.minimum(1.855 + 0.4 * jnp.log10(luminance + 2.3e-5), 2.655)

    key = scene.key
    slope = sensitivity(key) / sensitivity(display_adaptation)
    level = display_adaptation / display_peak * display_contrast ** ((slope - 1) / 2)
    return {"key": key, "slope": slope, "level": level}


def _van_hateren(rgb: Rgb, *, pupil_area: Scalar) -> Rgb:
    def current(luminance: float | Array) -> Array:
        """The root of 0.09 x⁵ + x⁴ = drive. Each round gains over a digit."""
        drive = 1 / (2.8e-3 + 1.6e-4 * pupil_area * luminance)
        x = 0.93 * jnp.sqrt(jnp.sqrt(drive))
        for _ in range(3):
            x = jnp.sqrt(jnp.sqrt(drive / (1 + 0.09 * x)))
        return x

    return by_luminance(rgb, lambda light: 1 - current(light) / current(0))


@global_operator(_van_hateren, needs_extremes=False, source="van Hateren, 2006")
def van_hateren(scene: Statistics, *, pupil_area: Positive = 10) -> Values:
    """A cone's steady-state current.

    pupil_area: In mm².
    """
    return {"pupil_area": pupil_area}


@global_operator(expose, needs_extremes=False, level=4.0, source="Ward, 1994")
def ward_global(scene: Statistics, *, display_peak: Positive = 100) -> Values:
    """One gain that matches just noticeable differences.

    display_peak: The display's white, in cd/m².
    """
    ratio = (1.219 + (display_peak / 2) ** 0.4) / (1.219 + scene.key**0.4)
    return {"exposure": ratio**2.5 / display_peak}
