"""Decoding with Pillow, and the formats that need little else: PNG, WebP and BMP."""

import io
import re
import struct
import threading
import zlib
from typing import Any

import numpy as np
import PIL.Image
from PIL.ImageFile import ImageFile

from hdrjax.colour import h273, primaries, profiles
from hdrjax.colour.encodings import Encoding, power_law
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import BAND, Codes
from hdrjax.core.errors import InputError
from hdrjax.files import metadata
from hdrjax.files.disk import decoding
from hdrjax.files.formats import check_size, split_alpha

_PNG = b"\x89PNG"
_AFTER_PNG_HEADER = 33
_PILLOW_LIMIT = threading.Lock()
_STORED_AS_IS = ("L", "LA", "RGB", "RGBA", "CMYK")


def _open(content: bytes) -> ImageFile:
    """Read a header, under hdrjax's limit on size instead of Pillow's."""
    with _PILLOW_LIMIT, decoding():
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            opened = PIL.Image.open(io.BytesIO(content))
        except PIL.UnidentifiedImageError:
            raise InputError("is not an image in a known format, or is cut short") from None
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit
    check_size(opened.height, opened.width)
    return opened


def _samples(opened: PIL.Image.Image) -> Codes:
    """Grey or RGB, with any alpha, or else CMYK."""
    with decoding():
        opened.load()
        if opened.mode.startswith("I"):
            return np.asarray(opened).astype(np.uint16)
        mode = "L" if opened.mode in ("1", "L", "LA") else "RGB"
        if opened.mode not in _STORED_AS_IS or "transparency" in opened.info:
            opened = opened.convert(mode + "A" * opened.has_transparency_data)
    # Bands that stay in the cache copy faster than the whole image does.
    rows, channels = max(BAND // opened.width, 1), len(opened.getbands())
    samples = np.empty((opened.height, opened.width, channels)[: 2 + (channels > 1)], np.uint8)
    for top in range(0, opened.height, rows):
        band = samples[top : top + rows]
        part = opened.crop((0, top, opened.width, top + len(band))).tobytes("raw", opened.mode)
        band[...] = np.frombuffer(part, np.uint8).reshape(band.shape)
    return samples


def decode(content: bytes) -> Codes:
    """A file's samples as they are stored, at 8 bits."""
    with _open(content) as opened:
        if opened.format == "JPEG" and opened.mode == "RGB":
            # NumPy's memory comes in huge pages. A third of the time would go on Pillow's own.
            memory: Any = np.empty(4 * opened.width * opened.height, np.uint8)
            opened.im = PIL.Image.frombuffer("RGBX", opened.size, memory).im
        return _samples(opened)


def _cicp(content: bytes) -> bytes:
    """A PNG's primaries, transfer, matrix and range."""
    header = content[: content.find(b"IDAT")] if content.startswith(_PNG) else b""
    found = re.search(rb"\0\0\0\x04cICP(....)", header, re.DOTALL)
    return found[1] if found else b""


def _gamma_and_chromaticities(opened: PIL.Image.Image) -> Encoding:
    """What a PNG's `gAMA` and `cHRM` say. Programs that mean sRGB write a gamma of 1 / 2.2."""
    gamma, points = opened.info.get("gamma"), opened.info.get("chromaticity")
    if opened.format != "PNG" or "srgb" in opened.info:
        return Encoding()
    gamma = gamma if isinstance(gamma, float) and 0.1 < gamma < 10 else 1 / 2.2
    try:
        space = primaries.recognised((*points[2:], *points[:2])) if points else primaries.REC709
    except (InputError, TypeError):
        space = primaries.REC709
    return Encoding(space, "srgb" if abs(2.2 * gamma - 1) < 0.01 else power_law(1 / gamma))


def holds_hdr(content: bytes) -> bool:
    if cicp := _cicp(content):
        return h273.encoding_of(*cicp[:2]).is_hdr
    with _open(content) as opened:
        profile = opened.info.get("icc_profile")
    return bool(profile and profiles.hdr_encoding(profile))


def _exif(opened: PIL.Image.Image) -> bytes:
    """ImageMagick and GIMP keep a PNG's EXIF in hexadecimal, after three lines."""
    digits = "".join(str(opened.info.get("Raw profile type exif", "")).split("\n")[3:])
    if isinstance(block := opened.info.get("exif"), bytes):
        return block
    return bytes.fromhex(digits) if re.fullmatch("(?:[0-9a-f]{2})*", digits) else b""


def read(content: bytes) -> Image:
    with _open(content) as opened:
        is_deep = opened.format == "PNG" and content[24] == 16
        samples = _samples(opened)  # which also finds damage, and the tags that follow the pixels
        if is_deep and opened.mode != "I;16":
            import imagecodecs  # Pillow cuts 16-bit colour to 8 bits

            with decoding():
                samples = imagecodecs.png_decode(content)
        colours, alpha = (samples, None) if opened.mode == "CMYK" else split_alpha(samples)
        packet, cicp = opened.info.get("xmp"), _cicp(content)
        told = metadata.read_metadata(_exif(opened), (packet,) if isinstance(packet, bytes) else ())
        return metadata.tagged_image(
            h273.to_full_range(colours) if cicp and not cicp[3] else colours,
            alpha,
            told,
            orientation=metadata.orientation_of(told),
            profile=opened.info.get("icc_profile"),
            stated=h273.encoding_of(*cicp[:2]) if cicp else None,
            usual=_gamma_and_chromaticities(opened),
        )


def encode_png(samples: Codes, exif: bytes, xmp: bytes, profile: bytes) -> bytes:
    import imagecodecs

    sub_filter, run_lengths = 16, 3  # the fastest pair that compresses photos well
    png = bytes(imagecodecs.png_encode(samples, 1, filter=sub_filter, strategy=run_lengths))
    chunks = [
        profile and b"iCCPprofile\0\0" + zlib.compress(profile),
        exif and b"eXIf" + exif,
        xmp and b"iTXtXML:com.adobe.xmp\0\0\0\0\0" + xmp,
    ]
    tags = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks if c)
    return b"".join([png[:_AFTER_PNG_HEADER], *tags, memoryview(png)[_AFTER_PNG_HEADER:]])


def encode_webp(samples: Codes, exif: bytes, xmp: bytes, profile: bytes) -> bytes:
    picture, file = PIL.Image.fromarray(samples), io.BytesIO()
    picture.save(file, "WEBP", quality=95, exif=exif, xmp=xmp, icc_profile=profile)
    return file.getvalue()
