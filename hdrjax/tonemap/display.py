"""Display-adaptive tone mapping: the curve whose contrasts look most like the scene's."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.filters import interpolate, separable
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import histogram, power
from hdrjax.tonemap.operator import Statistics, Surroundings, Values, global_operator
from hdrjax.tonemap.parts import Rgb, gamma, light_of, recolour
from hdrjax.tonemap.pyramids import TAPS

NODES, STEP, LOWEST = 201, 0.1, -8
"""The curve's nodes, in log10 of the luminance."""
CONTRASTS = np.arange(-7, 7)
"""In steps between nodes."""
CYCLES = np.float32([15, 7.5, 3.75, 1.875])[:, None, None]
Counts = Float[Array, "bands nodes contrasts"]
Rises = Float[Array, " segments"]


def _blurs(light: Plane) -> Float[Array, "height width bands"]:
    """The log luminance, ever more blurred."""
    planes = [jnp.log10(light)]
    for band in range(len(CYCLES)):
        taps = np.zeros(4 * 2**band + 1)
        taps[:: 2**band] = TAPS
        planes.append(separable(planes[-1], taps.tolist(), edges="reflect"))
    return jnp.stack(planes[1:], -1)


def _count_contrasts(scene: Statistics) -> Counts:
    counts, logs = [], jnp.log10(scene.light)
    for background in jnp.unstack(jnp.asarray(scene.surroundings), axis=-1):
        contrast = logs - background
        faint = (abs(contrast) > 0.0043) & (abs(contrast) < STEP / 2)
        steps = jnp.where(faint, jnp.sign(contrast), jnp.round(contrast / STEP))
        steps = jnp.where((steps < CONTRASTS[0]) | (steps > CONTRASTS[-1]), 0, steps)
        node = jnp.clip(jnp.round((background - LOWEST) / STEP), 0, NODES - 1)
        cell = node * len(CONTRASTS) + steps - CONTRASTS[0]
        counts.append(histogram(cell, NODES * len(CONTRASTS), scene.present))
        logs = background
    return jnp.stack(counts).reshape(len(CYCLES), NODES, -1) * (CONTRASTS != 0)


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


def _least_squares(hessian: Array, pull: Rises, used: Array, budget: Array) -> Rises:
    """Minimise the quadratic over rises that are not negative and fit the budget, by ADMM."""
    stiffness = jnp.trace(hessian) / (used.sum() + 1) * 0.03 + 1e-12
    inverse = jnp.linalg.inv(hessian / stiffness + jnp.eye(len(pull)))

    def project(x: Rises) -> Rises:
        """Onto the simplex. Each round drops the rises that would be negative."""
        x, cut = jnp.where(used, x, 0), jnp.zeros(())
        for _ in range(4):
            kept = x > cut
            cut = jnp.maximum((jnp.sum(x * kept) - budget) / jnp.maximum(kept.sum(), 1), 0)
        return jnp.maximum(x - cut, 0)

    def step(_: int, state: tuple[Rises, Rises]) -> tuple[Rises, Rises]:
        feasible, debt = state
        free = jnp.sum(inverse * (pull / stiffness + feasible - debt), 1)
        feasible = project(free + debt)
        return feasible, debt + free - feasible

    return jax.lax.fori_loop(0, 200, step, (0 * pull, 0 * pull))[0]


def _curve(counts: Counts, enhancement: float, black: Array, peak: Array) -> Float[Array, " nodes"]:
    """The displayed log10 luminance at each node."""
    nodes, segments = jnp.arange(NODES)[:, None], jnp.arange(NODES - 1)
    first, last = jnp.minimum(nodes, nodes + CONTRASTS), jnp.maximum(nodes, nodes + CONTRASTS)
    spans = (segments >= first[..., None]) & (segments < last[..., None])
    used = (spans & counts.any(0)[..., None]).any((0, 1))
    spans = spans.reshape(-1, NODES - 1).astype(jnp.float32)
    wanted = _response(enhancement * STEP * jnp.abs(CONTRASTS), _sensitivity(jnp.array(1000.0)))
    budget = jnp.log10(peak / black)

    def levels(rises: Rises) -> Array:
        return jnp.log10(peak) + jnp.cumulative_sum(rises, include_initial=True) - rises.sum()

    def improve(state: tuple[Rises, Array, int]) -> tuple[Rises, Array, int]:
        rises = state[0]
        shown = jnp.maximum(jnp.sum(spans * rises, 1).reshape(NODES, -1), 1e-4)
        gain = _response(shown, _sensitivity(10 ** levels(rises)[:, None])) / shown
        weighted = spans * jnp.sum(counts * gain**2, 0).reshape(-1, 1)
        pull = jnp.sum(spans * jnp.sum(counts * gain * wanted, 0).reshape(-1, 1), 0)
        new = _least_squares(jnp.matmul(spans.T, weighted, precision="highest"), pull, used, budget)
        return new, abs(new - rises).max(), state[2] + 1

    start = (used * budget / jnp.maximum(used.sum(), 1), jnp.array(1.0), 0)
    return levels(jax.lax.while_loop(lambda s: (s[1] > 0.01) & (s[2] < 30), improve, start)[0])


def _mantiuk08(
    rgb: Rgb,
    *,
    levels: Float[Array, " nodes"],
    saturations: Float[Array, " nodes"],
    black: Scalar,
    white: Scalar,
) -> Rgb:
    light = light_of(rgb)
    position = (jnp.log10(light) - LOWEST) / STEP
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
    black = jnp.asarray(display_black + 0.01 * ambient / np.pi)
    white = display_peak + black - display_black
    levels = _curve(_count_contrasts(scene), enhancement, black, white)
    slope = power(jnp.diff(levels, append=levels[-1]) / STEP, 0.82)
    saturations = 2.48 * slope / (1 + 1.48 * slope)
    return {"levels": levels, "saturations": saturations, "black": black, "white": white}
