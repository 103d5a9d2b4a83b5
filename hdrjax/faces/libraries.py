"""The detectors that OpenCV and dlib provide. Each function returns a `Detector`'s `create`."""

import importlib
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np

from hdrjax.colour.on_host import as_rgb
from hdrjax.core.errors import InputError
from hdrjax.faces.scores import LEAST_CHANCE, Detect, Detections, Picture, as_boxes

CASCADE_STEP = 1.1
"""OpenCV's own ratio between one size of window and the next."""
LEAST_NEIGHBOURS, LEAST_MARGIN = 1, -1.0
"""The lowest scores that are kept of a cascade, which groups no windows under it, and of HOG."""


def viola_jones(cascade: str) -> Callable[[], Detect]:
    cv2: ModuleType = importlib.import_module("cv2")
    path = Path(cv2.__file__ or "").parent / f"data/haarcascade_frontalface_{cascade}.xml"
    if not (path.exists() and hasattr(cv2, "CascadeClassifier")):
        raise InputError(
            "this OpenCV has no Haar cascades; replace it with opencv-contrib-python-headless"
        )

    def create() -> Detect:
        classifier = cv2.CascadeClassifier(str(path))

        def detect(picture: Picture) -> Detections:
            grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
            boxes, windows = classifier.detectMultiScale2(grey, CASCADE_STEP, LEAST_NEIGHBOURS)
            return Detections(as_boxes(boxes), np.ravel(windows) - 1.0)

        return detect

    return create


def mmod() -> Callable[[], Detect]:
    import dlib

    # dlib holds the interpreter's lock while it runs, so threads gain nothing from copies of it.
    finder, turn = dlib.get_frontal_face_detector(), threading.Lock()

    def detect(picture: Picture) -> Detections:
        with turn:
            found, scores, _ = finder.run(np.array(picture, order="C"), 0, LEAST_MARGIN)
        boxes = [(box.left(), box.top(), box.width(), box.height()) for box in found]
        return Detections(as_boxes(boxes), np.array(scores))

    return lambda: detect


def yunet(path: Path) -> Callable[[], Detect]:
    import cv2

    def create() -> Detect:
        network = cv2.FaceDetectorYN.create(str(path), "", (320, 320), LEAST_CHANCE)

        def detect(picture: Picture) -> Detections:
            network.setInputSize((picture.shape[1], picture.shape[0]))
            _, found = network.detect(np.ascontiguousarray(as_rgb(picture)[..., ::-1]))
            found = np.zeros((0, 15)) if found is None else found
            return Detections(as_boxes(found[:, :4]), found[:, -1])

        return detect

    return create
