"""Score a model on views of the validation panoramas, and look for artefacts."""

import argparse
import dataclasses
import itertools
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from steadiness import jpeg_shift, stops
from timing import print_header, print_row

import hdrjax
from hdrjax.colour.on_host import to_8_bits
from hdrjax.colour.transfer import decode_srgb, encode_srgb
from hdrjax.data import camera
from hdrjax.data.layouts import find_items
from hdrjax.data.random_draws import RandomDraws
from hdrjax.data.saving import quantise
from hdrjax.metrics.reconstruction import score
from hdrjax.reconstruction import Model
from hdrjax.training import dataset

Shot = dict[str, tuple[jax.Array, jax.Array]]
SIDE = 384
CAMERA = dataclasses.replace(
    hdrjax.read_config("default").camera,
    field_of_view=(55.0, 100.0),
    plain=0.0,
    glow=0.0,
    phones=0.0,
)


@jax.jit
def shoot(key: jax.Array, window: camera.Window) -> Shot:
    """A photo and its scene from each camera."""
    scene = jnp.moveaxis(jnp.exp2(camera.view(RandomDraws.roll(key), window, SIDE, CAMERA)), 0, -1)
    scene /= jnp.quantile(scene.max(-1), 0.95)
    return {
        "Exact sRGB, 5% clipped": (quantise(encode_srgb(scene)), scene),
        "Median camera, 5% clipped": (quantise(camera.respond(scene, 1.0, 0.15)), scene),
        "Virtual camera": camera.photograph(key, window, size=SIDE, camera=CAMERA)[:2],
    }


def take_shots(panoramas: Path, views: int) -> list[Shot]:
    rng = np.random.default_rng(0)
    makers = [partial(dataset.prepare_scene, item.hdr, 512) for item in find_items(panoramas)]
    with tempfile.TemporaryDirectory() as scratch:
        paths = dataset.cached(Path(scratch), makers) * views
        return [
            shoot(jax.random.key(i), dataset.random_window(p, rng)) for i, p in enumerate(paths)
        ]


def print_scores(methods: Mapping[str, Callable[..., Any]], shots: list[Shot]) -> None:
    print(f"PU21-PSNR in dB / highlight error in stops, over {len(shots)} views\n")
    print_header("Method", *shots[0])
    for name, method in methods.items():
        cells = [name]
        for kind in shots[0]:
            pairs = (shot[kind] for shot in shots)
            scores = [score(photo, method(photo), scene) for photo, scene in pairs]
            cells.append("{:.2f} / {:.2f}".format(*np.nanmean(scores, axis=0)))
        print_row(cells)


def glow_faults(model: Model, sigma: float, peak: float, colour: tuple[float, ...]) -> list[float]:
    y, x = (np.mgrid[:512, :512] - 255.5) / 512
    scene = (0.02 + peak * np.exp(-(x**2 + y**2) / (2 * sigma**2)))[..., None] * colour
    photo = to_8_bits(np.asarray(encode_srgb(scene)))
    light, rim = stops(model, photo), 255 + np.argmax(photo[256, 256:].max(-1) < 255)
    rays = (light[256, 256:], light[256::-1, 256], np.diag(light)[256:])
    return [
        max(np.abs(np.diff(light, axis=axis)).max() for axis in (0, 1)),
        max((ray - np.minimum.accumulate(ray)).max() for ray in rays),
        light[256, 256] - light[256, rim],
        jpeg_shift(model, photo),
    ]


def print_artefacts(model: Model, shots: list[Shot]) -> None:
    glows = itertools.product((0.08, 0.13, 0.2), (2, 4, 10), [(1, 1, 1), (1, 0.7, 0.4)])
    steps, reversals, domes, shifts = np.transpose([glow_faults(model, *glow) for glow in glows])
    photos = [to_8_bits(np.asarray(shot["Median camera, 5% clipped"][0])) for shot in shots[:51]]
    papers = []
    for photo in photos:
        sheet = photo.copy()
        sheet[90:290, 110:270] = 255
        gain = stops(model, sheet) - stops(model.without_agents(), sheet)
        papers.append(gain[90:290, 110:270].mean())
    print_header("In stops", "Least", "Median", "Most")
    for name, values in {
        "Glows: the largest step between neighbours": steps,
        "Glows: the largest reversal": reversals,
        "Glows: the middle over the rim": domes,
        "Glows: the shift by JPEG": shifts,
        "Views: the shift by JPEG": [jpeg_shift(model, photo) for photo in photos],
        "Views: the gain of a white sheet": papers,
    }.items():
        print_row([name, *(f"{x:.2f}" for x in np.quantile(values, [0, 0.5, 1]))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panoramas", type=Path, help="the val/ folder of `hdrjax data`")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--views", type=int, default=12, help="of each panorama")
    options = parser.parse_args()
    model, shots = hdrjax.load(options.model), take_shots(options.panoramas, options.views)
    methods = {
        "Doing nothing": decode_srgb,
        "Stage 1": partial(hdrjax.reconstruct, model=model.without_agents()),
        "Both stages": partial(hdrjax.reconstruct, model=model),
        'Both, `response="srgb"`': partial(hdrjax.reconstruct, model=model, response="srgb"),
    }
    print_scores(methods, shots)
    print()
    print_artefacts(model, shots)
