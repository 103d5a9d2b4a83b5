"""Turn photos into scene-linear HDR images."""

import argparse
from pathlib import Path

from hdrjax.cli import batch
from hdrjax.core.errors import InputError

PREVIEW_SUFFIX = ".preview.png"


def _name_or_file(text: str) -> str | Path:
    is_file = Path(text).suffix or Path(text).name != text
    return Path(text) if is_file else text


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
    parser.add_argument("--model", type=Path, help="a run folder, a weights file or paper_narrow")
    parser.add_argument(
        "--response",
        type=_name_or_file,
        default="auto",
        metavar="auto|estimate|srgb|FILE",
        help="the camera's curve: estimated; exactly sRGB, as in a render; or a CSV, text or .npy "
        "file of each code's linear value (default: srgb if EXIF names a phone, else estimate)",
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


def run(options: argparse.Namespace) -> int:
    import jax
    import numpy as np

    from hdrjax import api
    from hdrjax.cli.summary import describe
    from hdrjax.files import formats, hdr, photos, reading
    from hdrjax.files.disk import blaming
    from hdrjax.files.response_tables import read_response
    from hdrjax.reconstruction.responses import checked_response
    from hdrjax.reports import sheets

    work = batch.plan(
        options, reads=formats.PHOTO_SUFFIXES, writes=hdr.SUFFIXES, is_input=_is_input
    )
    suffix = work.jobs[0].targets[0].suffix.lower()
    hdr.check_output(suffix, bits=options.bits, headroom=options.headroom)
    if options.preview:
        work = _with_previews(work, options.preview)
    model, response = api.load(options.model), options.response
    response = checked_response(read_response(response) if isinstance(response, Path) else response)
    weights = b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(model))

    def convert(job: batch.Job) -> str:
        photo = reading.read_image(job.source)
        with blaming(job.source):
            formats.check_fits(suffix, *photo.pixels.shape[:2])
            result = api.reconstruct(photo, model=model, response=response)
        out, *previews = job.targets
        if options.overwrite or not out.exists():
            # Half floats have eight times the precision of an 8-bit photo.
            bits = options.bits or (16 if suffix == ".exr" and photo.pixels.itemsize == 1 else None)
            hdr.write_hdr(
                out,
                result,
                bits=bits,
                headroom=options.headroom,
                keep_location=options.keep_location,
            )
        for path in previews:
            if options.overwrite or not path.exists():
                photos.write_photo(path, sheets.exposure_strip(photo, result))
        summary = describe(photo, result, is_given=not isinstance(response, str))
        return f"{job.source} -> {out}\n{summary}"

    return batch.execute(work, convert, options, model=weights)
