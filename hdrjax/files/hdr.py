"""Writing linear HDR images."""

import dataclasses
from typing import BinaryIO

import numpy as np
from jaxtyping import Array, ArrayLike, Float, UInt16

from hdrjax.colour import primaries, profiles, rendition
from hdrjax.colour.alpha import cleared
from hdrjax.colour.encodings import is_named
from hdrjax.colour.half_floats import fits_half_floats, halved
from hdrjax.colour.image import Image
from hdrjax.colour.levels import roll_off
from hdrjax.colour.on_host import extremes, with_depth
from hdrjax.core import devices, programs
from hdrjax.core.errors import InputError
from hdrjax.core.executor import map_pixels
from hdrjax.files import exr, metadata, radiance, screens, tiff
from hdrjax.files.disk import PathLike, atomic, blaming
from hdrjax.files.formats import check_fits, suffix_among
from hdrjax.files.photos import as_photo, one_image

TIFF_WHITE = 1024
"""The count of a linear 1 in a 16-bit TIFF, as in the paper. It leaves 6 stops above."""
SUFFIXES = (".exr", ".hdr", ".pfm", *tiff.SUFFIXES, *screens.SUFFIXES)


def check_output(suffix: str, *, bits: int | None = None, headroom: float | None = None) -> None:
    """Refuse options that a format does not take."""
    if bits not in (None, 16, 32):
        raise InputError(f"bits is 16 or 32, not {bits}")
    if bits and suffix not in (".exr", *tiff.SUFFIXES):
        raise InputError(f"bits is for an EXR or a TIFF, not for {suffix}")
    if headroom is not None and suffix not in screens.SUFFIXES:
        raise InputError(f"headroom is for a JPEG or an AVIF, not for {suffix}")
    if headroom is not None and not 0 <= headroom < np.inf:
        raise InputError(f"headroom is at least 0 stops, not {headroom}")


@programs.jit
def _counts(linear: Float[Array, "*pixels"], peak: float) -> UInt16[Array, "*pixels"]:
    return (roll_off(linear, peak, 65535 / TIFF_WHITE) * TIFF_WHITE).round().astype(np.uint16)


@programs.jit
def _halves(linear: Float[Array, "*pixels"], _: None) -> Float[Array, "*pixels"]:
    return halved(linear)


def _write_exr(file: BinaryIO, image: Image, *, is_half: bool) -> None:
    samples = image.on_black().pixels
    if image.alpha is not None:
        samples = np.dstack([samples, with_depth(image.alpha, np.float32)])
    if is_half and samples.dtype != np.float16:
        samples = map_pixels(_halves, np.atleast_3d(samples)).reshape(samples.shape)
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


def _as_light(linear: ArrayLike | Image, *, keeps_halves: bool) -> Image:
    """A linear image of floats, whose alpha is in [0, 1] and hides nothing but black."""
    image = one_image(linear, "linear")
    is_linear = is_named(image.transfer, "linear")
    if is_linear and image.pixels.dtype == np.uint8:
        raise InputError("the image is an 8-bit photo, so it needs `reconstruct`, or `write_photo`")
    if not (keeps_halves and is_linear and image.pixels.dtype == np.float16):
        image = image.decoded()
    if image.alpha is None:
        return image
    cover = with_depth(image.alpha, np.float32)
    if not np.isfinite(cover).all():
        raise InputError("cannot store an alpha that is NaN or infinite")
    image = image.replace(alpha=cover.clip(0, 1))
    return image if image.premultiplied else image.replace(pixels=cleared(image, image.pixels))


def _over(image: Image, base: Image) -> Image:
    """A linear image with the photo that it is shown over, and the curve between them if any."""
    if base.pixels.shape[:2] != image.pixels.shape[:2]:
        shapes = f"{base.pixels.shape}, and the image {image.pixels.shape}"
        raise InputError(f"the base has shape {shapes}")
    if base.pixels.dtype.kind != "u":
        base = base.replace(pixels=with_depth(base.pixels.clip(0, 1), np.uint16))
    if image.base and (image.base is base or np.array_equal(image.base.pixels, base.pixels)):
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
        base: The photo that a JPEG or an AVIF shows on an ordinary screen. By default `linear`,
            clipped. If `linear` is its reconstruction, its look is kept under the highlights.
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
        is_half_exr, is_for_screens = suffix == ".exr" and bits == 16, suffix in screens.SUFFIXES
        image = _as_light(linear, keeps_halves=is_half_exr)
        check_fits(suffix, *image.pixels.shape[:2])
        lowest, peak = extremes(image.pixels)
        if not np.isfinite(peak - lowest):
            raise InputError("cannot store NaN or infinite values")
        base = image.base if base is None and is_for_screens else base
        if base is not None:
            image = _over(image, as_photo(base))
        if exif:
            image = image.replace(metadata=dataclasses.replace(image.metadata, exif=exif))
        with atomic(path) as file, devices.on_cpu():
            if is_for_screens:
                encode = screens.pq_avif if suffix == ".avif" else screens.gain_map_jpeg
                file.write(encode(image, headroom, keep_location=keep_location))
            elif suffix == ".exr":
                is_half = is_half_exr and fits_half_floats(image.pixels, max(peak, -lowest))
                _write_exr(file, image, is_half=is_half)
            elif suffix in tiff.SUFFIXES:
                _write_tiff(file, image, peak if bits == 16 else None, keep_location)
            else:
                (radiance.write_pfm if suffix == ".pfm" else radiance.write_radiance)(file, image)
