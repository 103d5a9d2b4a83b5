"""Global operators that model how the eye adapts. They need luminance in cd/m²."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.config import Positive, Share
from hdrjax.shapes import Scalar
from hdrjax.statistics import power
from hdrjax.tonemap.parts import (
    DARKEST,
    Rgb,
    by_luminance,
    gamma,
    light_of,
    log_mean,
    recolour,
    span,
    stretch,
)
from hdrjax.tonemap.surveys import Curve, GlobalOperator, Survey


def _thresholds(luminance: float | Scalar) -> tuple[Scalar, Scalar]:
    """The least change that cones and rods notice."""
    x = jnp.log10(luminance)
    cone = jnp.where(x >= 1.9, x - 1.255, power(0.249 * x + 0.65, 2.7) - 0.72)
    rod = jnp.where(x >= -1.44, x - 0.395, power(0.405 * x + 1.6, 2.18) - 2.86)
    return 10**cone, 10**rod


@GlobalOperator
def ferwerda(
    scene: Survey, *, display_peak: Positive = 100, display_adaptation: Positive = 20
) -> Curve:
    """Matched thresholds of cones and rods, blue at night (Ferwerda et al., 1996).

    display_peak: The display's white, in cd/m².
    display_adaptation: What its viewer is adapted to, in cd/m².
    """
    key = scene.key
    cone, rod = (
        a / b for a, b in zip(_thresholds(display_adaptation), _thresholds(key), strict=True)
    )
    night = jnp.maximum((100 - key / 4) / (100 + key), 0) * rod * np.float32([1.05, 0.97, 1.27])
    return lambda rgb: gamma((cone * rgb + night * light_of(rgb)[..., None]) / display_peak)


@GlobalOperator
def pattanaik(scene: Survey, *, adaptation: Positive = 5) -> Curve:
    """Rod and cone responses with bleaching, at steady state (Pattanaik et al., 2000).

    adaptation: The adapting luminance, in geometric means.
    """
    n, level = 0.73, adaptation * scene.key

    def cone_sigma(a: float | Scalar) -> float | Scalar:
        k4 = (5 * a + 1) ** -4
        return (12.9223 * a / (k4 * a + 0.171 * (1 - k4) ** 2 * a ** (1 / 3))) ** n

    def respond(luminance: float | Array, sigma: float | Scalar) -> Array:
        excitation = power(jnp.asarray(luminance), n)
        return excitation / (excitation + sigma)

    j2 = (5e4 * level + 1) ** -2
    rod_sigma = (
        2.5874 * level / (19000 * j2 * level + 0.2615 * (1 - j2) ** 4 * level ** (1 / 6))
    ) ** n
    bleaching = 2e6 / (2e6 + level)

    def receptors(luminance: Array) -> tuple[Array, Array]:
        cones = bleaching * respond(luminance, cone_sigma(level))
        return cones, cones + 0.04 / (0.04 + level) * respond(luminance, rod_sigma)

    black, white = receptors(level / 6.4)[1], receptors(5 * level)[1]
    display_black, display_white = (respond(x, cone_sigma(25)) for x in (25 / 6.4, 125))
    gain = jnp.minimum(1, (display_white - display_black) / span(black, white))
    too_bright, moves = white > display_white, (white > display_white) | (black < display_black)
    shift = jnp.where(too_bright, display_white - gain * white, display_black - gain * black)
    gain, shift = jnp.where(moves, gain, 1), jnp.where(moves, shift, 0)

    def curve(rgb: Rgb) -> Rgb:
        light = light_of(rgb)
        cones, both = receptors(light)
        shown = jnp.clip(gain * both + shift, 0, 1 - 1e-6)
        display = power(cone_sigma(25) * shown / (1 - shown), 1 / n) / 125
        slope = n * cones * (1 - cones / bleaching)
        saturation = slope * np.log10(32) / (display_white - display_black)
        colourful = display * cones / (both + DARKEST)
        return gamma(recolour(rgb, light, colourful, saturation) + (display - colourful)[..., None])

    return curve


def reinhard_devlin(
    rgb: Rgb, *, intensity: float = 0, chromatic: Share = 0, local: Share = 1
) -> Rgb:
    """A photoreceptor's response in each channel (Reinhard and Devlin, 2005).

    intensity: Higher values brighten; from about -8 to 8.
    chromatic: How far each channel adapts on its own.
    local: How far a pixel adapts to itself and not to the whole image.
    """
    light = light_of(rgb)
    low, high = jnp.log(light.min() + 1e-6), jnp.log(light.max() + 1e-6)
    contrast = 0.3 + 0.7 * power(jnp.minimum((high - log_mean(light)) / span(low, high), 1), 1.4)
    adapted = light[..., None]
    if not (isinstance(chromatic, int | float) and chromatic == 0):
        adapted += chromatic * (rgb - adapted)
    if not (isinstance(local, int | float) and local == 1):
        adapted = local * adapted + (1 - local) * adapted.mean((0, 1))
    response = rgb / (rgb + power(jnp.exp(-intensity) * adapted + DARKEST, contrast))
    return stretch(response, response.min(), response.max())


@GlobalOperator
def tumblin(
    scene: Survey,
    *,
    display_peak: Positive = 100,
    display_adaptation: Positive = 20,
    display_contrast: Positive = 100,
) -> Curve:
    """Matched brightness, revised (Tumblin, Hodgins and Guenter, 1999).

    display_peak: The display's white, in cd/m².
    display_adaptation: What its viewer is adapted to, in cd/m².
    display_contrast: The ratio of its white to its black.
    """

    def sensitivity(luminance: float | Scalar) -> Scalar:
        return jnp.minimum(1.855 + 0.4 * jnp.log10(luminance + 2.3e-5), 2.655)

    key = scene.key
    slope = sensitivity(key) / sensitivity(display_adaptation)
    level = display_adaptation / display_peak * display_contrast ** ((slope - 1) / 2)
    return lambda rgb: gamma(
        by_luminance(rgb, lambda x: level * power(jnp.minimum(x / key, 1e12), slope))
    )


@GlobalOperator
def van_hateren(scene: Survey, *, pupil_area: Positive = 10) -> Curve:
    """A cone's steady-state current (van Hateren, 2006).

    pupil_area: In mm².
    """

    def current(luminance: float | Array) -> Array:
        """The root of 0.09 x⁵ + x⁴ = drive. Each round gains over a digit."""
        drive = 1 / (2.8e-3 + 1.6e-4 * pupil_area * luminance)
        x = 0.93 * jnp.sqrt(jnp.sqrt(drive))
        for _ in range(3):
            x = jnp.sqrt(jnp.sqrt(drive / (1 + 0.09 * x)))
        return x

    return lambda rgb: by_luminance(rgb, lambda light: 1 - current(light) / current(0))


@GlobalOperator
def ward_global(scene: Survey, *, display_peak: Positive = 100) -> Curve:
    """One gain that matches just noticeable differences (Ward, 1994).

    display_peak: The display's white, in cd/m².
    """
    ratio = (1.219 + (display_peak / 2) ** 0.4) / (1.219 + scene.key**0.4)
    return lambda rgb: gamma(rgb * (ratio**2.5 / display_peak))
