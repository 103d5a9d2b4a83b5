"""Ferradans's two stages: each channel adapts, and then its local contrast is raised."""

from math import comb
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, in_turn, namespace
from hdrjax.core.statistics import greatest, power, quantiles
from hdrjax.core.tiling import Place
from hdrjax.tonemap.bilateral import Cells, Grid, Matrices, Spacing, filtered, read
from hdrjax.tonemap.loops import repeat
from hdrjax.tonemap.operator import Size, staged_operator
from hdrjax.tonemap.parts import OFFSET, TRACE, Rgb, exceeds, stretch
from hdrjax.tonemap.scene import Range, Statistics, extremes, is_present
from hdrjax.tonemap.staging import Source, repaired

SIGMOID = {1: 3.7891, 3: -11.013, 5: 15.836, 7: -7.7456}
"""The perceived contrast of a difference between two values: a polynomial, by power."""
EXPANSION = np.float32(
    [[SIGMOID.get(j + k, 0) * comb(j + k, k) * (-1) ** k for k in range(8)] for j in range(8)]
)
"""That polynomial multiplied out, by powers of a pixel's own value and of its neighbour's."""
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
ROOM = 42
"""Cells along a side. By default they hold an image of 2 to 1."""


class Eye(NamedTuple):
    """How one channel adapts."""

    semisaturation: Scalar
    weber: Scalar
    ends: Range


class ContrastProblem(NamedTuple):
    counts: Cells
    around: Cells
    """The share of each level among a cell's neighbours."""
    anchor: Cells
    """What the descent is drawn to, apart from contrast."""


def _descend(values: Cells, problem: ContrastProblem) -> tuple[Cells, Scalar]:
    """One step of the second stage, and whether to go on."""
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


def _adapted(light: Plane, eye: Eye) -> Plane:
    """The first stage, from 0 to 1: Weber's law up to 100 semisaturations, then Naka-Rushton's."""

    def respond(light: Array) -> Array:
        x = (light + OFFSET) / eye.semisaturation
        knee = 1 / (1 + 100**-0.74) + eye.weber * jnp.log10((x + 10**-1.2) / (100 + 10**-1.2))
        return jnp.where(x > 100, 1 / (1 + power(x, -0.74)), knee) + 4 * eye.weber  # above 0

    return stretch(*map(respond, (light, *eye.ends)))


@programs.jit
def _both_stages(
    scene: Statistics, grid: Grid, blurs: Matrices, weber: Scalar, brightness: float
) -> tuple[Eye, Cells]:
    """How a channel adapts, and the second stage's result for each place and adapted value."""
    mean = jnp.sum(scene.light * scene.present) / (scene.present.sum(dtype=float) + TRACE)
    (median,) = quantiles(scene.light, 0.5, where=scene.present)
    middle = jnp.log10((mean + OFFSET) * (median + OFFSET)) / 2
    semisaturation = 10 ** (middle + 1.9 - 0.37 * (middle + 4 - brightness))
    eye = Eye(semisaturation, weber, (scene.darkest, scene.brightest))

    counts = grid.splat(_adapted(scene.light, eye) * (LEVELS - 1), LEVELS)[0]
    around = filtered(counts, blurs)
    around /= around.sum(-1, keepdims=True) + TRACE**0.5
    first = jnp.broadcast_to(jnp.linspace(0, 1, LEVELS), counts.shape)
    anchor = first + TO_THE_MEAN * jnp.sum(counts * first) / counts.sum()
    return eye, repeat(_descend, MOST_STEPS, first, ContrastProblem(counts, around, anchor))


def _enhanced(light: Plane, eye: Eye, cells: Cells, spacing: Spacing, *, place: Place) -> Plane:
    """The result of both stages, raised by 1 so that none of it counts as black."""
    return 1 + read(cells, settle(_adapted(light, eye)) * (LEVELS - 1), spacing, place)


def _stretched(values: Plane, enhanced: Plane, eye: Eye, ends: Range) -> Plane:
    return jnp.where(is_present(values, *eye.ends), stretch(enhanced, *ends), values > eye.ends[1])


def _together(_: Rgb, *channels: Plane) -> Rgb:
    return jnp.stack(channels, -1)


@staged_operator(source="Ferradans, Bertalmío, Provenzi and Caselles, 2011")
def ferradans(image: Source, *, brightness: float = -2, surround: Size = 0.2) -> Rgb:
    """Adaptation, then variational contrast.

    brightness: The paper's rho; higher values darken.
    surround: The Gaussian's sigma, as a share of the shorter side. It has no derivative.
    """
    plane = image.pixels[..., 0]
    sigma = surround * min(plane.shape)
    apart = max(sigma / CELLS_PER_SIGMA, max(plane.shape) / MOST_CELLS, LEAST_CELL)
    grid = Grid.over(plane, apart, room=ROOM)

    def channel(row: Array) -> Plane:
        light, scene = repaired(values := image.light(row[:3]))
        eye, cells = _both_stages(scene, grid, grid.gaussians(plane, sigma), row[3], brightness)
        enhanced = in_tiles(_enhanced, (light,), (eye, cells, grid.spacing), placed=True)
        return in_tiles(_stretched, (values, enhanced), (eye, extremes(enhanced, lead=1)))

    weights_and_webers = namespace(plane).asarray(np.c_[np.eye(3), WEBER], np.float32)
    return image.shown(_together, tuple(in_turn(channel, weights_and_webers)))
