"""Writing linear HDR images."""

import dataclasses
from typing import BinaryIO

import numpy as np
from jaxtyping import Array, ArrayLike, Float, UInt16

from hdrjax.colour import primaries, profiles, rendition
from hdrjax.colour.alpha import cleared
from hdrjax.colour.image import Image
from hdrjax.colour.levels import roll_off
from hdrjax.colour.on_host import Pixels, per_channel, sampled, with_depth
from hdrjax.core import devices, programs
from hdrjax.core.cpu import settle
from hdrjax.core.errors import InputError
from hdrjax.core.executor import map_pixels
from hdrjax.files import exr, metadata, radiance, screens, tiff
from hdrjax.files.disk import PathLike, atomic, blaming
from hdrjax.files.formats import check_fits, suffix_among
from hdrjax.files.photos import as_photo, one_image

TIFF_WHITE = 1024
SUFFIXES = (".exr", ".hdr", ".pfm", *tiff.SUFFIXES, *screens.SUFFIXES)
TOO_DARK_SHARE = 1e-3
"""Any render has a few pixels that are all but black, which is no reason for twice the bytes."""
_HALF = np.finfo(np.float16)


def check_output(suffix: str, *, bits: int | None = None, headroom: float | None = None) -> None:
    """Refuse options that a format does not take."""
    if bits is not None and (bits not in (16, 32) or suffix not in (".exr", *tiff.SUFFIXES)):
        raise InputError("bits is 16 or 32, for an EXR or a TIFF")
    if headroom is not None and not (suffix in screens.SUFFIXES and 0 <= headroom < np.inf):
        raise InputError("headroom is at least 0 stops, for a JPEG or an AVIF")


@programs.jit
def _counts(linear: Float[Array, "*pixels"], peak: float) -> UInt16[Array, "*pixels"]:
    return (roll_off(linear, peak, 65535 / TIFF_WHITE) * TIFF_WHITE).round().astype(np.uint16)


@programs.jit
def _halved(linear: Float[Array, "*pixels"], _: None) -> Float[Array, "*pixels"]:
    """NumPy's own cast is far slower, and so is XLA's along a last axis of three."""
    return settle(linear.ravel().astype(np.float16)).reshape(linear.shape)


def _fits_half_floats(pixels: Pixels, largest: float) -> bool:
    """Under their smallest normal value they lose precision, and soon become 0."""
    levels = per_channel(np.maximum, np.abs(sampled(pixels, 2**16)))
    lit = np.concatenate([levels[levels > 0], [largest or 1]])
    too_dark = np.mean(lit < float(_HALF.smallest_normal))
    return bool(largest <= float(_HALF.max) and too_dark <= TOO_DARK_SHARE)


def _write_exr(file: BinaryIO, image: Image, *, is_half: bool) -> None:
    samples = image.on_black().pixels
    if image.alpha is not None:
        samples = np.dstack([samples, with_depth(image.alpha, np.float32)])
    if is_half:
        samples = map_pixels(_halved, np.atleast_3d(samples)).reshape(samples.shape)
    exr.write_exr(file, samples, image)


def _write_tiff(file: BinaryIO, image: Image, peak: float | None, keep_location: bool) -> None:
    """Given a `peak`, it holds counts."""
    samples = image.pixels
    if peak is not None:
        samples = map_pixels(_counts, np.atleast_3d(samples), peak).reshape(samples.shape)
    is_wide = image.primaries != primaries.REC709 and samples.ndim == 3
    if image.alpha is not None:
        samples = np.dstack([samples, with_depth(image.alpha, samples.dtype)])
    tiff.write_tiff(
        file,
        samples,
        xmp=metadata.xmp_for(image, keep_location=keep_location).packet(),
        profile=profiles.profile_of(image.primaries, is_linear=True) if is_wide else b"",
        premultiplied=image.premultiplied,
    )


def _over(image: Image, base: Image, *, is_for_screens: bool) -> Image:
    """A linear image with the photo that it is shown over, and the curve between them if any."""
    if base.pixels.shape[:2] != image.pixels.shape[:2]:
        shapes = f"{base.pixels.shape}, and the image {image.pixels.shape}"
        raise InputError(f"the base has shape {shapes}")
    if not is_for_screens:
        return image
    if base.pixels.dtype.kind != "u":
        base = base.replace(pixels=with_depth(base.pixels.clip(0, 1), np.uint16))
    if image.base and np.array_equal(image.base.pixels, base.pixels):
        return image.replace(base=base)
    is_comparable = base.pixels.shape == image.pixels.shape and isinstance(base.transfer, str)
    response = rendition.response_between(base.pixels, image.pixels) if is_comparable else None
    return image.replace(base=base, response=response)


def write_hdr(
    path: PathLike,
    linear: ArrayLike | Image,
    *,
    bits: int | None = None,
    base: ArrayLike | Image | None = None,
    exif: bytes = b"",
    headroom: float | None = None,
    keep_location: bool = False,
) -> None:
    """Write one linear image atomically, in the format of the suffix.

    Args:
        path: `.exr`, `.hdr`, `.pfm` or `.tif`; or for HDR screens, `.jpg` (a gain map) or `.avif`.
        linear: Rec.709: grey, RGB or RGBA. On a screen, 1 is 203 cd/m². An `Image` keeps its
            primaries, alpha and metadata, and a reconstructed one needs no `base` or `exif`.
        bits: With 16, an EXR has half floats unless the values are too large or too small for them,
            and a TIFF has integers of which 1024 is 1. By default both have 32-bit floats.
        base: The photo that a JPEG shows on an ordinary screen. By default `linear`, clipped. If
            `linear` is its reconstruction, a JPEG or an AVIF keeps its look under the highlights.
        exif: From `read_exif`, for a JPEG or an AVIF.
        headroom: The most stops above 1 in a JPEG or an AVIF. Brighter highlights roll off
            smoothly. By default all that the formats hold, 5.6.
        keep_location: Whether the metadata keeps its GPS position.

    Example:
        >>> hdrjax.write_hdr("lamp.hdr", np.full((2, 2, 3), 40.0))
    """
    with blaming(path):
        suffix = suffix_among(path, SUFFIXES)
        check_output(suffix, bits=bits, headroom=headroom)
        image = one_image(linear, "linear").decoded()
        check_fits(suffix, *image.pixels.shape[:2])
        if image.alpha is not None:
            cover = with_depth(image.alpha, np.float32)
            if not np.isfinite(cover).all():
                raise InputError("cannot store an alpha that is NaN or infinite")
            image = image.replace(alpha=cover.clip(0, 1))
            image = (
                image if image.premultiplied else image.replace(pixels=cleared(image, image.pixels))
            )
        peak, lowest = float(image.pixels.max()), float(image.pixels.min())
        if not np.isfinite(peak - lowest):
            raise InputError("cannot store NaN or infinite values")
        is_for_screens = suffix in screens.SUFFIXES
        base = image.base if base is None and is_for_screens else base
        if base is not None:
            image = _over(image, as_photo(base), is_for_screens=is_for_screens)
        if exif:
            image = image.replace(metadata=dataclasses.replace(image.metadata, exif=exif))
        with atomic(path) as file, devices.on_cpu():
            if is_for_screens:
                encode = screens.pq_avif if suffix == ".avif" else screens.gain_map_jpeg
                file.write(encode(image, headroom, keep_location=keep_location))
            elif suffix == ".exr":
                is_half = bits == 16 and _fits_half_floats(image.pixels, max(peak, -lowest))
                _write_exr(file, image, is_half=is_half)
            elif suffix in tiff.SUFFIXES:
                _write_tiff(file, image, peak if bits == 16 else None, keep_location)
            else:
                (radiance.write_pfm if suffix == ".pfm" else radiance.write_radiance)(file, image)
