"""Score models, or other methods' outputs, against reference HDR images."""

import argparse
import warnings
from pathlib import Path

from hdrjax.cli.batch import add_shard
from hdrjax.cli.console import complain, say


def configure(parser: argparse.ArgumentParser) -> None:
    def several(name: str, metavar: str, description: str) -> None:
        parser.add_argument(name, action="extend", nargs="+", metavar=metavar, help=description)

    parser.add_argument(
        "data", metavar="DATA", type=Path, help="ldr/ and hdr/, HDR-Eye, HDR-Real or SI-HDR"
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        help="a folder for tables, a figure and a report; run again to resume",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result there")
    add_shard(parser, "then run without it to merge")
    several(
        "--model",
        "[NAME=]RUN",
        "run folders or weights files; 'default' is scored if nothing else is",
    )
    several(
        "--predictions",
        "[NAME=]DIR",
        "other methods' folders, or the names of those that DATA holds",
    )
    parser.add_argument(
        "--suffix", help="what predictions add to the photos' names, if a folder has several kinds"
    )
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        default="doing nothing",
        help="what the others are compared with (default: doing nothing)",
    )
    parser.add_argument(
        "--scenes",
        metavar="CSV",
        type=Path,
        help="each image's scene (default: by what the references show)",
    )
    several("--figure", "IMAGE", "the images of figure.png (default: two, evenly spread)")
    several(
        "--metrics",
        "NAME",
        "'all', or names (default: pu21_psnr pu21_ssim highlight_error hdrvdp3); for "
        "panoramas, also lighting_error, sun_direction_error and sun_share_error",
    )
    parser.add_argument(
        "--align", default="gain", help="gain (default), percentiles, response or none"
    )
    units = parser.add_mutually_exclusive_group()
    units.add_argument(
        "--peak", type=float, metavar="NITS", help="scale each reference to this peak"
    )
    units.add_argument(
        "--nits", type=float, help="the references are absolute: the cd/m² of a value of 1"
    )
    parser.add_argument(
        "--ppd", type=float, default=30.0, help="pixels a degree, for the VDPs (default 30)"
    )
    parser.add_argument(
        "--operator", default="reinhard", help="the tone mapper of the tone-mapped metrics"
    )


def run(options: argparse.Namespace) -> int:
    from hdrjax.evaluation import evaluate

    alike = "predictions out baseline metrics peak nits ppd operator scenes suffix figure overwrite"
    settings = {name: getattr(options, name) for name in alike.split()}
    warnings.filterwarnings("ignore", "not scored")  # each is named below
    settings |= {"models": options.model, "alignment": options.align, "shard": options.shard}
    result = evaluate(options.data, **settings)
    say("done; run without --shard for the tables" if options.shard else str(result).rstrip())
    for problem in result.problems:
        complain(problem)
    return int(bool(result.problems))
