"""Reading and writing ordinary, display-encoded photos."""

import importlib.util
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, UInt
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from hdrjax.colour import primaries
from hdrjax.colour.on_host import to_8_bits
from hdrjax.colour.profiles import profile_of, to_srgb
from hdrjax.core.errors import InputError
from hdrjax.core.shapes import check_codes
from hdrjax.files import containers, tiff
from hdrjax.files.disk import PathLike, atomic, blaming, decoding
from hdrjax.files.formats import as_rgb, check_size, one_image, recognise, suffix_among, upright

Codes = UInt[np.ndarray, "height width *channels"]
_JPEG = ("jpeg8_encode", {"level": 95})
_ENCODERS: dict[str, tuple[str, dict[str, Any]]] = {
    ".png": ("png_encode", {"level": 1, "filter": 16, "strategy": 3}),  # Sub, and run lengths
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": ("webp_encode", {"level": 95, "lossless": False}),
}
"""The function of imagecodecs for each suffix, with its options."""
SUFFIXES = (*_ENCODERS, *tiff.SUFFIXES)
_DESCRIPTIVE_TAGS = {270, 271, 272, 282, 283, 296, 305, 306, 315, 316, 18246, 33432, 34665, 34853}
_DESCRIPTIVE_TAGS |= {*range(40091, 40096)}
"""The first directory's tags that do not describe how pixels are stored or turned."""
_WIDE_GAMUTS = {9: primaries.REC2020, 12: primaries.DISPLAY_P3}
_PQ, _HLG = 16, 18
_PILLOW_LIMIT = threading.Lock()


@contextmanager
def open_photo(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Read a photo's header with Pillow, under hdrjax's limit on size instead of Pillow's."""
    with path.open("rb") as file:
        if file.read(12)[4:] in (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1"):
            if not importlib.util.find_spec("pillow_heif"):
                raise InputError("is a HEIC photo; run `pip install pillow-heif` to read it")
            importlib.import_module("pillow_heif").register_heif_opener()
        with _PILLOW_LIMIT:
            limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            try:
                image = Image.open(file)
            except UnidentifiedImageError:
                raise InputError("is not an image in a known format, or is cut short") from None
            finally:
                Image.MAX_IMAGE_PIXELS = limit
        with image:
            check_size(image.height, image.width)
            yield image


def _copy_in_bands(image: Image.Image) -> np.ndarray:
    """Bands that stay in the cache copy faster than the whole image does."""
    rows = max(2**14 // image.width, 1)
    corner = np.asarray(image.crop((0, 0, 1, 1)))
    pixels = np.empty((image.height, image.width, *corner.shape[2:]), corner.dtype)
    for top in range(0, image.height, rows):
        band = pixels[top : top + rows]
        band[...] = image.crop((0, top, image.width, top + len(band)))
    return pixels


def _read_with_pillow(path: Path) -> Codes:
    with open_photo(path) as image:
        is_deep_png = image.format == "PNG" and ";16" in str(image.tile[0].args)
        content = path.read_bytes()
        gamut, transfer = containers.colour_codes(content)
        if containers.has_gain_map(content):
            warnings.warn(f"{path}: has a gain map; only its base image is read", stacklevel=3)
        elif transfer in (_PQ, _HLG):
            raise InputError("is already an HDR image, not a photo")
        image.load()
        if is_deep_png:
            import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

            samples = np.atleast_3d(imagecodecs.png_decode(content))
            pixels = samples[..., :3] if samples.shape[-1] > 2 else samples[..., 0]
        elif image.mode.startswith("I"):
            pixels = np.asarray(image).astype(np.uint16)
        elif image.mode in ("RGB", "L", "CMYK"):
            pixels = _copy_in_bands(image)
        else:
            image.info.pop("transparency", None)
            pixels = _copy_in_bands(image.convert("L" if image.mode in ("1", "LA") else "RGB"))
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        profile = image.info.get("icc_profile")
        if not profile and gamut in _WIDE_GAMUTS and transfer not in (_PQ, _HLG):
            profile = profile_of(_WIDE_GAMUTS[gamut])
        return upright(to_srgb(pixels, profile), orientation)


def _read_tiff(path: Path) -> Codes:
    pixels, bits, profile = tiff.read_tiff(path)
    if pixels.dtype.kind == "f" or bits > 16:
        raise InputError("is already an HDR image, not a photo")
    if pixels.dtype.kind == "i":
        raise InputError("holds signed samples, not a photo's codes")
    if bits not in (8, 16):
        dtype = np.uint8 if bits < 8 else np.uint16
        pixels = np.round(pixels * (np.iinfo(dtype).max / (2**bits - 1))).astype(dtype)
    return to_srgb(pixels, profile)


def read_photo(path: PathLike) -> Codes:
    """Read a photo as upright sRGB codes, uint8 or uint16: 2-D if grey, else RGB.

    The content, not the suffix, says what format it is. Alpha is dropped.
    """
    with blaming(path), decoding():
        family = recognise(Path(path))
        if family not in ("tiff", "other"):
            raise InputError("is already an HDR image, not a photo")
        pixels = _read_tiff(Path(path)) if family == "tiff" else _read_with_pillow(Path(path))
        return np.require(pixels, requirements=["C", "W"])


def read_exif(path: PathLike) -> bytes:
    """A photo's EXIF, as it applies to what `read_photo` returns: upright, and in sRGB."""
    with blaming(path), decoding():
        exif = Image.Exif()
        with Path(path).open("rb") as file:
            if recognise(Path(path)) == "tiff":
                exif.load_from_fp(file)
            else:
                with open_photo(Path(path)) as image:
                    exif = image.getexif()
            details, names = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
            sides = [names.ExifImageWidth, names.ExifImageHeight]
            if exif.get(names.Orientation) in (5, 6, 7, 8) and details.keys() >= {*sides}:
                details.update(zip(sides, [details[side] for side in sides[::-1]], strict=True))
            if names.ColorSpace in details:
                details[names.ColorSpace] = 1
            for tag in exif.keys() - _DESCRIPTIVE_TAGS:
                del exif[tag]
            return exif.tobytes() if exif else b""


def as_photo(encoded: ArrayLike) -> np.ndarray:
    """One image of codes that is to be written."""
    pixels = one_image(encoded)
    check_codes(pixels)
    return pixels


def write_photo(path: PathLike, encoded: ArrayLike) -> None:
    """Write sRGB values atomically as PNG, JPEG, WebP or TIFF, by the suffix.

    Takes uint8, uint16, or floats in [0, 1]. A PNG or a TIFF keeps uint16; all else gets 8 bits.
    """
    with blaming(path):
        suffix, pixels = suffix_among(path, SUFFIXES), as_photo(encoded)
        if pixels.dtype != np.uint16 or suffix not in (".png", *tiff.SUFFIXES):
            pixels = to_8_bits(pixels)
        with atomic(path) as file:
            if suffix in tiff.SUFFIXES:
                return tiff.write_tiff(file, pixels)
            name, options = _ENCODERS[suffix]
            pixels = np.ascontiguousarray(as_rgb(pixels) if suffix == ".webp" else pixels)
            file.write(getattr(importlib.import_module("imagecodecs"), name)(pixels, **options))
