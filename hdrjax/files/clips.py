"""What every clip has, be it a video file or a folder of numbered frames, and such folders."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hdrjax.colour.image import Image
from hdrjax.core.errors import InputError
from hdrjax.core.threads import cores, in_threads
from hdrjax.files.disk import blaming

if TYPE_CHECKING:
    from hdrjax.colour.video_signals import Coding, Planes

MOST_WORKERS = 4
"""Threads that read or write frames, each of which holds a few."""
DIGITS = 6
"""Of a written frame's number."""


class Clip(NamedTuple):
    """An open clip. Its frames can be drawn once, from `images` or from `planes`."""

    path: Path
    images: Iterator[Image]
    """Upright, and all of one size."""
    times: Iterator[tuple[int, int]]
    """The start and the duration of each frame that has been drawn, in `time_base` seconds."""
    time_base: Fraction
    rate: Fraction
    """The mean frames a second."""
    length: int | None
    """In frames, if it is stated."""
    is_hdr: bool | None = None
    """None if only its images tell."""
    planes: "Iterator[Planes] | None" = None
    """Those of an HDR video in a usual `coding`, as they are stored."""
    coding: "Coding | None" = None
    pixel_aspect: Fraction | None = None
    display_matrix: list[int] | None = None
    orientation: int = 1
    """What that matrix does, as EXIF would number it."""
    has_captions: bool = False
    """Whether its frames hold television's closed captions, which PyAV cannot write."""


def _name_and_number(path: Path) -> tuple[str, int] | None:
    found = re.fullmatch(r"(.*?)([0-9]+)([^0-9]*)", path.stem, re.DOTALL)
    return (f"{found[1]}#{found[3]}{path.suffix.lower()}", int(found[2])) if found else None


def numbered_frames(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """The one series of files in a folder whose names differ by a number, in its order."""
    series: dict[str, dict[int, Path]] = defaultdict(dict)
    with blaming(folder):
        for path in sorted(folder.iterdir()):
            is_frame = path.suffix.lower() in suffixes and not path.name.startswith(".")
            if is_frame and (parts := _name_and_number(path)):
                other = series[parts[0]].setdefault(parts[1], path)
                if other != path:
                    raise InputError(f"{other.name} and {path.name} have the same number")
        if not series:
            raise InputError(f"holds no numbered frames ({', '.join(sorted(suffixes))})")
        if len(series) > 1:
            raise InputError("holds more than one series of frames: {} and {}".format(*series))
    (frames,) = series.values()
    return [frames[number] for number in sorted(frames)]


def read_sequence(
    folder: Path, suffixes: frozenset[str], read: Callable[[Path], Image], rate: Fraction
) -> Clip:
    """A folder of numbered frames as a clip."""
    paths = numbered_frames(folder, suffixes)

    def images() -> Iterator[Image]:
        first = None
        for path, image in zip(paths, in_threads(read, paths, _workers()), strict=True):
            size = "{1} x {0}".format(*image.pixels.shape)
            if size != (first := first or size):
                raise InputError(f"{path}: is {size}, but the frames before it are {first}")
            yield image

    return Clip(folder, images(), ((n, 1) for n in count()), 1 / rate, rate, len(paths))


def _workers() -> int:
    return min(cores(), MOST_WORKERS)


def written_frames(folder: Path, name: str, suffix: str) -> list[Path]:
    """What `write_sequence` would replace."""
    pattern = re.compile(rf"{re.escape(name)}_[0-9]{{{DIGITS},}}{re.escape(suffix)}")
    with blaming(folder):
        paths = sorted(folder.iterdir()) if folder.exists() else []
    return [path for path in paths if pattern.fullmatch(path.name)]


def write_sequence(
    folder: Path,
    name: str,
    suffix: str,
    images: Iterable[Image],
    write: Callable[[Path, Image], None],
) -> None:
    """Write frames as `name_000001` and so on. None appears until all are complete."""
    is_new = not folder.exists()
    with blaming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        drafts = tempfile.TemporaryDirectory(".part", ".", folder)

    def write_draft(numbered: tuple[int, Image]) -> str:
        file_name = f"{name}_{numbered[0]:0{DIGITS}}{suffix}"
        write(Path(drafts.name, file_name), numbered[1])
        return file_name

    try:
        with drafts:
            names = list(in_threads(write_draft, enumerate(images, 1), _workers()))
            with blaming(folder):
                for old in written_frames(folder, name, suffix):
                    old.unlink()
                for file_name in names:
                    Path(drafts.name, file_name).replace(folder / file_name)
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it is still empty
