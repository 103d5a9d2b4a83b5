"""The image appearance model iCAM06. The numbers in its formulas are the paper's."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.colour.primaries import RGB_TO_XYZ, mix
from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.limits import Positive
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import power
from hdrjax.core.tiling import Place
from hdrjax.tonemap.bilateral import Bilateral, Cells, Grid, Matrices, Spacing, enlarged, filtered
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import DARKEST, OFFSET, Rgb, gamma, light_of, stretch
from hdrjax.tonemap.scene import Range, Statistics, trimmed
from hdrjax.tonemap.staging import Source, quantiles_of, statistics_of

CAT02 = np.array([[0.7328, 0.4296, -0.1624], [-0.7036, 1.6975, 0.0061], [0.0030, 0.0136, 0.9834]])
CONES = np.array([[0.38971, 0.68898, -0.07868], [-0.22981, 1.18340, 0.04641], [0, 0, 1]])
IPT_CONES = np.array([[0.4002, 0.7075, -0.0807], [-0.2280, 1.1500, 0.0612], [0, 0, 0.9184]])
IPT = np.array([[0.4, 0.4, 0.2], [4.455, -4.851, 0.396], [0.8056, 0.3572, -1.1628]])
D65 = CAT02 @ (100 * RGB_TO_XYZ.sum(1))
SIGMA_SPACE, SIGMA_RANGE = 0.02, 0.35
"""Of the base layer's filter: a share of the shorter side, and decades."""
LEVELS, BELOW_PEAK = 36, 11
"""That filter's grid starts so many decades below the peak, and has room for a pure blue at it."""
ROOM, WHITE_CELLS = 116, 16
"""Cells along a side: of that grid, enough for a panorama, and of the adapting white."""
Planes = list[Plane]


def _signed_power(x: Array, exponent: float) -> Array:
    return jnp.sign(x) * power(abs(x), exponent)


def _adaptation_factor(luminance: Plane) -> Plane:
    """CIECAM02's F_L, where a fifth of `luminance` adapts the eye."""
    k4 = (luminance + 1) ** -4
    return 0.2 * k4 * luminance + 0.1 * (1 - k4) ** 2 * power(luminance, 1 / 3)


class Surround(NamedTuple):
    """What each pixel needs to know of the rest."""

    peak: Scalar
    brightest: Scalar
    """The luminance that is scaled to `peak`."""
    bases: list[Bilateral]
    """The base layers of the logarithms of X, Y and Z."""
    white: Cells
    """What the eye adapts to: X, Y and Z blurred widely, in cells that lie `spacing` apart."""
    spacing: Spacing


def _xyz(rgb: Rgb, peak: Scalar, brightest: Scalar) -> Planes:
    gain = peak / jnp.maximum(light_of(rgb), brightest)
    return [settle(gain * plane + OFFSET) for plane in mix(RGB_TO_XYZ, jnp.unstack(rgb, axis=-1))]


@programs.jit
def _surround(
    samples: Source, scene: Statistics, fine: Grid, coarse: Grid, blurs: Matrices, peak: Scalar
) -> Surround:
    xyz = _xyz(samples.rgb, peak, brightest := trimmed(scene)[1])
    low = jnp.log10(peak) - BELOW_PEAK
    bases = [
        Bilateral.of(jnp.log10(x), fine, low=low, sigma=SIGMA_RANGE, levels=LEVELS) for x in xyz
    ]
    sums = filtered(coarse.sums([jnp.where(scene.present, x, OFFSET) for x in xyz]), blurs)
    white = sums[..., 1:] / (sums[..., :1] + OFFSET)
    return Surround(peak, brightest, bases, white, coarse.spacing)


def _adapted(base: Planes, white: Planes) -> Planes:
    """X, Y and Z as they would be under D65, to the degree that the eye adapts to `white`."""
    degree = 0.3 * (1 - jnp.exp(-(0.2 * white[1] + 42) / 92) / 3.6)
    sharp = zip(mix(CAT02, base), mix(CAT02, white), D65.tolist(), strict=True)
    adapted = [(d65 * degree / jnp.maximum(w, OFFSET) + 1 - degree) * b for b, w, d65 in sharp]
    return mix(np.linalg.inv(CAT02), [*map(settle, adapted)])


def _compressed(xyz: Planes, white: Plane, whitest: Scalar, exponent: float) -> Planes:
    """The response of the cones plus that of the rods, as X, Y and Z."""

    def respond(x: Array) -> Array:
        excitation = power(x, exponent)
        return 400 * excitation / (27.13 + excitation)

    level, signal = white / 2.26, abs(xyz[1]) / whitest
    j2 = (1e-5 / (level + 1e-5)) ** 2
    rod_factor = 3800 * j2 * level + 0.2 * (1 - j2) ** 4 * power(level, 1 / 6)
    unbleached = 0.5 / (1 + 0.3 * power(level * signal, 0.3)) + 0.5 / (1 + 5 * level)
    rods = 3.05 * unbleached * respond(rod_factor * signal) + 0.3
    cone_gain = _adaptation_factor(white) / white
    toned = [respond(cone_gain * cone) + 0.1 + rods for cone in mix(CONES, xyz)]
    return mix(np.linalg.inv(CONES), [*map(settle, toned)])


def _more_colourful(xyz: Planes, factor: Plane) -> Planes:
    """Linear RGB, with the chroma in IPT raised where the light is bright: the Hunt effect."""
    i, p, t = mix(IPT, [_signed_power(cone, 0.43) for cone in mix(IPT_CONES, xyz)])
    c = power(p**2 + t**2, 0.5)
    boost = power(factor + 1, 0.2) * (1.29 * c**2 - 0.27 * c + 0.42) / (c**2 - 0.31 * c + 0.42)
    cones = [_signed_power(x, 1 / 0.43) for x in mix(np.linalg.inv(IPT), [i, boost * p, boost * t])]
    return mix(np.linalg.inv(IPT_CONES @ RGB_TO_XYZ), [*map(settle, cones)])


def _appearance(rgb: Rgb, surround: Surround, exponent: float, *, place: Place) -> Rgb:
    """The base layer is adapted and compressed, and then gets its detail back."""
    xyz = _xyz(rgb, surround.peak, surround.brightest)
    logs = (
        each.at(settle(jnp.log10(x)), place) for each, x in zip(surround.bases, xyz, strict=True)
    )
    base = [settle(jnp.exp(np.log(10) * plane)) for plane in logs]
    white = enlarged(surround.white, rgb.shape[:2], surround.spacing, place)
    toned = _compressed(_adapted(base, white), white[1], surround.white[..., 1].max(), exponent)
    factor = _adaptation_factor(base[1])
    layers = zip(toned, xyz, base, strict=True)
    detailed = [settle(t * power(x / b, power(factor + 0.8, 0.25))) for t, x, b in layers]
    return jnp.stack(_more_colourful(detailed, factor), -1)


def _kuang(_: Rgb, linear: Rgb, ends: Range, brightest: Scalar) -> Rgb:
    return gamma(jnp.clip(stretch(linear, *ends), 0, 1) * (brightest > DARKEST))


@staged_operator(source="Kuang, Johnson and Fairchild, 2007")
def kuang(image: Source, *, peak: Positive = 20000, exponent: Positive = 0.75) -> Rgb:
    """iCAM06, which tints dim regions.

    peak: The cd/m² that the brightest pixels are taken to have.
    exponent: Of the photoreceptors' response; higher values give more contrast.
    """
    scene, plane = statistics_of(image.light()), image.pixels[..., 0]
    fine = Grid.over(plane, SIGMA_SPACE * min(plane.shape), room=ROOM)
    coarse = Grid.over(plane, max(plane.shape) / (WHITE_CELLS - 1), room=WHITE_CELLS)
    blurs = coarse.gaussians(plane, max(plane.shape) / 2)
    surround = _surround(image.sampled(), scene, fine, coarse, blurs, peak)
    linear = image.mapped(_appearance, (), surround, exponent, placed=True)
    return image.shown(_kuang, (linear,), quantiles_of(linear, 0.01, 0.99), scene.brightest)
