"""CPU seconds to read and write a 6 MP image in each format: the least of three runs.

    python experiments/bench_files.py

It uses only names that 0.2.0 has, so with that release on PYTHONPATH it gives the times to beat.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image

import hdrjax
from hdrjax.cli import main

SIZE = (3000, 2000)


def report(name: str, job: Callable[[], object], runs: int = 3) -> None:
    times = []
    for _ in range(runs):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    print(f"{name:28} {min(times):.3f}")


def measure(folder: Path) -> None:
    small = PIL.Image.open(Path(__file__).parents[1] / "docs/rocket.jpg")
    grain = np.random.default_rng(0).integers(-3, 4, (*SIZE[::-1], 1))
    photo = (np.asarray(small.resize(SIZE)) + grain).clip(0, 255).astype(np.uint8)
    hdr = hdrjax.reconstruct(photo)
    profile = bytes(imagecodecs.cms_profile("adobergb"))
    PIL.Image.fromarray(photo).save(folder / "wide.jpg", quality=95, icc_profile=profile)
    for name in ("photo.jpg", "photo.png"):
        report(f"write {name}", partial(hdrjax.write_photo, folder / name, photo))
    for name in ("photo.jpg", "photo.png", "wide.jpg"):
        report(f"read {name}", partial(hdrjax.read_photo, folder / name))
    for name, bits in (("half.exr", 16), ("a.hdr", None), ("a.tif", None), ("a.pfm", None)):
        report(f"write {name}", partial(hdrjax.write_hdr, folder / name, hdr, bits=bits))
        report(f"read {name}", partial(hdrjax.read_hdr, folder / name))
    for source, out in (("photo", "exr"), ("wide", "exr"), ("photo", "jpg"), ("photo", "avif")):
        line = f"reconstruct {folder}/{source}.jpg -o {folder}/out.{out} --overwrite"
        report(f"reconstruct {source} to {out}", partial(main, line.split()), runs=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary))
