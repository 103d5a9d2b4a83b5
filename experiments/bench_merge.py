"""Merging brackets beside OpenCV's AlignMTB, CalibrateDebevec and MergeDebevec."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from timing import print_hardware, print_header, print_row, scene_at

import hdrjax
from hdrjax.data.camera import respond

TIMES = np.float32([1 / 16, 1 / 4, 1, 4, 16])
CURVES = [
    lambda x: np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055),
    *(lambda x, shape=shape: np.asarray(respond(x, *shape)) for shape in [(1, 0.15), (1.3, 0.08)]),
]
"""sRGB's, the median camera's, and one with more contrast."""


def shoot(scene: np.ndarray, curve, times: np.ndarray, hand_held: bool) -> list[np.ndarray]:  # noqa: ANN001
    """Noisy JPEGs. By hand, all but the middle one turn by 0.3° and shift by 0.5%, as sigmas."""
    rng, (height, width, _), frames = np.random.default_rng(0), scene.shape, []
    for seconds in times:
        sway = rng.normal(size=3) * (hand_held and seconds != times[len(times) // 2])
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), 0.3 * sway[0], 1)
        motion[:, 2] += 0.005 * width * sway[1:]
        light = seconds * cv2.warpAffine(
            scene, motion, (width, height), borderMode=cv2.BORDER_REFLECT
        )
        light += np.sqrt(2e-5 * light + 1e-8) * rng.standard_normal(light.shape, np.float32)
        codes = np.round(255 * curve(light.clip(0, 1))).astype(np.uint8)
        jpeg = cv2.imencode(".jpg", codes, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
        frames.append(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return frames


def opencv(frames: list[np.ndarray], times: np.ndarray, hand_held: bool) -> tuple[np.ndarray, ...]:
    if hand_held:
        frames = [frame.copy() for frame in frames]
        cv2.createAlignMTB(cut=False).process(frames, frames)
    curve = cv2.createCalibrateDebevec().process(frames, times)
    return cv2.createMergeDebevec().process(frames, times, curve), curve[:, 0]


def ours(frames: list[np.ndarray], times: np.ndarray, _: bool) -> tuple[np.ndarray, ...]:
    return hdrjax.merge(frames, times=times)


def error(found: np.ndarray, truth: np.ndarray) -> float:
    """RMS stops, after a gain for each channel."""
    stops = np.log2((found + 1e-9) / truth).reshape(-1, 3)
    return float(np.sqrt(np.mean((stops - np.median(stops, 0)) ** 2)))


def accuracy(paths: list[Path]) -> None:
    print_header("Frames", "Curve, stops", "OpenCV", "Image, stops", "OpenCV", "OpenCV wins")
    light = np.geomspace(1e-6, 1, 4000)
    for hand_held in (False, True):
        errors = []
        for index, path in enumerate(paths):
            scene, curve = scene_at(path, 512, 1024) / 300, CURVES[index % len(CURVES)]
            frames = shoot(scene, curve, TIMES, hand_held)
            truth = np.interp(np.arange(10, 251), 255 * curve(light), light)[:, None]
            # Away from the edges, where some frame holds every channel.
            known = (scene.max(-1) < 0.9 / TIMES[0]) & (scene.min(-1) > 0.02 / TIMES[-1])
            known &= np.pad(np.ones((452, 964), bool), 30)
            results = [method(frames, TIMES, hand_held) for method in (ours, opencv)]
            of_curves = [error(found[10:251], truth) for _, found in results]
            errors.append(of_curves + [error(hdr[known], scene[known]) for hdr, _ in results])
        wins = np.sum(np.array(errors)[:, 1::2] < np.array(errors)[:, ::2], 0)
        title = "Hand-held" if hand_held else "Tripod"
        print_row([title, *np.mean(errors, 0), f"{wins[0]} and {wins[1]} of {len(paths)}"])


def speed(path: Path) -> None:
    """On a tripod OpenCV is spared its alignment; hdrjax always looks for motion."""
    print_header("3 frames of 12 MP", "Seconds", "Of CPU", "OpenCV", "Of CPU")
    scene, times = scene_at(path, 3000, 4000) / 300, TIMES[1:4]
    for hand_held in (False, True):
        frames, cells = shoot(scene, CURVES[1], times, hand_held), []
        ours(frames, times, hand_held)
        for method in (ours, opencv):
            start = np.array([time.perf_counter(), time.process_time()])
            method(frames, times, hand_held)
            cells += list([time.perf_counter(), time.process_time()] - start)
        print_row(["Hand-held" if hand_held else "Tripod", *cells])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="a folder of HDR files")
    parser.add_argument("--only", choices=("accuracy", "speed"))
    options = parser.parse_args()
    files = sorted(options.scenes.iterdir())
    print_hardware()
    if options.only != "speed":
        accuracy(files)
    if options.only != "accuracy":
        speed(files[0])
