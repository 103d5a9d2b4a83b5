"""Global operators that match, on the display, what a viewer of the scene could tell apart.

They need luminance in cd/m². The numbers in their formulas are the papers' fits to experiments.
"""

import jax.numpy as jnp
import numpy as np

from hdrjax.core.limits import Positive
from hdrjax.core.shapes import Scalar
from hdrjax.core.statistics import power
from hdrjax.tonemap.operator import Values, global_operator
from hdrjax.tonemap.parts import BRIGHTEST, Rgb, by_luminance, expose, gamma, light_of
from hdrjax.tonemap.scene import Statistics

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
    shown_cone, shown_rod = _thresholds(display_adaptation)
    cone, rod = _thresholds(scene.key)
    night = jnp.maximum((100 - scene.key / 4) / (100 + scene.key), 0)  # how active the rods are
    return {
        "cone_gain": shown_cone / (cone * display_peak),
        "rod_gain": night * shown_rod / (rod * display_peak),
    }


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

    A luminance `L` is shown in proportion to `(L / mean)^g`, where `g` is the eye's sensitivity to
    contrast in the scene, over that at the display.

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


@global_operator(expose, needs_extremes=False, level=4.0, source="Ward, 1994")
def ward_global(scene: Statistics, *, display_peak: Positive = 100) -> Values:
    """One gain that matches just noticeable differences.

    It is `((1.219 + (display_peak / 2)^0.4) / (1.219 + mean^0.4))^2.5 / display_peak`.

    display_peak: The display's white, in cd/m².
    """
    ratio = (1.219 + (display_peak / 2) ** 0.4) / (1.219 + scene.key**0.4)
    return {"exposure": ratio**2.5 / display_peak}
