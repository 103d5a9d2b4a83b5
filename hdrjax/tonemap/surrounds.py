"""Local operators that judge each pixel against its surroundings."""

from functools import cache, partial
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.limits import Count, Positive, Weight
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles
from hdrjax.core.statistics import quantiles
from hdrjax.core.tiling import Place
from hdrjax.tonemap.bilateral import Cells, Grid, Spacing, filtered, read
from hdrjax.tonemap.blurs import gaussian, tiles_for
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import OFFSET, TRACE, Rgb, exceeds, gamma, recolour, stretch
from hdrjax.tonemap.scene import TRIMMED, Range, Statistics, geometric_mean, in_order, trimmed
from hdrjax.tonemap.staging import Source, repaired

REINHARD_SIZES = tuple(1.6**step for step in range(8))
"""The widths of `reinhard_local`'s neighbourhoods, in pixels. Each is four sigmas."""
SHADOWS = 0.005
"""The share that `ashikhmin` makes black. With less, it is further from its reference."""
COARSE = 128
"""How many cells along each side `mshist` takes its windows' histograms at."""
BIN_EDGE = 0.25
"""Over this share of a bin, `mshist` moves a pixel's count to the next, so it has a derivative."""


def _widest_calm(blurs: list[Plane], busy: list[Plane]) -> Plane:
    """The first blur that is busy, or else the last. Between 0 and 1, `busy` blends them."""
    chosen = blurs[-1]
    for blur, share in zip(blurs[-2::-1], busy[::-1], strict=True):
        chosen = (1 - share) * chosen + share * blur
    return settle(chosen)


def _adapted(light: Plane, threshold: float, *, scales: int) -> Plane:
    """The mean of each pixel's widest neighbourhood that is like the one twice as wide."""
    blur, sigmas = cache(partial(gaussian, light)), range(1, scales + 1)
    busy = [exceeds(abs(blur(s) - blur(2 * s)), threshold * blur(s)) for s in sigmas[:-1]]
    return _widest_calm([*map(blur, sigmas)], busy)


def _capacity(x: Array) -> Array:
    """How many differences the eye can see below this luminance."""
    dim = jnp.where(x < 0.0034, x / 0.0014, 2.4483 + jnp.log(x / 0.0034) / 0.4027)
    bright = jnp.where(
        x < 7.2444, 16.563 + (x - 1) / 0.4027, 32.0693 + jnp.log(x / 7.2444) / 0.0556
    )
    return jnp.where(x < 1, dim, bright)


@programs.jit
def _black_and_white(scene: Statistics) -> Range:
    return in_order(*quantiles(scene.light, SHADOWS, 1 - TRIMMED, where=scene.present))


def _ashikhmin(rgb: Rgb, adapted: Plane, darkest: Scalar, brightest: Scalar) -> Rgb:
    return gamma(recolour(rgb, adapted, stretch(*map(_capacity, (adapted, darkest, brightest)))))


@staged_operator(source="Ashikhmin, 2002")
def ashikhmin(image: Source, *, threshold: Positive = 0.5, scales: Count = 10) -> Rgb:
    """Spread the eye's capacity over local adaptation levels.

    threshold: The contrast at which a neighbourhood stops growing.
    scales: Its largest radius, in pixels.
    """
    light, scene = repaired(image.light())
    how = tiles_for(range(1, max(2 * scales - 1, 2)))
    adapted = in_tiles(_adapted, (light,), (threshold,), scales=scales, **how)
    return image.shown(_ashikhmin, (adapted,), *_black_and_white(scene))


def _dodging(
    light: Plane, log_mean: Scalar, key: float, sharpening: float, threshold: float
) -> Plane:
    """Each pixel's gain."""
    exposure = key / geometric_mean(log_mean)
    blurs = [exposure * gaussian(light, size / 4) for size in REINHARD_SIZES]
    busy = [
        exceeds(abs(inner - outer), threshold * (2.0**sharpening * key / size**2 + inner))
        for size, inner, outer in zip(REINHARD_SIZES, blurs, blurs[1:], strict=False)
    ]
    return exposure / (1 + _widest_calm(blurs, busy))


def _reinhard_local(rgb: Rgb, gain: Plane) -> Rgb:
    return gamma(rgb * gain[..., None])


@staged_operator(source="Reinhard, Stark, Shirley and Ferwerda, 2002")
def reinhard_local(
    image: Source, *, key: Positive = 0.18, sharpening: Weight = 8, threshold: Positive = 0.05
) -> Rgb:
    """Photographic dodging and burning.

    key: Where the geometric mean is placed.
    sharpening: The paper's phi.
    threshold: The contrast at which a neighbourhood stops growing.
    """
    light, scene = repaired(image.light())
    how = tiles_for(size / 4 for size in REINHARD_SIZES)
    gain = in_tiles(_dodging, (light,), (scene.log_mean, key, sharpening, threshold), **how)
    return image.shown(_reinhard_local, (gain,))


def _in_bins(light: Plane, ends: Range, bins: int) -> Plane:
    return bins * stretch(*(jnp.log1p(x / OFFSET) for x in (light, *ends)))


@partial(programs.jit, static_argnames=("bins", "scales"))
def _equalisers(
    scene: Statistics, grid: Grid, size: tuple[int, int], epsilon: float, bins: int, scales: int
) -> tuple[Cells, Range]:
    """At each cell, the share of its surroundings below each bin's edge, and the bins' range."""
    position = _in_bins(scene.light, ends := trimmed(scene), bins)
    logs = jnp.log1p(scene.light / OFFSET) - jnp.log1p(jnp.exp(scene.log_mean) / OFFSET)
    below = [jnp.clip((edge - position) / BIN_EDGE + 0.5, 0, 1) for edge in range(1, bins)]
    sums = grid.sums([logs, logs**2, *below])

    def window(scale: int, length: Any, apart: Any, cells: int) -> Array:
        """Along one axis, how much of each cell lies in the window around each other one."""
        distance = abs(jnp.arange(cells) - jnp.arange(cells)[:, None])
        return jnp.clip(((length >> scale + 1) + 0.5) / apart + 0.5 - distance, 0, 1)

    shares = jnp.broadcast_to(sums[..., 3:].sum((0, 1)) / grid.weight.sum(), sums[..., 3:].shape)
    total = jnp.ones(())
    for scale in range(1, scales):
        near = filtered(sums, list(map(partial(window, scale), size, grid.spacing, grid.shape)))
        means = near / (near[..., :1] + TRACE**0.5)
        variance = jnp.maximum(means[..., 2:3] - means[..., 1:2] ** 2, 0)
        weight = (variance / (variance + epsilon)) ** scale
        shares, total = shares + weight * means[..., 3:], total + weight
    return jnp.dstack([jnp.zeros(grid.shape), shares / total, jnp.ones(grid.shape)]), ends


def _mshist(
    rgb: Rgb,
    light: Plane,
    equalisers: Cells,
    ends: Range,
    spacing: Spacing,
    saturation: float,
    *,
    place: Place,
) -> Rgb:
    position = _in_bins(light, ends, equalisers.shape[-1] - 1)
    return recolour(rgb, light, settle(read(equalisers, position, spacing, place)), saturation)


@staged_operator(source="Yang, Horé, Shahnovich and Yadid-Pecht, 2017")
def mshist(
    image: Source,
    *,
    bins: Count = 5,
    scales: Count = 5,
    epsilon: Positive = 0.1,
    saturation: Weight = 0.6,
) -> Rgb:
    """Multi-scale histogram synthesis.

    bins: Of each window's histogram.
    scales: The whole image, then windows that halve.
    epsilon: Windows with less variance than this defer to larger ones.
    saturation: The power of the colour ratios.
    """
    light, scene = repaired(image.light())
    down, across = (size / (COARSE - 1) for size in light.shape)
    grid = Grid.over(light, (down, across), room=COARSE)
    equalisers = _equalisers(scene, grid, light.shape, epsilon, bins, scales)
    return image.shown(_mshist, (light,), *equalisers, grid.spacing, saturation, placed=True)
