"""Merge a bracket of exposures into an HDR image, and find the camera's curve."""

import argparse
from pathlib import Path

from hdrjax.cli.console import say
from hdrjax.core.errors import InputError

LINEAR_SUFFIXES = (".exr", ".hdr", ".pfm", ".tif", ".tiff")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bracket",
        metavar="BRACKET",
        type=Path,
        nargs="+",
        help="a folder of exposures, or the files",
    )
    parser.add_argument("-o", "--out", type=Path, required=True, help="the HDR image, as *.exr")
    parser.add_argument(
        "--curve",
        type=Path,
        metavar="FILE",
        help="where to write the curve, for `reconstruct --response` (default: OUT.csv)",
    )
    parser.add_argument(
        "--times",
        nargs="+",
        metavar="TIME",
        help="each frame's seconds, as in 1/60, or a file of them (default: from EXIF)",
    )
    parser.add_argument(
        "--pairs",
        type=Path,
        metavar="DIR",
        help="add each frame and its HDR image here, for `hdrjax train finetune`",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def _times(words: list[str] | None) -> list[str] | Path | None:
    """A bracket has several times, so a single word is a file or a list with commas."""
    if words and len(words) == 1:
        is_list = "," in words[0] and not Path(words[0]).exists()
        return words[0].split(",") if is_list else Path(words[0])
    return words and [word.rstrip(",") for word in words]


def _pair_paths(folder: Path, frame: Path) -> tuple[Path, Path]:
    """A frame's photo and HDR image. They have its folder's name too, so brackets do not clash."""
    name = f"{frame.absolute().parent.resolve().name}_{frame.stem}".lstrip(".")
    return folder / "ldr" / f"{name}.png", folder / "hdr" / f"{name}.exr"


def run(options: argparse.Namespace) -> int:
    import hdrjax
    from hdrjax.colour.image import Image
    from hdrjax.data.brackets import frames
    from hdrjax.files.disk import refuse_existing
    from hdrjax.files.formats import suffix_among
    from hdrjax.reports.tables import write_spreadsheet

    given, curve = options.bracket, options.curve or options.out.with_suffix(".csv")
    suffix_among(options.out, LINEAR_SUFFIXES)
    suffix_among(curve, (".csv", ".txt"))
    paths = frames.photos_in(given[0]) if len(given) == 1 else given
    times = _times(options.times)
    pairs = {str(path): _pair_paths(options.pairs, path) for path in paths if options.pairs}
    outputs = [options.out, curve, *(path for pair in pairs.values() for path in pair)]
    taken = {path.resolve() for path in (*paths, times) if isinstance(path, Path)}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"{path}: is also an input, or another output; choose another name")
        taken.add(path.resolve())
    if not options.overwrite:
        refuse_existing(outputs)

    images = frames.read_frames(paths)
    bracket = frames.solve(images, times)
    write_spreadsheet(
        curve, (dict(zip("RGB", row, strict=True)) for row in bracket.curves.tolist())
    )
    for index, (name, codes, _) in enumerate(bracket.exposures):
        if pairs or index == bracket.middle:
            light = bracket.light(index)
        if index == bracket.middle:
            hdrjax.write_hdr(options.out, light)
        if pairs:
            shared = bracket.shared_part(index)
            hdrjax.write_photo(pairs[name][0], Image(codes[shared], metadata=images[name].metadata))
            hdrjax.write_hdr(pairs[name][1], light[shared])
    say(f"{options.out}: {len(images)} frames; the camera's curve is in {curve}")
    return 0
