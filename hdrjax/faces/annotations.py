"""Face boxes from CSV, COCO JSON and Pascal VOC."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from hdrjax.core.errors import InputError, first_few
from hdrjax.files.disk import blaming, files_under, read_text
from hdrjax.files.spreadsheets import read_lines

SIDES = ("x", "y", "width", "height")
SUFFIXES = frozenset({".csv", ".json", ".xml"})


class Note(NamedTuple):
    """What one place in an annotation file says of an image."""

    place: str
    file: str
    box: tuple[float, ...] | None = None
    cells: dict[str, str] | None = None
    """A CSV row's columns, among which may be the scene."""
    near: Path | None = None
    """The folder to look in first."""


def _face_label(labels: Collection[str], path: Path) -> str | None:
    """The only label, whatever it is, or else `face`."""
    faces = [label for label in labels if len(labels) == 1 or label.casefold() == "face"]
    if labels and len(faces) != 1:
        raise InputError(f"{path}: of its labels, one must be 'face': {first_few(sorted(labels))}")
    return faces[0] if faces else None


def _csv(path: Path) -> Iterator[Note]:
    for line in read_lines(path, ("file", *SIDES)):
        box = tuple(map(line.number, SIDES)) if any(line.cells[side] for side in SIDES) else None
        yield Note(line.place, line.cells["file"], box, line.cells, path.parent)


def _coco(path: Path) -> Iterator[Note]:
    with blaming(path, json.JSONDecodeError):
        content = json.loads(read_text(path))
        try:
            files = {image["id"]: image["file_name"] for image in content["images"]}
            if len(files) < len(content["images"]):
                raise InputError("gives two images one id")
            labels = {kind["id"]: kind["name"] for kind in content.get("categories", [])}
            kinds = [note.get("category_id") for note in content["annotations"]]
            names = [str(labels.get(kind, kind)) for kind in kinds]
            face = _face_label({*names}, path)
            yield from (Note(str(path), str(file), near=path.parent) for file in files.values())
            for number, (note, name) in enumerate(zip(content["annotations"], names, strict=True)):
                place = f"{path}: annotation {note.get('id', number)}"
                if note["image_id"] not in files:
                    raise InputError(f"{place}: no image has the id {note['image_id']!r}")
                if name == face and note.get("iscrowd"):
                    raise InputError(f"{place}: is a crowd, and the benchmark counts single faces")
                if name == face:
                    box = tuple(map(float, note["bbox"]))
                    yield Note(place, str(files[note["image_id"]]), box, near=path.parent)
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"is not a COCO file, at {error}") from None


def _voc(paths: list[Path]) -> Iterator[Note]:
    labelled = []
    for path in paths:
        with blaming(path, ElementTree.ParseError, ValueError, LookupError):  # or an odd encoding
            root = ElementTree.parse(path).getroot()
            if root.tag != "annotation" or not (file := root.findtext("filename", "").strip()):
                raise InputError("is not a Pascal VOC annotation with a filename")
            yield Note(str(path), file, near=path.parent)
            for item in root.findall("object"):
                ends = [item.findtext(f"bndbox/{end}") for end in ("xmin", "ymin", "xmax", "ymax")]
                if not all(ends):
                    raise InputError("has an object with no complete bndbox")
                left, top, right, bottom = (float(end or "") for end in ends)
                # VOC counts pixels from 1 and includes both ends. Some editors write 0 at the edge.
                x, y = (start - 1 if start >= 1 else start for start in (left, top))
                note = Note(str(path), file, (x, y, right - x, bottom - y), near=path.parent)
                labelled.append((item.findtext("name", "").strip(), note))
    face = _face_label({label for label, _ in labelled}, paths[0].parent)
    yield from (note for label, note in labelled if label == face)


def read_notes(source: Path) -> list[Note]:
    """Read an annotation file, or those of a folder: `boxes.csv`, or the only kind that it has."""
    files = [source]
    if source.is_dir():
        found = [f for f in files_under(source, SUFFIXES) if f.name.lower() != "images.csv"]
        # A benchmark's own results may lie inside its data.
        outputs = [f.parent for f in found if (f.parent / "work").is_dir() and f.parent != source]
        found = [file for file in found if not any(out in file.parents for out in outputs)]
        files = [file for file in found if file.name.lower() == "boxes.csv"] or found
        if not files:
            raise InputError(f"{source}: has no boxes.csv, COCO file or Pascal VOC files")
    kinds = {file.suffix.lower() for file in files}
    if kinds == {".xml"}:
        return list(_voc(files))
    if len(files) > 1 and {file.name.lower() for file in files} != {"boxes.csv"}:
        names = first_few([str(file.relative_to(source)) for file in files])
        raise InputError(f"{source}: say with --boxes which holds the boxes: {names}")
    read = _coco if kinds == {".json"} else _csv
    return [note for file in files for note in read(file)]
