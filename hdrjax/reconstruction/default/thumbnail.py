"""What the agents see of a photo: area means over the cells of a grid, and cues drawn from them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.transfer import ResponseCurve
from hdrjax.core.cpu import settle
from hdrjax.core.filters import block_mean, enlarge, gaussian_stack
from hdrjax.core.statistics import ramp
from hdrjax.reconstruction.default.samples import Samples, area_mean, clipping
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.histograms import apply_curve

Planes = Float[Array, "planes rows columns"]
Cells = Float[Array, "rows columns features"]

# Trained weights depend on these. To change one, make it a setting, with its value in ONCE_FIXED.
BLACK = 2.0**-9
"""Added to light before its logarithm. Anything darker is noise, and tells nothing of a lamp."""
RIM_POWER = 3
"""A cell speaks for a rim by this power of its light, so those just under white speak loudest."""
FLATTEST = 0.005
"""In stops a cell. A rim that rises more slowly is flat, and its slope keeps a logarithm."""
DEPTH_FLOORS = (0.004, 0.02)
"""Added to the unclipped share around a cell, and then to the ratio of clipped to unclipped. They
bound the depth both where everything is clipped and where nothing is."""
INSIDE = (1.3, 3.0)
"""The depth at which a cell is half inside a clipped area, a few cells from its edge, and how
steeply that share rises with the depth."""
MEDIAN_SHOULDER = 2.7
"""The stops from code 128 to white of the median camera. The agents see a curve's excess."""
SHOULDERS = (-0.8, 1.5)
"""The range of that excess in training. A known curve may lie far outside it."""
CENTRING = {
    "stops": (1 / 3, 1.0),
    "linear": (2.0, -0.5),
    "clipped": (2.0, 0.0),
    "white": (2.0, 0.0),
    "depth": (0.5, 1.0),
    "slopes": (0.5, 1.0),
    "shoulder": (2.0, 0.0),
}
"""The U-Net's inputs in order, each with a factor and an offset that bring it to about ±1."""
LEVELLING = (4, 4.0)
"""Features are evened out on a grid so many times coarser, over so many of its cells."""
LEAST_UNCLIPPED = 0.02
"""A picture with less than this share under white is a blank page, with no rim to judge by."""


class Observation(NamedTuple):
    """A thumbnail: features for the U-Net, and what each agent's move is made of."""

    features: Cells
    tints: Float[Array, "tints 3 rows columns"]
    """Colour differences, which are zero wherever the photo is grey."""
    dome: Planes
    """The logarithm of a guess at the light above white, highest deep inside a clipped area."""
    inside: Float[Array, "rows columns"]
    """1 from a few cells inside an area where two channels or more are clipped, else 0."""
    clipped: Planes
    """The share of each cell's samples that are clipped."""
    has_rim: Float[Array, ""]
    """1, fading to 0 for a picture that is white all over."""


def _tint(rgb: Planes) -> Planes:
    return rgb - (rgb[0] + rgb[1] + rgb[2]) / 3


def _surroundings(planes: Planes, scales: tuple[float, ...]) -> tuple[Planes, Planes]:
    """Two weighted means over the whole thumbnail: with distance to the power -4, and to -3."""
    blurs = jax.vmap(lambda plane: gaussian_stack(plane, scales))(planes)
    weights = np.array(scales, np.float32) ** np.array([[-2], [-1]], np.float32)
    near, far = jnp.tensordot(
        weights / weights.sum(1, keepdims=True), blurs, (1, 1), precision="highest"
    )
    return near, far


def _blur(values: Array, sigma: float, axis: int = 0) -> Array:
    """Blur each plane of a stack along `axis`."""
    return jax.vmap(lambda plane: gaussian_stack(plane, (sigma,))[0], axis, axis)(values)


def level_inside(features: Cells, inside: Float[Array, "rows columns"]) -> Cells:
    """Even out features within clipped areas. The photo shows nothing there, so any detail that a
    network drew would be an artefact.
    """
    (coarser, sigma), weight = LEVELLING, inside[..., None] + 1e-4
    total, share = (_blur(block_mean(x, coarser), sigma, -1) for x in (weight * features, weight))
    return features + weight * (enlarge(total / share, coarser) - features)


def smooth_gain(gain: Planes, clipped: Planes, sigma: float) -> Planes:
    """Average gains with those of clipped neighbours, so that a leaf leaves no spot on the sky."""
    if not sigma:
        return gain
    weight = clipped + 0.01
    return _blur(settle(weight * gain), sigma) / _blur(weight, sigma)


def observe(samples: Samples, curve: ResponseCurve, method: DefaultMethod) -> Observation:
    """Summarise samples, linearised by stage 1's `curve`."""

    def cell_means(of: Callable[[Array], Array]) -> Planes:
        return settle(jnp.moveaxis(area_mean(samples, method.thumbnail, of), -1, 0))

    linear = cell_means(partial(apply_curve, curve / curve[-1]))
    clipped = cell_means(partial(clipping, codes=method.clipped_codes))
    white = cell_means(lambda values: ramp(values * 255, method.white_codes))
    stops = settle(jnp.log2(linear + BLACK))

    # A clipped area has lost its hue and its shape. The bright pixels on its rim still have the
    # hue, and how steeply they rise, times the depth into the area, extrapolates the shape.
    trust = (1 - white.max(0)) * linear.max(0) ** RIM_POWER + 1e-9
    down, across = jnp.gradient(stops.max(0))
    log_slope = jnp.log(jnp.sqrt(down**2 + across**2 + 1e-12) + FLATTEST)
    weighted = trust * jnp.stack([*_tint(stops), log_slope, jnp.ones_like(trust)])
    near, far = _surroundings(jnp.concatenate([weighted, white]), method.rim_scales)
    near_rim, far_rim = (around[:4] / around[4] for around in (near, far))
    depth = settle(jnp.log(far[5:] / (1 - far[5:] + DEPTH_FLOORS[0]) + DEPTH_FLOORS[1]))
    middle_depth = depth.sum(0) - depth.min(0) - depth.max(0)

    shoulder = jnp.clip(jnp.log2(curve[-1] / curve[128]) - MEDIAN_SHOULDER, *SHOULDERS)
    cues = {"stops": stops, "linear": linear, "clipped": clipped, "white": white, "depth": depth}
    cues["slopes"] = jnp.stack([near_rim[3], far_rim[3]])
    cues["shoulder"] = jnp.full_like(trust[None], shoulder)
    features = [factor * cues[name] + offset for name, (factor, offset) in CENTRING.items()]
    tints = jnp.stack([_tint(stops), _tint(clipped), _tint(white), near_rim[:3], far_rim[:3]])
    return Observation(
        jnp.moveaxis(jnp.concatenate(features), 0, -1),
        tints,
        depth + far_rim[3] / 2,
        jax.nn.sigmoid(INSIDE[1] * (middle_depth - INSIDE[0])),
        clipped,
        ramp(1 - white.mean(), (0, LEAST_UNCLIPPED)),
    )
