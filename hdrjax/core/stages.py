"""Formulas of whole images that run at any size with no new compilation.

Such a formula is written once, as stages. What treats each pixel or each neighbourhood alike goes
through `in_tiles`, and what lies between, such as a mean or a Fourier transform, uses `namespace`.
Given NumPy arrays, it then runs as small programs of one shape and as NumPy. Given JAX arrays, it
is ordinary JAX code, which compiles into one program and has gradients.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import cache, partial
from itertools import chain, product
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.core import devices, programs
from hdrjax.core.batches import Tree, is_on_host, run_whole
from hdrjax.core.cpu import aligned_empty
from hdrjax.core.executor import SMALL, TILES_AHEAD, store_tiles
from hdrjax.core.threads import drawn_ahead
from hdrjax.core.tiling import Place

T = TypeVar("T")
Pair = tuple[int, int]
SIDE, SMALL_SIDE = 256, 64
"""The side of a tile without its margin, for large and for small planes. A small plane would be
mostly padding in a large tile, and a large plane would spend its time starting small tiles."""
CANVAS_STEP = 1088
"""Padding to a multiple of this costs a small part of what compiling for the size would. It holds
both 1024 pixels and video's 1080, and most images are near a multiple of one of those."""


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


def _size(planes: Any, axis: int) -> Pair:
    rows, columns = planes.shape[axis:][:2]
    return rows, columns


def _with_size(planes: Any, axis: int, size: Iterable[int]) -> tuple[int, ...]:
    """The planes' shape, but for their rows and columns."""
    return (*planes.shape[:axis], *size, *planes.shape[axis:][2:])


def _window(planes: np.ndarray, axis: int, top: int, left: int, size: Pair) -> np.ndarray:
    """A view of as much of a rectangle as lies inside the planes."""
    spans = slice(max(top, 0), top + size[0]), slice(max(left, 0), left + size[1])
    return planes[(..., *spans) if axis else spans]


def _cut(planes: np.ndarray, axis: int, top: int, left: int, size: Pair, edges: Any) -> np.ndarray:
    """One tile, padded where it lies outside the planes."""
    part, above, before = _window(planes, axis, top, left, size), max(-top, 0), max(-left, 0)
    rows, columns = _size(part, axis)
    if (rows, columns) == size:
        return part
    if edges in (None, "constant"):  # in a tenth of the time of `np.pad`
        tile = np.zeros(_with_size(part, axis, size), part.dtype)
        _window(tile, axis, above, before, (rows, columns))[...] = part
        return tile
    widths = np.zeros((part.ndim, 2), int)
    widths[axis:][:2] = (above, size[0] - above - rows), (before, size[1] - before - columns)
    padded: np.ndarray = np.pad(part, widths, edges)
    return padded


def _spacings(tree: Tree) -> list[int]:
    """For each array, how many pixels of the image lie from one of its own to the next."""
    parts = jax.tree.leaves(tree, lambda part: isinstance(part, Halved))
    return [1 + isinstance(part, Halved) for part in parts for _ in jax.tree.leaves(part)]


def _over_tiles(
    run: Callable[[Tree, Place], Tree], planes: Tree, axis: int, core: Pair, reach: int, edges: Any
) -> Tree:
    """Each tile gives `core` results. With no `edges`, the planes' margin of `reach` gives none."""
    (leaves, tree), spacings = jax.tree.flatten(planes), _spacings(planes)
    height, width = (size - (0 if edges else 2 * reach) for size in _size(leaves[0], axis))
    rows, columns = (side + 2 * reach for side in core)

    def start(corner: Pair) -> tuple[Pair, Tree]:
        top, left = (at - (reach if edges else 0) for at in corner)
        tiles = [
            _cut(leaf, axis, top // apart, left // apart, (rows // apart, columns // apart), edges)
            for leaf, apart in zip(leaves, spacings, strict=True)
        ]
        return corner, run(jax.tree.unflatten(tree, tiles), Place(top, left, height, width))

    def store(started: tuple[Pair, Tree]) -> None:
        corner, results = started
        for part, (whole, apart) in zip(jax.tree.leaves(results), wholes, strict=True):
            kept = core[0] // apart, core[1] // apart
            target = _window(whole, axis, corner[0] // apart, corner[1] // apart, kept)
            margin = (_size(part, axis)[0] - kept[0]) // 2
            target[...] = _window(np.asarray(part), axis, margin, margin, _size(target, axis))

    def room_for(part: Any, apart: int) -> tuple[np.ndarray, int]:
        size = -(-height // apart), -(-width // apart)
        return aligned_empty(_with_size(part, axis, size), part.dtype), apart

    corners = product(range(0, height, core[0]), range(0, width, core[1]))
    corner, first = next(started := drawn_ahead(map(start, corners), TILES_AHEAD))
    wholes = [*map(room_for, jax.tree.leaves(first), _spacings(first))]
    store_tiles(store, chain([(corner, first)], started))
    return jax.tree.unflatten(jax.tree.structure(first), [whole for whole, _ in wholes])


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
        function: Its program is kept by identity, so it must not be made anew for each call.
        planes: Arrays of one size, whose last two axes are rows and columns, as its results' are.
            With a `reach`, any but the first may be `Halved`, and so may results.
        shared: What each tile gets whole.
        reach: How many pixels away a result may depend on.
        edges: The mode of `numpy.pad` by which `function` sees past the edges. With none, it gives
            results only where it need not.
        channels_last: Whether rows and columns are instead the first two axes.
        placed: Whether `function` takes the tile's `Place`, as `place`.
        side: A tile's side without its margin. By default it suits the planes' size.
        options: Static keywords of `function`. Each new value compiles a new program.
    """
    axis = 0 if channels_last else -2
    size = _size(jax.tree.leaves(planes)[0], axis)
    if not is_on_host(planes, shared):
        whole = {"place": Place(0, 0, *size)} if placed else {}
        return function(*planes, *shared, **whole, **options)
    program = _program(function, *options.items())
    side = side or (SMALL_SIDE if math.prod(size) <= SIDE * SMALL_SIDE else SIDE)

    def run(tiles: Tree, place: Place) -> T:
        return program(*tiles, *shared, **({"place": place} if placed else {}))

    def reshaped(tree: Tree, size: Pair) -> Any:
        return jax.tree.map(lambda x: x.reshape(_with_size(x, axis, size)), tree)

    if reach or placed:
        results: T = _over_tiles(run, planes, axis, (side, side), reach, edges)
    else:  # as one row, only the last tile is padded
        row = reshaped(planes, (1, math.prod(size)))
        results = reshaped(_over_tiles(run, row, axis, (1, side**2), 0, None), size)
    return results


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
