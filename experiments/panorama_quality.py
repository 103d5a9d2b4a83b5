"""How well reconstructed panoramas light a matt sphere, and how right their suns are."""

import argparse
import io
from pathlib import Path

import jax
import numpy as np
import PIL.Image
from timing import print_header, print_row

import hdrjax
from hdrjax import metrics
from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.on_host import display, linearise, luminance_of, to_8_bits
from hdrjax.colour.projection import looks_like_panorama
from hdrjax.data.camera import respond

METERED = 0.12
"""The scene's log mean, as a share of white."""
TURN = 301
"""In columns: no multiple of any grid's cells."""


def by_camera(scene: np.ndarray) -> np.ndarray:
    return to_8_bits(np.asarray(respond(scene, 1.0, 0.15)))


def as_jpeg(photo: np.ndarray) -> np.ndarray:
    PIL.Image.fromarray(photo).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(PIL.Image.open(file))


CAMERAS = {
    "Median camera": by_camera,
    "A stop darker": lambda scene: by_camera(scene / 2),
    "A stop brighter": lambda scene: by_camera(scene * 2),
    "sRGB, as JPEG": lambda scene: as_jpeg(display(scene)),
}


def turning_error(photo: np.ndarray, hdr: np.ndarray, model: hdrjax.reconstruction.Model) -> float:
    """In RMS stops over clipped pixels."""
    back = np.roll(hdrjax.reconstruct(np.roll(photo, TURN, 1), model=model), -TURN, 1)
    clipped = photo.max(-1) >= 250
    stops = np.log2(luminance_of(back)[clipped] / luminance_of(hdr)[clipped])
    return float(np.sqrt(np.sum(stops**2) / max(len(stops), 1)))


def score(scene: np.ndarray, photo: np.ndarray, model: hdrjax.reconstruction.Model) -> list[float]:
    results = linearise(photo), hdrjax.reconstruct(photo), hdrjax.reconstruct(photo, model=model)
    aligned = [hdr * jax.jit(midtone_gain)(photo / np.float32(255), hdr, scene) for hdr in results]
    return [
        *(metrics.lighting_error(hdr, scene) for hdr in aligned),
        metrics.sun_direction_error(results[-1], scene),
        metrics.sun_share_error(results[-1], scene),
        turning_error(photo, results[-1], model),
        looks_like_panorama(hdrjax.Image(photo)),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panoramas", type=Path, help="the val/ folder of `hdrjax data`")
    parser.add_argument("--model", default="panorama")
    parser.add_argument("--each", action="store_true", help="print each panorama's scores too")
    options = parser.parse_args()
    model, paths = hdrjax.load(options.model), sorted(options.panoramas.iterdir())
    scenes = [hdrjax.read_hdr(path) for path in paths]
    scenes = [x * METERED / np.exp(np.log(luminance_of(x) + 1e-6).mean()) for x in scenes]
    print_header(
        *("Photo", "Doing nothing", "As a photo", "As a panorama", "Suns"),
        *("Median degrees", "Most degrees", "Their share's error", "The others'"),
        *("Most turning error", "Recognised"),
    )
    for name, camera in CAMERAS.items():
        table = np.array([score(scene, camera(scene), model) for scene in scenes], float)
        *errors, degrees, shares, turning, recognised = table.T
        sunny = ~np.isnan(degrees)
        of_suns = [np.median(degrees[sunny]), degrees[sunny].max(), shares[sunny].mean()]
        rest = [shares[~sunny].mean(), turning.max(), int(recognised.sum())]
        print_row([name, *np.mean(errors, 1), int(sunny.sum()), *of_suns, *rest])
        for path, row in zip(paths, table, strict=True) if options.each else ():
            print_row([path.stem, *row])
