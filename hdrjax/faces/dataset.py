"""A folder of images with their faces and scenes."""

import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hdrjax.core.errors import InputError, first_few
from hdrjax.faces.annotations import Note, read_notes
from hdrjax.faces.scores import Boxes, as_boxes, corners
from hdrjax.files.disk import PathLike, files_under
from hdrjax.files.formats import HDR_SUFFIXES
from hdrjax.files.spreadsheets import heading, read_lines

SCENE_COLUMNS = ("scene", "group")
ROUNDING = 0.01
"""In pixels: a box that was saved with two decimals may leave its image by so much."""


class FaceImage(NamedTuple):
    """An image, its name below the data set's folder, and its boxes: x, y, width and height."""

    path: Path
    name: str
    scene: str
    faces: Boxes

    def check_fits(self, height: int, width: int) -> None:
        """Refuse a box that leaves the image by more than rounding explains."""
        near, far = corners(self.faces)
        outside = (near < -ROUNDING) | (far > (width + ROUNDING, height + ROUNDING))
        for box in self.faces[outside.any(1)]:
            sides = ", ".join(f"{side:g}" for side in box)
            raise InputError(f"{self.path}: is {width} x {height}; the box {sides} is outside it")


def list_images(folder: Path, suffixes: frozenset[str] = HDR_SUFFIXES) -> dict[str, Path]:
    """Every image by its path below the folder."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    paths = files_under(folder, suffixes)
    if not paths:
        raise InputError(f"{folder}: holds no images ({', '.join(sorted(suffixes))})")
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _parts(name: str) -> tuple[str, ...]:
    """Windows writes other slashes, and macOS splits accents from their letters."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).parts


def _finder(folder: Path, names: Iterable[str]) -> Callable[[Note], list[str]]:
    """From a note to the images that it may mean: by whole path, or else by the path's end."""
    whole, endings = {_parts(name): name for name in names}, defaultdict(list)
    for parts, name in whole.items():
        for start in range(len(parts)):
            endings[parts[start:]].append(name)

    def find(note: Note) -> list[str]:
        for base in (note.near or folder, folder):
            parts = _parts(os.path.relpath(base.joinpath(*_parts(note.file)), folder))
            if parts in whole:
                return [whole[parts]]
        return endings.get(_parts(note.file), [])

    return find


def _scenes(notes: dict[str, list[Note]], column: str | None) -> dict[str, str]:
    present = {key for own in notes.values() for note in own for key in note.cells or ()}
    if column and heading(column) not in present:
        raise InputError(f"neither the boxes nor images.csv have a column {column!r}")
    column = heading(column) if column else next((c for c in SCENE_COLUMNS if c in present), None)
    scenes = {}
    for name, own in notes.items():
        cells = {note.cells.get(column, "") for note in own if note.cells and column}
        stated = sorted(cells - {""})
        if len(stated) > 1:
            raise InputError(f"{name}: is in two scenes, {stated[0]!r} and {stated[1]!r}")
        scenes[name] = stated[0] if stated else name.rpartition("/")[0] or "unnamed"
    return scenes


def _has_area(box: tuple[float, ...]) -> bool:
    return len(box) == 4 and math.isfinite(sum(box)) and min(box[2:]) > 0


def load_dataset(
    folder: PathLike,
    *,
    boxes: PathLike | None = None,
    scene_column: str | None = None,
    suffixes: frozenset[str] = HDR_SUFFIXES,
) -> list[FaceImage]:
    """List every image under a folder. One with no box has no face.

    Args:
        folder: Images at any depth, and perhaps an `images.csv` with a `file` column.
        boxes: A CSV file, a COCO file or a folder of Pascal VOC files. By default, `folder`'s.
        scene_column: A column of the boxes or of `images.csv`. By default `scene` or `group`, and
            for an image that has none, its subfolder.
        suffixes: Which files are images.

    Example:
        >>> hdrjax.write_hdr("data/hall/a.exr", np.ones((40, 40)))
        >>> with open("data/boxes.csv", "w") as file:
        ...     print("file,x,y,width,height", "a.exr,5,5,20,25", sep="\\n", file=file)
        >>> (image,) = hdrjax.faces.load_dataset("data")
        >>> image.scene, image.faces.tolist()
        ('hall', [[5.0, 5.0, 20.0, 25.0]])
    """
    folder = Path(folder)
    paths, stated = list_images(folder, suffixes), read_notes(Path(boxes or folder))
    if (folder / "images.csv").exists():
        lines = read_lines(folder / "images.csv", ("file",))
        stated += [Note(line.place, line.cells["file"], cells=line.cells) for line in lines]

    find, problems = _finder(folder, paths), []
    notes: dict[str, list[Note]] = {name: [] for name in paths}
    for note in stated:
        names, box = find(note), note.box
        if len(names) != 1:
            cause = f"may be {' or '.join(names[:3])}" if names else f"is not an image in {folder}"
            problems.append(f"{note.place}: {note.file!r} {cause}")
        elif box is not None and not _has_area(box):
            problems.append(f"{note.place}: {note.file!r} has a box with no area, {box}")
        elif box and any(box == other.box for other in notes[names[0]]):
            problems.append(f"{note.place}: {note.file!r} has the same box twice")
        else:
            notes[names[0]].append(note)
    if problems:
        raise InputError(first_few(list(dict.fromkeys(problems))))
    scenes = _scenes(notes, scene_column)
    return [
        FaceImage(path, name, scenes[name], as_boxes([n.box for n in notes[name] if n.box]))
        for name, path in paths.items()
    ]
