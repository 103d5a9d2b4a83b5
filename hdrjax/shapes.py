"""The one convention for arrays: 2-D is grey, channels come last, and leading axes are a batch."""

import math
import os
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Array, Float

from hdrjax.errors import InputError

T = TypeVar("T")
AnyArray = TypeVar("AnyArray", np.ndarray, jax.Array)
Scalar = Float[Array, ""]
Plane = Float[Array, "height width"]


def as_array(image: Any, name: str) -> Any:
    """A user's image as a NumPy or a JAX array."""
    if isinstance(image, str | os.PathLike):
        raise InputError(f"{name} must be an array, not a path; see read_photo and read_hdr")
    if getattr(image, "mode", None) in ("P", "YCbCr", "HSV", "LAB"):
        raise InputError(f"{name} is a Pillow image of mode {image.mode}; convert it to RGB")
    return image if isinstance(image, jax.Array) else np.asarray(image)


def with_channels(image: Any, name: str) -> Any:
    """Check an image or a batch of them, and give a 2-D image its axis of one channel."""
    shape = tuple(image.shape)
    if len(shape) < 2 or (len(shape) > 2 and shape[-1] not in (1, 3)):
        raise InputError(
            f"{name} has shape {shape}; it must be (height, width) or (..., height, width, 1 or 3)"
        )
    if 0 in shape:
        raise InputError(f"{name} has shape {shape}, so it is empty")
    return image[..., None] if len(shape) == 2 else image


def check_codes(photo: Any) -> None:
    """Refuse what cannot be a display-encoded photo."""
    if not jax.numpy.issubdtype(photo.dtype, np.floating):
        if photo.dtype not in (np.uint8, np.uint16):
            raise InputError(f"a photo is uint8, uint16 or floats in [0, 1], not {photo.dtype}")
    elif not (isinstance(photo, jax.Array) and is_tracing(photo)):
        low, high = float(photo.min()), float(photo.max())
        if not (low >= -1e-3 and high <= 1 + 1e-3):
            raise InputError(
                f"a photo's floats must be in [0, 1], not from {low:g} to {high:g}; "
                "an HDR image needs tone mapping first"
            )


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, which JAX on a CPU can use with no copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.empty(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def as_device_floats(image: np.ndarray) -> jax.Array:
    """Copy an array for JAX. On a CPU this is six times faster than its own copy of a large one,
    because NumPy's memory comes in huge pages.
    """
    aligned = aligned_empty(image.shape, np.float32)
    aligned[...] = image
    return jax.device_put(aligned)


def is_tracing(*trees: Any) -> bool:
    """Whether a caller's transformation is at work. Inside `jit`, even NumPy inputs are traced."""
    return any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves((trees, jax.device_put(0))))


def over_batch(function: Callable[..., T], axes: int) -> Callable[..., T]:
    """Map a function over the first `axes` axes of its positional arguments."""
    for _ in range(axes):
        function = jax.vmap(function)
    return function
