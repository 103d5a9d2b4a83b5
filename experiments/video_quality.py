"""Flicker and accuracy on clips whose truth is known: pans through the validation panoramas."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import jax
import numpy as np
from timing import print_header, print_row

import hdrjax
from hdrjax import metrics
from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.on_host import linearise, luminance_of, resized
from hdrjax.data.camera import respond
from hdrjax.metrics.reconstruction import score

Clip = np.ndarray
HEIGHT, WIDTH, FPS = 180, 320, 30
SPEED = 3
"""In pixels a frame."""
AROUND = 1536
"""The pixels in a whole turn, which makes the view 75° wide."""
CLIPPED_SHARE = 0.05
CLIPPED, SHADOWS = 250, (12, 48)
FEWEST = 1000
"""A frame with fewer pixels in shadow is left out of that measure."""


def film(panorama: Path, frames: int) -> tuple[Clip, Clip]:
    """The median camera's codes, with a code of noise, and the light behind them."""
    scene = resized(hdrjax.read_hdr(panorama), AROUND // 2, AROUND)
    band = scene[AROUND // 4 - 2 * HEIGHT // 3 :][:HEIGHT]
    # The brightest part of the horizon is in view throughout.
    middle = np.argmax(np.sqrt(luminance_of(band)).sum(0))
    length = WIDTH + SPEED * frames
    band = np.roll(band, length // 2 - middle, 1)[:, :length]
    band /= np.quantile(band.max(-1), 1 - CLIPPED_SHARE)
    pan = [np.s_[:, SPEED * n : SPEED * n + WIDTH] for n in range(frames)]
    codes = 255 * np.asarray(respond(band, 1.0, 0.15))
    photos = np.stack([codes[view] for view in pan])
    photos += np.random.default_rng(0).standard_normal(photos.shape, np.float32)
    return photos.round().clip(0, 255).astype(np.uint8), np.stack([band[view] for view in pan])


def stops(clip: Clip) -> Clip:
    return np.log2(luminance_of(clip.reshape(-1, WIDTH, 3)).reshape(clip.shape[:3]) + 1e-6)


def flicker(photos: Clip, light: Clip) -> list[float]:
    """The stops that the same content moves in a frame, where it is clipped and in shadow.

    A dark pixel's own noise is a tenth of a stop, so the shadows of a frame are averaged first.
    """
    now, before = np.s_[1:, :, :-SPEED], np.s_[:-1, :, SPEED:]
    levels, brightest = stops(light), np.maximum.reduce(np.unstack(photos, axis=-1))
    change, codes = levels[now] - levels[before], brightest[now] / 2 + brightest[before] / 2
    shadows = (codes >= SHADOWS[0]) & (codes <= SHADOWS[1])
    pairs = zip(change, shadows, strict=True)
    shifts = [abs(own[where].mean()) for own, where in pairs if where.sum() >= FEWEST]
    return [abs(change[codes >= CLIPPED]).mean(), np.mean(shifts) if shifts else np.nan]


def accuracy(photos: Clip, light: Clip, truth: Clip, *, with_cvvdp: bool) -> list[float]:
    """PU21-PSNR aligns each frame on its own. ColorVideoVDP has one gain for the clip."""
    frames = list(zip(photos / np.float32(255), light, truth, strict=True))[::3]
    psnr = np.mean([score(*frame)[0] for frame in frames])
    if not with_cvvdp:
        return [psnr, np.nan]
    gain, few = jax.jit(midtone_gain), np.s_[:, ::4, ::4]
    encoded = photos[few] / np.float32(255)
    truth = truth * REFERENCE_WHITE * float(gain(encoded, truth[few], linearise(photos[few])))
    light = light * float(gain(encoded, light[few], truth[few]))
    shown = (np.minimum(clip, 10_000) for clip in (light, truth))
    return [psnr, float(metrics.cvvdp(*shown, fps=FPS))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panoramas", type=Path, help="the val/ folder of `hdrjax data`")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--frames", type=int, default=24)
    parser.add_argument("--quick", action="store_true", help="leave out ColorVideoVDP")
    options = parser.parse_args()
    model = hdrjax.load(options.model)
    methods: dict[str, Callable[[Clip], Iterable[np.ndarray]]] = {
        "Doing nothing": linearise,
        "Frame by frame": lambda clip: (hdrjax.reconstruct(x, model=model) for x in clip),
        "`reconstruct_frames`": lambda clip: hdrjax.reconstruct_frames(clip, model=model),
    }
    rows: dict[str, list[list[float]]] = {name: [] for name in methods}
    for panorama in sorted(options.panoramas.iterdir()):
        photos, truth = film(panorama, options.frames)
        for name, method in methods.items():
            light = np.stack(list(method(photos)))
            scores = accuracy(photos, light, truth, with_cvvdp=not options.quick)
            rows[name].append([*flicker(photos, light), *scores])
    print(f"Means over {len(rows[name])} clips, and the worst clip's flicker\n")
    print_header("Method", "Clipped, stops", "Shadows, stops", "PU21-PSNR", "ColorVideoVDP")
    for name, own in rows.items():
        means, worst = np.nanmean(own, 0), np.nanmax(own, 0)
        moves = (f"{means[at]:.3f} ({worst[at]:.3f})" for at in (0, 1))
        print_row([name, *moves, f"{means[2]:.2f}", f"{means[3]:.2f}"])
