"""Time the metrics on RGB images, each in a process of its own, beside its fastest peer.

A peer is OpenCV, scikit-image, or the formula in plain NumPy. A ratio is its time over ours.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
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
from hdrjax.colour.on_host import luminance_of

Peer = Callable[..., object]


def pu21(nits: np.ndarray) -> np.ndarray:
    power = nits.clip(0.005, 1e4) ** 0.90626
    return 596.31 / 256 * (((0.35349 + 0.37347 * power) / (1 + 8.277e-5 * power)) ** 0.0915 - 0.91)


def mu_law(*pair: np.ndarray) -> list[np.ndarray]:
    peak = pair[1].max()
    return [np.log1p(5000 * (x / peak).clip(0, 1)) / np.float32(np.log1p(5000)) for x in pair]


def stretch(image: np.ndarray) -> np.ndarray:
    low, high = np.float32(np.percentile(image, [0.1, 99.9]))
    return np.maximum(1 + (image - low) * (998 / (high - low)), 0)


def after(encode: Callable[..., object], peers: dict[str, Peer]) -> dict[str, Peer]:
    return {f"NumPy, {name}": lambda *x, f=peer: f(*encode(*x)) for name, peer in peers.items()}


PSNR = {
    "OpenCV": partial(cv2.PSNR, R=1),
    "scikit-image": partial(peak_signal_noise_ratio, data_range=1),
}
SSIM = {
    "OpenCV": lambda *pair: cv2.quality.QualitySSIM_compute(*(255 * luminance_of(x) for x in pair)),
    "scikit-image": lambda *pair: structural_similarity(
        *map(luminance_of, pair), gaussian_weights=True, use_sample_covariance=False, data_range=1
    ),
}
PEERS: dict[str, dict[str, Peer]] = {
    "psnr": PSNR,
    "ssim": SSIM,
    "pu21_psnr": after(lambda *pair: map(pu21, pair), PSNR),
    "pu21_mse": after(lambda *pair: map(pu21, pair), PSNR),
    "pu21_ssim": after(lambda *pair: [pu21(luminance_of(x)) for x in pair], SSIM),
    "mu_law_psnr": after(mu_law, PSNR),
    "mu_law_ssim": after(mu_law, SSIM),
    "stretch_percentiles": {"NumPy": stretch},
}


def inputs(path: Path, name: str, width: int, height: int) -> list[np.ndarray]:
    reference = scene_at(path, height, width)
    test = 0.9 * np.minimum(reference, 300)
    if name in ("psnr", "ssim"):
        return [np.sqrt(x / reference.max()) for x in (test, reference)]
    if name == "stretch_percentiles":
        return [reference]
    return [test / 300 if name == "tmqi" else test, reference]


def measure(path: Path, name: str, large: list[int]) -> list[object]:
    def ours(images: list[np.ndarray]) -> np.ndarray:
        return np.asarray(getattr(metrics, name)(*images))

    cases = [inputs(path, name, *size) for size in ((512, 512), large)]
    times = [(once(partial(ours, x)), typical(partial(ours, x), 15)) for x in cases]
    cells: list[object] = [name, *(x for first, later in times for x in (first, 1e3 * later))]
    cells.append(peak_gib())
    for images, (_, later) in zip(cases, times, strict=True):
        peers = [(typical(partial(f, *images)), peer) for peer, f in PEERS.get(name, {}).items()]
        cells.append(f"{min(peers)[0] / later:.2g} ({min(peers)[1]})" if peers else "")
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, help="an HDR file")
    parser.add_argument("names", nargs="*", default=metrics.__all__)
    parser.add_argument("--large", type=int, nargs=2, default=[3000, 2000], metavar="SIDE")
    options = parser.parse_args()
    size = "{} x {}".format(*options.large)
    print_hardware()
    timings = ["512 x 512: first, s", "Later, ms", f"{size}: first, s", "Later, ms", "Peak, GiB"]
    print_header("Metric", *timings, "Ratio at 512 x 512", f"At {size}")
    for name in options.names:
        print_row(in_new_process(measure, options.scene, name, options.large))
