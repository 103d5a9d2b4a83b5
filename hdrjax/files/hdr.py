"""Reading and writing linear HDR images."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, UInt16

from hdrjax.colour.levels import roll_off
from hdrjax.core.errors import InputError
from hdrjax.core.executor import map_pixels
from hdrjax.files import exr, radiance, screens, tiff
from hdrjax.files.disk import PathLike, atomic, blaming, decoding
from hdrjax.files.formats import one_image, recognise, suffix_among
from hdrjax.files.photos import as_photo, open_photo

TIFF_WHITE = 1024
WRITERS = {
    ".exr": exr.write_exr,
    ".hdr": radiance.write_radiance,
    ".pfm": radiance.write_pfm,
    **dict.fromkeys(tiff.SUFFIXES, tiff.write_tiff),
}
SUFFIXES = (*WRITERS, *screens.SIDES)
Pixels = Float[np.ndarray, "height width *channels"]


class Scene(NamedTuple):
    """A linear image, and the cd/m² of a value of 1 if its file states that."""

    pixels: Pixels
    white_luminance: float | None = None

    def scale(self, chosen: float | str | None) -> Any:
        """The `scale` to tone-map with: the user's, else the file's, else `"auto"`."""
        return (self.white_luminance or "auto") if chosen is None else chosen


def _decode(path: Path) -> Scene:
    match recognise(path):
        case "exr":
            return Scene(*exr.read_exr(path))
        case "radiance":
            return Scene(radiance.read_radiance(path))
        case "pfm":
            return Scene(radiance.read_pfm(path))
        case "tiff":
            page = tiff.read_tiff(path)
            if page.bits <= 8 or page.pixels.shape[2:] == (4,):
                raise InputError("is an 8-bit or CMYK photo, not an HDR image")
            return Scene(page.pixels)
    with open_photo(path) as photo:
        raise InputError(f"is a {photo.format} photo, not a linear HDR image")


def _repaired(pixels: Pixels, path: PathLike) -> Pixels:
    if pixels.min() >= 0 and pixels.max() < np.inf:
        return pixels
    finite = np.isfinite(pixels)
    if not finite.any():
        raise InputError("has no usable pixel: all are NaN or infinite")
    bad = np.count_nonzero(np.atleast_3d(~finite | (pixels < 0)).any(-1))
    warnings.warn(
        f"{path}: repaired {bad} pixels that were NaN, infinite or negative", stacklevel=4
    )
    brightest = pixels.max(where=finite, initial=0)
    return np.asarray(np.clip(np.nan_to_num(pixels, nan=0), 0, brightest))


def read_scene(path: PathLike) -> Scene:
    """`read_hdr`, with what the file says of its units."""
    with blaming(path):
        with decoding():
            pixels, white_luminance = _decode(Path(path))
        return Scene(_repaired(np.ascontiguousarray(pixels, np.float32), path), white_luminance)


def read_hdr(path: PathLike) -> Pixels:
    """Read an EXR, Radiance, PFM or TIFF file as linear Rec.709 float32: 2-D if grey, else RGB.

    An integer TIFF is linear counts. NaN and negative values become 0 and infinite ones the largest
    finite value, with a warning that counts them.
    """
    return read_scene(path).pixels


def check_output(suffix: str, *, bits: int | None = None, headroom: float | None = None) -> None:
    """Refuse options that a format does not take, or a format that cannot be written here."""
    screens.check_support(suffix)
    if bits is not None and (bits not in (16, 32) or suffix not in (".exr", *tiff.SUFFIXES)):
        raise InputError("bits is 16 or 32, for an EXR or a TIFF")
    if headroom is not None and not (suffix in screens.SIDES and 0 <= headroom < np.inf):
        raise InputError("headroom is at least 0 stops, for a JPEG or an AVIF")


@jax.jit
def _counts(linear: Float[Array, "*pixels"], peak: float) -> UInt16[Array, "*pixels"]:
    return (roll_off(linear, peak, 65535 / TIFF_WHITE) * TIFF_WHITE).round().astype(np.uint16)


_halved = jax.jit(lambda linear, _: linear.astype(np.float16))  # NumPy's own cast is far slower


def write_hdr(
    path: PathLike,
    linear: ArrayLike,
    *,
    bits: int | None = None,
    base: ArrayLike | None = None,
    exif: bytes = b"",
    headroom: float | None = None,
) -> None:
    """Write one linear Rec.709 image atomically, in the format of the suffix.

    Args:
        path: `.exr`, `.hdr`, `.pfm` or `.tif`; or for HDR screens, `.jpg` (a gain map) or `.avif`.
        linear: Grey or RGB. On a screen, 1 is 203 cd/m².
        bits: With 16, an EXR has half floats unless a value is too large for them, and a TIFF has
            integers of which 1024 is 1. By default both have 32-bit floats.
        base: The photo that a JPEG shows on an ordinary screen. By default `linear`, clipped.
        exif: From `read_exif`, for a JPEG or an AVIF.
        headroom: The most stops above 1 in a JPEG or an AVIF. Brighter highlights roll off
            smoothly. By default all that the formats hold, 5.6.
    """
    with blaming(path):
        suffix = suffix_among(path, SUFFIXES)
        check_output(suffix, bits=bits, headroom=headroom)
        pixels = one_image(linear).astype(np.float32, copy=False)
        screens.check_fits(suffix, *pixels.shape[:2])
        peak, lowest = float(pixels.max()), float(pixels.min())
        if not np.isfinite(peak - lowest):
            raise InputError("cannot store NaN or infinite values")
        if base is not None:
            base = as_photo(base)
            if base.shape[:2] != pixels.shape[:2]:
                raise InputError(f"the base has shape {base.shape}, and the image {pixels.shape}")
        image = np.atleast_3d(pixels)
        if bits == 16 and suffix in tiff.SUFFIXES:
            pixels = one_image(map_pixels(_counts, image, peak))
        elif bits == 16 and max(peak, -lowest) <= 65504:
            pixels = one_image(map_pixels(_halved, image))
        limit = screens.CEILING if headroom is None else min(2 ** min(headroom, 6), screens.CEILING)
        with atomic(path) as file:
            if suffix in WRITERS:
                WRITERS[suffix](file, pixels)
            elif suffix == ".avif":
                screens.write_avif(file, image, peak, limit, exif)
            else:
                screens.write_gain_map(file, image, peak, limit, base, exif)
