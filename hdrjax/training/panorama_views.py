"""What the `panorama` preset learns from: photos of whole panoramas, kept as grids of cells."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import PIL.Image
from jaxtyping import Array, Float, UInt8

from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.on_host import to_8_bits
from hdrjax.colour.primaries import luminance
from hdrjax.colour.transfer import srgb_curve, unit_range
from hdrjax.core import sphere
from hdrjax.core.filters import block_mean
from hdrjax.core.shapes import Scalar
from hdrjax.core.sphere import Map
from hdrjax.data.camera_settings import Camera
from hdrjax.data.panorama_camera import photograph_panorama
from hdrjax.metrics.lighting import FAINTEST_SUN, find_sun
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.reconstruction.panorama.cells import CELL, Cells, summarise
from hdrjax.reconstruction.panorama.model import PanoramaModel
from hdrjax.training import dataset

QUALITIES = (70, 98)
"""The range of JPEG qualities."""
HALVED = 0.1
"""The share of photos that have half the resolution."""
TOLD_SRGB = 0.5
"""How often the network gets sRGB's curve for a photo that has it, as users may say."""
DISC, HALO = np.radians([1.5, 8])
"""The angles that a sun's disc, and its halo, lie within."""
DISC_FLOOR = 1e-3
"""Light under this share of the peak is the sky behind the disc."""
HALO_SHARE, RIVAL = 0.5, 0.1
"""A sun has at least the first share of the light within its halo, and nothing outside the halo
reaches the second share of its peak. The moon or a lone lamp may pass too."""
SPLICED, WEDGES = 0.7, np.radians([60, 180])
"""The share of training views that get a wedge of another, and the range of its width."""
CHANNELS = np.cumsum([3, 3, 3, 1, 2])
"""Where a stored view's planes divide: the true light, and then the fields of `Cells`."""
NUMBERS = 7
"""A stored view's last row begins with the sun's direction, its light, and the cells' ceiling."""


class View(NamedTuple):
    """A photo's cells, and the truth in the same units."""

    cells: Cells
    light: Map
    """All but the sun's."""
    sun_direction: Float[Array, " 3"]
    sun_light: Float[Array, " 3"]
    """The mean over the sphere; 0 if there is no sun."""


def split_sun(scene: Map) -> tuple[Map, Array, Array]:
    """A scene without its sun, that sun's direction, and its light."""
    grey, sun = luminance(scene)[..., None], find_sun(scene)
    cosines = sphere.cosines(sphere.directions(*scene.shape[:2]), sun.direction)[..., None]
    in_disc, in_halo, peak = cosines > np.cos(DISC), cosines > np.cos(HALO), grey.max()
    disc = in_disc * jnp.maximum(1 - jnp.maximum(DISC_FLOOR * peak, 1) / grey, 0)
    own, halo, whole = (sphere.mean(part * grey)[0] for part in (disc, in_halo, 1))
    is_sun = (own > FAINTEST_SUN * whole) & (own > HALO_SHARE * halo) & (sun.direction[2] > 0)
    disc *= is_sun & ((grey * ~in_halo).max() < RIVAL * peak)
    return scene * (1 - disc), sun.direction, sphere.mean(scene * disc)


def _saved(
    photo: UInt8[np.ndarray, "height width 3"], rng: np.random.Generator, jpeg: float
) -> np.ndarray:
    """The photo as it may come from a file."""
    picture = PIL.Image.fromarray(photo)
    picture = picture.reduce(2) if rng.random() < HALVED else picture
    if rng.random() < jpeg:
        file, chroma = io.BytesIO(), rng.choice(["4:4:4", "4:2:0"])
        picture.save(file, "JPEG", quality=int(rng.integers(*QUALITIES)), subsampling=str(chroma))
        picture = PIL.Image.open(file)
    return np.asarray(picture.resize(photo.shape[1::-1], PIL.Image.Resampling.NEAREST))


@jax.jit
def _packed_view(model: PanoramaModel, photo: Array, scene: Map, told_srgb: Scalar) -> Array:
    """A view as it is stored. The scene is scaled to the photo's mid-tones."""
    curve = jnp.where(told_srgb, srgb_curve(), model.curves_of(photo, "estimate"))
    few = photo[::4, ::4]
    gain = midtone_gain(unit_range(few), scene[::4, ::4], apply_curve(curve, few))
    rest, direction, sun = split_sun(scene)
    *planes, ceiling = summarise(photo, curve)
    grid = jnp.dstack([gain * block_mean(rest, CELL), *planes])
    numbers = jnp.zeros(grid[:1].size).at[:NUMBERS].set(jnp.r_[direction, gain * sun, ceiling])
    packed = jnp.concatenate([grid, numbers.reshape(grid[:1].shape)])
    return jnp.minimum(packed, np.finfo(np.float16).max).astype(jnp.float16)


def view_maker(
    model: PanoramaModel, camera: Camera, seed: int
) -> Callable[[Path, int], np.ndarray]:
    """From a prepared scene and a number to a view, as one array of half floats."""
    photograph = jax.jit(partial(photograph_panorama, camera=camera))

    def make(path: Path, number: int) -> np.ndarray:
        rng = np.random.default_rng([seed, int(path.stem), number])
        stops = np.roll(dataset.mapped(path), rng.integers(CELL), -1).astype(np.float32)
        pair = photograph(jax.random.key(rng.integers(2**31)), stops)
        photo = _saved(to_8_bits(np.asarray(pair.photo)), rng, camera.jpeg)
        told_srgb = bool(pair.is_srgb) and rng.random() < TOLD_SRGB
        return np.asarray(_packed_view(model, photo, pair.scene, told_srgb))

    return make


def random_view(path: Path, rng: np.random.Generator) -> View:
    """Read a stored view, turned and perhaps mirrored."""
    packed: Any = dataset.mapped(path)
    numbers, columns = packed[-1].ravel()[:NUMBERS].astype(np.float32), packed.shape[1]
    shift, side = rng.integers(columns), rng.choice([-1, 1])
    grid = np.roll(packed[:-1, ::side], shift, 1).astype(np.float32)
    planes: list[Any] = np.split(grid, CHANNELS, -1)
    truth, light, clipped, white, offset, texture = planes
    heading = (numbers[0] + 1j * side * numbers[1]) * np.exp(2j * np.pi * shift / columns)
    direction: Any = np.float32([heading.real, heading.imag, numbers[2]])
    cells = Cells(light, clipped, white, offset * np.float32([1, side]), texture, numbers[6])
    return View(cells, truth, direction / np.linalg.norm(direction), numbers[3:6])


def spliced_view(path: Path, rng: np.random.Generator, *, others: Sequence[Path]) -> View:
    """A random view, often with a wedge of another in it.

    With so few scenes, a network would else know each by its looks and recall its lamps.
    """
    view = random_view(path, rng)
    if rng.random() >= SPLICED:
        return view
    other, columns = random_view(others[int(rng.integers(len(others)))], rng), view.light.shape[1]
    middle, reach = rng.uniform(-np.pi, np.pi), rng.uniform(*WEDGES) / 2

    def from_middle(longitude: Any) -> Any:
        return abs((longitude - middle + np.pi) % (2 * np.pi) - np.pi)

    own_sun, other_sun = (
        from_middle(np.arctan2(*each.sun_direction[1::-1])) if each.sun_light.any() else np.inf
        for each in (view, other)
    )
    if min(own_sun, other_sun) < reach + HALO:
        return view  # a sun must be neither cut out nor brought in
    scale = view.cells.ceiling / other.cells.ceiling
    cells = other.cells._replace(
        light=scale * other.cells.light, clipped=scale * other.cells.clipped
    )
    in_wedge = (from_middle(sphere.longitudes(columns)) < reach)[:, None]
    *planes, ceiling = view.cells
    spliced = [np.where(in_wedge, new, old) for new, old in zip(cells[:-1], planes, strict=True)]
    light: Any = np.where(in_wedge, scale * other.light, view.light)
    return view._replace(cells=Cells._make([*spliced, ceiling]), light=light)
