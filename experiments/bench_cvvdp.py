"""Time ColorVideoVDP against its authors' package: bench_cvvdp.py PEER_PYTHON.

PEER_PYTHON is an interpreter that has `cvvdp` 0.5.7. It runs this file too, without hdrjax.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np

PPD, FPS = 60, 30
CASES = {
    "512 x 512": (512, 512),
    "1920 x 1080": (1080, 1920),
    "8 frames of 960 x 540": (8, 540, 960),
}
Scorer = Callable[[np.ndarray, np.ndarray, int | None], float]


def peer() -> Scorer:
    import pycvvdp

    display = pycvvdp.vvdp_display_photo_eotf(1e12, 1e20, source_colorspace="BT.709-linear")
    geometry = pycvvdp.vvdp_display_geometry((1, 1), ppd=PPD)
    metric = pycvvdp.cvvdp(display_photometry=display, display_geometry=geometry, quiet=True)
    return lambda *pair: float(
        metric.predict(*pair[:2], "FHWC" if pair[2] else "HWC", pair[2] or 0)[0]
    )


def ours() -> Scorer:
    from hdrjax import metrics

    return lambda test, reference, fps: float(metrics.cvvdp(test, reference, ppd=PPD, fps=fps))


def noisy_pair(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    reference = 50 + 20 * rng.random((*shape, 3), np.float32)
    return reference + 10 * rng.random(reference.shape, np.float32), reference


def measure(score: Scorer) -> list[tuple[float, float, float]]:
    """Each case's JOD, and the seconds of its first call and of the best of two more."""
    results = []
    for shape in CASES.values():
        pair, times = noisy_pair(shape), []
        for _ in range(3):
            start = time.perf_counter()
            jod = score(*pair, FPS if len(shape) == 3 else None)
            times.append(time.perf_counter() - start)
        results.append((jod, times[0], min(times[1:])))
    return results


def peaks_by_length() -> dict[int, float]:
    """The process's peak MiB after ever longer clips, whose one frame is repeated as a view."""
    score, peaks = ours(), {}
    for length in (16, 128):
        score(*(np.broadcast_to(x, (length, *x.shape)) for x in noisy_pair((270, 480))), FPS)
        peaks[length] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return peaks


if __name__ == "__main__" and sys.argv[1] == "peer":
    print(json.dumps(measure(peer())))
elif __name__ == "__main__":
    from timing import print_hardware, print_header, print_row

    print_hardware()
    print(f"Peak MiB by frames of 480 x 270: {peaks_by_length()}\n")
    theirs = json.loads(subprocess.check_output([sys.argv[1], __file__, "peer"]))
    print_header("Input", "First call, s", "Peer's", "Later, s", "Peer's", "Ratio", "JOD apart")
    for name, own, other in zip(CASES, measure(ours()), theirs, strict=True):
        ratio, apart = other[2] / own[2], abs(own[0] - other[0])
        print_row([name, own[1], other[1], own[2], other[2], ratio, apart])
