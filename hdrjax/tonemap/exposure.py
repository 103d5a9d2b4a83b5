"""From an image's own units to the cd/m² that operators take, and back to its channels."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.colour.primaries import luminance
from hdrjax.core.shapes import Scalar
from hdrjax.core.statistics import sample
from hdrjax.tonemap.parts import BRIGHTEST, Rgb, key_of

Image = Float[Array, "height width channels"]
LARGEST = 1e37
"""A factor that float32 holds, and its inverse too."""


@jax.jit
def auto_scale(image: Image, level: float) -> Scalar:
    """The scale that puts the geometric mean at `level`."""
    light = luminance(jnp.maximum(sample(image).astype(float), 0))
    # Any peak cancels out. It only keeps the logarithms in range, and says what counts as black.
    peak = jax.lax.stop_gradient(light.max())
    relative = jnp.where(peak > 0, 1 / jnp.clip(peak, 1 / LARGEST, LARGEST), 1)
    rest = level * 1e6 / key_of(jax.lax.optimization_barrier(light * relative) * 1e6)
    return jnp.minimum(relative * jax.lax.optimization_barrier(rest), LARGEST)


def in_nits(image: Image, scale: Scalar) -> Rgb:
    nits = jnp.minimum(jnp.maximum(image.astype(float), 0) * scale, BRIGHTEST)
    return jnp.broadcast_to(nits, (*image.shape[:2], 3))


def as_picture(shown: Rgb, channels: int) -> Image:
    """Clip an operator's result. For a grey image, keep its green."""
    return jnp.clip(shown if channels == 3 else shown[..., 1:2], 0, 1).astype(jnp.float32)
