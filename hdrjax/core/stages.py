"""Formulas of whole images that run at any size with no new compilation.

Such a formula is written once, as stages. What treats each pixel or each neighbourhood alike goes
through `in_tiles`, and what lies between, such as a mean or a Fourier transform, uses `namespace`.
Given NumPy arrays, it then runs as small programs of one shape and as NumPy. Given JAX arrays, it
is ordinary JAX code, which compiles into one program and has gradients.
"""

from collections.abc import Callable, Hashable
from functools import cache, partial
from itertools import product
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.core import devices, programs
from hdrjax.core.batches import Tree, is_on_host, run_whole
from hdrjax.core.executor import TILE_WORKERS

T = TypeVar("T")
SIDE, SMALL_SIDE = 256, 64
"""Of the part of a tile that gives results. A small plane, such as a pyramid's top, would be mostly
padding in a large tile, and a large one would spend its time starting small ones."""


def namespace(*arrays: Any) -> Any:
    """`jax.numpy` if any of the arrays is JAX's, else `numpy`."""
    return jnp if any(isinstance(each, jax.Array) for each in arrays) else np


def run_in_stages(
    function: Callable[..., T],
    images: tuple[Any, ...],
    shared: tuple[Tree, ...] = (),
    **options: Any,
) -> T:
    """`run_whole`, but on a CPU single NumPy images compile nothing for their size."""
    if devices.on_accelerator() or images[0].ndim > 3 or not is_on_host(images, shared):
        return run_whole(function, images, shared, **options)
    with np.errstate(all="ignore"), jax.core.eval_context():  # as XLA does, pass NaN on in silence
        return function(*images, *shared, **options)


def in_turn(function: Callable[[Any], T], stacked: Any) -> T:
    """`jax.lax.map`, which for a NumPy array takes two items at a time."""
    if isinstance(stacked, np.ndarray):
        done = devices.on_this_device(np.errstate(all="ignore")(function), stacked)
        results: T = jax.tree.map(lambda *each: np.stack(each), *done)
    else:
        results = jax.lax.map(function, stacked)
    return results


@cache
def _program(function: Callable[..., T], *options: tuple[str, Hashable]) -> Callable[..., T]:
    return programs.jit(partial(function, **dict(options)))


def _padded(planes: np.ndarray, axis: int, margins: Any, mode: Any) -> np.ndarray:
    """Pad the two axes from `axis` on."""
    widths = np.zeros((planes.ndim, 2), int)
    widths[axis:][:2] = margins
    return np.pad(planes, widths, mode) if widths.any() else planes


def _window(axis: int, corner: Any, shape: Any) -> tuple[Any, ...]:
    spans = tuple(slice(start, start + side) for start, side in zip(corner, shape, strict=True))
    return (..., *spans) if axis else spans


def _size(planes: Any, axis: int) -> np.ndarray:
    return np.array(planes.shape[axis:][:2])


def _resized(planes: np.ndarray, axis: int, size: Any) -> np.ndarray:
    return planes.reshape(*planes.shape[:axis], *size, *planes.shape[axis:][2:])


def _over_tiles(
    run: Callable[[Tree], Tree], planes: Tree, axis: int, core: np.ndarray, reach: int
) -> Tree:
    """The planes have a margin of `reach`, which gives no results."""
    size, shape = _size(jax.tree.leaves(planes)[0], axis) - 2 * reach, core + 2 * reach

    def results_at(corner: tuple[int, ...]) -> Tree:
        def cut(whole: np.ndarray) -> np.ndarray:
            part = whole[_window(axis, corner, shape)]
            return _padded(part, axis, np.outer(shape - _size(part, axis), [0, 1]), "constant")

        return jax.device_get(run(jax.tree.map(cut, planes)))

    def empty(part: np.ndarray) -> np.ndarray:
        rest = part.shape[axis:][2:]
        return np.empty((*part.shape[:axis], *size, *rest), part.dtype)

    def paste(corner: tuple[int, ...], whole: np.ndarray, part: np.ndarray) -> None:
        target = whole[_window(axis, corner, core)]
        margin = (_size(part, axis) - core) // 2
        target[...] = part[_window(axis, margin, _size(target, axis))]

    corners, results = list(product(*map(range, (0, 0), size, core))), None
    for corner, parts in zip(
        corners, devices.on_this_device(results_at, corners, TILE_WORKERS), strict=True
    ):
        results = jax.tree.map(empty, parts) if results is None else results
        jax.tree.map(partial(paste, corner), results, parts)
    return results


def in_tiles(
    function: Callable[..., T],
    planes: tuple[Tree, ...],
    shared: tuple[Tree, ...] = (),
    *,
    reach: int = 0,
    edges: str | None = None,
    channels_last: bool = False,
    **options: Hashable,
) -> T:
    """`function(*planes, *shared, **options)`, which for NumPy planes runs in tiles of one shape.

    Args:
        function: It treats all places alike, and must be the same object from call to call.
        planes: Arrays of one size, whose last two axes are rows and columns, as its results' are.
        shared: What each tile gets whole.
        reach: How many pixels away a result may depend on.
        edges: The mode of `numpy.pad` by which `function` sees past the edges. With none, it gives
            results only where it need not.
        channels_last: Whether rows and columns are instead the first two axes.
        options: Each value is compiled for.
    """
    if not is_on_host(planes, shared):
        return function(*planes, *shared, **options)
    program, axis = _program(function, *options.items()), 0 if channels_last else -2
    size = _size(jax.tree.leaves(planes)[0], axis)
    side = SMALL_SIDE if size.prod() <= SIDE * SMALL_SIDE else SIDE

    def run(tiles: Tree) -> T:
        return program(*tiles, *shared)

    if reach:
        if edges:
            planes = jax.tree.map(lambda x: _padded(x, axis, reach, edges), planes)
        results: T = _over_tiles(run, planes, axis, np.array([side, side]), reach)
        return results
    row = jax.tree.map(lambda x: _resized(x, axis, (1, size.prod())), planes)  # it needs no padding
    results = _over_tiles(run, row, axis, np.array([1, side**2]), 0)
    shaped: T = jax.tree.map(lambda x: _resized(x, axis, size), results)
    return shaped
