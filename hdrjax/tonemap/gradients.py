"""Local operators that choose the differences between neighbours, then solve for the image."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate, take
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import power, quantiles, sample
from hdrjax.tonemap.operator import local_operator
from hdrjax.tonemap.parts import (
    EPSILON,
    OFFSET,
    TRACE,
    Rgb,
    gamma,
    recolour,
)
from hdrjax.tonemap.smoothing import smooth_within_edges
from hdrjax.tonemap.solvers import convergence, differences, solve
from hdrjax.tonemap.staging import Source, repaired

ZONES = 72
"""Stops between the darkest and the brightest light."""
FIDELITY = 0.07
"""How strongly `lischinski` holds each pixel to its zone's exposure."""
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
        plane = share * own + (count / size - share) * following if size % 2 else own / 2
    return plane


@local_operator(source="Lischinski et al., 2006")
def lischinski(rgb: Rgb, *, key: Positive = 0.18, smoothness: Positive = 0.4) -> Rgb:
    """An exposure for each zone, spread within edges.

    A pixel's zone has no derivative. Gradients keep each pixel in its own.

    key: Where the geometric mean is placed.
    smoothness: How strongly neighbours share an exposure; the paper's lambda.
    """
    light, scene = repaired(Source(rgb).light())
    first = scene.darkest + EPSILON
    zone = jnp.floor(jnp.log2(light / first)).astype(int).clip(-1, ZONES - 2) + 1
    counts = jnp.bincount(sample(zone).ravel(), length=ZONES)
    ranks = jnp.cumsum(counts) - counts + jnp.maximum((3 * counts + 2) // 4 - 1, 0)
    middles = first * 2 ** (jnp.arange(ZONES) - 0.25)
    # For so many ranks, a sort is quicker than `order_statistics`.
    typical = jnp.where(counts > 0, jnp.sort(sample(light), None)[ranks], middles)
    exposure = key / scene.key
    targets = jnp.log2(exposure / (1 + exposure * typical))
    targets = settle(targets.at[0].set(0))  # below the first zone
    down, across = (smoothness / (abs(d) + EPSILON) for d in differences(jnp.log2(light + EPSILON)))
    level = jnp.log2(exposure)
    stops = level + smooth_within_edges(take(targets, zone) - level, FIDELITY, (down, across))
    return gamma(rgb * jnp.exp2(stops)[..., None])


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
