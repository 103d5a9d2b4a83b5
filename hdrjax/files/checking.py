"""Checking all of a data set's files before a long job, so that it does not stop hours later."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from tqdm.auto import tqdm

from hdrjax.core.errors import InputError, first_few
from hdrjax.core.threads import in_threads

T = TypeVar("T")
U = TypeVar("U")


def check_all(check: Callable[[T], U], items: Sequence[T], workers: int) -> list[U]:
    """`check` of each item. All that it refuses are refused together."""
    problems: set[str] = set()

    def attempt(item: T) -> list[U]:
        try:
            return [check(item)]
        except InputError as error:
            problems.add(str(error))
            return []

    attempts = in_threads(attempt, items, workers)
    outcomes = tqdm(attempts, "checking", len(items), leave=False, disable=None)
    results = [result for outcome in outcomes for result in outcome]
    if problems:
        raise InputError(first_few(sorted(problems)))
    return results
