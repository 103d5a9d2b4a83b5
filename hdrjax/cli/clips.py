"""The options that `reconstruct` and `tonemap` have for clips, and the jobs that they ask for."""

import argparse
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from hdrjax.cli import batch
from hdrjax.core.errors import InputError

VIDEO_FORMATS = ("mp4", "mov", "mkv", "webm")
USUAL_RATE, HIGHEST_RATE = 24, 1000
"""In frames a second: that of film, and the most that Matroska's milliseconds can tell apart."""
_FOR_VIDEO_FILES = ("codec", "crf", "speed", "hlg")


def _rate(text: str) -> Fraction:
    """Cameras' 29.97 and its kin are 1000/1001 of a whole number."""
    try:
        rate = float(Fraction(text))
    except (ArithmeticError, ValueError):
        rate = 0.0
    if not 1 / HIGHEST_RATE <= rate <= HIGHEST_RATE:
        raise argparse.ArgumentTypeError(f"must be from {1 / HIGHEST_RATE} to {HIGHEST_RATE}")
    slowed = round(rate) * Fraction(1000, 1001)
    is_slowed = rate != round(rate) and abs(rate - slowed) < 0.005
    return slowed if is_slowed else Fraction(rate).limit_denominator(1001)


def add_arguments(parser: argparse.ArgumentParser, *, is_hdr: bool) -> None:
    """Add the options for clips to a command, whose output `is_hdr` or is not."""
    group = parser.add_argument_group("clips")
    group.add_argument(
        "--sequence", action="store_true", help="take a folder of numbered frames as one clip"
    )
    group.add_argument("--fps", type=_rate, help=f"of a sequence (default {USUAL_RATE})")
    codecs = ("hevc", "av1") if is_hdr else ("h264", "hevc", "av1")
    group.add_argument("--codec", choices=codecs, help=f"default {codecs[0]}, or av1 in a .webm")
    group.add_argument("--crf", type=int, help="the encoder's quality, from 1, the best, to 51")
    group.add_argument(
        "--speed", choices=("fastest", "fast", "slow"), help="the encoder's (default fast)"
    )
    if is_hdr:
        group.add_argument("--hlg", action="store_true", help="write HLG instead of HDR10")


def refuse_options(options: argparse.Namespace, names: Iterable[str], purpose: str) -> None:
    """An option that would do nothing is a mistake."""
    for name in names:
        if (value := getattr(options, name, None)) is not None and value is not False:
            raise InputError(f"--{name} is for {purpose}")


def _is_video(path: Path) -> bool:
    from hdrjax.files.formats import VIDEO_SUFFIXES

    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def are_meant(options: argparse.Namespace) -> bool:
    """Whether a command is about clips. A folder stands for its videos only with a video format."""
    if not options.sequence:
        refuse_options(options, ["fps"], "--sequence")
    if options.sequence or options.format in VIDEO_FORMATS or any(map(_is_video, options.inputs)):
        return True
    if options.out and _is_video(Path(options.out)):
        raise InputError(f"{options.out}: is made of a video, or of a folder with --sequence")
    refuse_options(options, _FOR_VIDEO_FILES, "video files")
    return False


def plan(options: argparse.Namespace) -> batch.Plan:
    """Each job's target is a video file. A single clip has none if it is to become frames."""
    from hdrjax.files.clip_settings import CONTAINERS
    from hdrjax.files.formats import VIDEO_SUFFIXES

    (first, *others), out = options.inputs, Path(options.out)
    if options.sequence and (others or not first.is_dir()):
        raise InputError("--sequence takes one folder of numbered frames")
    for path in options.inputs:
        if not (path.is_dir() or _is_video(path)):
            raise InputError(f"{path}: is not a video; convert clips and photos separately")
    if others and options.format not in (None, *VIDEO_FORMATS):
        raise InputError("a folder of frames is made of one clip at a time")
    if not others and options.format not in VIDEO_FORMATS and batch.names_a_folder(options):
        refuse_options(options, _FOR_VIDEO_FILES, "video files")
        return batch.Plan([batch.Job(first, ())])
    if options.sequence:
        if batch.names_a_folder(options):
            raise InputError(f"{out}: is a folder; name the video file to write")
        return batch.plan_one(options, CONTAINERS)
    options.default_format = VIDEO_FORMATS[0]
    return batch.plan(options, reads=VIDEO_SUFFIXES, writes=CONTAINERS, is_input=_is_video)


def makes_frames(work: batch.Plan) -> bool:
    """Whether the result of `plan` is a folder of frames."""
    return not work.jobs[0].targets
