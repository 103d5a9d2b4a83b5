"""Whole-image statistics without sorting, and powers with finite gradients."""

import itertools
from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hdrjax.core.cpu import reduce_each, settle
from hdrjax.core.shapes import AnyArray, loop_start

SAMPLE = 2**18
"""Means, quantiles and histograms come from a grid of at most so many pixels."""
TINY = 1e-30
"""A smaller base counts as 0, since the slope of its power may not fit in float32."""
NEARLY_EMPTY = 1e-6
"""A count that stands for none in a division."""
Mask = Bool[Array, "..."]


def ramp(values: Array, ends: tuple[float, ...]) -> Array:
    """A soft threshold: 0 at the first end, 1 at the second, and straight between."""
    return jnp.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def smoothstep(share: AnyArray) -> AnyArray:
    """Bend a share from 0 to 1 so that it is level at both ends."""
    return share * share * (3 - 2 * share)


def power(base: Array, exponent: float | Array) -> Array:
    """`base**exponent` for a positive base, else 0. Its gradient is finite at 0 too."""
    positive = base > TINY
    return jnp.where(positive, jnp.exp(exponent * jnp.log(jnp.where(positive, base, 1))), 0)


def greatest(values: Array, axis: int | None = None) -> Array:
    """`max`, with a safe gradient.

    A plain one is NaN if XLA computes the values a second time for it, and rounds them differently.
    """
    return settle(values).max(axis)


@jax.custom_jvp
def greatest_of_each(rows: Sequence[Float[Array, " values"]]) -> Float[Array, " rows"]:
    """`greatest` of several rows, in one pass that stores none of them."""
    return reduce_each(jnp.maximum, -jnp.inf, rows)


greatest_of_each.defjvp(partial(jax.jvp, lambda rows: greatest(jnp.stack(rows), 1)))


def _counts(masks: Sequence[Mask]) -> Int[Array, " masks"]:
    return reduce_each(jnp.add, 0, [mask.astype(jnp.int32) for mask in masks])


def stride_of(shape: Sequence[int]) -> int:
    """The spacing of `sample`. It is odd, so that it sees each colour of a sensor's mosaic."""
    return next(s for s in itertools.count(1, 2) if -(-shape[0] // s) * -(-shape[1] // s) <= SAMPLE)


def sample(image: AnyArray) -> AnyArray:
    """An even grid of an image's pixels."""
    stride = stride_of(image.shape)
    return image[::stride, ::stride]


def order_statistics(values: Float[Array, "..."], ranks: Int[ArrayLike, " count"]) -> Array:
    """The values that sorting would put at a few `ranks`, from 0, found by bisecting their bits."""
    values, ranks = settle(values.ravel()), jnp.asarray(ranks)
    bits = jax.lax.bitcast_convert_type(jax.lax.stop_gradient(values).astype("f4"), jnp.uint32)
    top = jnp.uint32(2**31)
    keys = jnp.where(bits >= top, ~bits, bits | top)  # integers in the order of the floats

    def try_bit(bit: Array, found: Array) -> Array:
        trials = found | (top >> bit.astype(jnp.uint32))
        below = _counts([keys < trial for trial in trials])
        return jnp.where(below <= ranks, trials, found)

    start = loop_start(jnp.zeros(ranks.shape, jnp.uint32), keys, ranks)
    found = jax.lax.fori_loop(0, 32, try_bit, start)
    return jnp.max(jnp.where(keys == found[:, None], values, -jnp.inf), 1)


def quantiles(
    image: Float[Array, "height width *channels"],
    *shares: float,
    where: Mask | None = None,
    interpolated: bool = False,
) -> list[Array]:
    """For each share, the value of rank `count * share` among `sample(image)`, counting from 1.

    Only samples that `where` marks count, and if there are none the result is 0.
    The rank is rounded unless `interpolated`, which gives the shares a derivative too.
    """
    values = settle(sample(image if where is None else jnp.where(where, image, jnp.inf)).ravel())
    count = values.size if where is None else sample(where).sum(dtype=float)
    places = jnp.maximum(count * jnp.array(shares) - 1, 0)
    ranks = (places if interpolated else places + 0.5).astype(jnp.int32)
    found = jnp.where(count > 0, order_statistics(values, ranks), 0)
    if interpolated:
        above = values > found[:, None]
        # The next rank holds a larger value only if no equal one follows.
        is_last = (values.size - _counts(list(above)) == ranks + 1) & (ranks + 1 < count)
        following = jnp.min(jnp.where(above, values, jnp.inf), 1)
        found += (places - ranks) * jnp.where(is_last, following - found, 0)
    return list(found)


def share_out(
    positions: Array, nodes: int, weights: Sequence[Array], row: Array | int = 0, rows: int = 1
) -> Float[Array, "weights rows nodes"]:
    """Sum each kind of weight in a table, by each sample's `row` and its position along the row.

    A sample is split between the two nearest nodes, so that the sums have a derivative.
    """
    positions = jnp.clip(positions, 0, nodes - 1)
    below, lanes = jnp.minimum(positions.astype(jnp.int32), nodes - 2), jnp.arange(2 * len(weights))
    # One scatter of a few adjacent numbers costs no more than that of one number.
    upper, shares = (positions - below)[..., None], weights[0][..., None]
    for kind, weight in enumerate(weights[1:], 1):
        shares = jnp.where(lanes // 2 == kind, weight[..., None], shares)
    table = jnp.zeros((rows * nodes, len(lanes)))
    table = table.at[row * nodes + below].add(
        shares * jnp.where(lanes % 2, upper, 1 - upper),
        mode="promise_in_bounds",
        wrap_negative_indices=False,
    )
    sums = table[:, ::2] + jnp.pad(table[:-1, 1::2], [(1, 0), (0, 0)])
    return sums.T.reshape(-1, rows, nodes)


def histogram(positions: Float[Array, "..."], bins: int, where: Mask) -> Float[Array, " bins"]:
    """How many `positions` are in each unit interval from 0, as `share_out` counts them."""
    return share_out(positions - 0.5, bins, [where])[0, 0]


def running_total(counts: Float[Array, "... bins"]) -> Float[Array, "... bins"]:
    """`cumsum` along the last axis, which as one product compiles sooner."""
    return jnp.matmul(counts, jnp.tri(counts.shape[-1]).T, precision="highest")


def place_of_quantile(counts: Float[Array, "*rows bins"], share: float) -> Float[Array, "*rows"]:
    """The position, from 0 to `bins`, below which each histogram holds `share` of its count."""
    up_to = running_total(counts)
    short = share * up_to[..., -1:] - (up_to - counts)
    return jnp.clip(short / (counts + NEARLY_EMPTY), 0, 1).sum(-1)
