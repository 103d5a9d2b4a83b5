"""Print an accelerator's speed, and check that it agrees with the CPU. It exits with 1 if not.

With no accelerator, it compares the CPU's route for JAX arrays with that for NumPy arrays.
"""

import argparse
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bench_paper
import jax
import numpy as np
from bench_reconstruct import grainy_photo
from timing import in_new_process, print_hardware, print_header, print_row, typical

import hdrjax
from hdrjax import metrics, tonemap

FRAMES_A_SECOND, TIMES_PYTORCH = 1000, 5
"""The targets, for a GPU."""
IMAGE_LIMIT, SCORE_LIMIT = 1e-2, 1e-4
"""Relative differences. An image's is about a code of 8 bits."""
LAST_START = 9 * 60
"""The seconds after which nothing more is started."""
CHECKED_SIZE = (192, 176)
"""Width and height: small, since compiling takes the time, but enough for TMQI."""
TINY_SIZE = (64, 48)
SUN = (60, 40)
"""The row and column of a sun, without which its direction has no score."""
Check = tuple[Callable[..., Any], tuple[np.ndarray, ...]]


def seconds(function: Callable[..., Any], *images: Any) -> float:
    """Of a call once it is compiled."""

    def job() -> None:
        jax.block_until_ready(function(*images))

    job()
    return typical(job, 20)


def scenes(size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """A scene that was clipped, and the scene, in cd/m²."""
    scene = np.float32(0.1 + 2000 * (grainy_photo(size) / 255) ** 4)
    return scene.clip(max=203), scene


def frames(size: tuple[int, int], tiny: bool) -> Iterator[list[object]]:
    photos = np.stack([grainy_photo(size)] * (2 if tiny else 16))
    rate = len(photos) / seconds(hdrjax.reconstruct, jax.device_put(photos))
    yield ["`reconstruct` on the device, frames a second", round(rate), FRAMES_A_SECOND]
    rate = len(photos) / seconds(hdrjax.reconstruct, photos)
    yield ["The same from NumPy to NumPy, on all devices", round(rate), ""]


def episode(_: tuple[int, int], tiny: bool) -> Iterator[list[object]]:
    steps = 1 if tiny else 15
    ours = seconds(bench_paper.with_jax("episode", steps, crops=1 if tiny else None)[1])
    yield ["The paper's episode, s", ours, ""]
    if tiny or not importlib.util.find_spec("torch"):
        yield ["Its speed over PyTorch's", "not run: needs torch, at full size", TIMES_PYTORCH]
        return
    theirs, device = in_new_process(bench_paper.torch_episode, steps)
    yield [f"Its speed over PyTorch's on {device}", theirs / ours, TIMES_PYTORCH]


def vdp(size: tuple[int, int], _: bool) -> Iterator[list[object]]:
    pair = jax.device_put(scenes(size))
    for name in ("hdrvdp2", "hdrvdp3"):
        yield [f"`{name}` on the device, ms", 1e3 * seconds(getattr(metrics, name), *pair), ""]


FIGURES = {figure.__name__: figure for figure in (frames, episode, vdp)}


def checks() -> dict[str, Check]:
    photo, (test, scene) = grainy_photo(CHECKED_SIZE), scenes(CHECKED_SIZE)
    sphere = np.uint8(np.minimum(2.0 * photo[: CHECKED_SIZE[0] // 2], 255))  # much of it clips
    pictures = tuple(np.sqrt(image / scene.max()) for image in (test, scene))
    sunny = scene.copy()
    sunny[SUN] = scene.sum()
    inputs = {
        "psnr": pictures,
        "ssim": pictures,
        "tmqi": (pictures[0], scene),
        "stretch_percentiles": (scene,),
        "sun_direction_error": (sunny[:, ::-1], sunny),
    }
    return {
        "reconstruct": (hdrjax.reconstruct, (photo,)),
        "panorama": (partial(hdrjax.reconstruct, panorama=True), (sphere,)),
        "paper": (lambda x: hdrjax.reconstruct(x, model=hdrjax.load("paper_narrow")), (photo,)),
        **{n: (getattr(metrics, n), inputs.get(n, (test, scene))) for n in metrics.__all__},
        **{n: (partial(hdrjax.tone_map, operator=n), (scene,)) for n in tonemap.OPERATORS},
    }


def difference(found: np.ndarray, expected: np.ndarray) -> float:
    """Relative, and for all but a thousandth of the values: a few may cross a threshold."""
    errors = abs(found - expected) / (abs(expected) + 0.1 * abs(expected).mean())
    return float(np.quantile(errors, 0.999))


def agrees(name: str, function: Callable[..., Any], images: tuple[np.ndarray, ...]) -> bool:
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        expected = np.asarray(function(*images))
    try:
        routes = [np.asarray(function(*given)) for given in (images, jax.device_put(images))]
    except jax.errors.JaxRuntimeError as error:
        print_row([f"`{name}`", "", "", f"NO: {str(error).splitlines()[0]}"])
        return False
    worst = float(np.max([difference(found, expected) for found in routes]))
    limit = IMAGE_LIMIT if expected.ndim else SCORE_LIMIT
    print_row([f"`{name}`", worst, limit, "yes" if worst <= limit else "NO"])
    return worst <= limit


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"{', '.join(FIGURES)}, or what to compare")
    parser.add_argument("--tiny", action="store_true", help="to try the script on a CPU")
    options, start = parser.parse_args(arguments), time.monotonic()
    compared = checks()
    for name in set(options.names) - {*FIGURES, *compared}:
        parser.error(f"{name} is none of {', '.join([*FIGURES, *compared])}")
    chosen = options.names or [*FIGURES, *compared]
    size, failed = TINY_SIZE if options.tiny else (1920, 1080), []
    print_hardware()
    print_header("Figure, at {} x {}".format(*size), "Measured", "Target")
    for name in filter(FIGURES.__contains__, chosen):
        for row in FIGURES[name](size, options.tiny):
            print_row(row)
    print()
    print_header("Against the CPU", "Difference", "Limit", "Agrees")
    for name in filter(compared.__contains__, chosen):
        if time.monotonic() - start > LAST_START:
            print_row([f"`{name}`", "", "", "out of time; run it by its name"])
            failed.append(name)
        elif not agrees(name, *compared[name]):
            failed.append(name)
    print(f"\nNot shown to agree: {' '.join(failed)}" if failed else "\nAll agree.")
    return int(bool(failed))


if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs the GPU too
    sys.exit(main())
