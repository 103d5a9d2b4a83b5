"""Formulas of whole images that run at any size with no new compilation.

Such a formula is written once, as stages. What treats each pixel or each neighbourhood alike goes
through `in_tiles`, and what lies between, such as a mean or a Fourier transform, uses `namespace`.
Given NumPy arrays, it then runs as small programs of one shape and as NumPy. Given JAX arrays, it
is ordinary JAX code, which compiles into one program and has gradients.
"""

from collections.abc import Callable, Hashable
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.core import devices, programs
from hdrjax.core.batches import Tree, is_on_host, run_whole
from hdrjax.core.cpu import aligned_empty
from hdrjax.core.executor import SMALL, TILE_WORKERS
from hdrjax.core.tiling import Place

T = TypeVar("T")
SIDE, SMALL_SIDE = 256, 64
"""Of the part of a tile that gives results. A small plane, such as a pyramid's top, would be mostly
padding in a large tile, and a large one would spend its time starting small ones."""
CANVAS_STEP = 1024
"""Padding to a multiple of this costs a small part of what compiling for the size would."""


class Halved(NamedTuple):
    """Planes with a value for every second row and column, as a pyramid's next level has."""

    planes: Tree


def namespace(*arrays: Any) -> Any:
    """`jax.numpy` if any of the arrays is JAX's, else `numpy`."""
    return jnp if any(isinstance(each, jax.Array) for each in arrays) else np


def run_in_stages(
    function: Callable[..., T],
    images: tuple[Any, ...],
    shared: tuple[Tree, ...] = (),
    **options: Any,
) -> T:
    """`run_whole`, but on a CPU NumPy images compile nothing for their size.

    A batch goes image by image, unless its images are small or there are several devices.
    """
    if devices.on_accelerator() or not is_on_host(images, shared):
        return run_whole(function, images, shared, **options)
    if images[0].ndim > 3:
        if devices.has_room_to_overlap() or np.prod(images[0].shape[-3:-1]) <= SMALL:
            return run_whole(function, images, shared, **options)
        each = [
            run_in_stages(function, own, shared, **options) for own in zip(*images, strict=True)
        ]
        return jax.tree.map(lambda *results: np.stack(results), *each)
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


def _window(axis: int, corner: Any, shape: Any) -> tuple[Any, ...]:
    spans = tuple(slice(max(at, 0), at + side) for at, side in zip(corner, shape, strict=True))
    return (..., *spans) if axis else spans


def _size(planes: Any, axis: int) -> np.ndarray:
    return np.array(planes.shape[axis:][:2])


def _resized(planes: np.ndarray, axis: int, size: Any) -> np.ndarray:
    return planes.reshape(*planes.shape[:axis], *size, *planes.shape[axis:][2:])


def _cut(planes: np.ndarray, axis: int, corner: Any, shape: Any, edges: Any) -> np.ndarray:
    """One tile, padded where it lies outside the planes."""
    part, before = planes[_window(axis, corner, shape)], np.maximum(-corner, 0)
    if part.shape[axis:][:2] == tuple(shape):
        return part
    widths = np.zeros((part.ndim, 2), int)
    widths[axis:][:2] = np.c_[before, shape - before - _size(part, axis)]
    padded: np.ndarray = np.pad(part, widths, edges or "constant")
    return padded


def _spacings(tree: Tree) -> list[int]:
    """For each array, how many pixels of the image lie from one of its own to the next."""
    parts = jax.tree.leaves(tree, lambda part: isinstance(part, Halved))
    return [1 + isinstance(part, Halved) for part in parts for _ in jax.tree.leaves(part)]


def _over_tiles(
    run: Callable[[Tree, Place], Tree], planes: Tree, axis: int, core: Any, reach: int, edges: Any
) -> Tree:
    """With no `edges`, the planes have a margin of `reach`, which gives no results."""
    (leaves, tree), spacings = jax.tree.flatten(planes), _spacings(planes)
    size, shape = _size(leaves[0], axis) - (0 if edges else 2 * reach), core + 2 * reach
    wholes: list[np.ndarray] = []  # made once the first tile shows their types

    def fill(corner: np.ndarray) -> Tree:
        origin = corner - (reach if edges else 0)
        tiles = [
            _cut(leaf, axis, origin // apart, shape // apart, edges)
            for leaf, apart in zip(leaves, spacings, strict=True)
        ]
        results = run(jax.tree.unflatten(tree, tiles), Place(*origin.tolist(), *size.tolist()))
        parts, kinds = jax.tree.flatten(results)
        for index, apart in enumerate(_spacings(results)):
            part = np.asarray(parts[index])
            if index == len(wholes):
                full = (*part.shape[:axis], *-(-size // apart), *part.shape[axis:][2:])
                wholes.append(aligned_empty(full, part.dtype))
            target = wholes[index][_window(axis, corner // apart, core // apart)]
            margin = (_size(part, axis) - core // apart) // 2
            target[...] = part[_window(axis, margin, _size(target, axis))]
        return kinds

    first, *rest = np.array(list(product(*map(range, (0, 0), size, core))))
    kinds = fill(first)
    list(devices.on_this_device(fill, rest, TILE_WORKERS))
    return jax.tree.unflatten(kinds, wholes)


def in_tiles(
    function: Callable[..., T],
    planes: tuple[Tree, ...],
    shared: tuple[Tree, ...] = (),
    *,
    reach: int = 0,
    edges: str | None = None,
    channels_last: bool = False,
    placed: bool = False,
    side: int | None = None,
    **options: Hashable,
) -> T:
    """`function(*planes, *shared, **options)`, which for NumPy planes runs in tiles of one shape.

    Args:
        function: It must be the same object from call to call.
        planes: Arrays of one size, whose last two axes are rows and columns, as its results' are.
            With a `reach`, any but the first may be `Halved`, and so may results.
        shared: What each tile gets whole.
        reach: How many pixels away a result may depend on.
        edges: The mode of `numpy.pad` by which `function` sees past the edges. With none, it gives
            results only where it need not.
        channels_last: Whether rows and columns are instead the first two axes.
        placed: Whether `function` takes the tile's `Place`, as `place`.
        side: Of the part of a tile that gives results. By default it suits the planes' size.
        options: Each value is compiled for.
    """
    axis = 0 if channels_last else -2
    if not is_on_host(planes, shared):
        whole = (
            {"place": Place(0, 0, *jax.tree.leaves(planes)[0].shape[axis:][:2])} if placed else {}
        )
        return function(*planes, *shared, **whole, **options)
    program, size = _program(function, *options.items()), _size(jax.tree.leaves(planes)[0], axis)
    side = side or (SMALL_SIDE if size.prod() <= SIDE * SMALL_SIDE else SIDE)

    def run(tiles: Tree, place: Place) -> T:
        return program(*tiles, *shared, **({"place": place} if placed else {}))

    if reach or placed:
        results: T = _over_tiles(run, planes, axis, np.array([side, side]), reach, edges)
        return results
    row = jax.tree.map(lambda x: _resized(x, axis, (1, size.prod())), planes)  # it needs no padding
    results = _over_tiles(run, row, axis, np.array([1, side**2]), 0, None)
    shaped: T = jax.tree.map(lambda x: _resized(x, axis, size), results)
    return shaped


def _canvas_step(side: float) -> int:
    return next((step for step in (SMALL_SIDE, SIDE) if side <= step), CANVAS_STEP)


def on_canvas(function: Callable[..., Any], plane: Any, *shared: Tree) -> Any:
    """`function(plane, *shared, place=...)`, for a step that tiles cannot do, such as a solve.

    A NumPy plane is extended to a size that many share, and the result is cut back to its own.
    """
    place = Place(0, 0, *plane.shape)
    if not is_on_host(plane, shared):
        return function(plane, *shared, place=place)
    # A thin strip is not widened to a whole step.
    steps = [_canvas_step(min(size, plane.size**0.5)) for size in plane.shape]
    canvas = np.pad(plane, [(0, spare) for spare in -np.array(plane.shape) % steps], "edge")
    result = _program(function)(canvas, *shared, place=place)
    return np.asarray(result)[: place.height, : place.width]
