"""What the codecs leave undone in their files: adding EXIF, and reading colour tags."""

import re
import struct
from collections.abc import Iterator

from hdrjax.core.errors import InputError

_GAIN_MAPS = (b"urn:iso:std:iso:ts:21496:-1", b"ns.adobe.com/hdr-gain-map", b"aux:hdrgainmap")


def has_gain_map(content: bytes) -> bool:
    """By the names that ISO 21496-1, Adobe and Google, and Apple give theirs."""
    brands = content[8 : int.from_bytes(content[:4])] if content[4:8] == b"ftyp" else b""
    return b"tmap" in brands or any(name in content for name in _GAIN_MAPS)


def colour_codes(content: bytes) -> tuple[int, int]:
    """An AVIF's, HEIC's or PNG's primaries and transfer, as H.273 numbers them; else sRGB's."""
    if content[4:8] == b"ftyp":
        found = re.search(rb"colrnclx.(.).(.)", dict(_boxes(content)).get(b"meta", b""), re.DOTALL)
    else:
        header = content[: content.find(b"IDAT")] if content.startswith(b"\x89PNG") else b""
        found = re.search(rb"\x00\x00\x00\x04cICP(.)(.)", header, re.DOTALL)
    return (ord(found[1]), ord(found[2])) if found else (1, 13)


def jpeg_with_exif(jpeg: bytes, exif: bytes) -> bytes:
    """Put EXIF first in a JPEG of several images, and correct their index (CIPA DC-007)."""
    if not exif:
        return jpeg
    if len(exif) > 65533:
        raise InputError("a JPEG holds at most 64 kB of EXIF")
    segment, index = (
        b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif,
        jpeg.index(b"MPF\0MM") + 4,
    )
    entries = jpeg.index(b"\xb0\x02\0\x07", index)
    size_at = index + int.from_bytes(jpeg[entries + 8 : entries + 12]) + 4
    size = struct.pack(">I", int.from_bytes(jpeg[size_at : size_at + 4]) + len(segment))
    return b"".join([jpeg[:2], segment, jpeg[2:size_at], size, jpeg[size_at + 4 :]])


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The kind and the body of each box of an ISO base media file, up to one of 4 GB or more."""
    at = 0
    while (size := int.from_bytes(content[at : at + 4])) >= 8:
        yield content[at + 4 : at + 8], content[at + 8 : at + size]
        at += size


def _box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body) + 8, kind) + body


def avif_with_exif(avif: bytes, exif: bytes) -> bytes:
    """Add an Exif item (ISO 23008-12, annex A) to libavif's file of one image, which is item 1."""
    if not exif:
        return avif
    top = dict(_boxes(avif))
    meta, item = dict(_boxes(top[b"meta"][4:])), bytes(4) + exif.removeprefix(b"Exif\0\0")
    # One item of one extent, with offsets and lengths of 4 bytes.
    if meta[b"iloc"][:-8] != bytes.fromhex("00000000 4400 0001 0001 0000 0001") or b"iref" in meta:
        raise InputError("this libavif writes a layout to which EXIF cannot be added")
    description = _box(b"infe", struct.pack(">B3xHH4s", 2, 2, 0, b"Exif") + b"Exif\0")
    meta[b"iinf"] = struct.pack(">4xH", 2) + meta[b"iinf"][6:] + description
    meta[b"iref"] = bytes(4) + _box(b"cdsc", struct.pack(">HHH", 2, 1, 1))

    def header(start: int) -> bytes:
        extents = ((1, start + len(item), len(top[b"mdat"])), (2, start, len(item)))
        places = b"".join(
            struct.pack(">HHHII", which, 0, 1, at, size) for which, at, size in extents
        )
        boxes = meta | {b"iloc": struct.pack(">4xBxH", 0x44, 2) + places}
        body = b"".join(_box(*each) for each in boxes.items())
        return _box(b"ftyp", top[b"ftyp"]) + _box(b"meta", bytes(4) + body)

    return header(len(header(0)) + 8) + _box(b"mdat", item + top[b"mdat"])
