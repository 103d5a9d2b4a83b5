"""Score a model on phone photos that have gain maps, and on scene-linear film frames."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import print_header, print_row

import hdrjax
from hdrjax.colour.on_host import display, linearise, resized, to_8_bits
from hdrjax.data.camera import respond
from hdrjax.metrics.reconstruction import score
from hdrjax.reconstruction import Model

Case = tuple[str, np.ndarray, np.ndarray, np.ndarray]
"""A row's name, a photo, its reconstruction and its scene."""
E_GAMUT = (0.8, 0.3177, 0.18, 0.9, 0.065, -0.0805, 0.3127, 0.329)
"""FilmLight's primaries, which the frames are in but do not state."""
SCORED = (512, 768)
"""Every image is scored at so many evenly spaced pixels, so that scoring compiles once."""


def phone_cases(path: Path, model: Model) -> Iterator[Case]:
    """The gain map is taken off, and gives the truth."""
    image = hdrjax.read_image(path)
    base, scene = image.replace(gain_map=None), image.linear()
    photo, from_file = base.srgb(), hdrjax.reconstruct(base, model=model).linear()
    yield "Phones, from the file", photo, from_file, scene
    if base.metadata.maker:
        yield "Phones, from a file that names its maker", photo, from_file, scene
    yield "Phones, from pixels alone", photo, hdrjax.reconstruct(photo, model=model), scene
    told = hdrjax.reconstruct(photo, model=model, response="srgb")
    yield 'Phones, `response="srgb"`', photo, told, scene


def film_cases(path: Path, model: Model) -> Iterator[Case]:
    """Each frame is exposed so that 5% of it clips."""
    image = hdrjax.read_image(path)
    small = image.replace(pixels=resized(image.pixels, *SCORED), primaries=E_GAMUT, alpha=None)
    scene = np.maximum(small.linear(), 0)
    scene /= np.quantile(scene[::4, ::4].max(-1), 0.95)
    by_camera = to_8_bits(np.asarray(respond(scene, 1.0, 0.15)))
    for name, photo in {"exact sRGB": display(scene), "median camera": by_camera}.items():
        yield f"Film frames, {name}", photo, hdrjax.reconstruct(photo, model=model), scene


def print_table(cases: Iterator[Case]) -> None:
    rows = defaultdict(list)
    for name, *images in cases:
        sides = zip(images[0].shape, SCORED, strict=False)
        grid = np.ix_(*(np.arange(count) * side // count for side, count in sides))
        photo, result, scene = (image[grid] for image in images)
        guesses = (linearise(photo), result)
        rows[name].append([score(photo / np.float32(255), guess, scene) for guess in guesses])
    print_header("PU21-PSNR in dB / stops", "Images", "Doing nothing", "hdrjax", "Harmed")
    for name, scores in rows.items():
        means = ("{:.2f} / {:.2f}".format(*mean) for mean in np.nanmean(scores, 0))
        harmed = sum(ours.psnr < nothing.psnr - 1 for nothing, ours in scores)
        print_row([name, str(len(scores)), *means, str(harmed)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phones", type=Path, nargs="*", default=[], help="JPEGs with gain maps")
    parser.add_argument("--film", type=Path, nargs="*", default=[], help="EXRs in E-Gamut")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    model, kinds = (
        hdrjax.load(options.model),
        {phone_cases: options.phones, film_cases: options.film},
    )
    print_table(
        case for make, paths in kinds.items() for path in paths for case in make(path, model)
    )
