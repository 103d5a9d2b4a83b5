"""What every metric does with its two images."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.transfer import unit_range
from hdrjax.core.errors import InputError
from hdrjax.core.executor import over_batch
from hdrjax.core.shapes import with_channels

Image = Float[Array, "height width channels"]
Scores = Float[Array, "*batch"]


def each_pair(
    function: Callable[[Image, Image], Any],
    test: ArrayLike,
    reference: ArrayLike,
    *,
    smallest: int = 1,
    encoded: bool = False,
) -> Any:
    """Check two images or batches, and apply `function` to each pair.

    Integers are codes if `encoded`, and linear counts otherwise.
    """
    if jnp.shape(test) != jnp.shape(reference):
        raise InputError(
            f"the images differ in shape: {jnp.shape(test)} against {jnp.shape(reference)}"
        )
    images = [
        with_channels(
            unit_range(image) if encoded else jnp.asarray(image, jnp.float32), "the image"
        )
        for image in (test, reference)
    ]
    *batch, height, width, _ = images[0].shape
    if min(height, width) < smallest:
        raise InputError(
            f"the images are {width} x {height}, too small for this metric's {smallest} a side"
        )
    return over_batch(function, len(batch))(*images)
