"""Runs a function of whole images as one compiled program, over a batch and over devices."""

import math
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from itertools import cycle
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from hdrjax.core import devices, programs

T = TypeVar("T")
Tree = Any
PROGRAMS = 64
"""How many whole-image programs are kept. Each holds hundreds of memory maps."""
PART_VALUES = 2**26
"""The most values in a part of a NumPy batch, unless one image has more: ten frames of 1080p."""


def is_on_host(images: Tree, others: Tree = ()) -> bool:
    """Whether images are NumPy arrays, and nothing that goes with them is being traced."""
    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(others))
    return not traced and all(isinstance(leaf, np.ndarray) for leaf in jax.tree.leaves(images))


def over_batch(function: Callable[..., T], axes: int) -> Callable[..., T]:
    """Map a function over the first `axes` axes of its positional arguments.

    If they are sharded over a mesh's explicit axes, each device takes its own images, whole.
    """
    for _ in range(axes):
        function = jax.vmap(function)

    def mapped(*trees: Tree) -> T:
        shardings = [jax.typeof(leaf).sharding for leaf in jax.tree.leaves(trees)]
        sharding = max(shardings, key=lambda each: (any(each.spec), bool(each.mesh.explicit_axes)))
        if not sharding.mesh.explicit_axes:
            return function(*trees)
        mesh, spec = sharding.mesh, PartitionSpec(*tuple(sharding.spec)[:axes])
        with jax.sharding.use_abstract_mesh(mesh):
            if not any(spec):  # or a caller's `vmap` hides the sharded axis, so XLA must place it
                return jax.sharding.auto_axes(function, out_sharding=spec)(*trees)
            shards = jax.shard_map(function, in_specs=spec, out_specs=spec, check_vma=False)
            return shards(*jax.reshard(trees, NamedSharding(mesh, spec)))

    return mapped


def _for_batch(
    function: Callable[..., T],
    options: tuple[tuple[str, Hashable], ...],
    axes: int,
    batched: tuple[Tree, ...],
    shared: tuple[Tree, ...],
) -> T:
    return over_batch(lambda *own: function(*own, *shared, **dict(options)), axes)(*batched)


@lru_cache(PROGRAMS)
def _program(
    function: Callable[..., T], options: tuple[tuple[str, Hashable], ...], axes: int, _: Hashable
) -> Callable[[tuple[Tree, ...], tuple[Tree, ...]], T]:
    return programs.jit(partial(_for_batch, function, options, axes))


def _in_parts(
    program: Callable[[tuple[Tree, ...], tuple[Tree, ...]], T],
    batched: tuple[Tree, ...],
    shared: tuple[Tree, ...],
) -> T:
    """The devices take parts in turn. No call waits, so a part goes up while others compute."""
    images, turns = batched[0], devices.available()
    size = min(math.ceil(len(images) / len(turns)), max(PART_VALUES // images[0].size, 1))
    results = []
    for start, device in zip(range(0, len(images), size), cycle(turns)):
        with jax.default_device(device):
            results.append(
                program(jax.tree.map(lambda x, at=start: x[at:][:size], batched), shared)
            )
    together: T = jax.tree.map(lambda *parts: jnp.concatenate(parts), *results)
    return together


def run_whole(
    function: Callable[..., T],
    batched: tuple[Tree, ...],
    shared: tuple[Tree, ...] = (),
    *,
    batch_axes: int | None = None,
    **options: Hashable,
) -> T:
    """`function(*own, *shared, **options)` for each image of a batch, as one compiled program.

    The first of `batched` is the images, and the rest have the same batch axes: all but its last
    three, unless `batch_axes` counts them. The program is kept by `function`, which must be the
    same object from call to call.
    """
    shape = batched[0].shape
    kind = (shape, jax.tree.structure((batched, shared)))
    axes = max(len(shape) - 3, 0) if batch_axes is None else batch_axes
    program = _program(function, tuple(options.items()), axes, kind)
    if axes and is_on_host(batched, shared) and devices.has_room_to_overlap():
        return _in_parts(program, batched, shared)
    return program(batched, shared)
