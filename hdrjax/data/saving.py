"""What saving does to a photo: JPEG's losses, and rounding to 8 bits."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from hdrjax.colour.primaries import LUMINANCE_WEIGHTS, luminance
from hdrjax.core import filters
from hdrjax.data.lights import ColourPlanes
from hdrjax.data.random_draws import RandomDraws


def compress(photo: ColourPlanes, step: float | Array) -> ColourPlanes:
    """Imitate JPEG: halve the chroma and round each 8 x 8 block's cosine transform.

    `step` is the rounding step of the lowest frequency, in 8-bit codes; quality 75 is about 5.
    """
    index = np.arange(8)
    basis = np.cos(np.pi * index[:, None] * (index + 0.5) / 8) / 2
    basis[0] /= np.sqrt(2)
    steps = step / 255 * (1 + 0.6 * (index[:, None] + index))

    def round_blocks(plane: Array) -> Array:
        across = len(plane) // 8
        transform = np.kron(np.eye(across), basis).astype(np.float32)
        tiled = jnp.tile(steps, (across, across))
        return (
            transform.T @ (jnp.round(transform @ plane @ transform.T / tiled) * tiled) @ transform
        )

    luma = luminance(photo, axis=0)
    red, blue = (
        filters.rescale(round_blocks(filters.rescale(plane - luma, 0.5)), 2) for plane in photo[::2]
    )
    green = -(LUMINANCE_WEIGHTS[0] * red + LUMINANCE_WEIGHTS[2] * blue) / LUMINANCE_WEIGHTS[1]
    return round_blocks(luma) + jnp.stack([red, green, blue])


def quantise(photo: ColourPlanes) -> ColourPlanes:
    """Round to 8-bit codes, kept in [0, 1]."""
    return jnp.round(jnp.clip(photo, 0, 1) * 255) / 255


def resave(key: PRNGKeyArray, photo: Float[Array, "size size 3"]) -> Float[Array, "size size 3"]:
    """The photo, saved once more as JPEG."""
    step = RandomDraws.roll(key, 1).log_uniform(1.5, 6)
    return jnp.moveaxis(quantise(compress(jnp.moveaxis(photo, -1, 0), step)), 0, -1)
