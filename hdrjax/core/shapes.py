"""The one convention for arrays: 2-D is grey, channels come last, and leading axes are a batch."""

import os
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.errors import InputError

T = TypeVar("T")
AnyArray = TypeVar("AnyArray", np.ndarray, jax.Array)
Scalar = Float[Array, ""]
Plane = Float[Array, "height width"]
OVERSHOOT = 1e-3
"""How far rounding may take a photo's floats outside [0, 1]: a quarter of a code."""


def as_array(image: Any, name: str) -> Any:
    """A user's image as a NumPy or a JAX array. Another library's tensor comes by DLPack."""
    if isinstance(image, str | os.PathLike):
        raise InputError(
            f"{name} must be an array, not a path; read the file first, with read_image"
        )
    if getattr(image, "mode", None) in ("P", "YCbCr", "HSV", "LAB"):
        raise InputError(f"{name} is a Pillow image of mode {image.mode}; convert it to RGB")
    if isinstance(image, jax.Array):
        return image
    if isinstance(image, np.ndarray) or not hasattr(image, "__dlpack__"):
        return np.asarray(image)
    try:
        return np.from_dlpack(image)
    except (BufferError, RuntimeError):  # NumPy takes neither bfloat16 nor an accelerator's memory
        return jax.numpy.from_dlpack(image)


def with_channels(image: Any, name: str) -> Any:
    """Check an image or a batch of them, and give a 2-D image its axis of one channel."""
    shape = tuple(image.shape)
    if len(shape) < 2 or (len(shape) > 2 and shape[-1] not in (1, 3)):
        raise InputError(
            f"{name} has shape {shape}; it must be (height, width), or have its channels last: "
            "(..., height, width, 1 or 3)"
        )
    if 0 in shape:
        raise InputError(f"{name} has shape {shape}, so it is empty")
    return image[..., None] if len(shape) == 2 else image


def check_batch(images: Any, decided: tuple[int, ...]) -> None:
    """Refuse images whose batch axes are not those of their decision."""
    if images.shape[:-3] != decided:
        raise InputError(
            f"the images are a batch of shape {images.shape[:-3]}, and the decision of {decided}"
        )


def check_codes(photo: Any) -> None:
    """Refuse what cannot be a display-encoded photo."""
    if not jax.numpy.issubdtype(photo.dtype, np.floating):
        if photo.dtype not in (np.uint8, np.uint16):
            raise InputError(f"a photo is uint8, uint16 or floats in [0, 1], not {photo.dtype}")
    elif not isinstance(lowest := photo.min(), jax.core.Tracer):
        low, high = float(lowest), float(photo.max())
        if not (low >= -OVERSHOOT and high <= 1 + OVERSHOOT):
            raise InputError(
                f"a photo's floats must be in [0, 1], not from {low:g} to {high:g}; "
                "divide 8-bit codes by 255, or tone map an HDR image first"
            )


def loop_start(carry: T, *inputs: Any) -> T:
    """A loop's first state, typed as its later ones will be once they depend on `inputs`.

    Inside `jax.shard_map`, a value's type says whether it differs between devices.
    """

    def varying(leaf: Array) -> Array:
        leaf = jax.numpy.asarray(leaf)
        for other in jax.tree.leaves((carry, inputs)):
            leaf = leaf + jax.numpy.zeros_like(other, leaf.dtype, shape=())
        return leaf

    start: T = jax.tree.map(varying, carry)
    return start
