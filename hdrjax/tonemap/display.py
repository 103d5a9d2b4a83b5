"""Display-adaptive tone mapping: the curve whose contrasts look most like the scene's."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.filters import interpolate, separable
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane, Scalar, loop_start
from hdrjax.core.statistics import power, share_out
from hdrjax.tonemap.loops import repeat
from hdrjax.tonemap.operator import Surroundings, Values, global_operator
from hdrjax.tonemap.parts import TRACE, Rgb, exceeds, gamma, light_of, recolour
from hdrjax.tonemap.pyramids import TAPS
from hdrjax.tonemap.scene import Statistics

NODES, STEP = 201, 0.1
"""The curve's nodes, in log10 of the luminance."""
MEAN_NODE = 100 + 2 / 3
"""Where the geometric mean lies among them, so that no exposure changes the picture.

pfstmo's nodes are fixed, and its picture wavers by a code with exposure. This fraction of a step is
one at which ours is within 50 dB of it.
"""
CONTRASTS = np.arange(-7, 7)
"""In steps between nodes."""
VISIBLE = 0.0043
"""A contrast of 1%, in log10. One that is visible counts as at least a step."""
STEP_EDGE = 0.5
"""Over this share of a step, a count moves to the next. A wider edge strays from the reference."""
CYCLES = np.float32([15, 7.5, 3.75, 1.875])[:, None, None]
"""The bands, per degree, at 30 pixels a degree."""
SCENE_ADAPTATION = 1000.0
"""In cd/m². The scene is taken to be seen in good light."""
REFLECTIVITY = 0.01
"""Of the screen."""
LEAST_SHOWN = 1e-4
"""The contrast at which the response's gain is taken where the curve is flat."""
SETTLED, MOST_ROUNDS = 0.01, 30
"""The curve is improved until no segment's rise changes by more, as pfstmo's is."""
ADMM_STEPS, ADMM_STIFFNESS, PROJECTIONS = 150, 0.03, 4
"""Of each round's solver. The stiffness is a share of the mean curvature."""

ContrastCounts = Float[Array, "bands nodes contrasts"]
Rises = Float[Array, " segments"]
_NODE = np.arange(NODES)[:, None]
FIRST, LAST = (
    np.clip(end(_NODE, _NODE + CONTRASTS), 0, NODES - 1) for end in (np.minimum, np.maximum)
)
"""The nodes between which each contrast lies, on each background."""
UP_TO = np.tri(NODES - 1, NODES, dtype=np.float32)
"""For each segment, the nodes at or below its start."""


class CurveProblem(NamedTuple):
    counts: ContrastCounts
    wanted: Float[Array, "bands 1 contrasts"]
    """The response to each contrast in the scene."""
    used: Rises
    """From 0 to 1, whether any contrast spans a segment."""
    black: Scalar
    white: Scalar
    """The display's, in log10."""


def _blurs(logs: Plane) -> Float[Array, "height width bands"]:
    """The log luminance, ever more blurred."""
    planes = [logs]
    for band in range(len(CYCLES)):
        taps = np.zeros(4 * 2**band + 1)
        taps[:: 2**band] = TAPS
        planes.append(separable(planes[-1], taps.tolist(), edges="reflect"))
    return jnp.stack(planes[1:], -1)


def _count_contrasts(scene: Statistics, lowest: Scalar) -> ContrastCounts:
    """Each pixel is shared between its nearest nodes and steps, so the counts are continuous."""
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


def _spanning(weights: Float[Array, "nodes contrasts"]) -> Float[Array, "segments segments"]:
    """For each two segments, the total weight of the contrasts that span both."""
    by_ends = jnp.zeros((NODES, NODES)).at[FIRST, LAST].add(weights)
    totals = jnp.einsum("if,fl,jl->ij", UP_TO, by_ends, 1 - UP_TO, precision="highest")
    return jnp.where(jnp.tri(NODES - 1, dtype=bool), totals.T, totals)


def _sensitivity(luminance: Array) -> Array:
    """Daly's contrast sensitivity at `CYCLES`, for one square degree seen from half a metre."""
    a, b = 0.801 * (1 + 0.7 / luminance) ** -0.2, 0.3 * (1 + 100 / luminance) ** 0.15

    def at(cycles: np.ndarray) -> Array:
        size = ((3.23 * cycles**-0.6) ** 5 + 1) ** -0.2
        decay = jnp.exp(-0.9 * b * cycles)
        return size * a * 0.9 * cycles * jnp.sqrt(decay**2 + 0.06 * decay)

    return 250 * jnp.minimum(at(CYCLES / (0.856 * 0.5**0.14)), at(CYCLES))


def _response(contrast: Array, sensitivity: Array) -> Array:
    """Wilson's transducer, for a positive log10 contrast."""
    x = jnp.expm1(np.log(10) * contrast) * sensitivity
    return 3.291 * jnp.expm1(jnp.log1p(x**3) / 3) / (0.2599 * (3.433 + x) ** 0.8)


def _least_squares(hessian: Array, pull: Rises, used: Rises, budget: Scalar) -> Rises:
    """Minimise the quadratic over rises that are not negative and fit the budget, by ADMM."""
    stiffness = jnp.trace(hessian) / (used.sum() + 1) * ADMM_STIFFNESS + TRACE
    inverse = jnp.linalg.inv(hessian / stiffness + jnp.eye(len(pull)))

    def project(x: Rises) -> Rises:
        """Onto the simplex. Each round drops the rises that would be negative."""
        x = jnp.where(used > 0, x, 0)

        def raise_cut(_: int, cut: Scalar) -> Scalar:
            total, count = jnp.sum(jnp.stack([x, jnp.ones_like(x)]), 1, where=x > cut)
            return jnp.maximum((total - budget) / jnp.maximum(count, 1), 0)

        cut = jax.lax.fori_loop(0, PROJECTIONS, raise_cut, loop_start(jnp.zeros(()), x))
        return jnp.maximum(x - cut, 0)

    def step(_: int, state: tuple[Rises, Rises]) -> tuple[Rises, Rises]:
        feasible, debt = state
        free = jnp.sum(inverse * (pull / stiffness + feasible - debt), 1)
        feasible = project(free + debt)
        return feasible, debt + free - feasible

    start = loop_start((jnp.zeros(len(pull)),) * 2, pull, budget)
    return jax.lax.fori_loop(0, ADMM_STEPS, step, start)[0]


def _levels(rises: Rises, white: Scalar) -> Float[Array, " nodes"]:
    """The displayed log10 luminance at each node."""
    return white - jnp.sum(rises * UP_TO.T, 1)


def _improve(rises: Rises, problem: CurveProblem) -> tuple[Rises, Scalar]:
    """Take the response as linear about this curve, and solve the paper's quadratic programme."""
    counts, wanted, used, black, white = problem
    levels = _levels(rises, white)
    shown = jnp.maximum(levels[LAST] - levels[FIRST], LEAST_SHOWN)
    gain = _response(shown, _sensitivity(10 ** levels[:, None])) / shown
    hessian, pulls = jax.vmap(_spanning)(
        jnp.sum(counts * gain * jnp.stack(jnp.broadcast_arrays(gain, wanted)), 1)
    )
    new = _least_squares(hessian, jnp.diagonal(pulls), used, white - black)
    return new, exceeds(abs(new - rises).max(), SETTLED)


def _curve(counts: ContrastCounts, enhancement: float, black: Scalar, white: Scalar) -> Array:
    used = jnp.minimum(jnp.diagonal(_spanning(counts.sum(0))), 1)
    contrasts = enhancement * STEP * jnp.abs(CONTRASTS)
    wanted = _response(contrasts, _sensitivity(jnp.array(SCENE_ADAPTATION)))
    even = used * (white - black) / jnp.maximum(used.sum(), 1)
    problem = CurveProblem(counts, wanted, used, black, white)
    return _levels(repeat(_improve, MOST_ROUNDS, even, problem), white)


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
    _mantiuk08,
    surroundings=Surroundings(_blurs, 2 * (2 ** len(CYCLES) - 1)),
    source="Mantiuk, Daly and Kerofsky, 2008",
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

    enhancement: Multiplies the contrasts that the display should show.
    display_peak: In cd/m².
    display_black: In cd/m².
    ambient: The light on the screen, in lux.
    """
    black = jnp.asarray(display_black + REFLECTIVITY * ambient / np.pi)
    white = display_peak + black - display_black
    lowest = scene.log_mean / np.log(10) - MEAN_NODE * STEP
    levels = _curve(
        _count_contrasts(scene, lowest), enhancement, jnp.log10(black), jnp.log10(white)
    )
    # The colour correction of Mantiuk, Mantiuk, Tomaszewska and Heidrich, 2009.
    slope = power(jnp.diff(levels, append=levels[-1]) / STEP, 0.82)
    saturations = 2.48 * slope / (1 + 1.48 * slope)
    curve = {"lowest": lowest, "levels": levels, "saturations": saturations}
    return {**curve, "black": black, "white": white}
