"""Time the commands on folders and on very large photos. Each runs in a process of its own."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from bench_reconstruct import grainy_photo
from PIL import Image
from timing import once, print_hardware, print_header, print_row

import hdrjax
from hdrjax.core.threads import cores
from hdrjax.files.exr import write_exr


def make_photos(folder: Path, sizes: Sequence[tuple[int, int]]) -> Path:
    for index, size in enumerate(sizes):
        if index and size == sizes[0]:
            shutil.copy(folder / "0.jpg", folder / f"{index}.jpg")
        else:
            hdrjax.write_photo(folder / f"{index}.jpg", grainy_photo(size))
    return folder


def command(cache: Path, *arguments: object) -> tuple[float, float]:
    """The seconds and the peak GiB of one run."""
    code = "import hdrjax.cli as c; s = c.main(); import timing; print(timing.peak_gib()); exit(s)"
    line, start = (
        [sys.executable, "-c", code, *map(str, arguments), "--overwrite"],
        time.perf_counter(),
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    printed = subprocess.check_output(line, env=environment, cwd=Path(__file__).parent)
    return time.perf_counter() - start, float(printed.split()[-1])


def mixed_sizes(folder: Path) -> None:
    kinds = {
        "one": [(1600, 1200)] * 30,
        "mixed": [(1310 + 20 * i, 1055 + 10 * i) for i in range(30)],
    }
    print_header("30 images of 2 MP, cold cache", "One size, s", "30 sizes, s", "Ratio")
    for name, sizes in kinds.items():
        make_photos(folder / name / "0", sizes)
    for step, job in enumerate(("reconstruct", "tonemap")):
        one, mixed = (
            command(
                folder / f"{job}-{name}",
                job,
                folder / name / f"{step}",
                "-o",
                folder / name / f"{step + 1}",
            )[0]
            for name in kinds
        )
        print_row([f"`{job}`", one, mixed, mixed / one])


def evaluation_sizes(folder: Path) -> None:
    """The twelve sizes have as many pixels in all, to 1%. Half of them are upright."""
    kinds = {
        "one": [(640, 480)] * 12,
        "twelve": [(463 + 31 * i, 348 + 23 * i)[:: (-1) ** i] for i in range(12)],
    }
    print_header("12 pairs of 0.3 MP, cold cache", "One size, s", "12 sizes, s", "Ratio")
    for name, sizes in kinds.items():
        for path in make_photos(folder / name / "ldr", sizes).iterdir():
            # Pairs that are the same would be scored only once.
            scene = (hdrjax.read_photo(path) / 255) ** (3 + int(path.stem) / 100)
            hdrjax.write_hdr(folder / name / "hdr" / f"{path.stem}.exr", scene)
    one, twelve = (
        command(folder / f"cache-{name}", "evaluate", folder / name, "-o", folder / f"of-{name}")[0]
        for name in kinds
    )
    print_row(["`evaluate`", one, twelve, twelve / one])


def codecs_alone(path: Path) -> Callable[[int], None]:
    """Decode a photo, and encode and store a result that is ready in the codec's own types."""
    half = np.float16(hdrjax.reconstruct(hdrjax.read_photo(path)))

    def job(index: int) -> None:
        np.asarray(Image.open(path))
        with path.with_name(f"{index}.out").open("wb") as file:
            write_exr(file, half)

    return job


def throughput(folder: Path, count: int = 20) -> None:
    photos = make_photos(folder / "photos", [(4000, 3000)] * count)
    print_header(
        f"{count} JPEGs of 12 MP to",
        "Photos a second",
        "Codecs alone",
        "Ratio",
        "Ratio without the start",
    )
    job, tiny = (folder / "cache", "reconstruct"), make_photos(folder / "tiny", [(640, 480)])
    start = min(command(*job, tiny, "-o", folder / "exr")[0] for _ in range(3))
    convert, times = codecs_alone(photos / "0.jpg"), []
    with ThreadPoolExecutor(cores() + 1) as pool:
        for _ in range(3):
            ours = command(*job, photos, "-o", folder / "exr")[0]
            times.append((ours, once(lambda: list(pool.map(convert, range(count))))))
    ours, floor = np.median(times, 0)
    print_row(["EXR", count / ours, count / floor, ours / floor, (ours - start) / floor])


def large_photos(folder: Path) -> None:
    print_header("Photo", "`reconstruct`, s", "Peak, GiB", "`tonemap`, s", "Peak, GiB")
    for size in ((4000, 3000), (8000, 6000), (12240, 8160), (13416, 8944)):
        photo, hdr = make_photos(folder, [size]) / "0.jpg", folder / "0.exr"
        jobs = (("reconstruct", photo, "-o", hdr), ("tonemap", hdr, "-o", folder / "shown.jpg"))
        if size == (4000, 3000):
            for job in jobs:
                command(folder / "cache", *job)
        figures = [figure for job in jobs for figure in command(folder / "cache", *job)]
        print_row([f"{size[0] * size[1] / 1e6:.0f} MP", *figures])


PARTS = {part.__name__: part for part in (mixed_sizes, evaluation_sizes, throughput, large_photos)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    names = parser.parse_args().parts
    print_hardware()
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
        print()
