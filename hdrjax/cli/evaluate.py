"""Score models, or other methods' outputs, against reference HDR images."""

import argparse
import warnings
from functools import partial
from pathlib import Path

from hdrjax.cli.batch import add_shard
from hdrjax.cli.console import complain, say

PASSED_ON = (
    *("predictions", "suffix", "baseline", "scenes", "figure", "out", "overwrite", "shard"),
    *("metrics", "peak", "nits", "ppd", "operator"),
)
"""The options that `evaluate` takes by the same names."""


def configure(parser: argparse.ArgumentParser) -> None:
    add, several = parser.add_argument, partial(parser.add_argument, action="extend", nargs="+")
    add("data", metavar="DATA", type=Path, help="ldr/ and hdr/, HDR-Eye, HDR-Real or SI-HDR")
    add("-o", "--out", type=Path, help="a folder for tables and a report; run again to resume")
    add("--overwrite", action="store_true", help="replace an earlier result there")
    add_shard(parser, "then run without it to merge")
    several("--model", metavar="[NAME=]RUN", help="run folders, weights files or 'default'")
    several("--predictions", metavar="[NAME=]DIR", help="other methods' folders, or names in DATA")
    add("--suffix", help="what predictions add to the photos' names, if a folder has several kinds")
    add(
        "--baseline",
        metavar="NAME",
        default="doing nothing",
        help="what the others are compared with (default: doing nothing)",
    )
    add("--scenes", metavar="CSV", type=Path, help="each image's scene (default: by its view)")
    several("--figure", metavar="IMAGE", help="those of figure.png (default: two, evenly spread)")
    several(
        "--metrics",
        metavar="NAME",
        help="'all', or names (default: pu21_psnr pu21_ssim highlight_error hdrvdp3); for "
        "panoramas, also lighting_error, sun_direction_error and sun_share_error",
    )
    add("--align", default="gain", help="gain (default), percentiles, response or none")
    add_unit = parser.add_mutually_exclusive_group().add_argument
    add_unit("--peak", type=float, metavar="NITS", help="scale each reference to this peak")
    add_unit("--nits", type=float, help="the references are absolute: the cd/m² of a value of 1")
    add("--ppd", type=float, default=30.0, help="pixels a degree, for the VDPs (default 30)")
    add("--operator", default="reinhard", help="the tone mapper of the tone-mapped metrics")


def run(options: argparse.Namespace) -> int:
    from hdrjax.evaluation import evaluate

    warnings.filterwarnings("ignore", "not scored")  # each is named below
    settings = {name: getattr(options, name) for name in PASSED_ON}
    result = evaluate(options.data, models=options.model, alignment=options.align, **settings)
    say("done; run without --shard for the tables" if options.shard else str(result).rstrip())
    for problem in result.problems:
        complain(problem)
    return int(bool(result.problems))
