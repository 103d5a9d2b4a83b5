"""EXIF, read and edited where it lies.

Libraries lay a block out again when they save it, which corrupts the maker notes whose offsets
count from the block's start. Whatever is faulty here is taken to be absent.
"""

import math
import struct
from typing import Literal, NamedTuple

PREFIX = b"Exif\0\0"
TIFF_HEADERS = (b"II*\0", b"MM\0*")
WIDTH, HEIGHT, MAKE, MODEL, ORIENTATION = 0x100, 0x101, 0x10F, 0x110, 0x112
THUMBNAIL_START, THUMBNAIL_SIZE, EMBEDDED_XMP = 0x201, 0x202, 0x2BC
DETAILS, GPS, INTEROPERABILITY = 0x8769, 0x8825, 0xA005
EXPOSURE_TIME, F_NUMBER, ISO, SHUTTER_SPEED, MAKER_NOTE = 0x829A, 0x829D, 0x8827, 0x9201, 0x927C
COLOUR_SPACE, PIXEL_WIDTH, PIXEL_HEIGHT = 0xA001, 0xA002, 0xA003
INDEX = 1
"""In the interoperability directory: the rules that the file follows."""
_TYPES = dict(enumerate(["B", "c", "H", "I", "II", "b", "c", "h", "i", "ii", "f", "d", "I"], 1))
"""The layout, for `struct`, of one value of each of TIFF's types."""
_TEXT, _SHORT, _LONG = 2, 3, 4
"""The numbers of three of those types."""
_ENTRY_SIZE = 12


class Entry(NamedTuple):
    """Where a tag's entry lies in the block, the layout of its values, and where they lie."""

    at: int
    layout: str
    value: slice


class Exif:
    """An EXIF block. A directory of tags is known by where it starts, or is 0 if it is absent."""

    def __init__(self, block: bytes) -> None:
        block = block.removeprefix(PREFIX).removeprefix(PREFIX)
        self.block = bytearray(block if block.startswith(TIFF_HEADERS) else b"")
        self._is_little = block.startswith(b"II")
        self.main = self._whole_number(4, 4)
        self.details = self.pointer(self.main, DETAILS)

    @property
    def _order(self) -> Literal["little", "big"]:
        return "little" if self._is_little else "big"

    def _whole_number(self, at: int, size: int) -> int:
        return int.from_bytes(self.block[at : at + size], self._order)

    def _end(self, directory: int) -> int:
        """Where the entries stop, and the pointer to the next directory is."""
        count = min(self._whole_number(directory, 2), (len(self.block) - directory) // _ENTRY_SIZE)
        return directory + 2 + _ENTRY_SIZE * max(count, 0)

    def entries(self, directory: int) -> dict[int, Entry]:
        found = {}
        for at in range(directory + 2, self._end(directory) if directory else 0, _ENTRY_SIZE):
            layout = _TYPES.get(self._whole_number(at + 2, 2), "c")
            size = struct.calcsize(f"<{layout}") * self._whole_number(at + 4, 4)
            start = at + 8 if size <= 4 else self._whole_number(at + 8, 4)
            is_inside = max(start + size, at + _ENTRY_SIZE) <= len(self.block)
            value = slice(start, start + size) if is_inside else slice(0, 0)
            found[self._whole_number(at, 2)] = Entry(at, layout, value)
        return found

    def content(self, directory: int, tag: int) -> bytes:
        entry = self.entries(directory).get(tag)
        return bytes(self.block[entry.value]) if entry else b""

    def text(self, directory: int, tag: int) -> str:
        return self.content(directory, tag).partition(b"\0")[0].decode(errors="replace").strip()

    def number(self, directory: int, tag: int) -> float | None:
        content = self.content(directory, tag)
        if not content or (layout := self.entries(directory)[tag].layout) == "c":
            return None
        value, *divisor = struct.unpack_from(("<" if self._is_little else ">") + layout, content)
        return value / math.prod(divisor) if all(divisor) and math.isfinite(value) else None

    def pointer(self, directory: int, tag: int) -> int:
        return max(int(self.number(directory, tag) or 0), 0)

    def apple_note(self) -> "Exif":
        """Apple's maker note is a directory after 14 bytes, with offsets from its own start."""
        note = self.content(self.details, MAKER_NOTE)
        return Exif(b"MM\0*\0\0\0\x0e" + note[8:] if note.startswith(b"Apple iOS") else b"")

    def change(self, directory: int, tag: int, value: int | bytes) -> None:
        """Give a tag that is there a whole number, or four bytes of text."""
        entry = self.entries(directory).get(tag)
        if entry and entry.value.stop:
            order = "<" if self._is_little else ">"
            if isinstance(value, bytes):
                field = struct.pack(f"{order}HI4s", _TEXT, 4, value)
            elif entry.layout == "H" and value < 2**16:
                field = struct.pack(f"{order}HIH2x", _SHORT, 1, value)
            else:
                field = struct.pack(f"{order}HII", _LONG, 1, value)
            self.block[entry.at + 2 : entry.at + _ENTRY_SIZE] = field

    def _erase(self, part: slice) -> None:
        self.block[part] = bytes(len(self.block[part]))

    def _erase_directory(self, directory: int) -> None:
        if directory not in (0, self.main, self.details):
            whole = slice(directory, self._end(directory) + 4)
            for part in [*(entry.value for entry in self.entries(directory).values()), whole]:
                self._erase(part)

    def remove(self, directory: int, tag: int) -> None:
        """Erase a tag's value, and close the gap in its directory."""
        if entry := self.entries(directory).get(tag):
            end = self._end(directory)
            count = (end - directory) // _ENTRY_SIZE - 1
            self._erase(entry.value)
            rest = slice(entry.at, end + 4)
            self.block[rest] = self.block[rest][_ENTRY_SIZE:] + bytes(_ENTRY_SIZE)
            self.block[directory : directory + 2] = count.to_bytes(2, self._order)

    def remove_location(self) -> None:
        for directory in (self.main, self.details):
            self._erase_directory(self.pointer(directory, GPS))
            self.remove(directory, GPS)
        if b"GPS" in self.content(self.main, EMBEDDED_XMP):
            self.remove(self.main, EMBEDDED_XMP)

    def remove_thumbnail(self) -> None:
        link = slice(self._end(self.main), self._end(self.main) + 4)
        directory = self._whole_number(link.start, 4) if self.main else 0
        if start := self.pointer(directory, THUMBNAIL_START):
            self._erase(slice(start, start + self.pointer(directory, THUMBNAIL_SIZE)))
            self._erase(link)
