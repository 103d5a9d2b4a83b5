"""sRGB and luminance on NumPy arrays, so that no size of image needs compiling."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped, UInt8

from hdrjax.colour.primaries import LUMINANCE_WEIGHTS
from hdrjax.colour.transfer import ResponseCurve, encode_srgb, srgb_curve


def luminance_of(image: Float[np.ndarray, "height width *channels"]) -> Float[np.ndarray, "h w"]:
    """In NumPy, so that no size of image needs compiling."""
    return (
        image @ np.float32(LUMINANCE_WEIGHTS)
        if image.shape[2:] == (3,)
        else image.reshape(image.shape[:2])
    )


def to_8_bits(encoded: Shaped[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    """Round codes of any precision, or floats in [0, 1]."""
    if encoded.dtype == np.uint8:
        return encoded
    white = np.iinfo(encoded.dtype).max if encoded.dtype.kind == "u" else 1
    return (encoded * np.float32(255 / white) + np.float32(0.5)).astype(np.uint8)


@cache
@jax.jit
def _srgb_tables() -> tuple[UInt8[Array, " 65536"], ResponseCurve]:
    """sRGB's formulas would compile again for every size of image."""
    codes = jnp.round(255 * encode_srgb(jnp.linspace(0, 1, 65536))).astype(jnp.uint8)
    return codes, srgb_curve()


def display(linear: Float[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    """Clip linear values at 1, and encode them as sRGB."""
    return np.asarray(_srgb_tables()[0])[np.round(np.clip(linear, 0, 1) * 65535).astype(np.uint16)]


def linearise(photo: Shaped[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Undo sRGB, at 8 bits."""
    return np.asarray(_srgb_tables()[1])[to_8_bits(photo)]
