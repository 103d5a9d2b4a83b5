"""Runs pure functions over images. Nothing outside `core` knows of tiles and devices.

A job has two steps, each written once for one image:

    decide(image, ...)           -> a small pytree
    apply(tile, place, decision) -> a tile

A NumPy image is run in tiles of one shape, so that no size needs compiling and little memory is
used. An image on a device, or under a transformation, is one tile of one compiled program.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import chain, cycle
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped

from hdrjax.core import devices
from hdrjax.core.batches import Tree, is_on_host, over_batch, run_whole
from hdrjax.core.cpu import CACHE_LINE, aligned_empty, past_cache_line
from hdrjax.core.devices import over_devices
from hdrjax.core.shapes import loop_start
from hdrjax.core.statistics import SAMPLE
from hdrjax.core.threads import cores, drawn_ahead, in_threads
from hdrjax.core.tiling import Place, Span, Tiling

T = TypeVar("T")
Images = Shaped[np.ndarray | Array, "*batch height width channels"]
Apply = Callable[[Any, Place, Tree], Tree]
"""From a tile, its place and a decision to arrays whose first two axes are the tile's."""

TILE_WORKERS = 3
"""Enough to overlap copying in, computing and copying out. XLA has threads of its own."""
TILES_AHEAD = 3
"""Started on each device before a result is waited for, so that XLA is never idle."""
SMALL = 2**16
"""Images of up to so many pixels get a compilation of their own, with less padding."""
ROW_TILE = 2**17
"""Pixels in a tile of `map_pixels`. Twice as many outgrow the cache, and cost half as much more."""


def _covering(tiling: Tiling, images: np.ndarray) -> Tiling:
    """On an accelerator one tile holds the image, so that it goes up once and comes down once."""
    whole = devices.on_accelerator() and not tiling.saves_memory
    return tiling.covering(*images.shape[-3:-1]) if whole else tiling


def each_image(decide: Callable[..., T], images: Images, *shared: Tree, **options: Hashable) -> T:
    """`decide(image, *shared, **options)` for each image, with the batch's axes on the results."""
    if not is_on_host(images, shared):
        return run_whole(decide, (images,), shared, batch_axes=None, **options)
    batch = images.shape[:-3]
    if not batch:
        return decide(images, *shared, **options)
    each: Callable[..., Iterator[T]] = over_devices if devices.has_room_to_overlap() else map
    decisions = each(lambda index: decide(images[index], *shared, **options), np.ndindex(batch))

    def stack(*leaves: Array) -> np.ndarray | Array:
        stacked = (jnp if isinstance(leaves[0], jax.core.Tracer) else np).stack(leaves)
        return stacked.reshape(batch + stacked.shape[1:])

    together: T = jax.tree.map(stack, *decisions)
    return together


def _tiles_in_a_loop(apply: Apply, image: Array, decision: Tree, tiling: Tiling) -> Tree:
    size = np.array(image.shape[:2])
    shape = tuple(np.minimum(size, tiling.shape))
    spans = np.array(tiling._replace(shape=shape).spans(*size))
    core = spans[0, :, 2]  # where the first tile's results stop

    def fill(results: Tree, corners: tuple[Array, Array]) -> tuple[Tree, None]:
        origin, start = corners

        def paste(whole: Array, part: Array) -> Array:
            rest = [0] * (part.ndim - 2)
            kept = jax.lax.dynamic_slice(part, [*(start - origin), *rest], (*core, *part.shape[2:]))
            return jax.lax.dynamic_update_slice(whole, kept, [*start, *rest])

        tile = jax.lax.dynamic_slice(image, [*origin, 0], (*shape, image.shape[2]))
        return jax.tree.map(paste, results, apply(tile, Place(*origin, *size), decision)), None

    kinds = jax.eval_shape(apply, image, Place(0, 0, *size), decision)
    empty = jax.tree.map(lambda kind: jnp.zeros(kind.shape, kind.dtype), kinds)
    corners = jnp.asarray(spans[..., 0]), jnp.asarray(np.minimum(spans[..., 1], size - core))
    return jax.lax.scan(fill, loop_start(empty, image), corners)[0]


def _on_device(image: Array, decision: Tree, *, apply: Apply, tiling: Tiling, every: int) -> Tree:
    height, width, _ = image.shape
    margin = tiling.halo * tiling.wraps

    def placed(tile: Array, place: Place, decision: Tree) -> Tree:
        return apply(tile, place._replace(left=place.left - margin, width=width), decision)

    image = jnp.pad(image, [(0, 0), (margin, margin), (0, 0)], "wrap") if margin else image
    if tiling.saves_memory and np.greater(image.shape[:2], tiling.shape).any():
        results = _tiles_in_a_loop(placed, image, decision, tiling._replace(wraps=False))
    else:
        results = placed(image, Place(0, 0, height, width), decision)
    return jax.tree.map(lambda result: result[::every, margin : margin + width : every], results)


def store_tiles(store: Callable[[T], None], started: Iterator[T]) -> None:
    """Store each tile. XLA's threads and this one fill a few cores, where more would contend."""
    each = partial(in_threads, workers=TILE_WORKERS) if cores() > TILE_WORKERS else map
    list(each(store, started))


def _from_host(
    apply: Apply, images: np.ndarray, decision: Tree, tiling: Tiling, every: int
) -> np.ndarray:
    *batch, height, width, _ = images.shape
    tiling = _covering(tiling, images)
    in_use = devices.available() if batch else [jax.config.jax_default_device]
    turns = cycle(in_use)

    def start_tiles() -> Iterator[tuple[tuple[int, ...], Span, Span, Array]]:
        for index in np.ndindex(*batch):
            own = (
                jax.tree.map(lambda x, at=index: np.asarray(x)[at], decision) if batch else decision
            )
            for rows, columns in tiling.spans(height, width):
                tile = tiling.cut(images[index], rows.origin, columns.origin)
                with jax.default_device(next(turns)), jax.core.eval_context():
                    result = apply(tile, Place(rows.origin, columns.origin, height, width), own)
                yield index, rows, columns, result

    def store(started: tuple[tuple[int, ...], Span, Span, Array]) -> None:
        index, rows, columns, result = started
        target, source = zip(rows.kept(every), columns.kept(every), strict=True)
        results[index][target] = np.asarray(result)[source]

    first = next(tiles := drawn_ahead(start_tiles(), TILES_AHEAD * len(in_use)))
    shape = (*batch, -(-height // every), -(-width // every), *first[-1].shape[2:])
    results = aligned_empty(shape, first[-1].dtype)
    store_tiles(store, chain([first], tiles))
    return results


def map_tiles(
    apply: Apply, images: Images, decision: Tree, tiling: Tiling, *, every: int = 1
) -> Any:
    """Run a jitted `apply` all over an image or a batch, whose axes the decision has too.

    Only the result at each `every`-th row and column is kept. NumPy images give a NumPy array.
    """
    if is_on_host(images, decision):
        return _from_host(apply, np.asarray(images), decision, tiling, every)
    if isinstance(images, jax.core.Tracer):  # `apply` may close over the caller's tracers
        one = partial(_on_device, apply=apply, tiling=tiling, every=every)
        return over_batch(one, images.ndim - 3)(images, decision)
    return run_whole(_on_device, (images, decision), apply=apply, tiling=tiling, every=every)


def tile_pixels(images: Images) -> int:
    """How many pixels to take at once from images of this size."""
    return SMALL if math.prod(images.shape[-3:-1]) <= SMALL else SAMPLE


def _as_one_row(images: Images, length: int) -> tuple[np.ndarray, Tiling]:
    """A row's tiles lie whole in memory. JAX does not copy those that start on a cache line."""
    row = np.reshape(images, (*images.shape[:-3], 1, -1, images.shape[-1]))
    return row, Tiling((1, length), shift=past_cache_line(row))


def map_pixels(function: Callable[[Any, Tree], Array], images: Images, decision: Tree = ()) -> Any:
    """`map_tiles` for a jitted `function(tile, decision)` that treats each pixel alone."""
    if not is_on_host(images, decision):
        return run_whole(function, (images, decision))
    row, tiling = _as_one_row(images, min(tile_pixels(images), ROW_TILE))
    results = _from_host(lambda tile, _, own: function(tile, own), row, decision, tiling, 1)
    return results.reshape(*images.shape[:-1], -1)


def summarise_tiles(
    function: Callable[[Any, Tree], Array], image: Images, decision: Tree, *, halo: int = 0
) -> Shaped[np.ndarray | Array, "tiles ..."]:
    """Stack a jitted `function(tile, decision)` of one image. Pixels may be seen more than once.

    In reading order, each pixel is in some tile with the `halo` before it and after it.
    """
    if not is_on_host(image, decision):
        return function(image, decision)[None]
    row, tiling = _as_one_row(image, tile_pixels(image))
    tiling = _covering(tiling, row)
    # One tile needs no overlap. That of several is rounded up, to keep them on cache lines.
    halo = 0 if row.shape[1] <= tiling.shape[1] else halo + -halo % CACHE_LINE
    origins = [columns.origin for _, columns in tiling._replace(halo=halo).spans(*row.shape[:2])]
    with jax.core.eval_context():  # no call waits for its result, so XLA is kept busy
        return np.stack([function(tiling.cut(row, 0, origin), decision) for origin in origins])


def of_one_shape(
    samples: Shaped[np.ndarray | Array, "rows columns channels"], image: Images
) -> Shaped[Array, "_ _ channels"]:
    """Values at the pixels of `statistics.sample(image)`.

    For a NumPy image they become one row, padded with zeros, so that what reads them compiles once.
    """
    if not isinstance(image, np.ndarray):
        return jnp.asarray(samples)
    count, length = math.prod(samples.shape[:2]), tile_pixels(image)
    if not isinstance(samples, np.ndarray):
        return jnp.pad(samples.reshape(1, count, -1), [(0, 0), (0, length - count), (0, 0)])
    padded = aligned_empty((1, length, samples.shape[2]), np.float32)
    padded[0, :count].reshape(samples.shape)[...], padded[0, count:] = samples, 0
    return jax.device_put(padded)
