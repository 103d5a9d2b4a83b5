"""Time the quick preset, and measure memory at ten times the data: bench_training.py FOLDER."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import in_new_process, once, peak_gib, print_hardware, print_header, print_row

import hdrjax
from hdrjax.data.layouts import find_items


def measure(folder: Path, copies: int) -> list[object]:
    files = [item.hdr.resolve() for item in find_items(folder)] * copies
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        data.mkdir()
        for index, path in enumerate(files):
            (data / f"{index}{path.suffix}").symlink_to(path)
        # Enough steps to read every image of the larger folder.
        config = hdrjax.read_config("quick", ["histogram.length=200", "agents.length=0"])
        hdrjax.train(config, data, Path(scratch, "run"))
    return [len(files), peak_gib()]


if __name__ == "__main__":
    print_hardware()
    print_header("`hdrjax train quick`, cold cache", "Seconds")
    for devices in ("1", "4"):
        with tempfile.TemporaryDirectory() as cache:
            job = ["train", "quick", "--data", sys.argv[1], "--out", f"{cache}/run"]
            environment = os.environ | {"XDG_CACHE_HOME": cache, "JAX_NUM_CPU_DEVICES": devices}
            run = partial(
                subprocess.run, [sys.executable, "-m", "hdrjax", *job], env=environment, check=True
            )
            print_row([f"Devices: {devices}", once(run)])
    print()
    print_header("Images", "Peak, GiB")
    for copies in (1, 10):
        print_row(in_new_process(measure, Path(sys.argv[1]), copies))
