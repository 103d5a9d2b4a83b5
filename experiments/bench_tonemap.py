"""Time the tone mappers beside OpenCV, Luminance HDR and pfstmo, which must be installed."""

import argparse
import os
import select
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

import cv2
import numpy as np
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

import hdrjax
from hdrjax.tonemap import OPERATORS, label

OPENCV = {
    "drago": partial(cv2.createTonemapDrago, 2.2, 1.0, 0.85),
    "mantiuk06": partial(cv2.createTonemapMantiuk, 2.2, 0.7, 0.8),
    "normalize": partial(cv2.createTonemap, 2.2),
    "reinhard_devlin": partial(cv2.createTonemapReinhard, 2.2, 0.0, 1.0, 0.0),
}
PFSTMO = {
    "drago": "drago03 --bias 0.85",
    "durand": "durand02 -q --sigma-s 40 --sigma-r 0.92 --base-contrast 1.61 --original",
    "fattal": "fattal02 --alpha 1 --beta 0.9 --gamma 0.8 --noise 0.002 --detail-level 3",
    "ferradans": "ferradans11 --rho -2 --inv_alpha 5",
    "mai": "mai11 -q",
    "mantiuk06": "mantiuk06 -q --factor 0.1 --saturation 0.8",
    "mantiuk08": "mantiuk08 -q -d pd=lcd -e 1 -c 1",
    "pattanaik": "pattanaik00 --mul 1",
    "reinhard": "reinhard02 --key 0.18",
    "reinhard_devlin": "reinhard05 --brightness 0 --chromatic 0 --light 1",
    "reinhard_local": "reinhard02 --scales --key 0.18 --phi 8 --range 8 --lower 1 --upper 43",
}
LUMINANCE_HDR = {
    "ashikhmin": "ashikhmin --tmoAshSimple false --tmoAshEq2 true --tmoAshLocal 0.5",
    "drago": "drago --tmoDrgBias 0.85",
    "durand": "durand --tmoDurSigmaS 40 --tmoDurSigmaR 0.92 --tmoDurBase 1.61",
    "fattal": "fattal",
    "ferradans": "ferradans --tmoFerRho=-2 --tmoFerInvAlpha 5",
    "ferwerda": "ferwerda",
    "kim_kautz": "kimkautz --tmoKimKautzC1 3 --tmoKimKautzC2 0.5",
    "lischinski": "lischinski --tmoLischinskiAlpha 0.18",
    "mai": "mai",
    "mantiuk06": "mantiuk06 --tmoM06Contrast 0.1 --tmoM06Saturation 0.8",
    "mantiuk08": "mantiuk08",
    "pattanaik": "pattanaik --tmoPatAutoLum true --tmoPatLocal false",
    "reinhard": "reinhard02 --tmoR02Key 0.18 --tmoR02Scales false",
    "reinhard_devlin": "reinhard05 --tmoR05Brightness 0 --tmoR05Chroma 0 --tmoR05Lightness 1",
    "reinhard_local": "reinhard02 --tmoR02Key 0.18 --tmoR02Phi 8 --tmoR02Scales true",
    "van_hateren": "vanhateren --tmoVanHaterenPupilArea 10",
}
PATIENCE = 4
"""A peer that takes so many seconds is stopped, and counts as taking that long."""
QUICK, RUNS = 0.5, 3
"""What takes fewer seconds is run so many times, and its quickest run counts."""


def quickest(timed: Callable[[], float]) -> float:
    """The seconds that count, for hdrjax and for its peers alike."""
    first = timed()
    return min(first, *(timed() for _ in range(RUNS - 1))) if first < QUICK else first


class Peers:
    """The compiled implementations on one image, without the time that they spend on files."""

    def __init__(self, scene: np.ndarray, folder: Path) -> None:
        self.bgr, self.folder = np.ascontiguousarray(scene[..., ::-1]), folder
        hdrjax.write_hdr(folder / "in.pfm", scene)
        with (folder / "in.pfs").open("wb") as stream:
            subprocess.run(["pfsinpfm", folder / "in.pfm"], stdout=stream, check=True)

    def pfstmo(self, command: str) -> float:
        """From when it has read the image to when it begins to write the picture."""
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(f"pfstmo_{command}".split(), **pipes) as peer:
            peer.stdin.write((self.folder / "in.pfs").read_bytes())
            peer.stdin.close()
            seconds = once(lambda: select.select([peer.stdout], [], [], PATIENCE))
            if peer.poll():
                raise RuntimeError(f"pfstmo_{command} failed")
            peer.kill()
        return seconds

    def luminance_hdr(self, operator: str) -> float:
        """Between two lines of its log: of the copy that it maps, and of the TIFF's settings.

        It maps that copy in place and applies no gamma, so it does less than hdrjax in this time.
        """
        with subprocess.Popen(
            f"luminance-hdr-cli -l in.pfs --tmo {operator} --ldrTiff 16b -o out.tif".split(),
            cwd=self.folder,
            env=os.environ | {"HOME": str(self.folder), "QT_QPA_PLATFORM": "offscreen"},
            stdout=PIPE,
            stderr=subprocess.STDOUT,
        ) as peer:

            def wait_for(text: bytes, seconds: float) -> None:
                end = time.perf_counter() + seconds
                while select.select([peer.stdout], [], [], max(end - time.perf_counter(), 0))[0]:
                    if not (log := os.read(peer.stdout.fileno(), 2**16)):
                        raise RuntimeError(f"Luminance HDR never printed {text!r}")
                    if text in log:
                        return

            wait_for(b"pfscopy()", 10 * PATIENCE)
            seconds = once(lambda: wait_for(b"Params", PATIENCE))
            peer.kill()
        return seconds

    def times(self, name: str) -> dict[str, float]:
        """Each peer's seconds."""
        runs: dict[str, Callable[[], float]] = {}
        if name in OPENCV:
            runs["OpenCV"] = lambda: once(lambda: OPENCV[name]().process(self.bgr))
        if name in PFSTMO:
            runs["pfstmo"] = partial(self.pfstmo, PFSTMO[name])
        if name in LUMINANCE_HDR:
            runs["Luminance HDR"] = partial(self.luminance_hdr, LUMINANCE_HDR[name])
        return {peer: quickest(run) for peer, run in runs.items()}


def scenes(paths: list[Path], side: int) -> list[np.ndarray]:
    """A mosaic of the first eight panoramas, with all their detail, and two of them enlarged."""
    parts = [scene_at(path, side // 4, side // 2) for path in (8 * paths)[:8]]
    mosaic = np.vstack([np.hstack(parts[row : row + 2]) for row in range(0, 8, 2)])
    return [mosaic, scene_at(paths[0], side, side), scene_at(paths[-1], side, side)]


def picture(scene: np.ndarray, name: str) -> np.ndarray:
    return np.asarray(hdrjax.tone_map(scene, name))


def measure(path: Path, name: str, height: int, width: int) -> tuple[float, float, float]:
    """From a NumPy array to a NumPy array: the first call, later calls and the peak memory."""
    job = partial(picture, scene_at(path, height, width), name)
    return once(job), typical(job, 9), peak_gib()


def against_peers(paths: list[Path], names: list[str], side: int) -> None:
    """Each cell has a figure for each scene."""
    print_header("Operator", "First call, s", "Later, ms", "Fastest peer", "Its ms", "Ratio")
    images, ratios = scenes(paths, side), []
    with ExitStack() as stack:
        peers = [Peers(x, Path(stack.enter_context(TemporaryDirectory()))) for x in images]
        for name in names:
            first = once(partial(picture, images[0], name))
            ours = [quickest(partial(once, partial(picture, x, name))) for x in images]
            cells, theirs = ["", "", ""], [peer.times(name) for peer in peers]
            if theirs[0]:
                fastest = dict.fromkeys(min(times, key=times.__getitem__) for times in theirs)
                least = [min(times.values()) for times in theirs]
                ratios.append(statistics.geometric_mean(np.divide(least, ours)))
                cells = [", ".join(fastest), in_ms(least), f"{ratios[-1]:.2f}"]
            print_row([label(name), first, in_ms(ours), *cells])
    if ratios:
        print(f"\nGeometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.2f}")


def in_ms(seconds: list[float]) -> str:
    return ", ".join(f"{1e3 * each:.0f}" for each in seconds)


def twelve(path: Path, name: str, step: int) -> float:
    """The seconds for twelve images of about 1600 x 1200, with nothing compiled yet."""
    images = [scene_at(path, 1200 + 3 * step * n, 1600 + 4 * step * n) for n in range(-6, 6)]
    return once(lambda: [picture(image, name) for image in images])


def mixed_sizes(path: Path, names: list[str]) -> None:
    """The twelve sizes go from 0.4 to 4.1 MP, and have as many pixels in all as the one."""
    print_header("Operator", "One size, s", "Twelve sizes, s", "Ratio")
    for name in names:
        one, many = (in_new_process(twelve, path, name, step) for step in (0, 37))
        print_row([label(name), one, many, many / one])


def at_other_sizes(path: Path, names: list[str]) -> None:
    print_header("Operator", "First call at 256 x 256, s", "Later, ms", "24 MP, s", "Peak, GiB")
    for name in names:
        first, small, _ = measure(path, name, 256, 256)
        _, large, memory = in_new_process(measure, path, name, 4000, 6000)
        print_row([label(name), first, 1e3 * small, large, memory])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panoramas", type=Path, help="a folder of HDR files; they are resized")
    parser.add_argument("operators", nargs="*", default=list(OPERATORS))
    parser.add_argument("--side", type=int, default=2048, help="of the scenes; a multiple of 4")
    parser.add_argument("--sizes", action="store_true", help="time 256 x 256 and 24 MP instead")
    parser.add_argument("--mixed", action="store_true", help="time twelve sizes against one")
    options = parser.parse_args()
    files = sorted(options.panoramas.iterdir())
    print_hardware()
    if options.sizes or options.mixed:
        (at_other_sizes if options.sizes else mixed_sizes)(files[0], options.operators)
    else:
        against_peers(files, options.operators, options.side)
