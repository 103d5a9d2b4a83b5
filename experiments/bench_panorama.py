"""Time `reconstruct` on a 16,384 x 8,192 panorama, beside the same pixels taken for a photo."""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image
from timing import in_new_process, once, peak_gib, print_hardware, print_header, print_row

import hdrjax
from hdrjax.cli import main

SIZE = (16384, 8192)


def in_python(path: Path, is_panorama: bool) -> list[float]:
    photo = hdrjax.read_photo(path)
    hdrjax.reconstruct(photo[::8, ::8], panorama=is_panorama)
    start = time.process_time()
    seconds = once(lambda: hdrjax.reconstruct(photo, panorama=is_panorama))
    return [seconds, time.process_time() - start, peak_gib()]


def as_command(path: Path, *flags: str) -> list[float]:
    line = ["reconstruct", str(path), "-o", str(path.with_suffix(".exr")), "--overwrite", *flags]
    with contextlib.redirect_stdout(io.StringIO()):
        return [once(lambda: main(line)), time.process_time(), peak_gib()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a sunny 360° photo, which is enlarged")
    picture = PIL.Image.fromarray(np.asarray(hdrjax.read_photo(parser.parse_args().photo)))
    print_hardware()
    print_header("Job", "Seconds", "CPU seconds", "Peak, GiB")
    with tempfile.TemporaryDirectory() as scratch:
        picture.save(small := Path(scratch, "small.jpg"))
        picture.resize(SIZE, PIL.Image.Resampling.BILINEAR).save(
            large := Path(scratch, "large.jpg")
        )
        for kind, flag in (("a photo", "--no-panorama"), ("a panorama", "--panorama")):
            in_new_process(as_command, small, flag)  # fills the cache of compiled programs
            in_memory = in_new_process(in_python, large, flag == "--panorama")
            print_row([f"In Python, as {kind}", *in_memory])
            print_row([f"JPEG to EXR, as {kind}", *in_new_process(as_command, large, flag)])
