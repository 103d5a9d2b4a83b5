"""Batches that depend on the seed and the step alone, so that any devices can resume a run."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import Int, UInt32

from hdrjax.core.threads import in_threads
from hdrjax.training.stage import Example, Examples

T = TypeVar("T")
LOADERS = 2
"""The threads that load batches. They only cut windows from files, so two keep up."""


class Batch(NamedTuple):
    """Examples, and a random key for each, as the plain numbers that NumPy can hold."""

    examples: Example
    key_data: UInt32[np.ndarray, "*batch 2"]


@lru_cache(maxsize=4)
def _order(seed: tuple[int, ...], epoch: int, count: int) -> Int[np.ndarray, " count"]:
    return np.random.default_rng([*seed, 0, epoch]).permutation(count)


def draw(source: Examples, seed: tuple[int, ...], places: Int[np.ndarray, "*batch"]) -> Batch:
    """Load the examples at these places in an endless stream of shuffled epochs.

    The 0 or 1 after `seed` keeps an epoch's random numbers apart from an example's.
    """

    def one(place: int) -> Batch:
        epoch, within = divmod(place, source.images)
        rng = np.random.default_rng([*seed, 1, place])
        key_data = rng.integers(2**32, size=2, dtype=np.uint32)
        return Batch(source.load(_order(seed, epoch, source.images)[within], rng), key_data)

    def stack(*leaves: np.ndarray) -> np.ndarray:
        return np.stack(leaves).reshape(places.shape + np.shape(leaves[0]))

    batch: Batch = jax.tree.map(stack, *map(one, places.ravel().tolist()))
    return batch


def prefetched(load: Callable[[int], T], steps: Iterable[int]) -> Iterator[T]:
    """Load the next few steps' batches in threads while the devices work."""
    return in_threads(load, steps, LOADERS)
