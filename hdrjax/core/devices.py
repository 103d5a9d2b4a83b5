"""Which device a job runs on, and how jobs share the devices of one machine."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import jax

from hdrjax.core.threads import in_a_new_thread, in_threads

T = TypeVar("T")
U = TypeVar("U")
JOBS_FOR_AN_ACCELERATOR = 2
"""While it computes one, the other goes up or comes down."""


def available() -> list[Any]:
    """All local devices, unless `jax.default_device` has chosen one."""
    chosen = jax.config.jax_default_device
    if chosen is None or isinstance(chosen, str):
        return list(jax.local_devices(backend=chosen))
    return [chosen]


def is_accelerator(device: Any) -> bool:
    """Whether a device has memory of its own, so that each copy to it or from it costs time."""
    return bool(device.platform != "cpu")


def on_accelerator() -> bool:
    """Whether work that starts here runs on an accelerator."""
    return is_accelerator(available()[0])


def on_cpu() -> AbstractContextManager[Any]:
    """For work between a NumPy array and a file, which is not worth a trip to an accelerator."""
    allowed = jax.config.jax_platforms or "cpu"
    if not on_accelerator() or "cpu" not in allowed.split(","):
        return nullcontext()
    context: AbstractContextManager[Any] = jax.default_device(jax.local_devices(backend="cpu")[0])
    return context


def has_room_to_overlap() -> bool:
    """Whether a batch gains by going in parts. One CPU device has nothing to copy or to share."""
    return len(available()) > 1 or on_accelerator()


def to_device(tree: T) -> T:
    """Arrays that may be kept, and used anywhere later, whatever trace or mesh is in force now."""
    put = jax.default_device(jax.config.jax_default_device)(jax.device_put)
    return in_a_new_thread(put, tree)


def _taking_turns(
    function: Callable[[T], U], items: Iterable[T], workers: int, devices: list[Any]
) -> Iterator[U]:
    def call(numbered: tuple[int, T]) -> U:
        with jax.default_device(devices[numbered[0] % len(devices)]), jax.core.eval_context():
            return function(numbered[1])

    return in_threads(call, enumerate(items), workers)


def on_this_device(function: Callable[[T], U], items: Iterable[T], workers: int = 2) -> Iterator[U]:
    """`in_threads` on the caller's device, and outside any trace that the caller is in."""
    return _taking_turns(function, items, workers, [jax.config.jax_default_device])


def over_devices(function: Callable[[T], U], items: Iterable[T], workers: int = 1) -> Iterator[U]:
    """`on_this_device`, but the items take turns on all that are `available`."""
    if not has_room_to_overlap():
        return on_this_device(function, items, workers)
    devices, each = available(), JOBS_FOR_AN_ACCELERATOR if on_accelerator() else 1
    return _taking_turns(function, items, max(workers, each * len(devices)), devices)
