"""What the default model's networks see of a photo."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.transfer import ResponseCurve
from hdrjax.core.filters import block_mean, gaussian_stack, rescale
from hdrjax.core.shapes import AnyArray
from hdrjax.reconstruction.histograms import apply_curve

BLOCK = 2
"""Samples along each side of one thumbnail pixel."""
SCALES = (1.0, 2.5, 6.0, 15.0, 40.0)
RAMP = (217 / 255, 247 / 255)
"""Where a sample starts to count as clipped, and where it does fully. JPEG's ringing, and
cameras whose white is below 255, put clipped samples anywhere above the second."""

Samples = Float[Array, "height width 3"]
Planes = Float[Array, "planes rows columns"]


class Observation(NamedTuple):
    """A thumbnail: features for the U-Net, and what each agent's move is made of."""

    features: Float[Array, "rows columns features"]
    tints: Float[Array, "rows columns tints 3"]
    """Colour differences, which are zero wherever the photo is grey."""
    dome: Float[Array, "rows columns 3"]
    """The logarithm of a guess at the light above white, highest deep inside a clipped area."""
    inside: Float[Array, "rows columns"]
    """1 from a few pixels inside an area where two channels or more are clipped, else 0."""


def sample_grid(photo: AnyArray, side: int) -> AnyArray:
    """Take `side` x `side` evenly spaced pixels, so that all photos give the networks one shape."""
    if photo.shape[:2] == (side, side):
        return photo
    rows, columns = ((2 * np.arange(side) + 1) * size // (2 * side) for size in photo.shape[:2])
    return photo[rows].take(columns, axis=1)


def clipping(encoded: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """How far each value in [0, 1] counts as clipped, from 0 to 1."""
    ramp = jnp.clip((encoded - RAMP[0]) / (RAMP[1] - RAMP[0]), 0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def _tint(rgb: Planes) -> Planes:
    return rgb - (rgb[0] + rgb[1] + rgb[2]) / 3


def _surroundings(planes: Planes) -> tuple[Planes, Planes]:
    """Two weighted means over the whole thumbnail: with distance to the power -4, and to -3."""
    blurs = jax.vmap(lambda plane: gaussian_stack(plane, SCALES))(planes)
    weights = np.array(SCALES, np.float32) ** np.array([[-2], [-1]], np.float32)
    near, far = jnp.tensordot(
        weights / weights.sum(1, keepdims=True), blurs, (1, 1), precision="highest"
    )
    return near, far


def level_inside(
    features: Float[Array, "rows columns features"], inside: Float[Array, "rows columns"]
) -> Float[Array, "rows columns features"]:
    """Even out features within clipped areas. The photo shows nothing there, so any detail that a
    network drew would be an artefact.
    """
    weight = inside[..., None] + 1e-4
    small = block_mean(jnp.concatenate([weight * features, weight], -1), 4)
    blurs = jax.vmap(lambda plane: gaussian_stack(plane, (4.0,))[0], -1, -1)(small)
    return features + weight * (rescale(blurs[..., :-1] / blurs[..., -1:], 4) - features)


def observe(samples: Samples, curve: ResponseCurve) -> Observation:
    """Summarise blocks of encoded samples, linearised by stage 1's `curve`."""

    def block_means(values: Samples) -> Planes:
        return jnp.moveaxis(block_mean(values, BLOCK), -1, 0)

    linear = block_means(apply_curve(curve / curve[-1], samples))
    clipped = block_means(clipping(samples))
    white = block_means(jnp.clip((samples * 255 - 241) / 8, 0, 1))
    stops = jnp.log2(linear + 2.0**-9)

    # A clipped area has lost its hue and its shape. The bright pixels on its rim still have the
    # hue, and how steeply they rise, times the depth into the area, extrapolates the shape.
    brightest = linear.max(0)
    trust = (1 - white.max(0)) * brightest**3 + 1e-9
    slope = jnp.hypot(*jnp.gradient(stops.max(0)))
    weighted = trust * jnp.stack([*_tint(stops), jnp.log(slope + 0.005), jnp.ones_like(slope)])
    near, far = _surroundings(jnp.concatenate([weighted, 1 - white, white]))
    near_rim, far_rim = (around[:4] / around[4] for around in (near, far))
    depth = jnp.log(far[8:] / (far[5:8] + 0.004) + 0.02)

    shoulder = jnp.full_like(slope, jnp.log2(curve[-1] / curve[128]) - 2.7)
    slopes = [(rim[3] + 2) / 2 for rim in (near_rim, far_rim)]
    colours = [stops / 3 + 1, 2 * linear - 0.5, 2 * clipped, 2 * white, depth / 2 + 1]
    features = jnp.concatenate([*colours, jnp.stack([*slopes, 2 * shoulder])])
    tints = jnp.stack([_tint(stops), _tint(clipped), _tint(white), near_rim[:3], far_rim[:3]])
    return Observation(
        jnp.moveaxis(features, 0, -1),
        jnp.moveaxis(tints, (0, 1), (2, 3)),
        jnp.moveaxis(depth + far_rim[3] / 2, 0, -1),
        jax.nn.sigmoid(3 * (depth.sum(0) - depth.min(0) - depth.max(0) - 1.3)),
    )
