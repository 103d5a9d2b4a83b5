"""Time the metrics, each in a process of its own. The peer for SSIM is scikit-image."""

import argparse
from pathlib import Path

import numpy as np
from skimage.metrics import structural_similarity
from timing import (
    in_new_process,
    once,
    peak_gib,
    print_hardware,
    print_header,
    print_row,
    scene_at,
    typical,
)

from hdrjax import metrics

PEER = "scikit-image's SSIM"


def times(path: Path, name: str, width: int, height: int) -> tuple[float, float]:
    """The seconds of the first call, and of a later one."""
    reference = scene_at(path, height, width)
    test = np.minimum(reference, 300)
    if name in ("psnr", "ssim", PEER):
        test, reference = (np.sqrt(x[..., 1] / reference.max()) for x in (test, reference))
    elif name == "tmqi":
        test /= 300

    def job() -> np.ndarray:
        if name == PEER:
            options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}
            return structural_similarity(test, reference, **options)
        images = (test,) if name == "stretch_percentiles" else (test, reference)
        return np.asarray(getattr(metrics, name)(*images))

    return once(job), typical(job, 15)


def measure(path: Path, name: str, large: list[int]) -> list[object]:
    first, later = times(path, name, 512, 512)
    return [name, first, 1e3 * later, *times(path, name, *large), peak_gib()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, help="an HDR file")
    parser.add_argument("names", nargs="*", default=[*metrics.__all__, PEER])
    parser.add_argument("--large", type=int, nargs=2, default=[3000, 2000], metavar="SIDE")
    options = parser.parse_args()
    size = "{} x {}".format(*options.large)
    print_hardware()
    print_header(
        "Metric", "512 x 512: first, s", "Later, ms", f"{size}: first, s", "Later, s", "Peak, GiB"
    )
    for name in options.names:
        print_row(in_new_process(measure, options.scene, name, options.large))
