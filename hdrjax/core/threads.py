"""The one place that starts threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
AHEAD = 2
"""Jobs drawn for each worker, so that none waits while an earlier, longer job finishes."""
MOST_THREADS = 8
"""For one job. More would mostly wait for memory, or for the interpreter's lock."""
_this_thread = threading.local()


def cores() -> int:
    """The cores that this process may use, which under a scheduler are not all of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_a_new_thread(function: Callable[[T], U], item: T) -> U:
    """One call, free of all that the caller's thread has in force, such as JAX's trace and mesh."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, item).result()


def drawn_ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """The same items, each given only once `count` more have been drawn."""
    waiting: deque[T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def in_threads(function: Callable[[T], U], items: Iterable[T], workers: int) -> Iterator[U]:
    """A lazy `map`, in order, with up to `workers` calls at once.

    Items are drawn only as they are needed. Pools never nest: called from a worker, it runs in
    that worker. A single item runs in the caller's thread, and so may start workers itself.
    """
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) < 2 or hasattr(_this_thread, "is_worker"):
        yield from map(function, chain(first, rest))
        return
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_this_thread, "is_worker", True))
    waiting: deque[Future[U]] = deque(pool.submit(function, first.pop(0)) for _ in range(2))
    try:
        for item in rest:
            waiting.append(pool.submit(function, item))
            if len(waiting) >= AHEAD * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_all_cores(function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """`map` for work in NumPy or in a codec. Each call sees the caller's `np.errstate`."""
    context, workers = copy_context(), min(cores(), MOST_THREADS)
    return list(in_threads(lambda item: context.copy().run(function, item), items, workers))


def both_at_once(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """The results of two calls, of which the second is in the caller's thread."""
    with ThreadPoolExecutor(1) as pool:
        pending, own = pool.submit(first), second()
        return pending.result(), own


class Room:
    """Lets jobs in while their sizes fit, so that memory does not grow with the count of workers.

    A job learns its size only once it has begun. Until then it counts as the last one that did.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = self._expected = capacity
        self._sizes: dict[object, int] = {}
        self._changed = threading.Condition()

    def has_space(self) -> bool:
        """Whether another job may begin. An empty room takes one of any size."""
        return not self._sizes or sum(self._sizes.values()) + self._expected <= self._capacity

    @contextmanager
    def entered(self) -> Iterator[Callable[[int], None]]:
        """Wait for space. The job tells its sizes to the function that this gives, and counts as
        the largest of them.
        """
        told: list[int] = []

        def tell(size: int) -> None:
            told.append(size)
            with self._changed:
                self._sizes[tell] = self._expected = max(told)
                self._changed.notify_all()

        with self._changed:
            self._changed.wait_for(self.has_space)
            self._sizes[tell] = self._expected
        try:
            yield tell
        finally:
            with self._changed:
                del self._sizes[tell]
                self._changed.notify_all()
