"""Whole-image statistics without sorting, and powers with finite gradients."""

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hdrjax.core.shapes import AnyArray

SAMPLE = 2**18
"""Means, quantiles and histograms come from a grid of at most so many pixels."""
Mask = Bool[Array, "..."]


def power(base: Array, exponent: float | Array) -> Array:
    """`base**exponent` for a positive base, else 0. Its gradient is finite at 0 too."""
    positive = base > 1e-30
    return jnp.where(positive, jnp.exp(exponent * jnp.log(jnp.where(positive, base, 1))), 0)


def stride_of(shape: Sequence[int]) -> int:
    """The spacing of `sample`. It is odd, so that it sees all of a mosaic."""
    return next(s for s in itertools.count(1, 2) if -(-shape[0] // s) * -(-shape[1] // s) <= SAMPLE)


def sample(image: AnyArray) -> AnyArray:
    """An even grid of an image's pixels."""
    stride = stride_of(image.shape)
    return image[::stride, ::stride]


def order_statistics(values: Float[Array, "..."], ranks: Int[ArrayLike, " count"]) -> Array:
    """The values that sorting would put at `ranks`, from 0. Found by bisecting their 32 bits."""
    values, ranks = values.ravel(), jnp.asarray(ranks)
    bits = jax.lax.bitcast_convert_type(jax.lax.stop_gradient(values).astype("f4"), jnp.uint32)
    top = jnp.uint32(2**31)
    keys = jnp.where(bits >= top, ~bits, bits | top)

    def decide(bit: Array, found: Array) -> Array:
        trial = found | (top >> bit.astype(jnp.uint32))
        return jnp.where(jnp.sum(keys < trial[:, None], 1) <= ranks, trial, found)

    found = jax.lax.fori_loop(0, 32, decide, jnp.zeros(ranks.shape, jnp.uint32))
    return values[jnp.argmax(keys == found[:, None], 1)]


def quantiles(
    image: Float[Array, "height width *channels"], *shares: float, where: Mask | None = None
) -> list[Array]:
    """The samples of rank `round(count * share)`, counting from 1, with no interpolation."""
    values = sample(image if where is None else jnp.where(where, image, jnp.inf))
    count = values.size if where is None else sample(where).sum()
    ranks = jnp.floor(count * jnp.array(shares) + 0.5).astype(jnp.int32) - 1
    return list(order_statistics(values, jnp.clip(ranks, 0, count - 1)))


def histogram(
    positions: Float[Array, "..."], bins: int, where: Mask | None = None
) -> Float[Array, " bins"]:
    """The share of `positions` in each unit interval from 0. The end bins take the rest."""
    index = jnp.clip(positions, 0, bins - 1).astype(jnp.int32)
    counts = jnp.bincount(
        (index if where is None else jnp.where(where, index, bins)).ravel(), length=bins
    )
    return counts / counts.sum()
