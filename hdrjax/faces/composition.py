"""Wide-range scenes with exact boxes, composed from portraits and HDR panoramas."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from jaxtyping import Float, UInt16
from tqdm.auto import tqdm

from hdrjax.colour.on_host import linearise, luminance_of
from hdrjax.core.errors import InputError, unknown
from hdrjax.core.threads import cores, in_threads
from hdrjax.faces.annotations import SIDES
from hdrjax.faces.dataset import FaceImage, list_images, load_dataset
from hdrjax.faces.scores import Boxes, as_boxes, shared_areas
from hdrjax.files import tiff
from hdrjax.files.disk import PathLike, atomic, blaming, refuse_existing
from hdrjax.files.formats import PHOTO_SUFFIXES
from hdrjax.files.reading import read_hdr, read_photo
from hdrjax.reports import tables

Plane = Float[np.ndarray, "height width"]
FULL_WELL, READ_NOISE = 30_000, 1.0
"""In electrons, as in a scientific CMOS camera."""
MARGIN = 0.35
"""How much of a portrait is kept around a face, in the box's sizes."""
SIZES = (64, 8192)
"""The least side that holds a head, and the most that a sensor has."""
MOST_WORKERS = 4
"""Threads, each of which holds a panorama in memory."""
DIFFICULTIES = {"easy": (2, 6), "paper": (8, 13), "hard": (11, 15)}
"""From how many to how many stops a face lies under the sensor's full well."""
VIEW_LEVEL = 2.0**-2
"""The least geometric mean of the view, as a share of the full well: daylight, seen from a room."""
SILL_HEIGHT, SILL_LIGHT = 0.03, 2.0**-16
"""The window's sill, in deep shadow, gives every image the paper's range of 32,768:1."""
ROW = 2
"""People stand in so many rows of so many places."""


class PortraitFace(NamedTuple):
    portrait: FaceImage
    box: Float[np.ndarray, " 4"]


def _widened(box: Float[np.ndarray, " 4"]) -> Float[np.ndarray, " 4"]:
    return np.r_[box[:2] - MARGIN * box[2:], (1 + 2 * MARGIN) * box[2:]]


def _resample(plane: Plane, area: Float[np.ndarray, " 4"], width: int, height: int) -> Plane:
    corners = (area[0], area[1], area[0] + area[2], area[1] + area[3])
    image = PIL.Image.fromarray(plane.astype(np.float32))
    return np.array(image.resize((width, height), PIL.Image.Resampling.BILINEAR, corners))


def _backdrop(panorama: Plane, size: int, rng: np.random.Generator) -> Plane:
    """A view towards the brightest part near the horizon, whose highlights reach 1."""
    height, width = panorama.shape
    side = min(height / 2, width)
    top = (height - side) * rng.uniform(0.3, 0.5)
    brightest = np.sqrt(panorama[int(top) : int(top + side) + 1]).sum(0).argmax()
    left = np.clip(brightest - side * rng.uniform(0.15, 0.85), 0, width - side)
    view = _resample(panorama, np.array([left, top, side, side]), size, size)
    if not view.max() > 0:
        raise InputError("is black around its horizon")
    lit = view[view > 0]
    return view / min(np.quantile(lit, 0.9995), np.exp(np.log(lit).mean()) / VIEW_LEVEL)


def _cut_out(person: PortraitFace, width: int, height: int) -> tuple[Plane, Plane]:
    """A head with its median at 1, and its opacity."""
    light = luminance_of(linearise(read_photo(person.portrait.path)))
    person.portrait.check_fits(*light.shape)
    reach = int(MARGIN * person.box[2:].max()) + 2
    area = _widened(person.box) + np.array([reach, reach, 0, 0])
    head = _resample(np.pad(light, reach, "edge"), area, width, height)
    y, x = (np.linspace(-1, 1, side) for side in (height, width))
    radius = np.hypot.outer(y, x)
    level = float(np.median(head[radius < 0.5])) or 1.0
    opacity = 9 - 10 * radius  # an oval, with a soft edge
    return head / level, opacity.clip(0, 1)


def _scene(
    backdrop: Plane,
    people: list[PortraitFace],
    stops: tuple[float, float],
    rng: np.random.Generator,
) -> tuple[UInt16[np.ndarray, "height width"], Boxes]:
    """Stand the people before a window, and expose a 16-bit sensor."""
    light, size, boxes = backdrop.clip(max=2), len(backdrop), []
    light[-round(SILL_HEIGHT * size) :] = SILL_LIGHT
    slot = size // ROW
    for place, person in zip(rng.permutation(ROW**2), people, strict=False):
        sides = np.ceil(person.box[2:] / person.box[2:].max() * slot * rng.uniform(0.85, 0.98))
        width, height = sides.astype(int)
        left, top = np.multiply(divmod(place, ROW), slot) + rng.integers(slot - sides + 1)
        head, opacity = _cut_out(person, width, height)
        sidelight = np.linspace(-1, 1, width) * rng.uniform(-1.5, 1.5)  # in stops
        lighting = np.exp2(sidelight - rng.uniform(*stops))
        behind = light[top : top + height, left : left + width]
        # Blended in light, the window would outshine all of the head's soft edge.
        behind[...] = behind ** (1 - opacity) * (head * lighting) ** opacity
        face = np.array([width, height]) / (1 + 2 * MARGIN)
        boxes.append([*(np.array([left, top]) + MARGIN * face), *face])
    electrons = rng.poisson(light * FULL_WELL) + rng.normal(0, READ_NOISE, light.shape)
    counts = np.clip(np.round(electrons * (65535 / FULL_WELL)), 0, 65535)
    return counts.astype(np.uint16), as_boxes(boxes).round(2)


def compose(
    portraits: PathLike,
    panoramas: PathLike,
    out: PathLike,
    *,
    count: int = 100,
    size: int = 1024,
    difficulty: str = "paper",
    people: int | None = None,
    seed: int = 0,
    boxes: PathLike | None = None,
    overwrite: bool = False,
) -> None:
    """Write a data set of `count` grey 16-bit TIFFs of backlit faces, and `boxes.csv`.

    Args:
        portraits: A folder of ordinary photos, with boxes as `load_dataset` takes them.
        panoramas: A folder of HDR files. Each is a scene.
        out: The folder to write.
        count: How many images.
        size: Their side, in pixels.
        difficulty: How dark the faces are. At `"paper"`, one 8-bit exposure loses many, as in the
            paper's scenes. At `"easy"` it keeps most, and at `"hard"` noise hides some from all.
        people: How many each image has. By default from one to four, at random.
        seed: The same seed gives the same images.
        boxes: The portraits' boxes, if they are not in their folder.
        overwrite: Whether files that exist may be replaced.

    Example:
        >>> hdrjax.faces.compose("portraits", "panoramas", "data", count=20)  # doctest: +SKIP
    """
    if count < 1 or seed < 0 or not SIZES[0] <= size <= SIZES[1]:
        sizes = "from {} to {}".format(*SIZES)
        raise InputError(f"count must be at least 1, seed at least 0, and size {sizes}")
    if difficulty not in DIFFICULTIES:
        raise unknown("difficulty", difficulty, DIFFICULTIES)
    # A neighbour's face in the cut-out would have no box.
    heads = [
        PortraitFace(portrait, box)
        for portrait in load_dataset(portraits, boxes=boxes, suffixes=PHOTO_SUFFIXES)
        for box in portrait.faces
        if np.count_nonzero(shared_areas(_widened(box)[None], portrait.faces)) == 1
    ]
    if not heads:
        raise InputError(f"{portraits}: has no face that stands clear of the others")
    if people is not None and not 1 <= people <= min(ROW**2, len(heads)):
        raise InputError(f"people must be from 1 to {min(ROW**2, len(heads))}")
    places, out = list(list_images(Path(panoramas)).items()), Path(out)
    if out.resolve() in (Path(portraits).resolve(), Path(panoramas).resolve()):
        raise InputError(f"{out}: holds the inputs; choose another folder")
    # An earlier run may have written inside the panoramas' folder.
    places = [(name, path) for name, path in places if path.parent.resolve() != out.resolve()]
    if not places:
        raise InputError(f"{panoramas}: holds no images outside {out}")
    names = [f"{index:05}.tif" for index in range(count)]
    if not overwrite:
        refuse_existing(out / name for name in ("boxes.csv", *names))
    if strays := {path.name for path in out.glob("*.tif")} - {*names}:
        raise InputError(f"{out / min(strays)}: would have no boxes; choose an empty folder")

    order = np.random.default_rng(seed).permutation(len(places))

    def write(index: int) -> list[dict[str, object]]:
        rng, (scene, path) = np.random.default_rng([seed, index]), places[order[index % len(order)]]
        drawn = rng.permutation(len(heads))[: people or rng.integers(ROW**2) + 1]
        with blaming(path):
            backdrop = _backdrop(luminance_of(read_hdr(path)), size, rng)
        counts, faces = _scene(backdrop, [heads[i] for i in drawn], DIFFICULTIES[difficulty], rng)
        with atomic(out / names[index]) as file:
            tiff.write_tiff(file, counts)
        sides = (dict(zip(SIDES, box, strict=True)) for box in faces.tolist())
        return [{"file": names[index], **own, "scene": scene} for own in sides]

    (out / "boxes.csv").unlink(missing_ok=True)  # else a kill would leave old boxes on new images
    written = in_threads(write, range(count), min(cores(), MOST_WORKERS))
    records = list(tqdm(written, total=count, unit="image", disable=None))
    tables.write_spreadsheet(out / "boxes.csv", (row for rows in records for row in rows))
