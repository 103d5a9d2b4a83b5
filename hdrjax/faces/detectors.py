"""The one interface of face detectors, and those that hdrjax has."""

import importlib
import threading
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from hdrjax import __version__
from hdrjax.colour.on_host import as_rgb
from hdrjax.core.errors import InputError, unknown
from hdrjax.faces.scores import Detections, Picture, as_boxes
from hdrjax.files.disk import PathLike, blaming, decoding, digest

Detect = Callable[[Picture], Detections]


class Detector(NamedTuple):
    """A face detector, whose column in the tables is `name`.

    `create` makes a function from a uint8 picture, grey or RGB, to `Detections`. Each thread calls
    it once, so the function need not be thread-safe. `settings` is text that changes whenever the
    results would: stored work is reused only while it is the same.
    """

    name: str
    create: Callable[[], Detect]
    settings: str


def _viola_jones(cascade: str, _: None) -> Callable[[], Detect]:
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
            return Detections(as_boxes(classifier.detectMultiScale(grey, 1.1, 3)))

        return detect

    return create


def _mmod(_: None) -> Callable[[], Detect]:
    import dlib

    # dlib holds the interpreter's lock while it runs, so threads gain nothing from copies of it.
    finder, turn = dlib.get_frontal_face_detector(), threading.Lock()

    def detect(picture: Picture) -> Detections:
        with turn:
            found, scores, _ = finder.run(np.array(picture, order="C"))
        boxes = [(box.left(), box.top(), box.width(), box.height()) for box in found]
        return Detections(as_boxes(boxes), np.array(scores))

    return lambda: detect


def _yunet(path: Path) -> Callable[[], Detect]:
    import cv2

    def create() -> Detect:
        network = cv2.FaceDetectorYN.create(str(path), "", (320, 320))

        def detect(picture: Picture) -> Detections:
            network.setInputSize((picture.shape[1], picture.shape[0]))
            _, found = network.detect(np.ascontiguousarray(as_rgb(picture)[..., ::-1]))
            found = np.zeros((0, 15)) if found is None else found
            return Detections(as_boxes(found[:, :4]), found[:, -1])

        return detect

    return create


def _shared(module: str, loader: str, path: Path) -> Callable[[], Detect]:
    """A detector that all threads can use at once."""
    detect = getattr(importlib.import_module(f"hdrjax.faces.{module}"), loader)(path)
    return lambda: detect


class _Kind(NamedTuple):
    load: Callable[..., Callable[[], Detect]]
    libraries: tuple[str, ...]
    weights: str = ""


_ONNX = ("cv2", "onnxruntime")
_KINDS = {
    "vj_alt": _Kind(partial(_viola_jones, "alt"), ("cv2",)),
    "vj_alt_tree": _Kind(partial(_viola_jones, "alt_tree"), ("cv2",)),
    "vj_default": _Kind(partial(_viola_jones, "default"), ("cv2",)),
    "mmod": _Kind(_mmod, ("dlib",)),
    "frcnn_alexnet": _Kind(partial(_shared, "exported", "faster_rcnn"), _ONNX, "FILE.onnx"),
    "frcnn_vgg16": _Kind(partial(_shared, "exported", "faster_rcnn"), _ONNX, "FILE.onnx"),
    "mtcnn": _Kind(partial(_shared, "mtcnn", "load"), ("cv2", "joblib"), "FOLDER"),
    "yolov3": _Kind(partial(_shared, "exported", "yolov3"), _ONNX, "FILE.onnx"),
    "yunet": _Kind(_yunet, ("cv2",), "FILE.onnx"),
}
DETECTORS = tuple(_KINDS)
"""The names that `load_detector` takes."""


def load_detector(name: str, weights: PathLike | None = None) -> Detector:
    """One of `DETECTORS`. If it is not available, the refusal says what to install or to pass."""
    if name not in _KINDS:
        raise unknown("detector", name, _KINDS)
    kind, path = _KINDS[name], Path(weights).expanduser() if weights else None
    with blaming(name):
        if bool(path) != bool(kind.weights):
            raise InputError(
                "takes no weights" if path else f"needs weights; pass {name}={kind.weights}"
            )
        try:
            settings = [importlib.import_module(library).__version__ for library in kind.libraries]
        except ImportError as error:
            raise InputError(f"needs {error.name}; install hdrjax's `faces` extra") from None
        if not path:
            return Detector(name, kind.load(None), " ".join([__version__, *settings]))
        files = sorted(path.glob("?net.*")) if path.is_dir() else [path]
        settings += map(digest, files)
        with blaming(path), decoding():
            create = kind.load(path)
            create()(np.zeros((64, 64), np.uint8))  # a wrong file fails now, not hours later
    return Detector(name, create, " ".join([__version__, *settings]))


def choose(requests: Iterable[str | Detector] | None) -> tuple[list[Detector], list[str]]:
    """Load detectors written as `NAME` or `NAME=WEIGHTS`, and say why each other one did not run.

    With no requests, those that are available are loaded.
    """
    chosen, problems = [], []
    for request in DETECTORS if requests is None else requests:
        try:
            chosen.append(
                load_detector(*request.split("=", 1)) if isinstance(request, str) else request
            )
        except InputError as error:
            problems.append(str(error))
    if not chosen or (problems and requests is not None):
        raise InputError("; ".join(problems) or "name at least one detector")
    if len({detector.name for detector in chosen}) < len(chosen):
        raise InputError("two detectors have one name")
    return chosen, problems
