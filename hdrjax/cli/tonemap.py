"""Turn HDR images and clips into pictures for an ordinary display."""

import argparse
from functools import partial
from typing import Any

from hdrjax.cli import batch, clips, panoramas
from hdrjax.cli.console import say
from hdrjax.core.errors import InputError

PIXEL_BYTES = 54
"""The memory that the hungriest operators take for each pixel of an image."""


class _ListOperators(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from hdrjax import tonemap

        for name, operator in tonemap.OPERATORS.items():
            defaults = " ".join(f"{key}={x:.3g}" for key, x in tonemap.parameters(name).items())
            say(f"{tonemap.label(name)}: {str(operator.__doc__).splitlines()[0]}\n    {defaults}")
        parser.exit()


def configure(parser: argparse.ArgumentParser) -> None:
    formats = ("png", "jpg", "tif", "webp", *clips.VIDEO_FORMATS)
    batch.add_arguments(parser, formats=formats, out_required=False)
    clips.add_arguments(parser, is_hdr=False)
    parser.add_argument(
        "--list", action=_ListOperators, nargs=0, help="show the operators and exit"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--operator", default="mantiuk08", help="one of those in --list (default mantiuk08)"
    )
    choice.add_argument(
        "--compare", action="store_true", help="write a sheet of all operators, with their TMQI"
    )
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=VALUE",
        help="change the operator's parameters",
    )
    parser.add_argument("--layer", metavar="NAME", help="of an EXR that has several")
    add_scale(parser)
    panoramas.add_arguments(parser)


def add_scale(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scale",
        type=lambda text: text if text == "auto" else float(text),
        help="the cd/m² of a value of 1, or auto (default: what the file states, else auto)",
    )


def _run_on_clips(options: argparse.Namespace, changes: dict[str, Any]) -> int:
    from hdrjax.cli import clip_jobs
    from hdrjax.files import formats, photos, reading
    from hdrjax.files.clips import Clip
    from hdrjax.tonemap import OPERATORS, label
    from hdrjax.tonemap.frames import tone_map_frames
    from hdrjax.tonemap.planes import tone_map_planes

    clips.refuse_options(options, ["compare"], "single images")
    clips.refuse_options(options, [] if options.sequence else ["layer"], "EXR files")
    work, operator, keywords = clips.plan(options), options.operator, {"scale": options.scale}

    def convert(clip: Clip) -> Any:
        is_global = OPERATORS[operator].decide is not None
        if clip.planes and clip.coding and is_global and not clips.makes_frames(work):
            return tone_map_planes(clip.planes, clip.coding, operator, **keywords | changes)
        return tone_map_frames(clip.images, operator, **keywords | changes)

    conversion = clip_jobs.Conversion(
        makes_hdr=False,
        frame_suffixes=formats.HDR_SUFFIXES | formats.TAGGED_SUFFIXES,
        read_frame=partial(reading.read_hdr_image, layer=options.layer),
        convert=convert,
        write_frame=partial(photos.write_photo, keep_location=options.keep_location),
        label=label(operator),
    )
    return clip_jobs.execute(work, conversion, options)


def _parsed(change: str) -> dict[str, Any]:
    from hdrjax.training.config_files import parse_change  # which imports Flax

    return parse_change(change)


def run(options: argparse.Namespace) -> int:
    from hdrjax import tonemap
    from hdrjax.files import formats, photos, reading
    from hdrjax.files.disk import blaming
    from hdrjax.tonemap import catalogue

    if options.compare and options.set:
        raise InputError("--set needs one --operator, not --compare")
    if options.out is None:
        if not options.compare or len(options.inputs) > 1 or options.inputs[0].is_dir():
            raise InputError("name an output with -o")
        options.out = f"{options.inputs[0].stem}.compare.png"
    changes = {name: value for change in options.set for name, value in _parsed(change).items()}
    if not options.compare:
        changes = catalogue.checked_options(catalogue.find(options.operator)[0], changes)
    if clips.are_meant(options):
        return _run_on_clips(options, changes)
    work = batch.plan(
        options, reads=formats.HDR_SUFFIXES, writes=photos.SUFFIXES, is_input=reading.holds_hdr
    )

    def convert(job: batch.Job) -> str:
        image = reading.read_hdr_image(job.source, layer=options.layer)
        image, kind = panoramas.as_chosen(image, options)
        scale = image.scale(options.scale)
        with blaming(job.source):
            if options.compare:
                from hdrjax.reports import gallery

                light = image.decoded().on_black().linear()
                picture: Any = gallery.compare(light, scale=scale, panorama=bool(kind))
            else:
                picture = tonemap.tone_map(image, options.operator, scale=scale, **changes)
        photos.write_photo(job.targets[0], picture, keep_location=options.keep_location)
        used = "all operators" if options.compare else tonemap.label(options.operator)
        return f"{job.source} -> {job.targets[0]} ({used}, scale {scale}){kind}"

    return batch.execute(work, batch.within_memory(convert, PIXEL_BYTES), options)
