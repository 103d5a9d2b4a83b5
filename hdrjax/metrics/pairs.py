"""What every metric does with its two images."""

import warnings
from collections.abc import Callable, Hashable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.image import Image
from hdrjax.core.errors import InputError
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


def _native(image: Any) -> Any:
    """JAX takes no other byte order, such as a raw file's."""
    is_swapped = isinstance(image, np.ndarray) and not image.dtype.isnative
    return image.astype(image.dtype.newbyteorder()) if is_swapped else image


def as_pair(test: Any, reference: Any, smallest: int = 1) -> tuple[Any, Any]:
    """A user's two images or batches, checked, as NumPy or JAX arrays."""
    test, reference = as_array(test, "the test image"), as_array(reference, "the reference")
    check_shapes(test.shape, reference.shape, smallest)
    return _native(test), _native(reference)


def as_absolute_pair(test: Any, reference: Any, smallest: int = 1) -> tuple[Any, Any]:
    """`as_pair` for images in cd/m². Nearly always, one that lies in [0, 1] is in other units.

    An `Image` is in the units that it states, or else in those that the other states.
    """
    stated = [x.white_luminance for x in (test, reference) if isinstance(x, Image)]
    if white := next(filter(None, stated), None):
        test, reference = (
            x.linear() * np.float32(x.white_luminance or white) if isinstance(x, Image) else x
            for x in (test, reference)
        )
    test, reference = as_pair(test, reference, smallest)
    if isinstance(reference, np.ndarray) and reference.flat[0] <= 1 and 0 < reference.max() <= 1:
        warnings.warn(
            "the reference peaks at 1 or less, and is scored as a very dark scene in cd/m²; if its "
            "values are relative, multiply both images by the cd/m² of a value of 1, such as 203",
            stacklevel=3,
        )
    return test, reference


def as_floats(image: Array) -> ImageArray:
    """One image, with an axis of channels. Integers keep their values."""
    floats: ImageArray = namespace(image).atleast_3d(image).astype(np.float32, copy=False)
    return floats


def run_formula(formula: Callable[..., Any], images: Any, *shared: Any, **options: Hashable) -> Any:
    """`formula(*images, *shared, **options)` in stages, for each image of a batch, as JAX arrays.

    `formula` must be the same object from call to call. Each value of an option is compiled for.
    """
    results = run_in_stages(formula, images, shared, **options)
    return jax.tree.map(lambda x: x if isinstance(x, jax.Array) else jax.device_put(x), results)


def _on_floats(
    test: Array, reference: Array, *shared: Any, of_floats: Callable[..., Any], **options: Hashable
) -> Any:
    return of_floats(as_floats(test), as_floats(reference), *shared, **options)


def each_pair(formula: Callable[..., Any], pair: Any, *shared: Any, **options: Hashable) -> Any:
    """`run_formula` for a formula of two images of float32, each with an axis of channels."""
    return run_formula(_on_floats, pair, *shared, of_floats=formula, **options)


def nan_unless_finite(result: Array, *inputs: Array) -> Array:
    """`result`, or NaN with a gradient of NaN if any input is not finite.

    A clamp or a comparison would otherwise hide such a pixel, and score it well.
    """
    xp = namespace(result, *inputs)
    finite = xp.stack([xp.isfinite(values).all() for values in inputs]).all()
    checked: Array = result * xp.where(finite, 1, np.float32(np.nan))
    return checked


def infinite_to_nan(values: Array) -> Array:
    """Replace infinities, which a later clamp would hide, by NaN, which it passes on."""
    checked: Array = namespace(values).where(abs(values) == np.inf, np.nan, values)
    return checked
