"""Benchmark face detection on wide-range images."""

import argparse
import os
from pathlib import Path

from hdrjax.cli.batch import add_shard
from hdrjax.cli.console import complain, say
from hdrjax.cli.tonemap import add_scale
from hdrjax.core.errors import InputError


def threshold(text: str) -> tuple[str, float]:
    name, score = text.split("=")
    return name, float(score)


def configure(parser: argparse.ArgumentParser) -> None:
    jobs = parser.add_subparsers(title="jobs", metavar="JOB", required=True)
    benchmark, inspect, compose = parsers = [
        jobs.add_parser(job.__name__[1:], help=job.__doc__, description=job.__doc__)
        for job in _JOBS
    ]
    for command, job in zip(parsers, _JOBS, strict=True):
        command.set_defaults(job=job)
        command.add_argument(
            "-o", "--out", type=Path, required=command is not inspect, help="a folder"
        )
        command.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    for command in (benchmark, inspect):
        command.add_argument("data", metavar="DATA", type=Path, help="a folder of HDR images")
    for command in (benchmark, compose):
        command.add_argument(
            "--boxes", type=Path, help="a CSV or COCO file, or a folder of VOC files"
        )

    add = benchmark.add_argument
    add(
        "--operators",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="names, 'paper' or 'all' (default)",
    )
    add(
        "--detectors",
        nargs="+",
        action="extend",
        metavar="NAME[=WEIGHTS]",
        help="by default, all that need no weights",
    )
    add(
        "--thresholds",
        type=threshold,
        nargs="+",
        action="extend",
        metavar="NAME=SCORE",
        help="the least score of a detector's boxes",
    )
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
    add("--seed", type=int, default=0)


def _benchmark(options: argparse.Namespace) -> int:
    """Run detectors on tone-mapped images, and write the paper's tables and a report."""
    from hdrjax import faces, tonemap
    from hdrjax.faces import findings, published

    groups = {"all": tonemap.OPERATORS, "paper": published.ACCURACY}
    words = [word for text in options.operators or ["all"] for word in text.split(",") if word]
    results = faces.benchmark(
        faces.load_dataset(options.data, boxes=options.boxes, scene_column=options.scene_column),
        options.out,
        operators=[name for word in words for name in groups.get(word, [word])],
        detectors=None if options.detectors == ["all"] else options.detectors,
        thresholds=dict(options.thresholds or ()),
        scale=options.scale,
        least_range=options.least_range,
        drop_unfound=options.drop_unfound,
        shard=options.shard,
        workers=options.workers,
        overwrite=options.overwrite,
    )
    say(
        findings.summary(results).rstrip()
        if results
        else "done; run without --shard for the tables"
    )
    return 0


def _inspect(options: argparse.Namespace) -> int:
    """Measure each image's dynamic range, and draw its light sources and its histogram."""
    from hdrjax.faces import dataset, inspection
    from hdrjax.files import disk, photos, reading
    from hdrjax.reports import tables

    paths, out, records = dataset.list_images(options.data), options.out, []
    if out and not options.overwrite:
        disk.refuse_existing([out / "ranges.csv", *(out / f"{name}.png" for name in paths)])
    ranges = []
    for name, path in paths.items():
        try:
            pixels = reading.read_rec709(path).pixels
        except InputError as error:
            complain(str(error))
            continue
        seen = inspection.inspect(pixels)
        wide, share = seen.dynamic_range >= inspection.WIDE, float(seen.light_sources.mean())
        verdict = f"{share:.3%} is light sources" if wide else "the paper would leave it out"
        say(f"{name}: {seen.dynamic_range:,}:1; {verdict}")
        ranges.append(seen.dynamic_range)
        records.append(
            {
                "file": name,
                "dynamic_range": ranges[-1],
                "passes_filter": wide,
                "light_source_share": share,
            }
        )
        if out:
            photos.write_photo(out / f"{name}.png", inspection.figure(pixels, seen))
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


_JOBS = (_benchmark, _inspect, _compose)


def run(options: argparse.Namespace) -> int:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    return int(options.job(options))
