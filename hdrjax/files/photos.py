"""Writing ordinary, display-encoded photos."""

import numpy as np
from jaxtyping import ArrayLike

from hdrjax.colour import encodings, primaries, profiles
from hdrjax.colour.encodings import Transfer
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import in_bands, packed, with_depth
from hdrjax.core import devices
from hdrjax.core.errors import InputError
from hdrjax.core.shapes import as_array, check_codes
from hdrjax.files import bitmaps, jpeg, metadata, png, screens, tiff
from hdrjax.files.disk import PathLike, atomic, blaming, write_bytes
from hdrjax.files.formats import JPEG_SUFFIXES, check_fits, split_alpha, suffix_among

SUFFIXES = (".png", *JPEG_SUFFIXES, ".webp", *tiff.SUFFIXES)


def one_image(value: ArrayLike | Image, transfer: Transfer) -> Image:
    """What is to be written. An array is Rec.709 with this `transfer`."""
    if isinstance(value, Image):
        return value
    samples = np.asarray(as_array(value, "the image"))
    if samples.shape[2:] not in ((), (1,), (3,), (4,)) or samples.ndim < 2 or not samples.size:
        raise InputError(
            f"a file holds one grey or RGB image, or RGBA, not an array of shape {samples.shape}"
        )
    colours, alpha = split_alpha(samples)
    return Image(colours, transfer=transfer, alpha=alpha)


def as_photo(value: ArrayLike | Image) -> Image:
    """One photo that is to be written."""
    photo = one_image(value, "srgb")
    if not photo.is_photo:
        raise InputError("the image is HDR, so it needs `tone_map` first, or `write_hdr`")
    check_codes(photo.pixels)
    if photo.alpha is not None:
        check_codes(photo.alpha)
    return photo


def write_photo(path: PathLike, encoded: ArrayLike | Image, *, keep_location: bool = False) -> None:
    """Write a photo atomically as PNG, JPEG, WebP or TIFF, by the suffix.

    Args:
        path: A PNG or a TIFF keeps uint16; all else gets 8 bits. A JPEG has no alpha, so its
            picture is laid over black.
        encoded: sRGB as uint8, uint16 or floats in [0, 1]: grey, RGB or RGBA. An `Image` keeps its
            primaries and metadata too, and in a JPEG, its gain map.
        keep_location: Whether the metadata keeps its GPS position.

    Example:
        >>> hdrjax.write_photo("ramp.png", np.array([[0.0, 0.5, 1.0]]))
        >>> hdrjax.read_photo("ramp.png").tolist()
        [[0, 128, 255]]
    """
    with blaming(path):
        suffix, photo = suffix_among(path, SUFFIXES), as_photo(encoded)
        check_fits(suffix, *photo.pixels.shape[:2])
        if suffix in JPEG_SUFFIXES and photo.gain_map:
            with devices.on_cpu():
                content = screens.gain_map_jpeg(photo.decoded(), None, keep_location=keep_location)
            return write_bytes(path, content)
        photo = photo.on_black() if suffix in JPEG_SUFFIXES else photo
        is_deep = photo.pixels.dtype == np.uint16 and suffix in (".png", *tiff.SUFFIXES)
        dtype = np.uint16 if is_deep else np.uint8
        codes = encodings.with_srgb_curve(photo.pixels, photo.transfer, dtype)
        if codes.dtype != dtype:
            codes = in_bands(lambda part: with_depth(part, dtype), codes)
        photo = photo.replace(pixels=codes, transfer="srgb")
        if suffix in JPEG_SUFFIXES:
            return write_bytes(path, jpeg.encode(photo, keep_location=keep_location))
        is_wide = photo.primaries != primaries.REC709 and codes.ndim == 3
        profile = profiles.profile_of(photo.primaries) if is_wide else b""
        xmp = metadata.xmp_for(photo, keep_location=keep_location).packet()
        if photo.alpha is not None:
            codes = np.dstack([codes, with_depth(photo.alpha, dtype)])
        with atomic(path) as file:
            if suffix in tiff.SUFFIXES:
                return tiff.write_tiff(file, codes, xmp=xmp, profile=profile)
            encode = png.encode if suffix == ".png" else bitmaps.encode_webp
            exif = metadata.exif_for(photo, keep_location=keep_location)
            file.write(encode(packed(codes), exif, xmp, profile))
