"""Local operators that split an image into a base, which they compress, and its detail."""

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.colour.primaries import luminance
from hdrjax.core.filters import box_mean
from hdrjax.core.limits import Count, Positive, Weight
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import power, quantiles
from hdrjax.tonemap import pyramids
from hdrjax.tonemap.bilateral import bilateral
from hdrjax.tonemap.operator import local_operator
from hdrjax.tonemap.parts import (
    DARKEST,
    Rgb,
    gamma,
    key_of,
    light_of,
    recolour,
    span,
    stretch_quantiles,
)
from hdrjax.tonemap.solvers import differences

DECADES = 18
"""Of `log10(light + 1e-6)`, at most."""


@local_operator(source="Durand and Dorsey, 2002")
def durand(
    rgb: Rgb, *, contrast: Positive = 5, sigma_space: Positive = 0.02, sigma_range: Positive = 0.4
) -> Rgb:
    """Compress the bilaterally filtered logarithm.

    contrast: The ratio that is left in the base.
    sigma_space: As a share of the longer side.
    sigma_range: In decades.
    """
    light = light_of(rgb)
    logs = jnp.log10(light + 1e-6)
    base = bilateral(
        logs,
        sigma_space=sigma_space * max(light.shape),
        sigma_range=sigma_range,
        levels=int(DECADES / sigma_range) + 2,
    )
    squeeze = jnp.log10(contrast) / jnp.maximum(jnp.ptp(base), 1e-2)
    return gamma(
        recolour(rgb, light, jnp.exp(np.log(10) * ((base - base.max()) * squeeze + logs - base)))
    )


@local_operator(source="Gu, Li, Zhu and Wang, 2013")
def gu(rgb: Rgb, *, alpha: Positive = 0.1, beta: Weight = 1, saturation: Weight = 0.6) -> Rgb:
    """Local edge-preserving multiscale decomposition.

    alpha: Higher values smooth more.
    beta: The gradient counts to the power of 2 less this.
    saturation: The power of the colour ratios.
    """

    def smooth(plane: Plane, radius: int) -> Plane:
        def mean(values: Plane) -> Plane:
            return box_mean(values, (radius, radius))

        down, across = differences(plane)
        centre = mean(plane)
        variance = jnp.maximum(mean(plane**2) - centre**2, 0)
        edges = mean(power(down**2 + across**2, 1 - beta / 2))
        kept = variance / (variance + alpha * edges + 1e-7)
        return mean(kept) * plane + mean((1 - kept) * centre)

    light = jnp.maximum(luminance(rgb, weights=[1 / 3] * 3), DARKEST)
    logs = jnp.log1p(1e6 * light) / jnp.log1p(1e6 * light.max())
    logs -= logs.mean()
    fine = smooth(logs, 2)
    coarse = smooth(fine, 20)
    layers = ((1, logs - fine), (1, fine - coarse), (0.5, coarse - coarse.mean()))
    display = 3 + jnp.asarray(sum(weight * jnp.arctan(20 * detail) for weight, detail in layers))
    return recolour(rgb, light, stretch_quantiles(display, 0.01, 0.99), saturation)


@local_operator(source="Paris, Hasinoff and Kautz, 2011")
def local_laplacian(
    rgb: Rgb, *, edge: Positive = 2.5, compression: Weight = 0, references: Count = 24
) -> Rgb:
    """Local Laplacian filtering, sampled as Aubry et al. do.

    edge: Ratios up to this are detail, and are kept.
    compression: The slope beyond that; the paper's beta.
    references: How many remapped pyramids are blended.
    """
    light = jnp.maximum(luminance(rgb, weights=[20 / 61, 40 / 61, 1 / 61]), DARKEST)
    logs, limit = jnp.log(light + 1e-6), jnp.log(edge)
    low, step = logs.min(), span(logs.min(), logs.max()) / max(references - 1, 1)
    *guides, coarsest = pyramids.gaussian(logs)

    def add(bands: list[Plane], reference: jax.Array) -> tuple[list[Plane], None]:
        offset = logs - reference
        remapped = compression * offset + (1 - compression) * jnp.clip(offset, -limit, limit)
        return [
            total + jnp.maximum(1 - abs(guide - reference) / step, 0) * band
            for total, guide, band in zip(bands, guides, pyramids.laplacian(remapped), strict=False)
        ], None

    bands, _ = jax.lax.scan(add, [0 * g for g in guides], low + step * jnp.arange(references))
    result = pyramids.collapse([*bands, coarsest])
    dark, bright = quantiles(result, 0.005, 0.995)
    display = jnp.exp(
        jnp.minimum((result - bright) * np.log(100) / jnp.maximum(bright - dark, 0.1), 9)
    )
    return gamma(recolour(rgb, light, display))


@local_operator(source="Mertens, Kautz and Van Reeth, 2007", label="photomatix (stand-in)")
def photomatix(rgb: Rgb, *, exposures: Count = 5, saturation: Weight = 0.6) -> Rgb:
    """A stand-in for the closed program: exposure fusion.

    exposures: How many are made, from one for the highlights to one for the shadows.
    saturation: The power of the colour ratios.
    """
    light = light_of(rgb)
    logs, key = jnp.log(light), jnp.log(key_of(light))
    dark, bright = quantiles(logs, 0.05, 0.995)
    middles = jnp.linspace(jnp.clip(dark, key - 3, key), jnp.maximum(bright - 1, key), exposures)
    shots = jnp.exp(jnp.minimum(logs - middles[:, None, None] + np.log(0.2), 0) / 2.2)
    weights = jnp.exp(-0.5 * ((shots - 0.5) / 0.2) ** 2)
    shares = jax.vmap(pyramids.gaussian)(weights / sum(weights))
    bands = zip(shares, jax.vmap(pyramids.laplacian)(shots), strict=True)
    fused = pyramids.collapse([jnp.asarray(sum(share * band)) for share, band in bands])
    return gamma(recolour(rgb, light, power(fused, 2.2), saturation))
