"""PNG, at 8 or 16 bits, with its colour tags and its metadata."""

import logging
import re
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from hdrjax.colour import h273, primaries, profiles
from hdrjax.colour.encodings import Encoding, power_law
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes
from hdrjax.core.errors import InputError
from hdrjax.files import bitmaps, metadata
from hdrjax.files.formats import split_alpha

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_OF_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_TAGS = (b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"eXIf", b"tEXt", b"zTXt", b"iTXt")
_BIT_DEPTH = 24
"""Where in a file it is."""
_SRGB_GAMMA = 1 / 2.2
"""What programs that mean sRGB write as their `gAMA`."""
_FASTEST: dict[str, Any] = {"level": 1, "filter": 16, "strategy": 3}
"""The "sub" filter and run lengths: libpng's fastest pair that compresses photos well."""
Chunk = bytes | memoryview
"""Four bytes of length, four of its kind, its body, and four of a checksum of kind and body."""

# With no handler, Python would print libpng's notes on sound files, such as interlaced ones.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def _chunks(content: bytes) -> list[Chunk]:
    found: list[Chunk] = []
    rest = memoryview(content)[len(_SIGNATURE) :]
    while rest and not (found and found[-1][4:8] == b"IEND"):
        size = 12 + int.from_bytes(rest[:4])
        found.append(rest[:size])
        rest = rest[size:]
    return found


def _chunk(kind_and_body: bytes) -> bytes:
    length, checksum = len(kind_and_body) - 4, zlib.crc32(kind_and_body)
    return struct.pack(">I", length) + kind_and_body + struct.pack(">I", checksum)


def _file(chunks: Iterable[Chunk]) -> bytes:
    return b"".join([_SIGNATURE, *chunks])


def _tags(chunks: list[Chunk]) -> dict[Any, Any]:
    """What Pillow makes of each sound chunk, wherever it lies, and the body of `cICP`."""
    tags: dict[Any, Any] = {}
    for chunk in chunks:
        if chunk[4:8] == b"cICP" and len(chunk) == 16:
            tags["cicp"] = bytes(chunk[8:-4])
        elif chunk[4:8] in _TAGS:
            with suppress(InputError):  # a faulty tag must not stop the picture
                tags |= bitmaps.opened(_file([chunks[0], chunk, _chunk(b"IDAT")])).info
    return tags


def _samples(chunks: list[Chunk]) -> Codes:
    """The decoders get no tags, so that they neither warn of them nor apply them."""
    content = _file(chunk for chunk in chunks if chunk[4:8] in _OF_PIXELS)
    with bitmaps.opened(content) as file:
        if content[_BIT_DEPTH] < 16 or file.mode == "I;16":  # Pillow cuts deep colour to 8 bits
            return bitmaps.samples_of(file)
    import imagecodecs

    try:
        return imagecodecs.png_decode(content)
    except (imagecodecs.PngError, ValueError) as error:  # whose own text may be garbled
        raise InputError("is cut short or damaged") from error


def _by_gamma_and_chromaticities(tags: dict[Any, Any]) -> Encoding:
    """An `sRGB` chunk overrules them, and values that make no sense count as absent."""
    if "srgb" in tags:
        return Encoding()
    gamma, points = tags.get("gamma"), tags.get("chromaticity")
    gamma = gamma if isinstance(gamma, float) and 0.1 < gamma < 10 else _SRGB_GAMMA
    try:  # white comes first in the file
        space = primaries.recognised((*points[2:], *points[:2])) if points else primaries.REC709
    except (InputError, TypeError):
        space = primaries.REC709
    return Encoding(space, "srgb" if abs(gamma / _SRGB_GAMMA - 1) < 0.01 else power_law(1 / gamma))


def _exif(tags: dict[Any, Any]) -> bytes:
    """ImageMagick and GIMP keep it as text: in hexadecimal, after three lines."""
    if isinstance(block := tags.get("exif"), bytes):
        return block
    digits = "".join(str(tags.get("Raw profile type exif", "")).split("\n")[3:])
    return bytes.fromhex(digits) if re.fullmatch("(?:[0-9a-f]{2})*", digits) else b""


def holds_hdr(content: bytes) -> bool:
    tags = _tags(_chunks(content))
    if cicp := tags.get("cicp"):
        return h273.encoding_of(*cicp[:2]).is_hdr
    return bool(tags.get("icc_profile") and profiles.hdr_encoding(tags["icc_profile"]))


def read(content: bytes) -> Image:
    chunks = _chunks(content)
    (colours, alpha), tags = split_alpha(_samples(chunks)), _tags(chunks)
    cicp, packet = tags.get("cicp"), tags.get("xmp")  # primaries, transfer, matrix and range
    return metadata.tagged_image(
        h273.to_full_range(colours) if cicp and not cicp[3] else colours,
        alpha,
        metadata.read_metadata(_exif(tags), (packet,) if isinstance(packet, bytes) else ()),
        profile=tags.get("icc_profile"),
        stated=h273.encoding_of(*cicp[:2]) if cicp else None,
        usual=_by_gamma_and_chromaticities(tags),
    )


def encode(samples: Codes, exif: bytes, xmp: bytes, profile: bytes) -> bytes:
    import imagecodecs

    header, *pixels = _chunks(bytes(imagecodecs.png_encode(samples, **_FASTEST)))
    tags = [
        profile and b"iCCPprofile\0\0" + zlib.compress(profile),
        exif and b"eXIf" + exif,
        xmp and b"iTXtXML:com.adobe.xmp\0\0\0\0\0" + xmp,
    ]
    return _file([header, *map(_chunk, filter(None, tags)), *pixels])
