"""Local operators that judge each pixel against its surroundings."""

from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.filters import box_mean, enlarge, gaussian, shrink
from hdrjax.core.limits import Count, Positive, Weight
from hdrjax.core.shapes import Plane
from hdrjax.tonemap.operator import local_operator
from hdrjax.tonemap.parts import OFFSET, Rgb, exceeds, gamma, light_of, recolour, stretch
from hdrjax.tonemap.scene import repaired, trimmed

COARSE = 256
"""About how many cells across a statistic of wide windows is computed on."""
BIN_EDGE = 0.25
"""Over this share of a bin, `mshist` moves a pixel's count to the next, so it has a derivative."""


def _widest_calm(blurs: list[Plane], busy: list[Plane]) -> Plane:
    """The first blur that is busy, or else the last. Between 0 and 1, `busy` blends them."""
    chosen = blurs[-1]
    for blur, share in zip(blurs[-2::-1], busy[::-1], strict=True):
        chosen = (1 - share) * chosen + share * blur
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

    scene = repaired(light_of(rgb))
    light, darkest, brightest = scene.light, scene.darkest, scene.brightest
    sizes = range(1, scales + 1)
    blurs = {s: gaussian(light, s) for s in sorted({*sizes, *(2 * s for s in sizes[:-1])})}
    busy = [exceeds(abs(blurs[s] - blurs[2 * s]), threshold * blurs[s]) for s in sizes[:-1]]
    adapted = _widest_calm([blurs[s] for s in sizes], busy)
    mapped = stretch(capacity(adapted), capacity(darkest), capacity(brightest))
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
    scene, sizes = repaired(light_of(rgb)), 1.6 ** np.arange(8)
    exposure = key / scene.key
    blurs = [exposure * gaussian(scene.light, size / 4) for size in sizes.tolist()]
    busy = [
        exceeds(abs(inner - outer), threshold * (2**sharpening * key / size**2 + inner))
        for size, inner, outer in zip(sizes.tolist(), blurs, blurs[1:], strict=False)
    ]
    return gamma(recolour(rgb, 1 + _widest_calm(blurs, busy), exposure))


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
    scene = repaired(light_of(rgb))
    light, (darkest, brightest) = scene.light, trimmed(scene)
    logs, low, high = (jnp.log1p(x / OFFSET) for x in (light, darkest, brightest))
    position = bins * stretch(logs, low, high)
    logs -= logs.mean()
    factor = max(min(light.shape) // COARSE, 1)
    past = [jnp.clip((position - edge) / BIN_EDGE + 0.5, 0, 1) for edge in range(1, bins)]
    past = [jnp.ones_like(logs), *past, jnp.zeros_like(logs)]
    planes = [logs, logs**2, *(lower - upper for lower, upper in pairwise(past))]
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
