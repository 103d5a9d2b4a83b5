"""Local operators that judge each pixel against its surroundings."""

from functools import partial
from math import comb

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.filters import box_mean, enlarge, gaussian, shrink
from hdrjax.core.limits import Count, Positive, Weight
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import power, quantiles
from hdrjax.tonemap.bilateral import Cells, Grid
from hdrjax.tonemap.operator import local_operator
from hdrjax.tonemap.parts import Rgb, gamma, key_of, light_of, recolour, stretch

SIGMOID = {1: 3.7891, 3: -11.013, 5: 15.836, 7: -7.7456}
"""Ferradans's odd polynomial, by power."""
WEBER = 100 / np.float32([1.85, 1.85, 8.7])
COARSE = 256
"""About how many cells across a statistic of wide windows is computed on."""


def _largest_calm(blurs: list[Plane], calm: list[Array]) -> Plane:
    """The widest blur before the first that is not calm."""
    chosen = blurs[-1]
    for blur, is_calm in zip(blurs[-2::-1], calm[::-1], strict=True):
        chosen = jnp.where(is_calm, chosen, blur)
    return settle(chosen)


@local_operator(source="Ashikhmin, 2002")
def ashikhmin(rgb: Rgb, *, threshold: Positive = 0.5, scales: Count = 10) -> Rgb:
    """Spread the eye's capacity over local adaptation levels.

    threshold: The contrast at which a neighbourhood stops growing.
    scales: Its largest radius, in pixels.
    """

    def capacity(x: Array) -> Array:
        dim = jnp.where(x < 0.0034, x / 0.0014, 2.4483 + jnp.log(x / 0.0034) / 0.4027)
        bright = jnp.where(
            x < 7.2444, 16.563 + (x - 1) / 0.4027, 32.0693 + jnp.log(x / 7.2444) / 0.0556
        )
        return jnp.where(x < 1, dim, bright)

    light, sizes = light_of(rgb), range(1, scales + 1)
    blurs = {s: gaussian(light, s) for s in sorted({*sizes, *(2 * s for s in sizes[:-1])})}
    calm = [abs(blurs[s] - blurs[2 * s]) < threshold * blurs[s] for s in sizes[:-1]]
    adapted = _largest_calm([blurs[s] for s in sizes], calm)
    mapped = stretch(capacity(adapted), capacity(light.min()), capacity(light.max()))
    return gamma(recolour(rgb, adapted, mapped))


@local_operator(source="Reinhard, Stark, Shirley and Ferwerda, 2002")
def reinhard_local(
    rgb: Rgb, *, key: Positive = 0.18, sharpening: Weight = 8, threshold: Positive = 0.05
) -> Rgb:
    """Photographic dodging and burning.

    key: Where the geometric mean is placed.
    sharpening: The paper's phi.
    threshold: The contrast at which a neighbourhood stops growing.
    """
    light, sizes = light_of(rgb), 1.6 ** np.arange(8)
    exposure = key / key_of(light)
    blurs = [exposure * gaussian(light, size / 4) for size in sizes.tolist()]
    calm = [
        abs(inner - outer) <= threshold * (2**sharpening * key / size**2 + inner)
        for size, inner, outer in zip(sizes.tolist(), blurs, blurs[1:], strict=False)
    ]
    return gamma(recolour(rgb, 1 + _largest_calm(blurs, calm), exposure))


@local_operator(source="Yang, Horé, Shahnovich and Yadid-Pecht, 2017")
def mshist(
    rgb: Rgb,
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
    light = light_of(rgb)
    logs = jnp.log1p(1e6 * light)
    position = bins * stretch(logs, logs.min(), logs.max())
    logs -= logs.mean()
    factor = max(min(light.shape) // COARSE, 1)
    indices = jnp.clip(jnp.floor(position), 0, bins - 1)
    planes = [logs, logs**2, *((indices == i).astype(float) for i in range(bins))]
    small = jnp.stack([shrink(plane, factor) for plane in planes])
    shares, total = (
        jnp.broadcast_to(small[2:].mean((1, 2), keepdims=True), small[2:].shape),
        jnp.ones(()),
    )
    for scale in range(1, scales):
        reach = [size >> scale + 1 for size in small.shape[1:]]
        mean, square, *counts = jax.vmap(partial(box_mean, reach=reach))(small)
        variance = jnp.maximum(square - mean**2, 0)
        weight = (variance / (variance + epsilon)) ** scale
        shares, total = shares + weight * jnp.stack(counts), total + weight
    parts = (
        enlarge(share, factor, light.shape) * jnp.clip(position - index, 0, 1)
        for index, share in enumerate(shares / total)
    )
    return recolour(rgb, light, jnp.asarray(sum(parts)), saturation)


def _enhance_contrast(start: Plane, surround: float) -> Plane:
    """Ferradans's second stage. It depends only on place and value, so a grid can hold it."""
    levels, cell = 64, max(surround * min(start.shape) / 4, max(start.shape) / 128, 4)
    grid = Grid(start * (levels - 1), cell, levels)
    counts, first = grid.splat(1.0), jnp.broadcast_to(jnp.linspace(0, 1, levels), grid.shape)
    blur = jax.vmap(partial(gaussian, sigma=surround * min(start.shape) / cell), -1, -1)
    around = blur(counts)
    around /= around.sum(-1, keepdims=True) + 1e-9
    pull = 255 / 253 * start.mean()
    # The polynomial of a difference expands into a pixel's own value and its neighbours' moments.
    expansion = np.float32(
        [[SIGMOID.get(j + k, 0) * comb(j + k, k) * (-1) ** k for k in range(8)] for j in range(8)]
    )

    def step(state: tuple[Cells, Array], _: None) -> tuple[tuple[Cells, Array], None]:
        u, moving = state
        powers = settle(jnp.stack([(u - 0.5) ** k for k in range(8)]))
        moments = jnp.einsum("kyxl,yxl->kyx", powers, around, precision="highest")
        contrast = jnp.einsum("jk,kyx,jyxl->yxl", expansion, moments, powers, precision="highest")
        contrast = jnp.clip(contrast, -1, 1)
        contrast /= jnp.max(abs(contrast) * (counts > 0)) + 1e-2
        new = jnp.clip((u + 0.2 * (first + contrast / 2 + pull)) / (1.2 + 0.2 * 255 / 253), 0, 1)
        change = jnp.sum(counts * abs(new - u)) / counts.sum()
        return (jnp.where(moving, new, u), moving & (change > 0.01 / 3)), None

    (cells, _), _ = jax.lax.scan(step, (first, jnp.array(True)), length=30)
    return grid.read(cells)


@local_operator(source="Ferradans, Bertalmío, Provenzi and Caselles, 2011")
def ferradans(rgb: Rgb, *, brightness: float = -2, surround: Positive = 0.2) -> Rgb:
    """Adaptation, then variational contrast.

    brightness: The paper's rho; higher values darken.
    surround: The Gaussian's sigma, as a share of the shorter side.
    """

    def channel(values: Plane, weber: Array) -> Plane:
        values += 1e-6
        middle = (jnp.log10(values.mean()) + jnp.log10(quantiles(values, 0.5)[0])) / 2
        x = values / 10 ** (middle + 1.9 - 0.37 * (middle + 4 - brightness))
        knee = 1 / (1 + 100**-0.74) + weber * jnp.log10((x + 10**-1.2) / (100 + 10**-1.2))
        response = jnp.where(x > 100, 1 / (1 + power(x, -0.74)), knee) + 4 * weber
        enhanced = _enhance_contrast(stretch(response, response.min(), response.max()), surround)
        return stretch(enhanced, enhanced.min(), enhanced.max()) * (values.max() > 1e-6)

    planes = jax.lax.map(lambda both: channel(*both), (jnp.moveaxis(rgb, -1, 0), WEBER))
    return jnp.moveaxis(planes, 0, -1)
