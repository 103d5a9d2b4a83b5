"""Download Poly Haven's CC0 panoramas to train on. The same command again resumes."""

import argparse
from pathlib import Path

from hdrjax.cli.console import complain, say
from hdrjax.core.errors import InputError, first_few


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "out", metavar="OUT", type=Path, help="a folder, which gets train/ and val/"
    )
    parser.add_argument(
        "--all", action="store_true", help="all that it has, not only those of the shipped model"
    )
    parser.add_argument(
        "--resolution", type=str.lower, default="1k", help="1k (default), 2k, 4k and so on"
    )
    parser.add_argument("--api", metavar="URL", help="a mirror of the API")


def _download(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from hdrjax.data import polyhaven

    api, split = (options.api or polyhaven.API).rstrip("/"), polyhaven.shipped_split()
    offered = polyhaven.catalogue(api)
    if gone := sorted(split.keys() - offered):
        complain(f"warning: {len(gone)} of the shipped model's are not offered: {first_few(gone)}")
    names = [name for name in offered if options.all or name in split]
    failed = 0
    for name in tqdm(names, unit="panorama", disable=None):
        target = options.out / split.get(name, "train") / f"{name}.hdr"
        try:
            polyhaven.download(name, target, resolution=options.resolution, api=api)
        except InputError as error:
            complain(str(error))
            failed += 1
    say(f"{len(names) - failed} of {len(names)} panoramas from polyhaven.com are in {options.out}")
    return int(failed > 0 or not names)


def run(options: argparse.Namespace) -> int:
    from hdrjax.data.polyhaven import Busy

    try:
        return _download(options)
    except Busy as error:
        raise InputError(str(error)) from None
