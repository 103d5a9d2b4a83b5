"""Time `reconstruct`, in Python and as a command, beside the least that any method must do.

Arguments choose among the parts: sizes, commands and gain_map.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from timing import in_new_process, once, peak_gib, print_hardware, print_header, print_row, typical

import hdrjax
from hdrjax.core.threads import cores

SAMPLE = Path(__file__).parents[1] / "docs/rocket.jpg"
SIZES = ((640, 427), (1920, 1080), (4000, 3000), (6000, 4000), (12240, 8160))
LEAST_SCRIPT = """
import sys, jax, numpy as np, OpenEXR, PIL.Image
OpenEXR.set_global_thread_count(int(sys.argv[3]))
light = np.float16(np.linspace(0, 1, 256) ** 2.2)[np.asarray(PIL.Image.open(sys.argv[1]))]
header = {"compression": OpenEXR.PIZ_COMPRESSION, "type": OpenEXR.scanlineimage}
OpenEXR.File(header, {"RGB": light}).write(sys.argv[2])
"""
"""The least that a command in JAX must do: import it, decode, look up and encode."""


def measure(size: tuple[int, int]) -> list[object]:
    photo, table = np.asarray(Image.open(SAMPLE).resize(size)), np.arange(256, dtype=np.float32)
    hdrjax.load()
    first = once(lambda: hdrjax.reconstruct(photo))
    later, memory = typical(lambda: hdrjax.reconstruct(photo), 15), peak_gib()
    floor = typical(lambda: table[photo], 15)
    return ["{} x {}".format(*size), first, 1e3 * later, 1e3 * floor, later / floor, memory]


def grainy_photo(size: tuple[int, int]) -> np.ndarray:
    """The sample, enlarged and given a camera's grain."""
    photo = np.asarray(Image.open(SAMPLE).resize(size)).astype(np.int16)
    photo += np.random.default_rng(0).integers(-4, 5, (*photo.shape[:2], 1), np.int8)
    return photo.clip(0, 255).astype(np.uint8)


def sizes(_: Path) -> None:
    print_header("Photo", "First call, s", "Later, ms", "`table[photo]`, ms", "Ratio", "Peak, GiB")
    for size in SIZES:
        print_row(in_new_process(measure, size))


def commands(photo: Path) -> None:
    """The runs take turns, so that a busy machine slows all alike."""

    def seconds(cache: int, *arguments: object) -> float:
        environment = os.environ | {"XDG_CACHE_HOME": str(photo.with_name(f"cache{cache}"))}
        line = [sys.executable, *map(str, arguments)]
        return once(lambda: subprocess.run(line, env=environment, check=True, capture_output=True))

    out = photo.with_suffix(".exr")
    ours = ("-m", "hdrjax", "reconstruct", photo, "-o", out, "--overwrite")
    jobs = {
        "The script": ("-c", LEAST_SCRIPT, photo, out, cores()),
        "`reconstruct`, first run": ours,
        "`reconstruct`, later": ours,
        "`--help`": ("-m", "hdrjax", "--help"),
    }
    times = np.median([[seconds(turn, *job) for job in jobs.values()] for turn in range(5)], 0)
    print_header("12 MP JPEG to EXR", "Seconds", "Ratio")
    for name, time in zip(jobs, times, strict=True):
        print_row([name, time, time / times[0]])


def gain_map(photo: Path) -> None:
    """Beside libultrahdr's encoder, which is given the photo and its reconstruction ready."""
    codes = hdrjax.read_photo(photo)
    half = np.float16(hdrjax.reconstruct(codes))
    rgba, base = (np.dstack([x, np.full_like(x[..., 0], a)]) for x, a in ((half, 1), (codes, 255)))
    out, ready = photo.with_name("shown.jpg"), hdrjax.reconstruct(hdrjax.read_image(photo))
    peer = typical(lambda: imagecodecs.ultrahdr_encode(rgba, 95, sdr=base, gamut="bt_709"))
    print_header("12 MP JPEG to a gain map", "Seconds", "libultrahdr's encoder, s", "Ratio")
    for name, result in {
        "`write_hdr`": lambda: ready,
        "Reading and reconstructing too": lambda: hdrjax.reconstruct(hdrjax.read_image(photo)),
    }.items():
        ours = typical(lambda result=result: hdrjax.write_hdr(out, result()))
        print_row([name, ours, peer, peer / ours])


PARTS = {part.__name__: part for part in (sizes, commands, gain_map)}

if __name__ == "__main__":
    print_hardware()
    with tempfile.TemporaryDirectory() as scratch:
        hdrjax.write_photo(Path(scratch, "in.jpg"), grainy_photo((4000, 3000)))
        for name in sys.argv[1:] or PARTS:
            PARTS[name](Path(scratch, "in.jpg"))
            print()
