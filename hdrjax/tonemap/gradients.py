"""Mantiuk's operator of 2006: it chooses contrasts at every scale, and solves for the image."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import power, quantiles
from hdrjax.tonemap.operator import local_operator
from hdrjax.tonemap.parts import (
    OFFSET,
    TRACE,
    Rgb,
    gamma,
    recolour,
)
from hdrjax.tonemap.solvers import convergence, differences, solve
from hdrjax.tonemap.staging import Source, repaired

RESPONSES, TABLE = 107, 2048
"""How many thresholds `mantiuk06` counts, and the length of its table of contrasts."""
DISPLAY_DECADES = 2.3
"""The range that `mantiuk06` fills: 200 to 1."""
HEADROOM = 3
"""Decades above white at which it stops, long after every channel has clipped."""
FAINT, LEAST_CONTRAST = 1e-3, 1e-12
"""Floors on contrast: pfstmo's, for the weights, and one that keeps a root's slope finite."""
LEAST_SIDE = 3
"""Of its pyramid, as in pfstmo."""
ANCHOR = 1e-5
"""The mean of its solution is free, so this much of the image itself keeps the system definite."""
TOLERANCE = 4e-2
"""Of its solver's residual. It leaves the picture well inside its reference's mark."""


def _halve(plane: Plane) -> Plane:
    """Average down to half the size, rounded down; an odd side's cells overlap the pixels."""
    for axis, size in enumerate(plane.shape):
        count = size // 2
        overlap = np.expand_dims(
            np.arange(count + 1, dtype=np.float32) * (size % 2) / count, 1 - axis
        )
        first, second, *third = (
            jax.lax.slice_in_dim(plane, i, i + 2 * count - 1, 2, axis) for i in range(2 + size % 2)
        )
        if third:
            lost, gained = (jax.lax.slice_in_dim(overlap, i, i + count, 1, axis) for i in (0, 1))
            first = (1 - lost) * first + gained * third[0]
        plane = settle((first + second) * (count / size))
    return plane


def _double(plane: Plane, shape: tuple[int, ...]) -> Plane:
    """The transpose of `_halve`. JAX's own pads between the pixels, which is slow on a CPU."""
    for axis in (1, 0):
        size, count = shape[axis], plane.shape[axis]
        cell, into = np.divmod(np.arange(size) * count, size)
        share = np.expand_dims(np.minimum(count, size - into).astype(np.float32) / size, 1 - axis)
        own, following = (jnp.take(settle(plane), cell + i, axis, mode="clip") for i in (0, 1))
        plane = own * share + following * (count / size - share) if size % 2 else own / 2
    return plane


def _scale_response(contrast: Array, factor: float) -> Array:
    """Scale the eye's response to a log10 contrast, which counts discrimination thresholds."""
    weber = [0, 0.01]
    while len(weber) < RESPONSES:
        weber.append(weber[-1] + 0.0928 * weber[-1] ** 1.08 + 0.0046 * weber[-1] ** -0.183)
    # One even table from contrast to contrast spares each pixel a search.
    roots, steps = np.linspace(0, 2, TABLE), np.arange(RESPONSES)
    response = np.interp(10 ** (roots**2) - 1, weber, steps)
    table = settle(jnp.log10(1 + jnp.interp(factor * response, steps, np.array(weber))))
    return jnp.sign(contrast) * interpolate(
        table, jnp.sqrt(abs(contrast) + LEAST_CONTRAST) * ((TABLE - 1) / 2)
    )


@local_operator(source="Mantiuk, Myszkowski and Seidel, 2006")
def mantiuk06(rgb: Rgb, *, factor: Positive = 0.1, saturation: Weight = 0.8) -> Rgb:
    """Scale the response to contrast at all scales.

    factor: Lower values compress more.
    saturation: The power of the colour ratios.
    """

    def contrasts(plane: Plane) -> list[tuple[Plane, Plane]]:
        return (
            [differences(plane), *contrasts(_halve(plane))]
            if min(plane.shape) >= 2 * LEAST_SIDE
            else [differences(plane)]
        )

    light, _ = repaired(Source(rgb).light())
    logs = settle(jnp.log10(light + OFFSET))
    given = jax.tree.map(settle, contrasts(logs))
    wanted = jax.tree.map(lambda g: settle(_scale_response(g, factor)), given)
    weights = jax.tree.map(
        lambda g: logs.size / g.size * power(jnp.maximum(abs(g), FAINT), -0.537756), wanted
    )

    def gather(fields: list[tuple[Plane, Plane]]) -> Plane:
        """The transpose of `contrasts`, after weighting."""
        levels = [convergence(*field) for field in jax.tree.map(jnp.multiply, weights, fields)]
        total = levels.pop()
        for level in reversed(levels):
            total = level + _double(total, level.shape)
        return settle(total)

    # The solution is near a multiple of the image, so solving for the rest takes half the steps.
    middle = len(given) // 3
    weight, before, after = (jnp.stack(fields[middle]) for fields in (weights, given, wanted))
    slope = jnp.sum(weight * before * after) / (jnp.sum(weight * before**2) + TRACE)
    rest = gather(jax.tree.map(lambda new, old: new - slope * old, wanted, given))
    solved = slope * logs + solve(
        lambda x: gather(contrasts(x)) + ANCHOR * x, rest, tolerance=TOLERANCE
    )
    low, high = quantiles(solved, 0.001, 0.999)
    decades = jnp.minimum(
        DISPLAY_DECADES * (solved - high) / jnp.maximum(high - low, FAINT), HEADROOM
    )
    return gamma(recolour(rgb, light, jnp.exp(np.log(10) * decades), saturation))
