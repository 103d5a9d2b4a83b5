"""Ferradans's two stages: each channel adapts, and then its local contrast is raised."""

from functools import partial
from math import comb
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.filters import gaussian
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import greatest, power, quantiles, sample
from hdrjax.tonemap.bilateral import Cells, Grid
from hdrjax.tonemap.loops import repeat
from hdrjax.tonemap.operator import Size, local_operator
from hdrjax.tonemap.parts import OFFSET, TRACE, Rgb, exceeds, stretch
from hdrjax.tonemap.scene import extremes, repaired

SIGMOID = {1: 3.7891, 3: -11.013, 5: 15.836, 7: -7.7456}
"""The odd polynomial of a difference, by power."""
EXPANSION = np.float32(
    [[SIGMOID.get(j + k, 0) * comb(j + k, k) * (-1) ** k for k in range(8)] for j in range(8)]
)
"""The same, by powers of a pixel's own value and of its neighbour's."""
WEBER = 100 / np.float32([1.85, 1.85, 8.7])
"""The slope of each channel's response, by decade."""
RATE, TO_THE_MEAN = 0.2, 255 / 253
"""The step of the descent, and the pull towards the mean."""
SETTLED, MOST_STEPS = 0.01 / 3, 30
"""The descent ends when a channel's mean change is less."""
FAINTEST = 1e-2
"""Contrast is divided by its largest value plus this, so that a flat image stays flat."""
LEVELS, CELLS_PER_SIGMA, MOST_CELLS, LEAST_CELL = 64, 4, 128, 4
"""The grid is fine enough to hold a smooth curve and a wide blur, and small whatever the image."""


class ContrastProblem(NamedTuple):
    counts: Cells
    around: Cells
    """The share of each level among a cell's neighbours."""
    anchor: Cells
    """What the descent is drawn to, apart from contrast."""


def _descend(values: Cells, problem: ContrastProblem) -> tuple[Cells, Scalar]:
    counts, around, anchor = problem
    powers = settle(jnp.stack([(values - 0.5) ** k for k in range(len(EXPANSION))]))
    moments = jnp.einsum("kyxl,yxl->kyx", powers, around, precision="highest")
    contrast = jnp.einsum("jk,kyx,jyxl->yxl", EXPANSION, moments, powers, precision="highest")
    contrast = jnp.clip(contrast, -1, 1)
    # A pixel gives at least a half to one of its two levels.
    contrast /= greatest(abs(contrast) * jnp.minimum(2 * counts, 1)) + FAINTEST
    new = (values + RATE * (anchor + contrast / 2)) / (1 + RATE * (1 + TO_THE_MEAN))
    new = jnp.clip(new, 0, 1)
    return new, exceeds(jnp.sum(counts * abs(new - values)) / counts.sum(), SETTLED)


def _enhance_contrast(start: Plane, surround: float) -> Plane:
    """The second stage depends only on place and value, so a grid can hold it."""
    sigma = surround * min(start.shape)
    cell = max(sigma / CELLS_PER_SIGMA, max(start.shape) / MOST_CELLS, LEAST_CELL)
    grid = Grid(start * (LEVELS - 1), cell, LEVELS)
    counts, first = grid.splat()[0], jnp.broadcast_to(jnp.linspace(0, 1, LEVELS), grid.shape)
    around = jax.vmap(partial(gaussian, sigma=sigma / cell), -1, -1)(counts)
    around /= around.sum(-1, keepdims=True) + TRACE
    mean = jnp.sum(counts * first) / counts.sum()
    problem = ContrastProblem(counts, around, first + TO_THE_MEAN * mean)
    return grid.read(repeat(_descend, MOST_STEPS, first, problem))


@local_operator(source="Ferradans, Bertalmío, Provenzi and Caselles, 2011")
def ferradans(rgb: Rgb, *, brightness: float = -2, surround: Size = 0.2) -> Rgb:
    """Adaptation, then variational contrast.

    brightness: The paper's rho; higher values darken.
    surround: The Gaussian's sigma, as a share of the shorter side. It has no derivative.
    """

    def channel(values: Plane, weber: Array) -> Plane:
        def respond(light: Array) -> Array:
            x = (light + OFFSET) / 10 ** (middle + 1.9 - 0.37 * (middle + 4 - brightness))
            knee = 1 / (1 + 100**-0.74) + weber * jnp.log10((x + 10**-1.2) / (100 + 10**-1.2))
            return jnp.where(x > 100, 1 / (1 + power(x, -0.74)), knee) + 4 * weber  # above 0

        scene = repaired(values)
        light, present = sample(scene.light), sample(scene.present)
        mean = jnp.sum(light * present) / (present.sum(dtype=float) + TRACE)
        (median,) = quantiles(light, 0.5, where=present)
        middle = jnp.log10((mean + OFFSET) * (median + OFFSET)) / 2
        adapted = stretch(*map(respond, (scene.light, scene.darkest, scene.brightest)))
        shown = stretch(*extremes(1 + _enhance_contrast(adapted, surround), lead=1))
        return jnp.where(scene.present, shown, values > scene.brightest)

    planes = jax.lax.map(lambda both: channel(*both), (jnp.moveaxis(rgb, -1, 0), WEBER))
    return jnp.moveaxis(planes, 0, -1)
