"""The items of an AVIF or HEIC file (ISO 23008-12), taken apart and put together again.

The codecs decode only a file's main image, and write few of its tags.

A file is a tree of boxes. In `meta`, `iinf` lists the items, `iloc` places their data, `iprp` holds
their properties, `iref` links them, and `pitm` names the main one. An item's name is a number.
"""

import dataclasses
import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

from hdrjax.core.errors import InputError

XMP_TYPE = b"application/rdf+xml\0"
SHARED_BYTES = 2**26
"""Equal tiles may share their bytes. With more of that, a small file could fill the memory."""


class Property(NamedTuple):
    kind: bytes
    body: bytes
    is_essential: bool = False


@dataclasses.dataclass
class HeifItem:
    kind: bytes
    data: bytes = b""
    content_type: bytes = b""
    properties: list[Property] = dataclasses.field(default_factory=list)
    references: dict[bytes, list[int]] = dataclasses.field(default_factory=dict)
    is_hidden: bool = False
    """Whether it is to be written as an image that viewers must not show by itself."""

    def property(self, kind: bytes, start: bytes = b"") -> bytes:
        """The body of the first property of a kind that starts so, or nothing."""
        bodies = (each.body for each in self.properties if each.kind == kind)
        return next((body[len(start) :] for body in bodies if body.startswith(start)), b"")


class Heif(NamedTuple):
    brands: bytes
    main: int
    items: dict[int, HeifItem]

    def add(self, item: HeifItem) -> int:
        """Add an item, and give its name."""
        self.items[name := max(self.items) + 1] = item
        return name

    def referring_to(self, target: int, how: bytes) -> dict[int, HeifItem]:
        return {n: item for n, item in self.items.items() if target in item.references.get(how, ())}


class _Fields(io.BytesIO):
    def number(self, size: int) -> int:
        if len(content := self.read(size)) < size:
            raise InputError("is cut short or damaged")
        return int.from_bytes(content)


def _boxes(content: bytes | memoryview) -> Iterator[tuple[bytes, memoryview]]:
    view = memoryview(content)
    while len(view) >= 8:
        size, start = int.from_bytes(view[:4]) or len(view), 8
        if size == 1:
            size, start = int.from_bytes(view[8:16]), 16
        yield bytes(view[4:8]), view[start:size]
        view = view[max(size, start) :]


def _read_data(items: dict[int, HeifItem], places: _Fields, sources: tuple[bytes, bytes]) -> None:
    version, sizes = places.number(4) >> 24, places.number(2)
    offset_size, length_size, base_size, index_size = (sizes >> at & 15 for at in (12, 8, 4, 0))
    name_size, budget = 2 if version < 2 else 4, len(sources[0]) + SHARED_BYTES
    for _ in range(places.number(name_size)):
        item = items.get(places.number(name_size), HeifItem(b""))
        source, _ = sources[bool(version and places.number(2) & 15)], places.number(2)
        base, extents = places.number(base_size), []
        for _ in range(places.number(2)):
            places.number(index_size if version else 0)
            start = base + places.number(offset_size)
            end = start + length if (length := places.number(length_size)) else len(source)
            if end > len(source) or (budget := budget - max(end - start, 256)) < 0:
                raise InputError("is cut short or damaged")
            extents.append(source[start:end])
        item.data = b"".join(extents)


def _read_properties(items: dict[int, HeifItem], content: memoryview) -> None:
    boxes = list(_boxes(content))
    listed = [(kind, bytes(body)) for kind, body in _boxes(dict(boxes).get(b"ipco", b""))]
    for links in (_Fields(body) for kind, body in boxes if kind == b"ipma"):
        version, flags = divmod(links.number(4), 2**24)
        size = 1 + flags % 2
        for _ in range(links.number(4)):
            item = items.get(links.number(4 if version else 2), HeifItem(b""))
            for _ in range(links.number(1)):
                is_essential, index = divmod(links.number(size), 2 ** (8 * size - 1))
                if 0 < index <= len(listed):
                    kind, body = listed[index - 1]
                    item.properties.append(Property(kind, body, bool(is_essential)))


def parse(content: bytes) -> Heif:
    top = dict(_boxes(content))
    meta = dict(_boxes(top.get(b"meta", b"")[4:]))
    if not meta.keys() >= {b"pitm", b"iinf", b"iloc", b"iprp"}:
        raise InputError("holds no still image, or is cut short")
    items = {}
    for _, body in _boxes(meta[b"iinf"][8 if any(meta[b"iinf"][:1]) else 6 :]):
        fields = _Fields(body)
        name, _ = fields.number(4 if fields.number(4) >> 24 > 2 else 2), fields.number(2)
        items[name] = HeifItem(fields.read(4), content_type=fields.read().partition(b"\0")[2])
    _read_data(items, _Fields(meta[b"iloc"]), (content, bytes(meta.get(b"idat", b""))))
    _read_properties(items, meta[b"iprp"])
    references = meta.get(b"iref", b"")
    for how, body in _boxes(references[4:]):
        fields, size = _Fields(body), 4 if references[0] else 2
        item = items.get(fields.number(size), HeifItem(b""))
        targets = [fields.number(size) for _ in range(fields.number(2))]
        item.references.setdefault(how, []).extend(each for each in targets if each in items)
    if (main := int.from_bytes(meta[b"pitm"][4:])) not in items:
        raise InputError("is damaged: its main image is missing")
    return Heif(bytes(top.get(b"ftyp", b"")), main, items)


def _box(kind: bytes, *parts: bytes) -> bytes:
    return b"".join([struct.pack(">I4s", sum(map(len, parts)) + 8, kind), *parts])


def _shorts(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}H", *numbers)


def assemble(heif: Heif) -> bytes:
    """A file of these items. References to others are left out."""
    if max(len(heif.items), sum(len(item.properties) for item in heif.items.values())) >= 2**15:
        raise InputError("is damaged: it has too many parts")
    names = {old: new for new, old in enumerate(sorted(heif.items), 1)}
    items = {new: heif.items[old] for old, new in names.items()}
    listed: dict[tuple[bytes, bytes], int] = {}
    entries, links, references = [], [], []
    for name, item in items.items():
        description = struct.pack(">B2x?H2x4sx", 2, item.is_hidden, name, item.kind)
        entries.append(_box(b"infe", description, item.content_type))
        own = [
            listed.setdefault((kind, body), len(listed) + 1) | is_essential << 15
            for kind, body, is_essential in item.properties[:255]
        ]
        links += [_shorts(name) + bytes([len(own)]) + _shorts(*own)] if own else []
        for how, targets in item.references.items():
            if kept := [names[target] for target in targets[: 2**15] if target in names]:
                references.append(_box(how, _shorts(name, len(kept), *kept)))
    properties = _box(
        b"iprp",
        _box(b"ipco", *(_box(*each) for each in listed)),
        _box(b"ipma", struct.pack(">II", 1, len(links)), *links),
    )
    # A viewer applies a gain map only if its `tmap` is listed as the better form of the main image.
    groups = [
        _box(b"altr", struct.pack(">4x4I", len(items) + name, 2, name, names[heif.main]))
        for name, item in items.items()
        if item.kind == b"tmap"
    ]

    def header(start: int) -> bytes:
        places = []
        for name, item in items.items():
            places.append(
                struct.pack(">H2xHII", name, 1, start, len(item.data))
                if item.data
                else _shorts(name, 0, 0)
            )
            start += len(item.data)
        return _box(b"ftyp", heif.brands, b"tmap" if groups else b"") + _box(
            b"meta",
            bytes(4),
            _box(b"hdlr", bytes(8), b"pict", bytes(13)),
            _box(b"pitm", _shorts(0, 0, names[heif.main])),
            _box(b"iloc", _shorts(0, 0, 0x4400, len(items)), *places),
            _box(b"iinf", _shorts(0, 0, len(items)), *entries),
            _box(b"iref", bytes(4), *references) if references else b"",
            properties,
            _box(b"grpl", *groups) if groups else b"",
        )

    return header(len(header(0)) + 8) + _box(b"mdat", *(item.data for item in items.values()))
