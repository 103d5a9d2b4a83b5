"""Converting clips, in either direction: from a video file or a folder of frames, to either."""

import argparse
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from hdrjax.cli import batch, clips, panoramas
from hdrjax.colour.image import Image
from hdrjax.core.errors import InputError
from hdrjax.files.clip_settings import Settings
from hdrjax.files.clips import DIGITS, Clip, Sphere, read_sequence, write_sequence, written_frames
from hdrjax.files.disk import real, refuse_existing
from hdrjax.files.metadata import without_projection

_WRONG_WAY = {
    True: "is HDR already; `hdrjax tonemap` reads it",
    False: "is not HDR; `hdrjax reconstruct` makes it so",
}


class Conversion(NamedTuple):
    """What differs between `reconstruct` and `tonemap`."""

    makes_hdr: bool
    frame_suffixes: frozenset[str]
    read_frame: Callable[[Path], Image]
    convert: Callable[[Clip], Iterable[Any]]
    write_frame: Callable[[Path, Image], None]
    label: str = ""
    """Of the method, for the report."""


def _settings(path: Path, conversion: Conversion, options: argparse.Namespace) -> Settings:
    return Settings(
        path,
        ("hlg" if options.hlg else "pq") if conversion.makes_hdr else None,
        options.codec,
        options.crf,
        options.speed or Settings.speed,
        options.headroom if conversion.makes_hdr else None,
        options.keep_location,
    )


def _opened(
    path: Path, conversion: Conversion, options: argparse.Namespace
) -> AbstractContextManager[Clip]:
    if options.sequence:
        rate, suffixes = options.fps or Fraction(clips.USUAL_RATE), conversion.frame_suffixes
        return nullcontext(read_sequence(path, suffixes, conversion.read_frame, rate))
    from hdrjax.files.video.reading import open_video

    return open_video(path)


def _as_chosen(clip: Clip, options: argparse.Namespace) -> Clip:
    """The clip as a panorama, or as a flat one, if the user says so."""
    if options.panorama == "no":
        return clip._replace(images=map(without_projection, clip.images), sphere=None)
    if options.panorama == "yes" and not clip.is_panorama:
        return clip.on_sphere(Sphere())
    return clip


def _write_frames(
    images: Iterable[Image], clip: Clip, conversion: Conversion, options: argparse.Namespace
) -> Path:
    """Write into the output folder, and give the pattern of the names."""
    folder, suffix = Path(options.out), f".{options.format or options.default_format}"
    name = real(clip.path).name if options.sequence else clip.path.stem
    if real(folder) == real(clip.path):
        raise InputError(f"{folder}: is the input; choose another folder")
    if not options.overwrite:
        refuse_existing(written_frames(folder, name, suffix))
    write_sequence(folder, name, suffix, images, conversion.write_frame)
    return folder / f"{name}_{'#' * DIGITS}{suffix}"


def _write_video(frames: Iterable[Any], clip: Clip, settings: Settings) -> str:
    """Write a file, and say what it holds if that is HDR."""
    from hdrjax.files.video.writing import write_hdr_video, write_video

    if settings.transfer is None:
        write_video(frames, clip, settings)
        return ""
    peak = write_hdr_video(frames, clip, settings)
    kind = "HLG" if settings.transfer == "hlg" else "HDR10"
    return f"{kind} in {settings.codec.upper()}; peak: {peak:.0f} cd/m²"


def execute(
    work: batch.Plan, conversion: Conversion, options: argparse.Namespace, **keywords: Any
) -> int:
    """Convert clips one by one, as each keeps all cores busy. `keywords` go to `batch.execute`."""
    settings = {
        out: _settings(out, conversion, options) for job in work.jobs for out in job.targets
    }

    def convert(job: batch.Job) -> str:
        with _opened(job.source, conversion, options) as opened:
            clip = _as_chosen(opened, options)
            if clip.is_hdr is conversion.makes_hdr:
                raise InputError(f"{job.source}: {_WRONG_WAY[conversion.makes_hdr]}")
            name, frames = clip.path.name, conversion.convert(clip)
            frames = tqdm(frames, name, clip.length, leave=False, unit="frame", disable=None)
            if job.targets:
                (out,) = job.targets
                note = _write_video(frames, clip, settings[out]) or conversion.label
            else:
                out, note = _write_frames(frames, clip, conversion, options), conversion.label
        kind = panoramas.notice(options, "by its tag") if clip.is_panorama else ""
        return f"{job.source} -> {out}" + (note and f" ({note})") + kind

    return batch.execute(work, convert, options, one_by_one=True, **keywords)
