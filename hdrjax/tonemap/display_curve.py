"""The tone curve under which contrasts on a display look most like the scene's, for `mantiuk08`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.shapes import Scalar, loop_start
from hdrjax.tonemap.loops import repeat
from hdrjax.tonemap.parts import TRACE, exceeds

NODES, STEP = 201, 0.1
"""How many nodes the curve has, and their spacing in log10 of the luminance."""
CONTRASTS = np.arange(-7, 7)
"""Those that are counted, in steps between nodes."""
CYCLES = np.float32([15, 7.5, 3.75, 1.875])[:, None, None]
"""The frequency of each band of contrasts, in cycles a degree, at 30 pixels a degree."""
SCENE_ADAPTATION = 1000.0
"""In cd/m². The scene is taken to be seen in good light."""
LEAST_SHOWN = 1e-4
"""The contrast at which the response's gain is taken where the curve is flat."""
SETTLED, MOST_ROUNDS = 0.01, 30
"""The curve is improved until no segment's rise changes by more, as pfstmo's is."""
ADMM_STEPS, ADMM_STIFFNESS, PROJECTIONS = 150, 0.03, 4
"""Each round's solver: its steps, its penalty as a share of the mean curvature, and the passes
that each step takes to fit the rises into the display's range."""

ContrastCounts = Float[Array, "bands nodes contrasts"]
"""How many pixels have each contrast, in each band, on a background at each node."""
Rises = Float[Array, " segments"]
"""How much the curve rises between each two nodes, in log10."""
_NODE = np.arange(NODES)[:, None]
FIRST, LAST = (
    np.clip(end(_NODE, _NODE + CONTRASTS), 0, NODES - 1) for end in (np.minimum, np.maximum)
)
"""The nodes between which each contrast lies, on each background."""
UP_TO = np.tri(NODES - 1, NODES, dtype=np.float32)
"""For each segment, the nodes at or below its start."""


class CurveProblem(NamedTuple):
    """What stays the same in each round of improving the curve."""

    counts: ContrastCounts
    wanted: Float[Array, "bands 1 contrasts"]
    """The response to each contrast in the scene."""
    used: Rises
    """From 0 to 1, whether any contrast spans a segment."""
    black: Scalar
    white: Scalar
    """The display's, in log10."""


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


def best_curve(counts: ContrastCounts, enhancement: float, black: Scalar, white: Scalar) -> Array:
    """The displayed luminance at each node. It and the display's black and white are in log10."""
    used = jnp.minimum(jnp.diagonal(_spanning(counts.sum(0))), 1)
    contrasts = enhancement * STEP * jnp.abs(CONTRASTS)
    wanted = _response(contrasts, _sensitivity(jnp.array(SCENE_ADAPTATION)))
    even = used * (white - black) / jnp.maximum(used.sum(), 1)
    problem = CurveProblem(counts, wanted, used, black, white)
    return _levels(repeat(_improve, MOST_ROUNDS, even, problem), white)
