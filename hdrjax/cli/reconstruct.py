"""Turn photos into scene-linear HDR images, and clips into HDR video."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hdrjax
from hdrjax.cli import batch, clips, panoramas
from hdrjax.core.errors import InputError

if TYPE_CHECKING:
    from hdrjax.colour.image import Image

FORMATS = ("exr", "hdr", "pfm", "tif", "jpg", "avif")
PREVIEW_SUFFIX = ".preview.png"
PIXEL_BYTES = 24
"""About the memory that a photo takes on its way to a file, for each of its pixels."""


def _name_or_file(text: str) -> str | Path:
    is_file = Path(text).suffix or Path(text).name != text
    return Path(text) if is_file else text


def configure(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser, formats=(*FORMATS, *clips.VIDEO_FORMATS))
    clips.add_arguments(parser, is_hdr=True)
    parser.add_argument(
        "--bits",
        type=int,
        choices=(16, 32),
        help="of an EXR (default: 16 for 8-bit photos) or a TIFF (default 32)",
    )
    parser.add_argument(
        "--headroom",
        type=float,
        metavar="STOPS",
        help="roll off the highlights of a JPEG, an AVIF or a video at this level",
    )
    parser.add_argument(
        "--model",
        type=Path,
        help="a run folder, a weights file, or a shipped model: default, panorama or paper_narrow",
    )
    parser.add_argument(
        "--response",
        type=_name_or_file,
        default="auto",
        metavar="auto|estimate|srgb|FILE",
        help="the camera's curve: estimated; exactly sRGB, as in a render; or a CSV, text or .npy "
        "file of each code's linear value (default: srgb for a phone's photo, else estimate)",
    )
    panoramas.add_arguments(parser)
    parser.add_argument(
        "--sun",
        type=float,
        metavar="STRENGTH",
        help="a panorama's sun, as a multiple of all its other light: 0 for none, about 2 on a "
        "clear day (default: estimated)",
    )
    parser.add_argument(
        "--preview",
        nargs="?",
        const=True,
        type=Path,
        metavar="FILE",
        help="write the photo above the result at 0, -2 and -4 EV, or for a panorama, beside balls "
        f"that each lights (default: *{PREVIEW_SUFFIX})",
    )


def _with_previews(work: batch.Plan, preview: Path | bool) -> batch.Plan:
    from hdrjax.files import formats, photos

    if isinstance(preview, Path):
        if work.folder:
            raise InputError("--preview takes a file name only if --out is a file")
        formats.suffix_among(preview, photos.SUFFIXES)
    jobs = [
        batch.Job(
            source, (out, preview if isinstance(preview, Path) else out.with_suffix(PREVIEW_SUFFIX))
        )
        for source, (out,) in work.jobs
    ]
    return work._replace(jobs=jobs)


def _is_input(path: Path) -> bool:
    from hdrjax.files.formats import PHOTO_SUFFIXES

    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.endswith(PREVIEW_SUFFIX)


def _method(options: argparse.Namespace) -> tuple[dict[str, Any], bytes]:
    """The keywords of `reconstruct`, and the model's fingerprint."""
    from hdrjax import api
    from hdrjax.files.disk import digest
    from hdrjax.reconstruction.responses import checked_response
    from hdrjax.training.weights import SHIPPED, fingerprint_of

    model, response = api.load(options.model), options.response
    response = hdrjax.read_response(response) if isinstance(response, Path) else response
    method = {"model": model, "response": checked_response(response)}
    return method, (fingerprint_of(model) + digest(SHIPPED["panorama"])).encode()


def _bits(options: argparse.Namespace, suffix: str, photo: "Image | None") -> int | None:
    """Half floats have eight times the precision of an 8-bit photo."""
    is_half = suffix == ".exr" and photo is not None and photo.pixels.itemsize == 1
    return options.bits or (16 if is_half else None)


def _write(options: argparse.Namespace, path: Path, result: "Image") -> None:
    from hdrjax.files.hdr import write_hdr

    bits, keep = _bits(options, path.suffix.lower(), result.base), options.keep_location
    write_hdr(path, result, bits=bits, headroom=options.headroom, keep_location=keep)


def _read_frame(path: Path) -> "Image":
    from hdrjax.files.reading import read_image

    if not (image := read_image(path)).is_photo:
        raise InputError(f"{path}: is already an HDR image, not a photo")
    return image


def _run_on_clips(options: argparse.Namespace) -> int:
    from hdrjax import api
    from hdrjax.cli import clip_jobs
    from hdrjax.files import formats, hdr
    from hdrjax.files.clips import Clip

    work = clips.plan(options)
    clips.refuse_options(options, ["preview"], "photos")
    if clips.makes_frames(work):
        suffix = f".{options.format or FORMATS[0]}"
        hdr.check_output(suffix, bits=options.bits, headroom=options.headroom)
    else:
        clips.refuse_options(options, ["bits"], "an EXR or a TIFF")
        clips.refuse_options(options, ["sun"], "photos and folders of frames")
    method, fingerprint = _method(options)

    def convert(clip: Clip) -> Any:
        # No screen can show a sun's light, and its disc would only be a dot in the glow.
        sun = 0 if clip.is_panorama and not clips.makes_frames(work) else options.sun
        panorama = panoramas.CHOICES[options.panorama]
        return api.reconstruct_frames(clip.images, panorama=panorama, sun=sun, **method)

    conversion = clip_jobs.Conversion(
        makes_hdr=True,
        frame_suffixes=formats.PHOTO_SUFFIXES,
        read_frame=_read_frame,
        convert=convert,
        write_frame=partial(_write, options),
    )
    return clip_jobs.execute(work, conversion, options, model=fingerprint)


def _reconstruct(
    options: argparse.Namespace, suffix: str, photo: "Image", **method: Any
) -> tuple["Image", str]:
    """The result, and for a panorama, what there is to say of its sun."""
    from hdrjax import api
    from hdrjax.files import screens

    is_16_bits = _bits(options, suffix, photo) == 16
    result, decision = api.reconstruct_for_file(
        photo,
        **method,
        panorama=panoramas.CHOICES[options.panorama],
        sun=options.sun,
        halves=is_16_bits and suffix == ".exr",
    )
    if photo.is_hdr or not photo.projection:
        return result, ""
    is_cut = suffix in screens.SUFFIXES or (is_16_bits and suffix != ".exr")
    return result, panoramas.describe_sun(decision, is_cut=is_cut)


def run(options: argparse.Namespace) -> int:
    from hdrjax.cli.summary import describe
    from hdrjax.files import formats, hdr, photos, reading
    from hdrjax.files.disk import blaming

    if clips.are_meant(options):
        return _run_on_clips(options)
    work = batch.plan(
        options, reads=formats.PHOTO_SUFFIXES, writes=hdr.SUFFIXES, is_input=_is_input
    )
    suffix = work.jobs[0].targets[0].suffix.lower()
    hdr.check_output(suffix, bits=options.bits, headroom=options.headroom)
    if options.preview:
        work = _with_previews(work, options.preview)
    method, fingerprint = _method(options)

    def convert(job: batch.Job) -> str:
        photo, kind = panoramas.as_chosen(reading.read_image(job.source), options)
        out, *previews = job.targets
        with blaming(job.source):
            formats.check_fits(suffix, *photo.pixels.shape[:2])
            result, sun = _reconstruct(options, suffix, photo, **method)
        if options.overwrite or not out.exists():
            _write(options, out, result)
        for path in previews:
            if options.overwrite or not path.exists():
                draw = hdrjax.lighting_sheet if result.projection else hdrjax.exposure_strip
                photos.write_photo(path, draw(photo, result))
        summary = describe(photo, result, is_given=not isinstance(method["response"], str))
        return f"{job.source} -> {out}{kind}\n{summary}{sun}"

    return batch.execute(
        work, batch.within_memory(convert, PIXEL_BYTES), options, model=fingerprint
    )
