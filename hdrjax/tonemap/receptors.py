"""Global operators that model the response of the eye's rods and cones.

They need luminance in cd/m². The numbers in their formulas are the papers' fits to experiments.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.limits import Positive, Share
from hdrjax.core.shapes import Scalar
from hdrjax.core.statistics import power
from hdrjax.tonemap.operator import Values, global_operator
from hdrjax.tonemap.parts import (
    DARKEST,
    Rgb,
    by_luminance,
    gamma,
    light_of,
    recolour,
    span,
    stretch,
)
from hdrjax.tonemap.scene import Statistics, in_order, supported_range

EXCITATION = 0.73
"""The exponent of a photoreceptor's response, in Pattanaik's model."""
SATURATED = 1 - 1e-6
"""The largest response that can be inverted in float32."""
WHITE, BLACK = 5, 1 / 6.4
"""What looks white and what looks black, as multiples of the adapting luminance."""
DISPLAY_ADAPTATION = 25
"""What the display's viewer is adapted to, in cd/m²."""
DISPLAY_WHITE = WHITE * DISPLAY_ADAPTATION


def _cone_sigma(level: float | Scalar) -> float | Scalar:
    """The excitation at which cones that are adapted to `level` give half their response."""
    k4 = (5 * level + 1) ** -4
    return (12.9223 * level / (k4 * level + 0.171 * (1 - k4) ** 2 * level ** (1 / 3))) ** EXCITATION


def _rod_sigma(level: Scalar) -> Scalar:
    """The same for rods."""
    j2 = (5e4 * level + 1) ** -2
    divisor = 19000 * j2 * level + 0.2615 * (1 - j2) ** 4 * level ** (1 / 6)
    return (2.5874 * level / divisor) ** EXCITATION


def _respond(luminance: float | Array, sigma: float | Scalar) -> Array:
    excitation = power(jnp.asarray(luminance), EXCITATION)
    return excitation / (excitation + sigma)


def _receptors(luminance: Array, sigmas: Array, unbleached: Array) -> tuple[Array, Array]:
    """The cones' response, and the cones' and the rods' together."""
    cones, rods = (unbleached[i] * _respond(luminance, sigmas[i]) for i in range(2))
    return cones, cones + rods


def _display_responses() -> tuple[Array, Array]:
    """The cones' responses to the display's black and to its white."""
    sigma = _cone_sigma(DISPLAY_ADAPTATION)
    return _respond(BLACK * DISPLAY_ADAPTATION, sigma), _respond(DISPLAY_WHITE, sigma)


def _pattanaik(rgb: Rgb, *, sigmas: Array, unbleached: Array, gain: Scalar, shift: Scalar) -> Rgb:
    light, (display_black, display_white) = light_of(rgb), _display_responses()
    cones, both = _receptors(light, sigmas, unbleached)
    shown = jnp.clip(gain * both + shift, 0, SATURATED)
    excitation = _cone_sigma(DISPLAY_ADAPTATION) * shown / (1 - shown)
    display = power(excitation, 1 / EXCITATION) / DISPLAY_WHITE
    slope = EXCITATION * cones * (1 - cones / unbleached[0])
    saturation = slope * np.log10(WHITE / BLACK) / (display_white - display_black)
    colourful = display * cones / (both + DARKEST)
    return gamma(recolour(rgb, light, colourful, saturation) + (display - colourful)[..., None])


@global_operator(_pattanaik, needs_extremes=False, source="Pattanaik et al., 2000")
def pattanaik(scene: Statistics, *, adaptation: Positive = 5) -> Values:
    """Rod and cone responses with bleaching, at steady state.

    adaptation: The adapting luminance, in geometric means.
    """
    level = adaptation * scene.key
    eye = {
        "sigmas": jnp.array([_cone_sigma(level), _rod_sigma(level)]),
        "unbleached": jnp.array([2e6 / (2e6 + level), 0.04 / (0.04 + level)]),
    }
    black, white = (_receptors(luminance, **eye)[1] for luminance in (BLACK * level, WHITE * level))
    display_black, display_white = _display_responses()
    gain = jnp.minimum(1, (display_white - display_black) / span(black, white))
    too_bright = white > display_white
    moves = too_bright | (black < display_black)
    shift = jnp.where(too_bright, display_white - gain * white, display_black - gain * black)
    return {**eye, "gain": jnp.where(moves, gain, 1), "shift": jnp.where(moves, shift, 0)}


def _drive(
    rgb: Rgb, shared: Scalar, contrast: Scalar, own: Scalar | None = None, steady: Array | float = 0
) -> Rgb:
    """Each channel over the level that gives half its response.

    That level is a power of a sum: `shared` times the pixel's luminance, `own` times the channel
    itself, and `steady`, which is the whole image's part.
    """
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

    By default a channel `C` of luminance `L` becomes `C / (C + L^m)`, and is stretched from 0 to 1.
    `m` is from 0.3 to 1, and higher the nearer the geometric mean is to the darkest light.

    intensity: Higher values brighten; from about -8 to 8.
    chromatic: How far each channel adapts on its own.
    local: How far a pixel adapts to itself and not to the whole image.
    """
    assert scene.samples
    (rgb, *size), gain = scene.samples, jnp.exp(-intensity)
    low, high = jnp.log(scene.darkest), jnp.log(scene.brightest)
    contrast = 0.3 + 0.7 * power(jnp.minimum((high - scene.log_mean) / span(low, high), 1), 1.4)
    adaptation: Values = {"shared": gain * local * (1 - chromatic), "contrast": contrast}
    # By default the channels share one level, which is a third of the work.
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


def _van_hateren(rgb: Rgb, *, pupil_area: Scalar) -> Rgb:
    def current(luminance: float | Array) -> Array:
        """The root of 0.09 x⁵ + x⁴ = drive. From a guess, each round gains over a digit."""
        drive = 1 / (2.8e-3 + 1.6e-4 * pupil_area * luminance)
        x = 0.93 * jnp.sqrt(jnp.sqrt(drive))
        for _ in range(3):
            x = jnp.sqrt(jnp.sqrt(drive / (1 + 0.09 * x)))
        return x

    return by_luminance(rgb, lambda light: 1 - current(light) / current(0))


@global_operator(_van_hateren, needs_extremes=False, source="van Hateren, 2006")
def van_hateren(scene: Statistics, *, pupil_area: Positive = 10) -> Values:
    """A cone's steady-state current.

    A luminance `L` is shown as `1 - I(L) / I(0)`, where the current `I` solves
    `0.09 I⁵ + I⁴ = 1 / (0.0028 + 0.00016 pupil_area L)`.

    pupil_area: In mm².
    """
    return {"pupil_area": pupil_area}
