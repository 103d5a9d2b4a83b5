"""A JPEG's header as a list of segments, to read and to change without touching its picture."""

import hashlib
import math
import re
import struct
from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

from hdrjax.core.errors import InputError
from hdrjax.files import exif
from hdrjax.files.xmp import NOTE, Xmp

START, END = b"\xff\xd8", b"\xff\xd9"
JFIF, APP1, APP2, ADOBE, START_OF_SCAN = 0xE0, 0xE1, 0xE2, 0xEE, 0xDA
_SEQUENTIAL, _PROGRESSIVE, _HUFFMAN, _RESTARTS = (0xC0, 0xC1), 0xC2, 0xC4, 0xDD
_RESTART_MARKERS = range(0xD0, 0xD8)
EXIF = (APP1, exif.PREFIX[:-1])
XMP = (APP1, b"http://ns.adobe.com/xap/1.0/\0")
EXTENDED_XMP = (APP1, b"http://ns.adobe.com/xmp/extension/\0")
PROFILE = (APP2, b"ICC_PROFILE\0")
ISO_GAIN_MAP = (APP2, b"urn:iso:std:iso:ts:21496:-1\0")
INDEX = (APP2, b"MPF\0")
ROOM = 65000
"""Bytes of content in one segment, with enough left of 64 kB for any of those names."""
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
Kind = tuple[int, bytes]
"""A marker, and the name that its segment starts with."""


class Segment(NamedTuple):
    marker: int
    body: bytes

    def is_a(self, *kinds: Kind) -> bool:
        return any(self.marker == marker and self.body.startswith(name) for marker, name in kinds)


def segment(kind: Kind, content: bytes) -> Segment:
    return Segment(kind[0], kind[1] + content)


def _packed(segments: Iterable[Segment]) -> bytes:
    return b"".join(struct.pack(">BBH", 0xFF, m, len(body) + 2) + body for m, body in segments)


class Jpeg(NamedTuple):
    segments: list[Segment]
    scans: memoryview
    """The compressed picture, from its first scan to its end marker."""
    end: int = 0
    """Where it ends in the file that it was read from."""

    def contents(self, kind: Kind) -> list[bytes]:
        return [each.body[len(kind[1]) :] for each in self.segments if each.is_a(kind)]

    def exif(self) -> bytes:
        """The first block, which may go on in further segments."""
        first, *rest = [part[1:] for part in self.contents(EXIF)] or [b""]
        return first + b"".join(part for part in rest if not part.startswith(exif.TIFF_HEADERS))

    def xmp(self) -> tuple[bytes, ...]:
        # Each part of the extension follows a digest, the whole length and its own offset.
        extension = b"".join(part[40:] for part in sorted(self.contents(EXTENDED_XMP)))
        return (*self.contents(XMP)[:1], extension)

    def profile(self) -> bytes:
        return b"".join(part[2:] for part in sorted(self.contents(PROFILE)))

    def with_segments(self, segments: Iterable[Segment]) -> bytes:
        """This picture under another header."""
        return b"".join([START, _packed(segments), self.scans])


def parse(content: bytes, start: int = 0) -> Jpeg:
    """The image that starts there. Stray bytes between segments are skipped, as decoders do."""
    segments, at = [], start + len(START)
    while (found := _MARKER.search(content, at)) and ord(found[1]) != START_OF_SCAN:
        at = found.end() + max(int.from_bytes(found[2]) - 2, 0)
        segments.append(Segment(ord(found[1]), content[found.end() : at]))
    if not found:
        raise InputError("is cut short")
    end = at + len(END) if (at := content.find(END, found.end())) > 0 else len(content)
    return Jpeg(segments, memoryview(content)[found.start() : end], end)


def stacked(strips: list[Jpeg], height: int, units: int) -> Jpeg:
    """One picture of this `height`, from baseline strips that were coded with the same tables.

    Each strip but the last holds so many coding `units`. A restart marker goes between them.
    """
    segments = [
        Segment(marker, body[:1] + height.to_bytes(2) + body[3:] if marker in _SEQUENTIAL else body)
        for marker, body in strips[0].segments
    ]
    header = 2 + int.from_bytes(strips[0].scans[2:4])
    scans: list[bytes | memoryview] = [strips[0].scans[: -len(END)]]
    for restart, strip in zip(cycle(_RESTART_MARKERS), strips[1:]):
        scans += [bytes([0xFF, restart]), strip.scans[header : -len(END)]]
    interval = [Segment(_RESTARTS, units.to_bytes(2))] if strips[1:] else []
    return Jpeg(segments + interval, memoryview(b"".join([*scans, END])))


def in_colour(grey: Jpeg) -> Jpeg | None:
    """The same grey picture with two empty chroma scans after its own, if it is coded as usual.

    libultrahdr applies a gain map only to three components.
    """
    frames = [each for each in grey.segments if each.marker in (*_SEQUENTIAL, _PROGRESSIVE)]
    if len(frames) != 1 or grey.scans[-2:] != END:
        return None
    marker, body = frames[0]
    blocks = math.prod(-(-side // 8) for side in struct.unpack(">HH", body[1:5]))
    names, table = [(body[6] + step) % 256 for step in range(3)], body[8]
    frame = body[:5] + b"\3" + b"".join(bytes([name, 0x11, table]) for name in names)
    # Both tables code one symbol, 0, as one bit: no change of the mean, and then no detail.
    tables = b"".join(bytes([kind, 1]) + bytes(16) for kind in (0x00, 0x10))
    last, bits = (0, blocks) if marker == _PROGRESSIVE else (63, 2 * blocks)
    empty = bytes(bits // 8) + (bytes([0xFF >> bits % 8]) if bits % 8 else b"")
    scans = [
        bytes(grey.scans[:-2]),
        _packed([Segment(_HUFFMAN, tables), Segment(_RESTARTS, bytes(2))]),
    ]
    for name in names[1:]:
        scans += [_packed([Segment(START_OF_SCAN, bytes([1, name, 0, 0, last, 0]))]), empty]
    kept = (each for each in grey.segments if not each.is_a(PROFILE) and each.marker != ADOBE)
    segments = [Segment(marker, frame) if each in frames else each for each in kept]
    return Jpeg(segments, memoryview(b"".join([*scans, END])))


def _pieces(content: bytes) -> list[bytes]:
    return [content[at : at + ROOM] for at in range(0, len(content), ROOM)]


def describing(block: bytes, xmp: Xmp, profile: bytes = b"") -> list[Segment]:
    """The segments for EXIF, XMP and a profile, each of any size."""
    if extension := re.sub(rb"<\?xpacket.*?>", b"", xmp.split_off(ROOM).packet()):
        digest = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper()
        xmp.add("xmpNote", NOTE, {"HasExtendedXMP": digest})
    packet, profile_parts = xmp.packet(), _pieces(profile)
    # EXIF is split only if it must be, since few programs read it then.
    exif_parts = [block] if 0 < len(block) <= 2**16 - 3 - len(exif.PREFIX) else _pieces(block)
    return [
        *(segment(EXIF, b"\0" + part) for part in exif_parts),
        *([segment(XMP, packet)] if packet else []),
        *(
            segment(EXTENDED_XMP, struct.pack(">32sII", digest.encode(), len(extension), at) + part)
            for at, part in zip(range(0, len(extension), ROOM), _pieces(extension), strict=True)
        ),
        *(
            segment(PROFILE, bytes([number, len(profile_parts)]) + part)
            for number, part in enumerate(profile_parts, 1)
        ),
    ]


def inserted(added: Iterable[Segment], segments: list[Segment]) -> list[Segment]:
    """Put segments first, but after JFIF's."""
    first = [each for each in segments if each.marker == JFIF]
    return [*first, *added, *(each for each in segments if each.marker != JFIF)]


def with_second_image(first: Jpeg, segments: list[Segment], second: bytes) -> bytes:
    """Two images in one file, with the index by which viewers find the second (CIPA DC-007)."""
    before = [each for each in segments if each.marker >= JFIF]
    after = [each for each in segments if each.marker < JFIF]
    index_at = len(START) + sum(4 + len(each.body) for each in before) + 4 + len(INDEX[1])

    def index(size: int) -> Segment:
        # A TIFF directory of the version, the count of images, and where their list lies. Each
        # image there has its kind, its size and its offset.
        fields = struct.pack(
            ">HHI4sHHIIHHII", 0xB000, 7, 4, b"0100", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50
        )
        images = struct.pack(">4I4I", 0x030000, size, 0, 0, 0, len(second), size - index_at, 0)
        return segment(INDEX, b"MM\0*\0\0\0\x08\0\x03" + fields + bytes(4) + images)

    size = len(first.with_segments([*before, index(index_at), *after]))
    return first.with_segments([*before, index(size), *after]) + second
