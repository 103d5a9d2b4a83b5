"""What every metric does with its two images."""

from collections.abc import Callable, Hashable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.errors import InputError
from hdrjax.core.executor import run_whole
from hdrjax.core.shapes import as_array, with_channels
from hdrjax.core.stages import namespace, run_in_stages

ImageArray = Float[Array, "height width channels"]
Scores = Float[Array, "*batch"]


def check_shapes(test: tuple[int, ...], reference: tuple[int, ...], smallest: int = 1) -> None:
    """Refuse two images or batches that differ in shape, or have a side under `smallest`."""
    if test != reference:
        raise InputError(f"the images differ in shape: {test} against {reference}")
    # A stand-in, because indexing an array on a device would compile for each size.
    *_, height, width, _ = with_channels(np.broadcast_to(0, test), "the image").shape
    if min(height, width) < smallest:
        raise InputError(
            f"the images are {width} x {height}, too small for this metric's {smallest} a side"
        )


def as_pair(test: Any, reference: Any, smallest: int = 1) -> tuple[Any, Any]:
    """A user's two images or batches, checked, as NumPy or JAX arrays."""
    test, reference = as_array(test, "the test image"), as_array(reference, "the reference")
    check_shapes(test.shape, reference.shape, smallest)
    return test, reference


def as_floats(image: Array) -> ImageArray:
    """One image, with an axis of channels. Integers keep their values."""
    floats: ImageArray = namespace(image).atleast_3d(image).astype(np.float32, copy=False)
    return floats


def _on_floats(
    test: Array, reference: Array, *shared: Any, formula: Callable[..., Any], **options: Hashable
) -> Any:
    return formula(as_floats(test), as_floats(reference), *shared, **options)


def each_pair(
    formula: Callable[..., Any],
    test: Any,
    reference: Any,
    *shared: Any,
    smallest: int = 1,
    in_stages: bool = False,
    **options: Any,
) -> Any:
    """`formula(test, reference, *shared, **options)` for each pair of two images or batches.

    `formula` must be the same object from call to call. New `options` compile anew, and so does a
    new size, unless the formula is run `in_stages`. That suits one which is slow to compile.
    """
    pair = as_pair(test, reference, smallest)
    run = run_in_stages if in_stages else run_whole
    results = run(_on_floats, pair, shared, formula=formula, **options)
    return jax.tree.map(lambda x: x if isinstance(x, jax.Array) else jax.device_put(x), results)


def nan_unless_finite(result: Array, *inputs: Array) -> Array:
    """`result`, or NaN with a gradient of NaN if any input is not finite.

    A clamp or a comparison would otherwise hide such a pixel, and score it well.
    """
    xp = namespace(result, *inputs)
    finite = xp.stack([xp.isfinite(values).all() for values in inputs]).all()
    checked: Array = result * xp.where(finite, 1, np.float32(np.nan))
    return checked


def infinite_to_nan(values: Array) -> Array:
    """For a formula that passes NaN on, this needs no pass of its own over the image."""
    checked: Array = namespace(values).where(abs(values) == np.inf, np.nan, values)
    return checked
