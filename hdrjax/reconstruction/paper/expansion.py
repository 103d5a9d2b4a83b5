"""The paper's first step (its section 3.1): from 8-bit codes to 12-bit ones with no empty bins."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, UInt16

from hdrjax.colour.transfer import unit_range
from hdrjax.core.batches import over_batch
from hdrjax.core.filters import cubic_kernel, separable
from hdrjax.core.shapes import with_channels

CODES = 4096
"""How many 12-bit codes there are, and so how many bins the histograms have."""


def _taps(alpha: float) -> Float[np.ndarray, " 5"]:
    """The mean, over the four places that enlarging samples a pixel at, of the cubic kernel."""
    return cubic_kernel(np.arange(-2, 3)[:, None] - np.array([-3, -1, 1, 3]) / 8, alpha).mean(1)


@partial(jax.jit, static_argnames=("alpha", "edges"))
def expand(photo: ArrayLike, *, alpha: float = -0.75, edges: str = "edge") -> UInt16[Array, "..."]:
    """Multiply by 16, enlarge four times bicubically, and average 4 x 4 blocks.

    Together these are one separable five-tap filter, so no enlarged image is made.

    Args:
        photo: uint8, uint16 or floats in [0, 1]; grey or RGB; one image or a batch.
        alpha: The cubic kernel's parameter in the paper's equation 1. OpenCV's is -0.75.
        edges: A mode of `numpy.pad`. By default the edge pixels repeat.

    Returns:
        Codes from 0 to 4095, in the photo's shape.

    Example:
        >>> hdrjax.reconstruction.expand(np.uint8([[10, 10, 11, 11]])).tolist()
        [[160, 161, 175, 176]]
    """
    image = with_channels(unit_range(photo), "the photo") * (255 * 16)
    smooth = partial(separable, taps=_taps(alpha).tolist(), edges=edges)
    codes = jnp.round(over_batch(smooth, image.ndim - 3)(image))
    return jnp.clip(codes, 0, CODES - 1).astype(jnp.uint16).reshape(jnp.shape(photo))
