"""Time the face benchmark beside a plain loop over the same calls, and project the paper's runs."""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from timing import once, print_hardware, print_header, print_row

import hdrjax
from hdrjax.colour.on_host import as_rgb, resized
from hdrjax.faces import detectors, renderings
from hdrjax.files.reading import read_rec709

PAPERS_RENDERINGS = 398 * 25


def compare(
    images: list[hdrjax.faces.FaceImage], operators: list[str], names: list[str]
) -> list[float]:
    """The seconds for each rendering, once all is compiled: in the benchmark, and in loops."""
    rows, (columns, _) = renderings.choose(operators, None), detectors.choose(names)
    functions = [column.create() for column in columns]

    def loop() -> None:
        for scene in (read_rec709(image.path) for image in images):
            for picture in (row.render(scene) for row in rows):
                for detect in functions:
                    detect(picture)

    for image in images:
        for row in rows:
            row.render(read_rec709(image.path))
    with tempfile.TemporaryDirectory() as out:
        ours = once(
            lambda: hdrjax.faces.benchmark(images, out, operators=operators, detectors=columns)
        )
    plain = once(loop)
    cv2.setNumThreads(1)
    serial = once(loop)
    cv2.setNumThreads(-1)
    return [seconds / len(images) / len(rows) for seconds in (ours, plain, serial)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detectors", nargs="+", required=True)
    parser.add_argument("--operators", nargs="+", default=["drago", "durand", "fattal", "gu"])
    parser.add_argument("--images", type=int, default=5)
    options = parser.parse_args()
    print_hardware()
    found = hdrjax.faces.load_dataset(options.data)
    chosen = found[:: max(len(found) // options.images, 1)][: options.images]
    print_header("Images", "Benchmark, s a rendering", "Plain loop", "With OpenCV on one thread")
    print_row(
        [f"{len(chosen)} as they are", *compare(chosen, options.operators, options.detectors)]
    )
    with tempfile.TemporaryDirectory() as folder:
        large = chosen[-1]._replace(path=Path(folder, "large.tif"), faces=np.zeros((0, 4)))
        hdrjax.write_hdr(
            large.path, resized(as_rgb(hdrjax.read_hdr(chosen[-1].path)), 2048, 2048)[..., 0]
        )
        ours, *loops = compare([large], options.operators, options.detectors)
    print_row(["One at 2048 x 2048", ours, *loops])
    hours = PAPERS_RENDERINGS * ours / 3600
    print(f"\nThe paper's {PAPERS_RENDERINGS} renderings, with these detectors: {hours:.1f} hours")
