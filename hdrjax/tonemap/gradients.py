"""Mantiuk's operator of 2006: it chooses contrasts at every scale, and solves for the image.

The solution is found level by level, so that all of it runs in tiles. On the way up the pyramid,
what each level asks of its contrasts is passed on to the next. The top is solved exactly. On the
way down, each level fits its own contrasts, and keeps the means that the level above has chosen.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane
from hdrjax.core.stages import SIDE, Halved, in_tiles, namespace
from hdrjax.core.tiling import Place
from hdrjax.tonemap.halving import Halving, SmallPyramid, half_of
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import OFFSET, Rgb, gamma, recolour
from hdrjax.tonemap.scene import Range
from hdrjax.tonemap.solvers import convergence, differences, shifted, solve
from hdrjax.tonemap.staging import Source, quantiles_of, repaired

RESPONSES = 107
"""How many discrimination thresholds the eye's response counts, as in pfstmo."""
ROOTS = np.linspace(0, 2, 2048, dtype=np.float32)
"""The square roots of the log10 contrasts that are tabulated. An even table needs no search."""
DISPLAY_DECADES = 2.3
"""The range that the picture fills: 200 to 1."""
HEADROOM = 3
"""Decades above white at which the picture stops, long after every channel has clipped."""
FAINT, LEAST_CONTRAST = 1e-3, 1e-12
"""Floors on contrast: pfstmo's, for the weights, and one that keeps a root's slope finite."""
MASKING = 0.537756
"""An error counts for less in a larger contrast, by this power of it."""
TOP_SIDE = 32
"""A level with no longer side is solved exactly, together with all above it."""
TOLERANCE, ANCHOR = 1e-4, 1e-5
"""That solve's residual, and a pull towards 0 that fixes the mean, which no contrast does."""
STEP_SIZES = np.float32(8 / (9 - 7 * np.cos(np.pi * (np.arange(5) + 0.5) / 5)))
"""Jacobi's five steps on a level. Chebyshev's sizes damp all eigenvalues from 0.25 to 2 alike."""
FIRMNESS = 0.65
"""The share of a mean's error that each step corrects. It came nearest to the exact solution."""
OUTSIDE = 1e-6
"""Added to divisors that are 0 beyond the image."""
Table = Float[Array, " roots"]


class Demand(NamedTuple):
    """What is asked of the contrasts along one axis. The demands of several levels add up."""

    weight: Plane
    pull: Plane
    """The weight times the wanted contrast."""


@programs.jit
def _scaled_contrasts(factor: float) -> Table:
    """At each of `ROOTS`, the contrast to which the eye responds `factor` times as strongly."""
    weber, steps = [0, 0.01], np.arange(RESPONSES)
    while len(weber) < RESPONSES:
        weber.append(weber[-1] + 0.0928 * weber[-1] ** 1.08 + 0.0046 * weber[-1] ** -0.183)
    response = np.interp(10 ** (ROOTS**2) - 1, weber, steps)
    return jnp.log10(1 + interpolate(jnp.array(weber), factor * jnp.asarray(response)))


def _demand(contrast: Array, table: Table) -> Demand:
    """What a level asks for itself: its contrasts, scaled."""
    size = settle(interpolate(table, jnp.sqrt(abs(contrast) + LEAST_CONTRAST) / ROOTS[1]))
    weight = jnp.exp(-MASKING * jnp.log(jnp.maximum(size, FAINT)))
    return Demand(weight, weight * jnp.sign(contrast) * size)


def _passed_on(demand: Demand, axis: int, halving: Halving) -> Demand:
    """Each edge of the next level spans two of these, which act as springs in series do."""
    give, wanted = (
        halving.means(x + shifted(x, axis, 1))
        for x in (settle(1 / demand.weight), settle(demand.pull / demand.weight))
    )
    # Two such rows lie side by side, and there an edge's own weight counts 4 times.
    weight = 2 / (4 * give + OUTSIDE)
    return Demand(weight, weight * wanted)


def _one_level_up(
    logs: Plane, from_below: list[Demand], table: Table, *, place: Place
) -> tuple[tuple[list[Plane], Plane], Halved]:
    """This level's equations, and the next level with what this one asks of it."""
    halving, links, pulls, passed_on = Halving(logs.shape, place), [], [], []
    for axis, (at, size) in enumerate(place.along(logs.shape)):
        own = _demand(differences(logs)[axis], table)
        demand = jax.tree.map(lambda a, b: settle(a + b), own, from_below[axis])
        is_inside = jnp.expand_dims((at >= 0) & (at + 1 < size), 1 - axis)
        links.append(demand.weight * is_inside)
        pulls.append(demand.pull * is_inside)
        passed_on.append(_passed_on(demand, axis, halving))
    return (links, convergence(*pulls)), Halved((halving.means(logs), passed_on))


def _one_level_down(links: list[Plane], loads: Plane, above: Halved, *, place: Place) -> Plane:
    """Each step moves the pixels towards their equations, and then towards the means `above`."""
    halving = Halving(loads.shape, place)
    stiffness = jnp.asarray(sum(link + shifted(link, i, -1) for i, link in enumerate(links)))
    give = settle(1 / jnp.maximum(stiffness, FAINT))
    firmness = FIRMNESS / (halving.means(give) + OUTSIDE)
    wanted = jnp.pad(above.planes, (0, 1))[: firmness.shape[0], : firmness.shape[1]]

    def step(plane: Plane, size: Array) -> tuple[Plane, None]:
        forces = convergence(*map(jnp.multiply, links, differences(plane)))
        plane = settle(plane + size * give * (loads - forces))
        return plane + give * halving.enlarged(firmness * (wanted - halving.means(plane))), None

    return jax.lax.scan(step, halving.enlarged(wanted), jnp.asarray(STEP_SIZES))[0]


@programs.jit
def _top(logs: Plane, from_below: list[Demand], table: Table, pyramid: SmallPyramid) -> Plane:
    own = _demand(pyramid.contrasts(logs), table)
    # The first two kinds of contrast are this level's own.
    weight, pull = (
        (pyramid.areas[:, None, None] * whole).at[:2].add(jnp.stack(first))
        for whole, *first in zip(own, *from_below, strict=True)
    )
    gather = jax.linear_transpose(pyramid.contrasts, logs)

    def forces(plane: Plane) -> Plane:
        return jnp.asarray(gather(weight * pyramid.contrasts(plane))[0] + ANCHOR * plane)

    return solve(forces, gather(pull)[0], tolerance=TOLERANCE)


def _fitted(logs: Plane, from_below: list[Demand], table: Table) -> Plane:
    """The log10 luminance whose contrasts, at this level and above, are nearest to the wanted."""
    (height, width), xp = logs.shape, namespace(logs)
    if max(height, width) <= TOP_SIDE:
        spare = [(0, TOP_SIDE - height), (0, TOP_SIDE - width)]
        padded = jax.tree.map(lambda plane: xp.pad(plane, spare), (logs, from_below))
        top: Plane = xp.asarray(_top(*padded, table, SmallPyramid.of(height, width, TOP_SIDE)))
        return top[:height, :width]
    how: dict[str, Any] = {"edges": "constant", "placed": True, "side": SIDE}
    network, above = in_tiles(_one_level_up, (logs, from_below), (table,), reach=4, **how)
    rows, columns = map(half_of, logs.shape)
    smaller, passed_on = jax.tree.map(lambda x: x[:rows, :columns], above.planes)
    means = _fitted(smaller, passed_on, table)
    return in_tiles(_one_level_down, (*network, Halved(means)), reach=8, **how)


def _mantiuk06(rgb: Rgb, light: Plane, logs: Plane, ends: Range, saturation: float) -> Rgb:
    low, high = ends
    decades = DISPLAY_DECADES * (logs - high) / jnp.maximum(high - low, FAINT)
    display = jnp.exp(np.log(10) * jnp.minimum(decades, HEADROOM))
    return gamma(recolour(rgb, light, display, saturation))


def _log10(light: Plane) -> Plane:
    return jnp.log10(light + OFFSET)


@staged_operator(source="Mantiuk, Myszkowski and Seidel, 2006")
def mantiuk06(image: Source, *, factor: Positive = 0.1, saturation: Weight = 0.8) -> Rgb:
    """Scale the response to contrast at all scales.

    factor: Lower values compress more.
    saturation: The power of the colour ratios.
    """
    light, _ = repaired(image.light())
    xp = namespace(light)
    nothing = [Demand(*[xp.broadcast_to(np.float32(0), light.shape)] * 2)] * 2
    logs = _fitted(in_tiles(_log10, (light,)), nothing, _scaled_contrasts(factor))
    return image.shown(_mantiuk06, (light, logs), quantiles_of(logs, 0.001, 0.999), saturation)
