"""Data parallelism over every device of every host."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from tqdm.auto import tqdm

from hdrjax.core.batches import Tree
from hdrjax.core.errors import InputError, first_few
from hdrjax.core.threads import in_threads
from hdrjax.training import slurm, stopping

T = TypeVar("T")
AXIS = "devices"
READERS = 4
"""How many files each host reads at once, to keep a network's file system busy."""


def join_hosts(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Connect to the other processes. With no arguments, JAX asks the scheduler for them."""
    # JAX listens on every interface, which a run within one machine has no need of.
    local = coordinator is not None and coordinator.startswith(("127.", "localhost:", "[::1]"))
    # JAX's preemption service would catch SIGTERM itself, and the run would never hear of it.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            slurm.my_gpus(os.environ),
            coordinator_bind_address=coordinator if local else None,
            cluster_detection_method="deactivate" if coordinator else None,
        )
    except ValueError as error:
        raise InputError(f"cannot join the other hosts: {error}") from error


def is_leader() -> bool:
    """Whether this is the one process that writes and prints."""
    return jax.process_index() == 0


def describe() -> str:
    """The devices, in words."""
    hosts = f" on {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    return f"{jax.device_count()} x {jax.devices()[0].device_kind}{hosts}"


def from_all_hosts(values: np.ndarray) -> np.ndarray:
    """Wait for all processes, and stack their arrays."""
    return np.asarray(multihost_utils.process_allgather(values))


def any_host(flag: bool) -> bool:
    """Wait for all processes, and tell whether any raised its flag."""
    return bool(from_all_hosts(np.array(flag)).any())


def agree_on_failure(problem: str | None) -> None:
    """Wait for all processes. If any has a problem, raise in all, so that none is left waiting."""
    if any_host(problem is not None):
        raise InputError(problem or "another host stopped; its output has the cause")


def on_leader(job: Callable[[], object]) -> None:
    """Run `job` in one process while the others wait."""
    problem = None
    try:
        if is_leader():
            job()
    except InputError as error:
        problem = str(error)
    agree_on_failure(problem)


def share_out(job: Callable[[int], T], count: int, title: str) -> list[T]:
    """Do this host's share of `count` jobs in threads, and wait for the other hosts.

    All refusals are raised together. SIGTERM stops it once the jobs in hand are done.
    """

    def attempt(index: int) -> T | InputError | None:
        try:
            return None if stopping.requested.is_set() else job(index)
        except InputError as error:
            return InputError(str(error))  # whose traceback holds no image in memory

    mine = range(jax.process_index(), count, jax.process_count())
    bar = tqdm(in_threads(attempt, mine, READERS), title, len(mine), leave=False, disable=None)
    outcomes: list[Any] = list(bar)
    if any_host(stopping.requested.is_set()):
        raise stopping.Terminated
    problems = [str(outcome) for outcome in outcomes if isinstance(outcome, InputError)]
    agree_on_failure(first_few(problems) if problems else None)
    return outcomes


def my_examples(batch: int) -> np.ndarray:
    """The places in a batch that each of this process's devices computes, a row a device."""
    places = np.arange(batch).reshape(jax.process_count(), jax.local_device_count(), -1)
    return np.asarray(places[jax.process_index()])


def replicate(tree: Tree) -> Tree:
    """Give each local device its own copy."""
    count = jax.local_device_count()
    stacked = jax.tree.map(lambda x: np.broadcast_to(x, (count, *np.shape(x))), tree)
    # Under another axis name than a step's own results have, that step would compile twice.
    return jax.pmap(lambda x: x, AXIS)(stacked) if jax.tree.leaves(tree) else tree


def first_copy(tree: Tree) -> Tree:
    """Fetch one device's copy of a replicated tree."""
    return jax.tree.map(lambda x: np.array(x.addressable_data(0)).reshape(x.shape[1:]), tree)
