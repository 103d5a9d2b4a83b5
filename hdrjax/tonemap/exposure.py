"""From an image's own units to the cd/m² that operators take, and back to its channels."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.primaries import luminance
from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.tonemap.parts import BRIGHTEST, LARGEST, Rgb

Pixels = Float[Array, "height width channels"]
FURTHEST = float(np.log(1e6))
"""In a mean of logarithms, no pixel counts as further from it. Only a sun or a fault would be."""


def _usable(image: Pixels) -> Pixels:
    """Negative values and NaN are black, and infinite ones are very bright."""
    image = image.astype(float)
    return jnp.where(image > 0, jnp.where(image < LARGEST, image, LARGEST), 0)


def own_light(image: Pixels) -> Plane:
    """Luminance in the image's own units."""
    return luminance(_usable(image))


def log_mean(light: Plane) -> Scalar:
    """The mean natural logarithm of all but black, for light in any units."""
    lit = light > 1 / LARGEST
    logs, weights = jnp.log(jnp.where(lit, light, 1)), settle(lit.astype(float))
    count = jnp.maximum(weights.sum(), 1)
    rough = logs.sum() / count
    return rough + jnp.sum(weights * jnp.clip(logs - rough, -FURTHEST, FURTHEST)) / count


def auto_scale(image: Pixels, level: float) -> Scalar:
    """The scale that puts the geometric mean of an image's luminance at `level` cd/m²."""
    return jnp.exp(jnp.minimum(jnp.log(level) - log_mean(own_light(image)), np.log(LARGEST)))


def in_nits(image: Pixels, scale: float | Scalar) -> Rgb:
    """What an operator takes: three finite channels in cd/m², even of a grey image."""
    nits = _usable(image) * scale
    return jnp.broadcast_to(jnp.where(nits < BRIGHTEST, nits, BRIGHTEST), (*image.shape[:2], 3))


def as_picture(shown: Rgb, channels: int) -> Pixels:
    """Clip an operator's result. For a grey image, keep its green."""
    return jnp.clip(shown if channels == 3 else shown[..., 1:2], 0, 1).astype(jnp.float32)
