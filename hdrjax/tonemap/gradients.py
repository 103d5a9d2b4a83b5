"""Mantiuk's operator of 2006: it chooses contrasts at every scale, and solves for the image."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.limits import Positive, Weight
from hdrjax.core.shapes import Plane
from hdrjax.core.stages import on_canvas
from hdrjax.core.statistics import power
from hdrjax.core.tiling import Place, Position
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import OFFSET, TRACE, Rgb, gamma, recolour
from hdrjax.tonemap.scene import Range
from hdrjax.tonemap.solvers import Field, ahead, convergence, differences, solve
from hdrjax.tonemap.staging import Source, quantiles_of, repaired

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


class Halving(NamedTuple):
    """Averages one axis down to half its size, rounded down. An odd side's cells overlap pixels.

    The image's size is in the weights alone, so one program serves all that share a canvas.
    """

    axis: int
    length: int
    """Of the canvas, before."""
    taps: Array
    """What each cell takes of its two pixels, and of the next cell's first."""

    @classmethod
    def of(cls, axis: int, length: int, size: Position) -> "Halving":
        count = jnp.maximum(size // 2, 1)
        overlap = jnp.minimum(np.arange(length // 2 + 1, dtype="f4") * (size % 2) / count, 1)
        taps = jnp.stack([1 - overlap[:-1], jnp.ones(length // 2), overlap[1:]])
        return cls(axis, length, settle(taps * count / jnp.maximum(size, 1)))

    def halve(self, plane: Plane) -> Plane:
        axis, taps = self.axis, jnp.expand_dims(self.taps, 2 - self.axis)
        first, second = (jax.lax.slice_in_dim(plane, i, None, 2, axis) for i in (0, 1))
        parts = (first, second, ahead(first, axis))
        cells = (jax.lax.slice_in_dim(part, 0, self.length // 2, 1, axis) for part in parts)
        return settle(jnp.asarray(sum(map(jnp.multiply, taps, cells))))

    def double(self, plane: Plane) -> Plane:
        """The transpose of `halve`. JAX's own pads between the pixels, which is slow on a CPU."""
        axis, pixels, plane = self.axis, np.arange(self.length), settle(plane)
        taps = jnp.pad(self.taps, [(0, 1), (1, 1)])  # zeros, where a cell does not reach a pixel

        def share_of(cells: np.ndarray) -> Plane:
            share = jnp.expand_dims(settle(taps[pixels - 2 * cells, cells + 1]), 1 - axis)
            return share * jnp.take(plane, cells, axis, mode="clip")

        return share_of(pixels // 2) + share_of(pixels // 2 - 1)


def _pyramid(shape: tuple[int, ...], place: Place) -> tuple[list[list[Halving]], list[Field]]:
    """The steps between a canvas's levels, and how many of the image's pixels each edge stands for.

    That is 0 beyond the image, and on levels that the image is too small to have.
    """
    halvings: list[list[Halving]] = []
    areas: list[Field] = []
    height, width, area = place.height, place.width, jnp.ones(())
    while True:
        y, x = np.arange(shape[0])[:, None], np.arange(shape[1])
        areas.append((area * (y + 1 < height) * (x < width), area * (y < height) * (x + 1 < width)))
        if min(shape) < 2 * LEAST_SIDE:
            return halvings, areas
        halvings.append([Halving.of(0, shape[0], height), Halving.of(1, shape[1], width)])
        shape, height, width = (shape[0] // 2, shape[1] // 2), height // 2, width // 2
        area *= jnp.minimum(height, width) >= LEAST_SIDE
        area /= halvings[-1][0].taps[1, 0] * halvings[-1][1].taps[1, 0]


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


def _compressed(light: Plane, factor: float, *, place: Place) -> Plane:
    """The log10 luminance whose contrasts at all scales are nearest to the scaled ones."""
    halvings, areas = _pyramid(light.shape, place)

    def contrasts(plane: Plane) -> list[Field]:
        fields = [differences(plane)]
        for down, across in halvings:
            fields.append(differences(plane := across.halve(down.halve(plane))))
        return fields

    def weight_of(contrast: Plane, area: Plane) -> Plane:
        return settle(area * power(jnp.maximum(abs(contrast), FAINT), -0.537756))

    logs = settle(jnp.log10(light + OFFSET))
    given = jax.tree.map(settle, contrasts(logs))
    wanted = jax.tree.map(lambda g: settle(_scale_response(g, factor)), given)
    weights = jax.tree.map(weight_of, wanted, areas)

    def gather(fields: list[Field]) -> Plane:
        """The transpose of `contrasts`, after weighting."""
        levels = [convergence(*field) for field in jax.tree.map(jnp.multiply, weights, fields)]
        total = levels.pop()
        for down, across in reversed(halvings):
            total = levels.pop() + down.double(across.double(total))
        return settle(total)

    def slope_at(level: int) -> Array:
        weight, before, after = (jnp.stack(fields[level]) for fields in (weights, given, wanted))
        return jnp.sum(weight * before * after) / (jnp.sum(weight * before**2) + TRACE)

    # The solution is near a multiple of the image, so solving for the rest takes half the steps.
    slopes = jnp.array([0.0, *map(slope_at, range(1, len(areas) // 3 + 1))])
    middle = sum(down[0, 0] > 0 for down, _ in areas) // 3
    slope = jnp.sum(slopes * (np.arange(len(slopes)) == middle))  # an index slows what reads it
    rest = gather(jax.tree.map(lambda new, old: new - slope * old, wanted, given))
    return slope * logs + solve(
        lambda x: gather(contrasts(x)) + ANCHOR * x, rest, tolerance=TOLERANCE
    )


def _mantiuk06(rgb: Rgb, light: Plane, logs: Plane, ends: Range, saturation: float) -> Rgb:
    low, high = ends
    decades = DISPLAY_DECADES * (logs - high) / jnp.maximum(high - low, FAINT)
    display = jnp.exp(np.log(10) * jnp.minimum(decades, HEADROOM))
    return gamma(recolour(rgb, light, display, saturation))


@staged_operator(source="Mantiuk, Myszkowski and Seidel, 2006")
def mantiuk06(image: Source, *, factor: Positive = 0.1, saturation: Weight = 0.8) -> Rgb:
    """Scale the response to contrast at all scales.

    factor: Lower values compress more.
    saturation: The power of the colour ratios.
    """
    light, _ = repaired(image.light())
    logs = on_canvas(_compressed, light, factor)
    return image.shown(_mantiuk06, (light, logs), quantiles_of(logs, 0.001, 0.999), saturation)
