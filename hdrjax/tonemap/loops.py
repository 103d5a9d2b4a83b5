"""Loops that skip needless steps, and yet have gradients and work on batches."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from hdrjax.core.shapes import Scalar, loop_start

Flag = Bool[Array, ""]
Progress = tuple[Array, Scalar]
"""A state, and how far to go on from it, from 0 to 1."""


@jax.custom_batching.custom_vmap
def for_any_image(flag: Flag) -> Flag:
    """The flag, or under `vmap` whether any is set.

    A `cond` on it can still skip work. One on a batch of flags runs both branches, and fails inside
    `shard_map`.
    """
    return flag


@for_any_image.def_vmap
def _(size: int, batched: list[bool], flags: Array) -> tuple[Flag, bool]:
    return for_any_image(flags.any()), False


def repeat(step: Callable[[Array, Any], Progress], most: int, start: Array, given: Any) -> Array:
    """Take `step(state, given)` until it says to stop, at most `most` times.

    A step may be taken in part, so the result need not jump when the count of steps changes.
    """

    def advance(state: Array, going: Scalar) -> Progress:
        new, further = step(state, given)
        return state + going * (new - state), going * further

    def advance_if_going(_: int, progress: Progress) -> Progress:
        return jax.lax.cond(for_any_image(progress[1] > 0), advance, lambda *same: same, *progress)

    return jax.lax.fori_loop(0, most, advance_if_going, loop_start((start, jnp.ones(())), given))[0]
