"""Wide-range scenes with exact boxes, composed from portraits and HDR panoramas."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from jaxtyping import Float, UInt16
from tqdm.auto import tqdm

from hdrjax.colour.on_host import linearise, luminance_of
from hdrjax.core.errors import InputError
from hdrjax.faces.annotations import SIDES
from hdrjax.faces.dataset import FaceImage, list_images, load_dataset
from hdrjax.faces.scores import Boxes, as_boxes, shared_areas
from hdrjax.files import tiff
from hdrjax.files.disk import PathLike, atomic, refuse_existing
from hdrjax.files.formats import PHOTO_SUFFIXES
from hdrjax.files.reading import read_hdr, read_photo
from hdrjax.reports import tables

Plane = Float[np.ndarray, "height width"]
FULL_WELL, READ_NOISE = 30_000, 1.0
"""In electrons, as in a scientific CMOS camera."""
MARGIN = 0.45
"""How much of a portrait is kept around a face, in the box's sizes."""
SIZES = (64, 8192)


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
    """A view towards the brightest part near the horizon, with its highlights at 1."""
    height, width = panorama.shape
    side = min(height / 2, width)
    top = (height - side) * rng.uniform(0.3, 0.5)
    brightest = np.sqrt(panorama[int(top) : int(top + side) + 1]).sum(0).argmax()
    left = np.clip(brightest - side * rng.uniform(0.15, 0.85), 0, width - side)
    view = _resample(panorama, np.array([left, top, side, side]), size, size)
    return view / (np.quantile(view, 0.9995) or 1)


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
    opacity = 9 - 10 * radius
    return head / level, opacity.clip(0, 1)


def _scene(
    backdrop: Plane, people: list[PortraitFace], rng: np.random.Generator
) -> tuple[UInt16[np.ndarray, "height width"], Boxes]:
    """Stand the people side by side against the light, and expose a 16-bit sensor."""
    light, size, boxes = backdrop.copy(), len(backdrop), []
    slot = size // len(people)
    for place, person in enumerate(people):
        sides = person.box[2:] / max(person.box[2], person.box[3] / 2)
        width, height = np.ceil(sides * min(slot, 0.4 * size) * rng.uniform(0.7, 0.98)).astype(int)
        left, top = place * slot + rng.integers(slot - width + 1), rng.integers(size - height + 1)
        head, opacity = _cut_out(person, width, height)
        # A backlit face is 5 to 11 stops under the highlights, and brighter on one side.
        lighting = np.exp2(np.linspace(-1, 1, width) * rng.uniform(-1.5, 1.5) - rng.uniform(5, 11))
        behind = light[top : top + height, left : left + width]
        behind += opacity * (head * lighting - behind)
        face = np.array([width, height]) / (1 + 2 * MARGIN)
        boxes.append([*(np.array([left, top]) + MARGIN * face), *face])
    electrons = rng.poisson(np.minimum(light, 2) * FULL_WELL) + rng.normal(
        0, READ_NOISE, light.shape
    )
    counts = np.clip(np.round(electrons * (65535 / FULL_WELL)), 0, 65535)
    return counts.astype(np.uint16), as_boxes(boxes).round(2)


def compose(
    portraits: PathLike,
    panoramas: PathLike,
    out: PathLike,
    *,
    count: int = 100,
    size: int = 1024,
    seed: int = 0,
    boxes: PathLike | None = None,
    overwrite: bool = False,
) -> None:
    """Write a data set of `count` grey 16-bit TIFFs, each with one to four faces, and `boxes.csv`.

    Args:
        portraits: A folder of ordinary photos, with boxes as `load_dataset` takes them.
        panoramas: A folder of HDR files. Each is a scene.
        out: The folder to write.
        count: How many images.
        size: Their side, in pixels.
        seed: The same seed gives the same images.
        boxes: The portraits' boxes, if they are not in their folder.
        overwrite: Whether files that exist may be replaced.
    """
    if count < 1 or seed < 0 or not SIZES[0] <= size <= SIZES[1]:
        raise InputError(
            "count must be at least 1, seed at least 0, and size from {} to {}".format(*SIZES)
        )
    # A neighbour's face in the cut-out would have no box.
    people = [
        PortraitFace(portrait, box)
        for portrait in load_dataset(portraits, boxes=boxes, suffixes=PHOTO_SUFFIXES)
        for box in portrait.faces
        if np.count_nonzero(shared_areas(_widened(box)[None], portrait.faces)) == 1
    ]
    if not people:
        raise InputError(f"{portraits}: has no face that stands clear of the others")
    places, out = list(list_images(Path(panoramas)).items()), Path(out)
    if out.resolve() in (Path(portraits).resolve(), Path(panoramas).resolve()):
        raise InputError(f"{out}: holds the inputs; choose another folder")
    names = [f"{index:05}.tif" for index in range(count)]
    if not overwrite:
        refuse_existing(out / name for name in ("boxes.csv", *names))
    if strays := {path.name for path in out.glob("*.tif")} - {*names}:
        raise InputError(
            f"{out / min(strays)}: would be left with no boxes; choose an empty folder"
        )

    records, order = [], np.random.default_rng(seed).permutation(len(places))
    (out / "boxes.csv").unlink(missing_ok=True)  # else a kill would leave old boxes on new images
    for index, name in enumerate(tqdm(names, unit="image", disable=None)):
        rng, (scene, path) = np.random.default_rng([seed, index]), places[order[index % len(order)]]
        chosen = [people[i] for i in rng.permutation(len(people))[: rng.integers(1, 5)]]
        counts, faces = _scene(_backdrop(luminance_of(read_hdr(path)), size, rng), chosen, rng)
        with atomic(out / name) as file:
            tiff.write_tiff(file, counts)
        records += [
            {"file": name, **dict(zip(SIDES, box, strict=True)), "scene": scene}
            for box in faces.tolist()
        ]
    tables.write_spreadsheet(out / "boxes.csv", records)
