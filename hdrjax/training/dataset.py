"""Training images, checked and resized once, then read from disk as they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8

from hdrjax.colour.on_host import Pixels, as_rgb, resized
from hdrjax.core.errors import InputError
from hdrjax.data import scenes
from hdrjax.data.camera import WINDOW_ANGLE, Pair, Window
from hdrjax.data.layouts import Item, read_pair
from hdrjax.files.disk import atomic, blaming
from hdrjax.files.reading import read_hdr
from hdrjax.reconstruction.default.samples import sample_grid
from hdrjax.training import devices
from hdrjax.training.large_files import alone_if_large
from hdrjax.training.stage import Examples

WINDOW = WINDOW_ANGLE / np.pi
"""The side of the part of a scene that one view is taken from, as a share of its shorter side."""
SMALLEST = 8
"""The least side, in pixels, of an image to train on."""
LONGEST = 4
"""A scene that is longer than this many times its shorter side is squeezed."""
DARKEST = 2.0**-12
"""Added to a scene whose log mean is 1, so that black has a logarithm."""
UNCLIPPED, NEAR, HIGHLIGHT_GAMMA = 0.98, 0.03, 3
"""A pair's white is found from its codes that are under the first, and within the second of the
brightest such code. From there up to white, light grows as about this power of the code."""


def _usable(scene: Pixels, path: Path) -> Pixels:
    if min(scene.shape[:2]) < SMALLEST:
        raise InputError(f"{path}: is under {SMALLEST} pixels across, too small to train on")
    if not scene.any():
        raise InputError(f"{path}: is black all over")
    return scene


def in_stops(scene: Pixels, shorter_side: int) -> Float[np.ndarray, "3 height width"]:
    """A scene resized, in stops from its log mean, with channels first."""
    aspect = scene.shape[1] / scene.shape[0]
    scene = resized(
        scene, *(round(shorter_side * np.clip(r, 1, LONGEST)) for r in (1 / aspect, aspect))
    )
    scene /= np.exp(np.log(scene[scene > 0]).mean())
    return np.log2(np.moveaxis(scene, -1, 0) + DARKEST).astype(np.float16, order="C")


def prepare_scene(
    path: Path, shorter_side: int, *, must_be_panorama: bool = False
) -> Float[np.ndarray, "3 height width"]:
    stops = in_stops(_usable(as_rgb(read_hdr(path)), path), shorter_side)
    if must_be_panorama and stops.shape[2] != 2 * stops.shape[1]:
        raise InputError(f"{path}: is not twice as wide as high, as a panorama is")
    return stops


def pack(photo: Pixels, scene: Pixels) -> Float[np.ndarray, "2 height width 3"]:
    """Store a pair in half floats, which hold 8-bit codes exactly."""
    return np.stack([np.round(photo * 255), np.minimum(scene, np.finfo(np.float16).max)]).astype(
        np.float16
    )


def unpack(packed: Float[np.ndarray, "2 height width 3"]) -> Pair:
    return Pair(packed[0].astype(np.float32) / 255, packed[1].astype(np.float32))


def prepare_pair(item: Item, side: int) -> Float[np.ndarray, "2 side side 3"]:
    """A pair at one size, with the scene scaled to the camera's white."""
    codes, truth = read_pair(item)
    photo = resized(codes / np.float32(np.iinfo(codes.dtype).max), side, side)
    scene = resized(_usable(truth.pixels, item.hdr), side, side)
    usable = (photo < UNCLIPPED) & (photo > 0) & (scene > 0)
    if not usable.any():
        return pack(photo, scene / np.median(scene[scene > 0]))
    bright = usable & (photo >= photo[usable].max() - NEAR)
    return pack(photo, scene / np.median(scene[bright] / photo[bright] ** HIGHLIGHT_GAMMA))


def cached(folder: Path, makers: Sequence[Callable[[], np.ndarray]]) -> list[Path]:
    """Save each maker's array, unless an earlier start did. Hosts share the work."""
    paths = [folder / f"{index}.npy" for index in range(len(makers))]

    def make(index: int) -> None:
        if not paths[index].exists():
            array = makers[index]()
            with atomic(paths[index]) as file:
                np.save(file, array)

    devices.share_out(make, len(paths), f"preparing {folder.name}")
    return paths


def mapped(path: Path) -> np.ndarray:
    """Open a prepared array without reading it."""
    with blaming(path, ValueError, EOFError):
        return np.asarray(np.load(path, mmap_mode="r"))


def cut_window(stops: Float[np.ndarray, "3 height width"], rng: np.random.Generator) -> Window:
    """Cut a window from a prepared scene: at a random heading, or anywhere in a photograph."""
    _, height, width = stops.shape
    spherical, side = width == 2 * height, round(WINDOW * min(height, width))
    top = (height - side) // 2 if spherical else rng.integers(height - side + 1)
    left = rng.integers(width if spherical else width - side + 1)
    rows = stops[:, top : top + side]
    wrapped = rows[..., : max(left + side - width, 0)]
    return Window(np.concatenate([rows[..., left : left + side], wrapped], -1), np.bool_(spherical))


def random_window(path: Path, rng: np.random.Generator) -> Window:
    return cut_window(mapped(path), rng)


def _random_view(path: Path, rng: np.random.Generator, side: int) -> Pair:
    """A crop of 40% to all of a pair's side, mirrored half of the time."""
    packed = mapped(path)
    size = int(packed.shape[1] * rng.uniform(0.4, 1))
    top, left = rng.integers(packed.shape[1] - size + 1, size=2)
    crop = packed[:, top : top + size, left : left + size][:, :, :: rng.choice([-1, 1])]
    return unpack(np.stack([sample_grid(image, side) for image in crop]))


@dataclass(frozen=True)
class Dataset:
    """The prepared files of the training and the validation images: all pairs, or all scenes."""

    folder: Path
    parts: dict[str, list[Path]]
    paired: bool

    @classmethod
    def prepare(
        cls,
        training: list[Item],
        validation: list[Item],
        folder: Path,
        *,
        pair_side: int,
        height: int,
        panoramas_only: bool = False,
    ) -> "Dataset":
        """Read and check every file. All that cannot be used are refused together."""
        items = training + validation
        paired = [item for item in items if item.photo]
        if 0 < len(paired) < len(items):
            alone = next(item.hdr for item in items if not item.photo)
            raise InputError(
                f"{alone}: has no photo, but {paired[0].hdr} has; use one kind of data"
            )

        def read(item: Item) -> np.ndarray:
            with alone_if_large(item.hdr):
                if paired:
                    return prepare_pair(item, pair_side)
                return prepare_scene(item.hdr, height, must_be_panorama=panoramas_only)

        paths = cached(folder / "images", [partial(read, item) for item in items])
        parts = {"training": paths[: len(training)], "validation": paths[len(training) :]}
        return cls(folder, parts, bool(paired))

    def sketch(self, prepared: Path) -> scenes.Sketch:
        """What a prepared file shows, to tell scenes apart by."""
        stored = mapped(prepared)
        if self.paired:
            return scenes.sketch(stored[1])
        return scenes.sketch(np.exp2(np.moveaxis(stored, 0, -1), dtype=np.float32))

    def sample_photo(self) -> UInt8[np.ndarray, "128 128 3"]:
        """A small photo of a validation scene, to watch training on. Of an HDR file, 7% clips."""
        example = self.views(128)[1].load(0, np.random.default_rng(0))
        if self.paired:
            return np.round(example.photo * 255).astype(np.uint8)
        stops = sample_grid(np.moveaxis(example.stops, 0, -1), 128).astype(np.float32)
        gamma_encoded = np.exp2(np.minimum(stops - np.quantile(stops, 0.93), 0) / 2.2)
        return np.round(gamma_encoded * 255).astype(np.uint8)

    def views(self, side: int) -> tuple[Examples, Examples]:
        """Random crops of the pairs, or windows for the virtual camera."""
        load = partial(_random_view, side=side) if self.paired else random_window
        return examples(self.parts["training"], load), examples(self.parts["validation"], load)


def examples(paths: list[Path], load: Callable[[Path, np.random.Generator], object]) -> Examples:
    """Examples that `load` makes from prepared files."""
    return Examples(len(paths), lambda index, rng: load(paths[index], rng))
