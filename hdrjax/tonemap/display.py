"""Display-adaptive tone mapping: count the scene's contrasts, and apply the curve that suits."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import power, share_out
from hdrjax.tonemap.display_curve import CONTRASTS, CYCLES, NODES, STEP, ContrastCounts, best_curve
from hdrjax.tonemap.measurements import Surroundings
from hdrjax.tonemap.operator import Values, global_operator
from hdrjax.tonemap.parts import Rgb, gamma, light_of, recolour
from hdrjax.tonemap.pyramids import TAPS
from hdrjax.tonemap.scene import Statistics

MEAN_NODE = 100 + 2 / 3
"""Where the geometric mean lies among the nodes, so that no exposure changes the picture.

pfstmo's nodes are fixed, and its picture wavers by a code with exposure. This fraction of a step is
one at which ours is within 50 dB of it.
"""
VISIBLE = 0.0043
"""A contrast of 1%, in log10. One that is visible counts as at least a step."""
STEP_EDGE = 0.5
"""Over this share of a step, a count moves to the next. A wider edge strays from the reference."""
GAPS = [2**band for band in range(len(CYCLES))]
"""Between the five taps of each band's blur, in pixels."""
REACH = 2 * sum(GAPS)
"""Of all those blurs in turn."""
REFLECTIVITY = 0.01
"""The share of the ambient light that the screen reflects."""


def _blurs(logs: Plane) -> Float[Array, "height width bands"]:
    """The log luminance, blurred once more for each band, and twice as widely."""
    (height, width), bands = logs.shape, []
    plane, margin = settle(jnp.pad(settle(logs), REACH, "reflect")), REACH
    for gap in GAPS:
        rows, columns = (side - 4 * gap for side in plane.shape)
        plane = settle(sum(tap * plane[i * gap :][:rows] for i, tap in enumerate(TAPS)))
        plane = settle(sum(tap * plane[:, i * gap :][:, :columns] for i, tap in enumerate(TAPS)))
        margin -= 2 * gap
        bands.append(plane[margin:, margin:][:height, :width])
    return jnp.stack(bands, -1)


def _count_contrasts(scene: Statistics, lowest: Scalar) -> ContrastCounts:
    """Count each band's contrasts by their size and by their background.

    Each pixel is split between its nearest nodes and steps, so the counts are continuous.
    """
    backgrounds = jnp.asarray(scene.surroundings)
    contrast = jnp.dstack([jnp.log10(scene.light), backgrounds[..., :-1]]) - backgrounds
    steps = jnp.clip(contrast / (2 * VISIBLE), -1, 1)
    steps += (contrast - jnp.clip(contrast, -STEP, STEP)) / STEP
    columns = len(CONTRASTS) + 2  # the outer two take what is out of range
    steps = jnp.clip(steps - (CONTRASTS[0] - 1), 0, columns - 1)
    below = jnp.minimum(steps.astype(jnp.int32), columns - 2)
    upper = jnp.clip((steps - below - 0.5) / STEP_EDGE + 0.5, 0, 1)
    shares = [scene.present[..., None] * share for share in (1 - upper, upper)]
    row = jnp.arange(len(CYCLES)) * columns + below
    sums = share_out((backgrounds - lowest) / STEP, NODES, shares, row, len(CYCLES) * columns)
    lower, upper = sums.reshape(2, len(CYCLES), columns, NODES)
    return (lower[:, 1:-1] + upper[:, :-2]).swapaxes(1, 2) * (CONTRASTS != 0)


def _mantiuk08(
    rgb: Rgb,
    *,
    lowest: Scalar,
    levels: Float[Array, " nodes"],
    saturations: Float[Array, " nodes"],
    black: Scalar,
    white: Scalar,
) -> Rgb:
    light = light_of(rgb)
    position = (jnp.log10(light) - lowest) / STEP
    display = jnp.exp(np.log(10) * interpolate(levels, position))
    shown = recolour(rgb, light, display, interpolate(saturations, position))
    return gamma((shown - black) / (white - black))


@global_operator(
    _mantiuk08, surroundings=Surroundings(_blurs, REACH), source="Mantiuk, Daly and Kerofsky, 2008"
)
def mantiuk08(
    scene: Statistics,
    *,
    enhancement: Positive = 1,
    display_peak: Positive = 200,
    display_black: Positive = 0.8,
    ambient: Weight = 60,
) -> Values:
    """Display-adaptive tone mapping.

    Of all rising curves that fit the display, it takes the one under which a model of the eye
    responds to the picture's contrasts most nearly as to the scene's.

    enhancement: Multiplies the contrasts that the display should show.
    display_peak: In cd/m².
    display_black: In cd/m².
    ambient: The light on the screen, in lux.
    """
    black = jnp.asarray(display_black + REFLECTIVITY * ambient / np.pi)
    white = display_peak + black - display_black
    lowest = scene.log_mean / np.log(10) - MEAN_NODE * STEP
    levels = best_curve(
        _count_contrasts(scene, lowest), enhancement, jnp.log10(black), jnp.log10(white)
    )
    # The colour correction of Mantiuk, Mantiuk, Tomaszewska and Heidrich, 2009.
    slope = power(jnp.diff(levels, append=levels[-1]) / STEP, 0.82)
    saturations = 2.48 * slope / (1 + 1.48 * slope)
    curve = {"lowest": lowest, "levels": levels, "saturations": saturations}
    return {**curve, "black": black, "white": white}
