"""The mean of a function of each value, such as a squared error, with no copy of the images."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np
from jaxtyping import Array

from hdrjax.core import programs
from hdrjax.core.batches import Tree, is_on_host
from hdrjax.core.cpu import CACHE_LINE
from hdrjax.core.shapes import Scalar

LONG, SHORT = 2**19, 2**16
"""The values in a part. Long parts fit in the cache, and short ones take what is left."""


@partial(programs.jit, static_argnames=("function", "options"))
def _sum(
    parts: list[Array],
    shared: tuple[Tree, ...],
    function: Callable[..., Array],
    options: tuple[tuple[str, Hashable], ...],
) -> Scalar:
    return function(*parts, *shared, **dict(options)).sum()


def _cuts(values: np.ndarray) -> list[int]:
    """Where parts begin. JAX copies a part unless it begins on a cache line."""
    first = -values.ctypes.data % CACHE_LINE // values.itemsize if len(values) > LONG else 0
    *long, rest = range(first, len(values), LONG)
    return [*long, *range(rest, len(values), SHORT)]


def _filled(part: np.ndarray) -> np.ndarray:
    return np.pad(part, (0, SHORT - len(part))) if len(part) < SHORT else part


def mean_of(
    function: Callable[..., Array],
    images: tuple[Array, ...],
    shared: tuple[Tree, ...] = (),
    **options: Hashable,
) -> Scalar:
    """`function(*images, *shared, **options).mean()`, as a stage: see `stages`.

    `function` must treat each value alone, and give 0 where all the images are 0.
    """
    if not is_on_host(images, shared):
        return function(*images, *shared, **options).mean()
    rows = [np.ravel(image) for image in images]
    cuts = _cuts(rows[0])
    sums = [
        _sum([*map(_filled, parts)], shared, function, tuple(options.items()))
        for parts in zip(*(np.split(row, cuts) for row in rows), strict=True)
        if len(parts[0])
    ]
    mean: Scalar = np.float32(sum(map(float, sums)) / len(rows[0]))  # type: ignore[assignment]
    return mean
