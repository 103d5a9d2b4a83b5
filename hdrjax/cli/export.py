"""Write a run's best weights as one file."""

import argparse
from pathlib import Path

from hdrjax.cli.console import say
from hdrjax.files.disk import refuse_existing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="RUN", type=Path, help="a run folder")
    parser.add_argument("-o", "--out", type=Path, required=True, help="the weights file, *.npz")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")


def run(options: argparse.Namespace) -> int:
    from hdrjax.training import weights

    if not options.overwrite:
        refuse_existing([options.out])
    weights.copy_weights(options.model, options.out)
    say(f"{options.model} -> {options.out}")
    return 0
