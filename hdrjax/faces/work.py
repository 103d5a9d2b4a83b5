"""Running the detectors on every rendering, and keeping what they find.

Work is filed by the content of the image and the settings of the rendering and the detector, so a
change of any of them redoes just what it affects, and folders of work can be merged by copying.
"""

import operator
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from tqdm.auto import tqdm

from hdrjax.colour.image import Image
from hdrjax.core.errors import InputError
from hdrjax.core.threads import in_threads
from hdrjax.faces.dataset import FaceImage
from hdrjax.faces.detectors import Detector, Thresholded
from hdrjax.faces.renderings import Rendering
from hdrjax.faces.scores import Detect, Detections, Picture, as_boxes
from hdrjax.files import stored_work
from hdrjax.files.disk import blaming, digest
from hdrjax.files.reading import read_rec709
from hdrjax.reports import pages

VERSION = 1
"""Of the files of work."""
CROP, CROP_REACH = 96, 0.65
"""The side of a face's picture in the report, and how far it reaches, in the box's sizes."""


class Record(NamedTuple):
    """One rendering of one image: the crops of its faces, and each detector's findings by key."""

    faces: list[list[float]]
    crops: list[str]
    found: dict[str, Any]

    def detections(self, detector: Detector) -> Detections:
        boxes, scores = self.found[key_of(detector)]
        if boxes and scores is None and detector.threshold is not None:
            raise InputError(f"{detector.name}: gives no scores, so it can have no threshold")
        return Detections(as_boxes(boxes), None if scores is None else np.array(scores))


def key_of(part: Detector | Rendering) -> str:
    """What work is filed under."""
    return stored_work.name_for(VERSION, part.name, part.settings)


class Work:
    """A folder with a file for each rendering of each image."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.content_of = folder, cache(digest)

    def path(self, image: FaceImage, rendering: Rendering) -> Path:
        return self.folder / self.content_of(image.path) / f"{key_of(rendering)}.json"

    def read(self, image: FaceImage, rendering: Rendering) -> Record:
        return stored_work.recall(self.path(image, rendering), Record) or Record([], [], {})

    def crop(self, image: FaceImage, face: int, rendering: Rendering) -> str:
        """A face's picture. It is made anew if the work was done with other boxes, or on a copy."""
        record = self.read(image, rendering)
        if (box := image.faces[face].tolist()) in record.faces:
            return record.crops[record.faces.index(box)]
        return _crop(rendering.render(read_rec709(image.path)), image.faces[face])


def _crop(picture: Picture, box: np.ndarray) -> str:
    centre, reach = box[:2] + box[2:] / 2, CROP_REACH * box[2:].max() + 1
    left, top, right, bottom = np.r_[centre - reach, centre + reach].tolist()
    square = PIL.Image.fromarray(picture).crop((left, top, right, bottom))
    return pages.embed(np.asarray(square.resize((CROP, CROP))))


def _storable(found: Detections) -> list[Any]:
    boxes = np.asarray(found.boxes, float)
    scores = None if found.scores is None else np.asarray(found.scores, float).ravel().tolist()
    if boxes.size and (
        boxes.shape[1:] != (4,) or not np.isfinite(boxes).all() or boxes[:, 2:].min() < 0
    ):
        raise InputError("boxes must be rows of finite x, y, width and height")
    if scores is not None and (len(scores) != len(boxes) or not np.isfinite(scores).all()):
        raise InputError("there must be one finite score for each box")
    return [boxes.tolist(), scores]


@contextmanager
def _single_threaded_opencv() -> Iterator[None]:
    """Its own threads would only fight ours for the cores."""
    cv2: Any = sys.modules.get("cv2")
    before = cv2 and cv2.getNumThreads()
    if cv2:
        cv2.setNumThreads(1)
    try:
        yield
    finally:
        if cv2:
            cv2.setNumThreads(before)


def run(
    work: Work,
    images: Sequence[FaceImage],
    renderings: Sequence[Rendering],
    detectors: Sequence[Detector],
    workers: int,
) -> None:
    """Do what `work` lacks. Only the images in hand are in memory."""
    functions: dict[tuple[int, str], Detect] = {}

    def function_of(detector: Detector) -> Detect:
        """Each thread makes its own."""
        if (key := (threading.get_ident(), detector.name)) not in functions:
            made = detector.create()
            functions[key] = made.unfiltered if isinstance(made, Thresholded) else made
        return functions[key]

    def complete(image: FaceImage, scene: Image, rendering: Rendering) -> None:
        found = work.read(image, rendering).found
        with blaming(f"{image.path}: {rendering.name}"):
            picture = rendering.render(scene)
        for detector in detectors:
            if key_of(detector) not in found:
                with blaming(f"{image.path}: {rendering.name}: {detector.name}"):
                    found[key_of(detector)] = _storable(function_of(detector)(picture.copy()))
        record = Record(image.faces.tolist(), [_crop(picture, box) for box in image.faces], found)
        stored_work.keep(work.path(image, rendering), record)

    keys = {key_of(detector) for detector in detectors}

    def jobs() -> Iterator[partial[None]]:
        for image in images:
            left = [each for each in renderings if not keys <= work.read(image, each).found.keys()]
            bar.update(len(renderings) - len(left))
            if left:
                scene = read_rec709(image.path)
                yield from (partial(complete, image, scene, rendering) for rendering in left)

    bar = tqdm(total=len(images) * len(renderings), unit="rendering", disable=None)
    with bar, _single_threaded_opencv():
        for _ in in_threads(operator.call, jobs(), workers):
            bar.update()
