"""Benchmark face detection on wide-range images."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hdrjax.cli.batch import add_shard
from hdrjax.cli.console import complain, say
from hdrjax.cli.tonemap import add_scale
from hdrjax.core.errors import InputError
from hdrjax.core.threads import in_threads

READERS = 4
"""Threads of `inspect`, each of which holds an image in memory."""
RANGE_COLUMNS = ("file", "dynamic_range", "passes_filter", "light_source_share")


def threshold(text: str) -> tuple[str, float]:
    name, score = text.split("=")
    return name, float(score)


def configure(parser: argparse.ArgumentParser) -> None:
    jobs = parser.add_subparsers(title="jobs", metavar="JOB", required=True)

    def add_job(name: str, job: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        command = jobs.add_parser(name, help=job.__doc__, description=job.__doc__)
        command.set_defaults(job=job)
        command.add_argument("-o", "--out", type=Path, required=name != "inspect", help="a folder")
        command.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
        return command

    benchmark, inspect = add_job("benchmark", _benchmark), add_job("inspect", _inspect)
    compose = add_job("compose", _compose)
    for command in (benchmark, inspect):
        command.add_argument("data", metavar="DATA", type=Path, help="a folder of HDR images")
    for command in (benchmark, compose):
        command.add_argument("--boxes", type=Path, help="a CSV or COCO file, or a folder of VOC")

    add = benchmark.add_argument
    several = partial(add, nargs="+", action="extend")
    several("--operators", metavar="NAME", help="names, 'paper' or 'all' (default)")
    several("--detectors", metavar="NAME[=WEIGHTS]", help="by default, all that need no weights")
    several("--thresholds", type=threshold, metavar="NAME=SCORE", help="a detector's least score")
    add("--drop-unfound", action="store_true", help="leave out faces that no detector finds")
    add("--scene-column", metavar="NAME", help="by default scene or group, else the subfolder")
    add(
        "--least-range",
        type=float,
        default=0,
        metavar="RATIO",
        help="leave out narrower images; the paper uses 32768",
    )
    add_shard(benchmark, "then run without it to merge")
    add("--workers", type=int, help="threads (default: one for each core)")
    add_scale(benchmark)

    add = compose.add_argument
    add("portraits", metavar="PORTRAITS", type=Path, help="a folder of photos with boxes")
    add("panoramas", metavar="PANORAMAS", type=Path, help="a folder of HDR files")
    add("--count", type=int, default=100, help="of images (default 100)")
    add("--size", type=int, default=1024, help="their side in pixels (default 1024)")
    add("--difficulty", default="paper", help="easy, paper (default) or hard: how dark faces are")
    add("--people", type=int, help="in each image (default: 1 to 4, at random)")
    add("--seed", type=int, default=0, help="the same seed gives the same images (default 0)")


def _benchmark(options: argparse.Namespace) -> int:
    """Run detectors on tone-mapped images, and write the paper's tables and a report."""
    from hdrjax import faces
    from hdrjax.faces.findings import summary

    results = faces.benchmark(
        faces.load_dataset(options.data, boxes=options.boxes, scene_column=options.scene_column),
        options.out,
        operators=[
            name for text in options.operators or ["all"] for name in text.split(",") if name
        ],
        detectors=options.detectors,
        thresholds=dict(options.thresholds or ()),
        scale=options.scale,
        least_range=options.least_range,
        drop_unfound=options.drop_unfound,
        shard=options.shard,
        workers=options.workers,
        overwrite=options.overwrite,
    )
    say(summary(results).rstrip() if results else "done; run without --shard for the tables")
    return 0


def _inspect(options: argparse.Namespace) -> int:
    """Measure each image's dynamic range, and draw its light sources and its histogram."""
    from hdrjax.faces import dataset, inspection
    from hdrjax.files import disk, photos, reading
    from hdrjax.reports import tables

    paths, out, records = dataset.list_images(options.data), options.out, []
    if out and not options.overwrite:
        disk.refuse_existing([out / "ranges.csv", *(out / f"{name}.png" for name in paths)])

    def measure(name: str) -> tuple[int, float] | InputError:
        try:
            pixels = reading.read_rec709(paths[name]).pixels
        except InputError as error:
            return error
        seen = inspection.inspect(pixels)
        if out:
            photos.write_photo(out / f"{name}.png", inspection.figure(pixels, seen))
        return seen.dynamic_range, float(seen.light_sources.mean())

    ranges = []
    for name, outcome in zip(paths, in_threads(measure, paths, READERS), strict=True):
        if isinstance(outcome, InputError):
            complain(str(outcome))
            continue
        (ratio, share), wide = outcome, outcome[0] >= inspection.WIDE
        verdict = (
            f"{share:.3%} of its pixels are lights" if wide else "the paper would leave it out"
        )
        say(f"{name}: {ratio:,}:1; {verdict}")
        ranges.append(ratio)
        records.append(dict(zip(RANGE_COLUMNS, (name, ratio, wide, share), strict=True)))
    if ranges:
        say(inspection.shares(ranges))
    if ranges and out:
        tables.write_spreadsheet(out / "ranges.csv", records)
    return int(len(ranges) < len(paths))


def _compose(options: argparse.Namespace) -> int:
    """Make a data set of backlit faces from portraits and HDR panoramas."""
    from hdrjax import faces

    names = ("count", "size", "difficulty", "people", "seed", "boxes", "overwrite")
    settings = {name: vars(options)[name] for name in names}
    faces.compose(options.portraits, options.panoramas, options.out, **settings)
    say(f"{options.out}: {options.count} images and boxes.csv")
    return 0


def run(options: argparse.Namespace) -> int:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    return int(options.job(options))
