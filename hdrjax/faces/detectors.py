"""The one interface of face detectors, and those that hdrjax has."""

import importlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hdrjax.core.errors import InputError, first_few, unknown
from hdrjax.faces.libraries import LEAST_MARGIN, LEAST_NEIGHBOURS, mmod, viola_jones, yunet
from hdrjax.faces.scores import LEAST_CHANCE, Detect, Detections, Picture
from hdrjax.faces.sources import code_digest
from hdrjax.files.disk import PathLike, blaming, decoding, digest


class Detector(NamedTuple):
    """A face detector, whose column in the tables is `name`.

    `create` makes a function from a uint8 picture, grey or RGB, to `Detections`. Each thread calls
    it once, so the function need not be thread-safe. `settings` is text that changes whenever the
    results would: stored work is reused only while it is the same. A box that scores under
    `threshold` counts only towards the curves of precision and recall.
    """

    name: str
    create: Callable[[], Detect]
    settings: str
    threshold: float | None = None


@dataclass(frozen=True)
class Thresholded:
    """A detecting function with a threshold. The benchmark stores all that `unfiltered` finds."""

    unfiltered: Detect
    threshold: float

    def __call__(self, picture: Picture) -> Detections:
        return self.unfiltered(picture).reaching(self.threshold)


def _shared(module: str, path: Path) -> Callable[[], Detect]:
    """A detector that all threads can use at once."""
    detect = importlib.import_module(module).load(path)
    return lambda: detect


class _Kind(NamedTuple):
    """One of `DETECTORS`.

    Attributes:
        load: From the path of its weights, if it has any, to a `Detector`'s `create`.
        threshold: The usual one. Any within `limits` may be chosen.
        weights: How messages name them.
        module: The one whose code its work is filed under.
    """

    load: Callable[..., Callable[[], Detect]]
    libraries: tuple[str, ...]
    threshold: float
    limits: tuple[float, float] = (LEAST_CHANCE, 1)
    weights: str = ""
    module: str = __name__


def _cascade(name: str) -> _Kind:
    return _Kind(partial(viola_jones, name), ("cv2",), 3, (LEAST_NEIGHBOURS, math.inf))


def _network(name: str, libraries: tuple[str, ...], threshold: float, weights: str) -> _Kind:
    module = f"hdrjax.faces.{name}"
    return _Kind(partial(_shared, module), libraries, threshold, weights=weights, module=module)


_FASTER_RCNN = _network("faster_rcnn", ("cv2", "onnx", "onnxruntime"), 0.5, "FILE.onnx")
_KINDS = {
    "vj_alt": _cascade("alt"),
    "vj_alt_tree": _cascade("alt_tree"),
    "vj_default": _cascade("default"),
    "mmod": _Kind(mmod, ("dlib",), 0, (LEAST_MARGIN, math.inf)),
    "frcnn_alexnet": _FASTER_RCNN,
    "frcnn_vgg16": _FASTER_RCNN,
    "mtcnn": _network("mtcnn", ("cv2", "joblib", "lz4"), 0.7, "FOLDER"),
    "yolov3": _network("yolo", ("cv2", "onnxruntime"), 0.5, "FILE.weights"),
    "yunet": _Kind(yunet, ("cv2",), 0.9, weights="FILE.onnx"),
}
DETECTORS = tuple(_KINDS)
"""The names that `load_detector` takes."""


def _files_of(weights: Path) -> list[Path]:
    """All that a detector may read: a folder's networks, or a file and what lies beside it."""
    if weights.is_dir():
        return sorted(weights.glob("?net.*"))
    beside = weights.with_suffix(".cfg"), weights.with_name(f"{weights.name}.data")
    return [weights, *filter(Path.exists, beside)]


def load_detector(
    name: str, weights: PathLike | None = None, *, threshold: float | None = None
) -> Detector:
    """One of `DETECTORS`. If it is not available, the refusal says what to install or to pass.

    It gives the boxes whose score is at least `threshold`, by default its usual one.

    Example:
        >>> detect = hdrjax.faces.load_detector("vj_alt", threshold=5).create()
        >>> detect(np.zeros((48, 48), np.uint8)).boxes.shape
        (0, 4)
    """
    if name not in _KINDS:
        raise unknown("detector", name, _KINDS)
    kind, path = _KINDS[name], Path(weights).expanduser() if weights else None
    threshold = kind.threshold if threshold is None else threshold
    with blaming(name):
        if bool(path) != bool(kind.weights):
            raise InputError(
                "takes no weights" if path else f"needs weights; pass {name}={kind.weights}"
            )
        if not kind.limits[0] <= threshold <= kind.limits[1]:
            raise InputError("its threshold must be from {:g} to {:g}".format(*kind.limits))
        try:
            settings = [importlib.import_module(library).__version__ for library in kind.libraries]
        except ImportError as error:
            raise InputError(f"needs {error.name}; install hdrjax's `faces` extra") from None
        settings.append(code_digest(__name__, kind.module))
        if path:
            settings += map(digest, _files_of(path))
            with blaming(path), decoding():
                create = kind.load(path)
                create()(np.zeros((64, 64), np.uint8))  # a wrong file fails now, not hours later
        else:
            create = kind.load()
    return Detector(name, lambda: Thresholded(create(), threshold), " ".join(settings), threshold)


def choose(
    requests: str | Detector | Iterable[str | Detector] | None,
    thresholds: Mapping[str, float] | None = None,
) -> tuple[list[Detector], list[str]]:
    """Load detectors written as `NAME` or `NAME=WEIGHTS`, and say why any others did not run.

    With no requests, or `"all"`, those that need no weights are loaded if they are installed.
    """
    requests = "all" if requests is None else requests
    requests = [requests] if isinstance(requests, str | Detector) else list(requests)
    if is_all := requests == ["all"]:
        requests = [name for name, kind in _KINDS.items() if not kind.weights]
    chosen, problems, thresholds = [], [], thresholds or {}
    for request in requests:
        try:
            if isinstance(request, str):
                name, _, weights = request.partition("=")
                request = load_detector(name, weights, threshold=thresholds.get(name))
            threshold = thresholds.get(request.name, request.threshold)
            chosen.append(request._replace(threshold=threshold))
        except InputError as error:
            problems.append(str(error))
    names = [detector.name for detector in chosen]
    if not chosen or (problems and not is_all):
        raise InputError(first_few(problems, 2) or "name at least one detector")
    if len({*names}) < len(names):
        raise InputError("two detectors have one name")
    for name, threshold in thresholds.items():
        if refusals := [problem for problem in problems if problem.startswith(f"{name}: ")]:
            raise InputError(refusals[0])
        if name not in names or not math.isfinite(threshold):
            raise InputError(
                f"{name}={threshold}: a threshold is a number for one of {', '.join(names)}"
            )
    if is_all:
        others = ", ".join(
            f"{name}={kind.weights}" for name, kind in _KINDS.items() if kind.weights
        )
        problems.append(f"those that need weights ({others})")
    return chosen, problems
