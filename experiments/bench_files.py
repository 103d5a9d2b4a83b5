"""Time reading, writing and the smaller public functions, beside OpenCV or OpenEXR."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import jax
import numpy as np
import OpenEXR
from bench_folders import make_photos
from timing import in_new_process, once, peak_gib, print_hardware, print_header, print_row, typical

import hdrjax

Job = Callable[[], Any]
SIZES = {"0.3 MP": (640, 480), "12 MP": (4000, 3000)}


def expand_with_opencv(photo: np.ndarray) -> np.ndarray:
    large = cv2.resize(np.float32(16) * photo, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    return cv2.resize(large, photo.shape[1::-1], interpolation=cv2.INTER_AREA)


def write_with_openexr(path: Path, image: np.ndarray) -> None:
    header = {"compression": OpenEXR.PIZ_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header, {"RGB": image}).write(str(path))


def jobs(folder: Path) -> dict[str, tuple[Job, Job | None]]:
    """Each job with its peer. Files are written before they are read. OpenEXR has our threads."""
    photo, hdr = (np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("photo", "hdr"))
    table: dict[str, tuple[Job, Job | None]] = {}
    for suffix in ("jpg", "png", "exr", "hdr", "tif"):
        kind, image = ("photo", photo) if suffix in ("jpg", "png") else ("hdr", hdr)
        ours, theirs, is_exr = folder / f"a.{suffix}", folder / f"b.{suffix}", suffix == "exr"
        read = OpenEXR.File if is_exr else partial(cv2.imread, flags=cv2.IMREAD_UNCHANGED)
        table[f"`write_{kind}`, {suffix}"] = (
            lambda kind=kind, path=ours, image=image: getattr(hdrjax, f"write_{kind}")(path, image),
            partial(write_with_openexr if is_exr else cv2.imwrite, theirs, image),
        )
        table[f"`read_{kind}`, {suffix}"] = (
            lambda kind=kind, path=ours: getattr(hdrjax, f"read_{kind}")(path),
            partial(read, str(ours)),
        )
    return table | {
        "`write_hdr`, gain map": (
            lambda: hdrjax.write_hdr(folder / "c.jpg", hdr, base=photo),
            None,
        ),
        "`write_hdr`, avif": (lambda: hdrjax.write_hdr(folder / "c.avif", hdr), None),
        "`expand`": (
            lambda: hdrjax.reconstruction.expand(photo),
            partial(expand_with_opencv, photo),
        ),
        "`trace`": (lambda: hdrjax.trace(photo), None),
        "`exposure_strip`": (lambda: hdrjax.exposure_strip(photo, hdr), None),
        "`faces.inspect`": (lambda: hdrjax.faces.inspect(hdr), None),
    }


def measure(folder: Path, name: str) -> list[object]:
    cells: list[Any] = [name]
    for size in SIZES:
        ours, theirs = jobs(folder / size)[name]
        first, later = (
            timer(lambda job=ours: jax.block_until_ready(job())) for timer in (once, typical)
        )
        cells += [first] * (len(cells) == 1) + [round(1e3 * later, 1)]
        memory = peak_gib()
        cells.append(typical(theirs) / later if theirs else "")
    return [*cells, memory]


if __name__ == "__main__":
    print_hardware()
    columns = [title for size in SIZES for title in (f"{size}, ms", "Peer over ours")]
    print_header("Function", "First call, s", *columns, "Peak, GiB")
    with tempfile.TemporaryDirectory() as scratch:
        for label, size in SIZES.items():
            photo = hdrjax.read_photo(make_photos(Path(scratch, label), [size]) / "0.jpg")
            np.save(Path(scratch, label, "photo"), photo)
            np.save(Path(scratch, label, "hdr"), hdrjax.reconstruct(photo))
        for name in jobs(Path(scratch, label)):
            if any(word in name for word in sys.argv[1:] or [""]):
                print_row(in_new_process(measure, Path(scratch), name))
