"""What every clip has, be it a video file or a folder of numbered frames, and such folders."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, count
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


class Stamp(NamedTuple):
    """What goes with one frame's picture."""

    start: int
    """In units of the clip's `time_base`, as is `duration`."""
    duration: int
    captions: bytes = b""
    """Television's closed captions, as FFmpeg gives them."""


class Sphere(NamedTuple):
    """How a player lays frames on a sphere, as FFmpeg's `AVSphericalMapping` has it.

    The defaults are those of a whole equirectangular panorama.
    """

    projection: int = 0
    yaw: int = 0
    pitch: int = 0
    roll: int = 0
    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0
    padding: int = 0


class Clip(NamedTuple):
    """An open clip. Its frames can be drawn once, from `images` or from `planes`."""

    path: Path
    images: Iterator[Image]
    """Upright, and all of one size."""
    stamps: Iterator[Stamp]
    """One for each frame that has been drawn."""
    time_base: Fraction
    """In seconds."""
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
    sphere: Sphere | None = None
    stereo_mode: int = 0
    """Where each eye's picture lies, as Matroska numbers it; 0 if both see the same."""

    @property
    def is_panorama(self) -> bool:
        """Whether each frame is one equirectangular picture of the whole sphere."""
        return self.sphere is not None and not (self.sphere.projection or self.stereo_mode)

    def on_sphere(self, sphere: Sphere | None) -> "Clip":
        """The same clip with that tag, and with images that say whether they are panoramas."""
        clip = self._replace(sphere=sphere)
        projection = "equirectangular" if clip.is_panorama else None
        return clip._replace(images=(image.replace(projection=projection) for image in self.images))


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
    first = read(paths[0])
    size, sphere = first.pixels.shape[:2], Sphere() if first.projection else None

    def read_later(path: Path) -> Image:
        image = read(path)
        if image.pixels.shape[:2] != size:
            own, usual = ("{1} x {0}".format(*shape) for shape in (image.pixels.shape, size))
            raise InputError(f"{path}: is {own}, but the frames before it are {usual}")
        return image

    images = chain([first], in_threads(read_later, paths[1:], _workers()))
    stamps = (Stamp(number, 1) for number in count())
    return Clip(folder, images, stamps, 1 / rate, rate, len(paths), sphere=sphere)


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
