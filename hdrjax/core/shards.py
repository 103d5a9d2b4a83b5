"""Dividing a list of jobs among the tasks of a job array."""

from collections.abc import Sequence
from typing import TypeVar

from hdrjax.core.errors import InputError

T = TypeVar("T")
Shard = tuple[int, int]
"""A task's index, from 0, and the count of tasks."""


def share_of(jobs: Sequence[T], shard: Shard | None) -> list[T]:
    """Every `count`-th job, so that neighbours, which tend to cost alike, go to different tasks."""
    index, count = shard or (0, 1)
    if not 0 <= index < count:
        raise InputError(
            f"there is no shard {index}/{count}; its index must be from 0 to under its count"
        )
    return list(jobs[index::count])
