"""Turn photos into scene-linear HDR images."""

import argparse
from pathlib import Path

from hdrjax.cli import batch
from hdrjax.core.errors import InputError

PREVIEW_SUFFIX = ".preview.png"


def configure(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser, formats=("exr", "hdr", "pfm", "tif", "jpg", "avif"))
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
        help="roll off a JPEG's or an AVIF's highlights at this level",
    )
    parser.add_argument("--model", type=Path, help="a run folder or a weights file")
    parser.add_argument(
        "--response",
        choices=("estimate", "srgb"),
        default="estimate",
        help="estimate the camera's curve (default), or take it to be exactly sRGB, as in a render",
    )
    parser.add_argument(
        "--preview",
        nargs="?",
        const=True,
        type=Path,
        metavar="FILE",
        help=f"write the photo above the result at 0, -2 and -4 EV (default: *{PREVIEW_SUFFIX})",
    )


def _with_previews(work: batch.Plan, preview: Path | bool) -> batch.Plan:
    from hdrjax.files import formats, photos

    if isinstance(preview, Path):
        if work.into_folder:
            raise InputError("--preview takes a file name only if --out is a file")
        formats.suffix_among(preview, photos.SUFFIXES)
    jobs = [
        batch.Job(
            source, (out, preview if isinstance(preview, Path) else out.with_suffix(PREVIEW_SUFFIX))
        )
        for source, (out,) in work.jobs
    ]
    return work._replace(jobs=jobs)


def run(options: argparse.Namespace) -> int:
    from hdrjax import api
    from hdrjax.cli.summary import describe
    from hdrjax.files import formats, hdr, photos, screens
    from hdrjax.files.disk import blaming
    from hdrjax.reconstruction import Result
    from hdrjax.reports import sheets

    work = batch.plan(options, reads=formats.PHOTO_SUFFIXES, writes=hdr.SUFFIXES)
    suffix = work.jobs[0].targets[0].suffix.lower()
    hdr.check_output(suffix, bits=options.bits, headroom=options.headroom)
    earlier_previews = {j.source for j in work.jobs if j.source.name.endswith(PREVIEW_SUFFIX)}
    earlier_previews -= set(options.inputs)
    work = work._replace(jobs=[job for job in work.jobs if job.source not in earlier_previews])
    if options.preview:
        work = _with_previews(work, options.preview)
    model = api.load(options.model)

    def convert(job: batch.Job) -> str:
        photo = photos.read_photo(job.source)
        with blaming(job.source):
            screens.check_fits(suffix, *photo.shape[:2])
        decision = api.decide(photo, model=model, response=options.response)
        result = Result(api.apply(photo, decision), decision.curve)
        out, *previews = job.targets
        if options.overwrite or not out.exists():
            # Half floats have eight times the precision of an 8-bit photo.
            bits = options.bits or (16 if suffix == ".exr" and photo.itemsize == 1 else None)
            exif = photos.read_exif(job.source) if suffix in screens.SIDES else b""
            hdr.write_hdr(
                out, result.hdr, bits=bits, base=photo, exif=exif, headroom=options.headroom
            )
        for path in previews:
            if options.overwrite or not path.exists():
                photos.write_photo(path, sheets.exposure_strip(photo, result.hdr))
        return f"{job.source} -> {out}\n{describe(photo, result)}"

    return batch.execute(work, convert, overwrite=options.overwrite)
