"""Local operators that split an image into a base, which they compress, and its detail."""

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.colour.primaries import luminance
from hdrjax.core.cpu import settle
from hdrjax.core.filters import box_mean
from hdrjax.core.limits import Count, Positive, Weight
from hdrjax.core.shapes import Plane, Scalar, loop_start
from hdrjax.core.statistics import power, quantiles
from hdrjax.tonemap import pyramids
from hdrjax.tonemap.bilateral import bilateral
from hdrjax.tonemap.operator import Size, local_operator
from hdrjax.tonemap.parts import (
    DARKEST,
    FLAT_LOGS,
    GAMMA,
    OFFSET,
    Rgb,
    gamma,
    light_of,
    recolour,
    span,
    stretch_quantiles,
)
from hdrjax.tonemap.scene import extremes, repaired
from hdrjax.tonemap.solvers import differences

LOWEST, DECADES = -7, 19
"""`log10(light + OFFSET)` lies above the first, by at most the second."""
GU_RADII, GU_GAIN = (2, 20), 1e6
"""The paper's two windows, and what it multiplies luminance by before the logarithm."""
VARIANCE_NOISE = 1e-7
"""What rounding leaves of the variance of a flat window."""
GU_LIFT = 3
"""Keeps the layers' sum above 0, so that a flat image is grey and not black."""
LEAST_RANGE, HEADROOM = 0.1, 9
"""In ln. `local_laplacian` stretches no narrower range, and stops so far above white."""
DISPLAY_CONTRAST = 100
"""The range that `local_laplacian` fills."""
MIDDLE_GREY, DEEPEST_LIFT = 0.2, 3
"""Each exposure of `photomatix` puts a level at grey: at most e to this power below the mean."""
WELL_EXPOSED = 0.2
"""The sigma of exposure fusion's weight, around a display value of a half."""


@local_operator(source="Durand and Dorsey, 2002")
def durand(
    rgb: Rgb, *, contrast: Positive = 5, sigma_space: Size = 0.02, sigma_range: Size = 0.4
) -> Rgb:
    """Compress the bilaterally filtered logarithm.

    The two sigmas set the size of a grid, and have no derivative.

    contrast: The ratio that is left in the base.
    sigma_space: As a share of the longer side.
    sigma_range: In decades.
    """
    light = light_of(rgb)
    logs = jnp.log10(light + OFFSET) - LOWEST
    base = bilateral(
        logs,
        low=0,
        sigma_space=sigma_space * max(light.shape),
        sigma_range=sigma_range,
        levels=int(DECADES / sigma_range) + 2,
    )
    base, low, high = extremes(jnp.where(light > DARKEST, base, 0), lead=1)
    squeeze = jnp.log10(contrast) / jnp.maximum(high - low, FLAT_LOGS)
    decades = (base.clip(low, high) - high) * squeeze + logs - base
    return gamma(recolour(rgb, light, jnp.exp(np.log(10) * decades)))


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
        kept = variance / (variance + alpha * edges + VARIANCE_NOISE)
        return mean(kept) * plane + mean((1 - kept) * centre)

    scene = repaired(luminance(rgb, weights=[1 / 3] * 3))
    light, brightest = scene.light, scene.brightest
    logs = jnp.log1p(GU_GAIN * light) / jnp.log1p(GU_GAIN * brightest)
    logs -= logs.mean()
    fine = smooth(logs, GU_RADII[0])
    coarse = smooth(fine, GU_RADII[1])
    layers = ((1, logs - fine), (1, fine - coarse), (0.5, coarse - coarse.mean()))
    display = GU_LIFT + jnp.asarray(
        sum(weight * jnp.arctan(20 * detail) for weight, detail in layers)
    )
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
    scene = repaired(luminance(rgb, weights=[20 / 61, 40 / 61, 1 / 61]))
    logs, low, high = (jnp.log(x + OFFSET) for x in (scene.light, scene.darkest, scene.brightest))
    limit, step = jnp.log(edge), span(low, high) / max(references - 1, 1)
    *guides, coarsest = pyramids.gaussian(logs)

    def add(bands: list[Plane], reference: jax.Array) -> tuple[list[Plane], None]:
        offset = logs - reference
        remapped = compression * offset + (1 - compression) * jnp.clip(offset, -limit, limit)
        return [
            total + jnp.maximum(1 - abs(guide - reference) / step, 0) * band
            for total, guide, band in zip(bands, guides, pyramids.laplacian(remapped), strict=False)
        ], None

    nothing = loop_start([jnp.zeros(guide.shape) for guide in guides], logs, limit, compression)
    bands, _ = jax.lax.scan(add, nothing, low + step * jnp.arange(references))
    result = pyramids.collapse([*bands, coarsest])
    dark, bright = quantiles(result, 0.005, 0.995)
    display = jnp.exp(
        jnp.minimum(
            (result - bright) * np.log(DISPLAY_CONTRAST) / jnp.maximum(bright - dark, LEAST_RANGE),
            HEADROOM,
        )
    )
    return gamma(recolour(rgb, scene.light, display))


@local_operator(source="Mertens, Kautz and Van Reeth, 2007", label="photomatix (stand-in)")
def photomatix(rgb: Rgb, *, exposures: Count = 5, saturation: Weight = 0.6) -> Rgb:
    """A stand-in for the closed program: exposure fusion.

    exposures: How many are made, from one for the highlights to one for the shadows.
    saturation: The power of the colour ratios.
    """
    scene = repaired(light_of(rgb))
    light, logs, key = scene.light, jnp.log(scene.light), scene.log_mean
    dark, bright = quantiles(logs, 0.05, 0.995)
    middles = jnp.linspace(
        jnp.clip(dark, key - DEEPEST_LIFT, key), jnp.maximum(bright - 1, key), exposures
    )

    def shoot(middle: Scalar) -> tuple[Plane, Plane]:
        """An exposure, and how well it shows each pixel."""
        shot = jnp.exp(jnp.minimum(logs - middle + np.log(MIDDLE_GREY), 0) / GAMMA)
        return shot, jnp.exp(-0.5 * ((shot - 0.5) / WELL_EXPOSED) ** 2)

    total = settle(jnp.asarray(sum(shoot(middle)[1] for middle in middles)))

    def add(bands: list[Plane], middle: Scalar) -> tuple[list[Plane], None]:
        shot, weight = shoot(middle)
        levels = zip(
            bands, pyramids.gaussian(weight / total), pyramids.laplacian(shot), strict=True
        )
        return [band + share * detail for band, share, detail in levels], None

    nothing = loop_start([jnp.zeros(shape) for shape in pyramids.shapes(logs)], logs)
    fused = settle(pyramids.collapse(jax.lax.scan(add, nothing, middles)[0]))
    return gamma(recolour(rgb, light, power(fused, GAMMA), saturation))
