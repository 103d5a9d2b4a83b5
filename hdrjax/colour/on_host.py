"""Work on NumPy arrays, which needs no JAX and no compiling for each size of image."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
import PIL.Image
from jaxtyping import Float, Shaped, UInt, UInt8
from numpy.typing import DTypeLike

from hdrjax.colour import srgb
from hdrjax.colour.primaries import LUMINANCE_WEIGHTS
from hdrjax.core.threads import on_all_cores

Pixels = Float[np.ndarray, "height width *channels"]
"""Linear light: 2-D if grey, else RGB."""
Codes = UInt[np.ndarray, "height width *channels"]
Samples = Shaped[np.ndarray, "height width *channels"]
"""Either of those."""
Table = Shaped[np.ndarray, "codes channels"]
"""A value for each code, in one column for all channels or in a column for each."""
BAND = 2**16
"""So many pixels stay in a core's cache through several steps."""
BANDS_A_JOB = 8
"""A thread takes so many at once. An image that has no more is not worth a thread."""


def by_rows(function: Callable[[slice], Any], height: int, width: int) -> Samples:
    """Make an image a band at a time, on all cores. `function` gives the rows in a slice."""
    rows = max(BAND // width, 1)
    first = function(slice(rows))
    result = np.empty((height, *first.shape[1:]), first.dtype)
    result[:rows] = first

    def fill(start: int) -> None:
        for top in range(start, height, rows)[:BANDS_A_JOB]:
            result[top : top + rows] = function(slice(top, top + rows))

    on_all_cores(fill, range(rows, height, BANDS_A_JOB * rows))
    return result


def in_bands(function: Callable[..., Any], *images: Samples) -> Samples:
    """Run a function that treats each pixel alone on a few rows of the images at a time."""
    return by_rows(lambda rows: function(*(image[rows] for image in images)), *images[0].shape[:2])


def even_grid(image: Samples, count: int) -> tuple[slice, slice]:
    """The index of about so many of an image's pixels, evenly spaced."""
    stride = max(round((image.shape[0] * image.shape[1] / count) ** 0.5), 1)
    return np.s_[::stride, ::stride]


def sampled(image: Samples, count: int) -> Samples:
    """About so many of an image's pixels, evenly spaced."""
    return image[even_grid(image, count)]


def extremes(light: Pixels) -> tuple[float, float]:
    """The lowest value, or 0 if none is negative, and the highest, which is NaN if any is.

    Read as unsigned integers, floats with no sign keep their order and come before all others. So
    one pass usually finds both, and it is quick for half floats too.
    """
    top = light.view(f"u{light.itemsize}").max().view(light.dtype)
    return (float(light.min()), float(light.max())) if np.signbit(top) else (0.0, float(top))


def look_up(table: Table, codes: Codes) -> Samples:
    """Each code's entry, in a table of all codes. Grey stays grey unless that has three columns."""
    # No code is out of range, and "wrap" is the fastest mode.
    if table.shape[1] == 1:
        return table[:, 0].take(codes, mode="wrap")
    return table.take(np.atleast_3d(codes).astype(np.intp) * 3 + np.arange(3), mode="wrap")


def per_channel(function: Callable[..., Any], rgb: Samples) -> Shaped[np.ndarray, "height width"]:
    """Reduce channels with, say, `np.maximum`. NumPy's own reductions are slow on a short axis."""
    return reduce(function, np.moveaxis(np.atleast_3d(rgb), -1, 0))


def beside(plane: Shaped[np.ndarray, "height width"], image: Samples) -> Samples:
    """A plane, shaped to go with each channel of an image."""
    return plane[..., None] if plane.ndim < image.ndim else plane


def as_rgb(image: Samples) -> Shaped[np.ndarray, "height width 3"]:
    """View a grey or RGB image as RGB."""
    return np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))


def packed(image: Samples) -> Samples:
    """Contiguous, as codecs need it. NumPy alone leaves any stride on an axis of length 1."""
    return np.ascontiguousarray(image).reshape(-1).reshape(image.shape)


def resized(image: Samples, height: int, width: int) -> Pixels:
    """Resample in floats with a triangle filter, which cannot ring."""
    if image.ndim == 3:
        return np.dstack([resized(plane, height, width) for plane in np.moveaxis(image, -1, 0)])
    plane = PIL.Image.fromarray(np.ascontiguousarray(image, np.float32))
    return np.asarray(plane.resize((width, height), PIL.Image.Resampling.BILINEAR))


def luminance_of(image: Pixels) -> Float[np.ndarray, "height width"]:
    """The luminance of linear Rec.709. Grey is its own."""
    if image.shape[2:] == (3,):
        return image @ np.float32(LUMINANCE_WEIGHTS)
    return image.reshape(image.shape[:2])


def white_of(dtype: DTypeLike) -> int:
    """The largest code of an unsigned type. Floats have white at 1."""
    return int(np.iinfo(np.dtype(dtype).str).max) if np.dtype(dtype).kind == "u" else 1


def with_depth(encoded: Shaped[np.ndarray, "*shape"], dtype: DTypeLike) -> Samples:
    """Codes of any precision, or floats in [0, 1], as another such type."""
    if encoded.dtype == dtype:
        return encoded
    scaled = encoded * np.float32(white_of(dtype) / white_of(encoded.dtype))
    return (scaled + np.float32(0.5) if white_of(dtype) > 1 else scaled).astype(dtype, copy=False)


def to_8_bits(encoded: Shaped[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    """Round codes of any precision, or floats in [0, 1]."""
    return with_depth(encoded, np.uint8)


@cache
def _srgb_tables() -> tuple[UInt8[np.ndarray, " 65536"], Float[np.ndarray, " 256"]]:
    codes = to_8_bits(srgb.from_linear(np.linspace(0, 1, 65536)))
    return codes, srgb.to_linear(np.arange(256) / 255).astype(np.float32)


def display(linear: Float[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    """Clip linear values at 1, and encode them as sRGB."""
    return _srgb_tables()[0].take(with_depth(np.clip(linear, 0, 1), np.uint16), mode="wrap")


def linearise(photo: Shaped[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Undo sRGB, at 8 bits."""
    return _srgb_tables()[1][to_8_bits(photo)]
