"""Decoding with Pillow, and the formats that need little else, such as WebP and BMP."""

import io
import threading

import numpy as np
import PIL.Image
from PIL.ImageFile import ImageFile

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes, by_rows
from hdrjax.core.errors import InputError
from hdrjax.files import metadata
from hdrjax.files.disk import decoding
from hdrjax.files.formats import QUALITY, check_size, split_alpha

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000", "TGA")
"""Pillow knows more, but runs other programs for some, such as PostScript."""
_PILLOW_LIMIT = threading.Lock()
_STORED_AS_IS = ("L", "LA", "RGB", "RGBA", "CMYK")


def opened(content: bytes) -> ImageFile:
    """Read a header, under hdrjax's limit on size instead of Pillow's."""
    with _PILLOW_LIMIT, decoding():
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            file = PIL.Image.open(io.BytesIO(content), formats=FORMATS)
        except PIL.UnidentifiedImageError:
            raise InputError("is not an image in a known format, or is cut short") from None
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit
    check_size(file.height, file.width)
    return file


def samples_of(file: PIL.Image.Image) -> Codes:
    """Grey or RGB, with any alpha, or else CMYK."""
    with decoding():
        file.load()
        if file.mode.startswith("I"):
            return np.asarray(file).astype(np.uint16)
        if file.mode not in _STORED_AS_IS or "transparency" in file.info:
            colours = "L" if file.mode in ("1", "L", "LA") else "RGB"
            file = file.convert(colours + "A" * file.has_transparency_data)
    channels = () if file.mode == "L" else (len(file.getbands()),)

    def band(rows: slice) -> Codes:  # Pillow copies a whole image three times on its way out
        top, bottom, _ = rows.indices(file.height)
        part = file.crop((0, top, file.width, bottom)).tobytes("raw", file.mode)
        return np.frombuffer(part, np.uint8).reshape(bottom - top, file.width, *channels)

    return by_rows(band, file.height, file.width)


def read(content: bytes) -> Image:
    with opened(content) as file:
        samples = samples_of(file)
    colours, alpha = (samples, None) if file.mode == "CMYK" else split_alpha(samples)
    told = metadata.read_metadata(file.info.get("exif") or b"", (file.info.get("xmp") or b"",))
    return metadata.tagged_image(colours, alpha, told, profile=file.info.get("icc_profile"))


def encode_webp(samples: Codes, exif: bytes, xmp: bytes, profile: bytes) -> bytes:
    picture, file = PIL.Image.fromarray(samples), io.BytesIO()
    picture.save(file, "WEBP", quality=QUALITY, exif=exif, xmp=xmp, icc_profile=profile)
    return file.getvalue()
