"""A bracket's frames and their exposures, from files or from arrays."""

import math
import os
import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import as_rgb, with_depth
from hdrjax.core.errors import InputError, first_few
from hdrjax.core.shapes import as_array, check_codes, with_channels
from hdrjax.core.threads import cores, in_threads
from hdrjax.data.brackets.bracket import Bracket, Exposure
from hdrjax.data.layouts import visible_in
from hdrjax.files.disk import PathLike, blaming
from hdrjax.files.formats import PHOTO_SUFFIXES
from hdrjax.files.reading import read_image
from hdrjax.files.spreadsheets import read_lines, read_saved_text

Times = Sequence[float | str] | PathLike


class Merged(NamedTuple):
    """A bracket's scene, and its camera's curve for `reconstruct(photo, response=...)`."""

    hdr: Float[np.ndarray, "height width 3"]
    response: Float[np.ndarray, "256 3"]


def photos_in(folder: Path) -> list[Path]:
    """A folder's photos in order of name, with 9 before 10."""

    def order(path: Path) -> list[Any]:
        parts = re.split(r"([0-9]+)", path.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    if folder.is_file():
        raise InputError(f"{folder}: is one file; a bracket is a folder, or at least two photos")
    return sorted((p for p in visible_in(folder) if p.suffix.lower() in PHOTO_SUFFIXES), key=order)


def _seconds(time: float | str) -> float:
    """A number, or text such as `1/60`, `0,5` or `2 s`."""
    try:
        parts = re.sub(r'\s*(s|sec|")?\s*$', "", str(time)).replace(",", ".").split("/")
        seconds = float(Fraction(parts[0]) / math.prod(map(Fraction, parts[1:])))
    except (ValueError, ZeroDivisionError, OverflowError):
        seconds = 0
    if not seconds > 0:
        raise InputError(f"{time!r} is not an exposure time in seconds, such as 1/60 or 0.5")
    return seconds


def _read_times(path: Path, names: Sequence[str]) -> list[float]:
    """One time a line, in the frames' order, or a table with the columns `image` and `time`."""
    with blaming(path):
        lines = [line for line in read_saved_text(path).splitlines() if line.strip()]
        if not any("image" in line.lower() for line in lines):
            return [_seconds(line) for line in lines]
        listed: dict[str, set[float]] = {}
        for line in read_lines(path, ("image", "time")):
            name = re.split(r"[/\\]", line.cells["image"])[-1]
            listed.setdefault(name, set()).add(_seconds(line.cells["time"]))
        found = [
            listed.get(Path(name).name) or listed.get(Path(name).stem, set()) for name in names
        ]
        if unclear := [name for name, own in zip(names, found, strict=True) if len(own) != 1]:
            raise InputError(f"must give one time for {first_few(unclear)}")
        return [seconds for (seconds,) in found]


def _amounts(images: dict[str, Image], times: Times | None) -> list[float]:
    """Time, times ISO, over the f-number squared. The last two count if every frame has them."""
    tags = [image.metadata for image in images.values()]
    if times is None:
        if untimed := [name for name, image in images.items() if not image.metadata.exposure_time]:
            raise InputError(f"no exposure time in the EXIF of {first_few(untimed)}; pass --times")
        times = [tag.exposure_time or 0 for tag in tags]
    if isinstance(times, str | os.PathLike):
        times = _read_times(Path(times), list(images))
    seconds = list(map(_seconds, times))
    if len(seconds) != len(images):
        raise InputError(f"there are {len(images)} frames, but {len(seconds)} times")
    amounts = np.array(seconds)
    for values, power in (([tag.iso for tag in tags], 1), ([tag.f_number for tag in tags], -2)):
        amounts *= np.array(values, float) ** power if all(values) else 1
    return amounts.tolist()


def _as_image(frame: Any) -> Image:
    if isinstance(frame, str | os.PathLike):
        return read_image(frame)
    if isinstance(frame, Image):
        return frame
    codes = np.asarray(with_channels(as_array(frame, "a frame"), "a frame"))
    if codes.ndim > 3:
        raise InputError(f"a frame must be one photo, not a batch of shape {codes.shape}")
    check_codes(codes)
    return Image(as_rgb(codes if codes.dtype.kind == "u" else with_depth(codes, np.uint16)))


def read_frames(bracket: PathLike | Sequence[Any]) -> dict[str, Image]:
    """The frames, each under its path or else under a name such as `frame 0`."""
    frames = photos_in(Path(bracket)) if isinstance(bracket, str | os.PathLike) else list(bracket)
    if len(frames) < 2:
        raise InputError(f"a bracket needs at least two photos, and this has {len(frames)}")
    names = (
        str(frame) if isinstance(frame, str | os.PathLike) else f"frame {index}"
        for index, frame in enumerate(frames)
    )
    return dict(zip(names, in_threads(_as_image, frames, cores()), strict=True))


def solve(images: dict[str, Image], times: Times | None) -> Bracket:
    """Align and calibrate named frames."""
    exposures = []
    for (name, image), amount in zip(images.items(), _amounts(images, times), strict=True):
        with blaming(name):
            exposures.append(Exposure(name, np.ascontiguousarray(as_rgb(image.srgb())), amount))
    return Bracket.solve(exposures)


def merge(bracket: PathLike | Sequence[Any], *, times: Times | None = None) -> Merged:
    """Align the exposures of one scene, find the camera's curve, and merge them.

    A sample with the code `c[i]` in the frame of time `t[i]` gets the light
    `sum(w[i] * response[c[i]] / t[i]) / sum(w[i])`, where `w[i]` is the inverse of that frame's
    variance, and falls to 0 where it is black or clipped, or shows something that moved.

    Args:
        bracket: A folder of photos, or a list of paths, `Image` records or arrays of codes.
        times: The frames' exposure times in seconds, or a file of them. By default, EXIF's.

    Returns:
        Linear float32, in the view and at the level of the middle exposure, and the linear value
        of each code in R, G and B on the same scale.

    Example:
        >>> hdr, response = hdrjax.merge("hall/", times=["1/250", "1/60", "1/15"])  # doctest: +SKIP
    """
    solved = solve(read_frames(bracket), times)
    return Merged(solved.light(solved.middle), solved.curves)
