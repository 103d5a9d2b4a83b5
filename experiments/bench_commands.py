"""Time each command's first and later run on a small job: bench_commands.py HDR_FILE."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from bench_folders import command
from timing import print_hardware, print_header, print_row, scene_at

import hdrjax
from hdrjax.colour.on_host import display

if __name__ == "__main__":
    print_hardware()
    print_header("Command, on 512 x 512", "Cold cache, s", "Warm, s", "Peak, GiB")
    with tempfile.TemporaryDirectory() as scratch:
        folder, scene = Path(scratch), scene_at(Path(sys.argv[1]), 512, 512) / np.float32(200)
        hdrjax.write_hdr(folder / "hdr/a.exr", scene)
        hdrjax.write_photo(folder / "ldr/a.png", display(scene))
        hdrjax.export(hdrjax.load(), folder / "weights.npz")
        for kind, name in {"hdr": "a.exr", "ldr": "a.png"}.items():
            (folder / kind / "boxes.csv").write_text(f"file,x,y,width,height\n{name},200,200,80,99")
        for job, inputs in {
            "reconstruct": ["ldr"],
            "tonemap": ["hdr"],
            "tonemap --compare": ["hdr"],
            "evaluate": ["."],
            "export": ["weights.npz"],
            "faces inspect": ["hdr"],
            "faces compose --count 4 --size 512": ["ldr", "hdr"],
        }.items():
            paths, place = [folder / name for name in inputs], folder / ".results" / job
            cold, warm = (
                command(place / "cache", *job.split(), *paths, "-o", place / "out") for _ in "ab"
            )
            print_row([f"`{job}`", cold[0], *warm])
