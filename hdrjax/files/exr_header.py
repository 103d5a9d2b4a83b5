"""What must be done to an EXR's bytes before the library sees them."""

import re

from hdrjax.core.errors import InputError

_ATTRIBUTE = re.compile(rb"([^\0]+)\0([^\0]+)\0(....)", re.DOTALL)
_CHANNEL = re.compile(rb"([^\0]+)\0.{16}", re.DOTALL)
_PLAIN_RGB = re.compile(rb"chlist\0....B\0(.{8}\x01\0\0\0\x01\0\0\0)G\0\1R\0\1\0", re.DOTALL)
"""A whole list of channels. After each name come its type, and its sampling, which is 1 by 1."""
_USUAL_HEADER = 2**16
_TILED, _DEEP, _SEVERAL_PARTS = 0x200, 0x800, 0x1000


def _number(content: bytes, at: int, size: int) -> int:
    if at + size > len(content):
        raise InputError("is cut short")
    return int.from_bytes(content[at : at + size], "little")


def _texts(content: bytes, attribute: re.Match[bytes], end: int) -> list[tuple[int, int]]:
    """Where an attribute's name is, and any text in its value."""
    spans, at = [attribute.span(1)], attribute.end()
    if attribute[2] == b"string":
        spans.append((at, end))
    elif attribute[2] == b"chlist":
        spans += [channel.span(1) for channel in _CHANNEL.finditer(content, at, end)]
    while attribute[2] == b"stringvector" and at < end:
        spans.append((at + 4, at := at + 4 + _number(content, at, 4)))
    return spans


def _check_last_chunk(content: bytes, at: int, flags: int, are_tiled: list[bool]) -> None:
    """`at` is the start of the table of chunks, which ends where the first chunk starts."""
    first = last = _number(content, at, 8)
    while (at := at + 8) < first:
        first, last = min(first, _number(content, at, 8)), max(last, _number(content, at, 8))
    if not first:
        raise InputError("is cut short")
    if not flags & _DEEP:
        several = bool(flags & _SEVERAL_PARTS)
        is_tiled = any(are_tiled[_number(content, last, 4) :][:1]) if several else flags & _TILED
        size_at = last + 4 * several + (16 if is_tiled else 4)
        _number(content, size_at + 3 + _number(content, size_at, 4), 1)


def is_plain_rgb(content: bytes) -> bool:
    """Whether a file is one part of R, G and B of one type, which the library can interleave."""
    has_one_part = not _number(content, 4, 4) & _SEVERAL_PARTS
    return has_one_part and bool(_PLAIN_RGB.search(content, 0, _USUAL_HEADER))


def made_readable(content: bytes) -> bytes:
    """Refuse a file that ends before its last chunk does, for which OpenEXR only prints a warning.
    Text that is not UTF-8, for which it refuses a sound picture, gets `?` for its odd bytes.
    """
    flags, at, are_tiled, spans = _number(content, 4, 4), 8, [], []
    while True:
        are_tiled.append(False)
        while attribute := _ATTRIBUTE.match(content, at):
            are_tiled[-1] |= content.startswith(b"tiledimage", attribute.end())
            at = attribute.end() + _number(content, attribute.start(3), 4)
            spans += _texts(content, attribute, at)
        if _number(content, at, 1):
            raise InputError("is cut short")
        at += 1
        if not flags & _SEVERAL_PARTS or not _number(content, at, 1):
            break
    _check_last_chunk(content, at + bool(flags & _SEVERAL_PARTS), flags, are_tiled)
    header = bytearray(content[:at])
    for start, end in spans:
        text = header[start:end].decode(errors="surrogateescape")
        header[start:end] = text.encode(errors="replace")
    return content if content.startswith(header) else bytes(header) + content[at:]
