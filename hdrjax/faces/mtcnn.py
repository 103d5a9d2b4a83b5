"""MTCNN's cascade. The networks take batches of one shape, so all pictures share a compilation."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import jax
import joblib
import lz4.frame
import numpy as np
from jaxtyping import Array, Float, Int

from hdrjax.core import programs
from hdrjax.core.errors import InputError
from hdrjax.faces.mtcnn_networks import STAGES, parameters
from hdrjax.faces.scores import (
    LEAST_CHANCE,
    Boxes,
    Detect,
    Detections,
    Picture,
    corners,
    shared_areas,
)
from hdrjax.faces.suppression import survivors
from hdrjax.files.disk import digest

SMALLEST_FACE, PYRAMID_STEP, WINDOW = 20, 0.709, STAGES["pnet"][1]
"""The authors' least face in pixels, the ratio between levels, and the first network's window."""
LEVEL_OVERLAP, MOST_OVERLAP = 0.5, 0.7
"""Their suppression within a level of the pyramid, and after each network."""
THRESHOLDS = {"pnet": 0.6, "rnet": 0.7, "onet": LEAST_CHANCE}
"""The last network gives the scores, to which the detector's own threshold applies."""
BATCHES = {"rnet": 32, "onet": 4}
"""The last network gets few boxes, and a larger batch would be mostly padding."""
STRIP, RUN, RIM = 96, 512, WINDOW - 2
"""The pyramid is cut into overlapping strips, laid end to end and read a run of rows at a time."""
PACKAGED = {
    "pnet": "ea6b0c3e685ebee3165326ad6484acc9",
    "rnet": "cb00e6460f3c98b0bfafaba3c0a0ded4",
    "onet": "94f6ea2f4cf985275ee958cdd762d17b",
}
"""The `digest` of each file of the package mtcnn 1.0.0. Any other pickle could run any code."""

Sums = Int[np.ndarray, "height+1 width+1 channels"]
"""An integral image. It may wrap around, because the sum of a cell does not."""
Network = Callable[[np.ndarray | Array], Array]


def _cells(start: np.ndarray, length: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The whole pixels that each of `count` equal parts of a span touches."""
    edges = np.arange(count + 1) * length[..., None]
    return start[..., None] + edges[..., :-1] // count, start[..., None] - edges[..., 1:] // -count


def _shrink(sums: Sums, boxes: Int[np.ndarray, "n 4"], height: int, width: int) -> np.ndarray:
    """Resize parts of a picture by averaging, from its integral image, into [-1, 1]."""
    top, bottom = _cells(boxes[:, 1], boxes[:, 3], height)
    left, right = _cells(boxes[:, 0], boxes[:, 2], width)
    if len(boxes) == 1:  # whole rows are far quicker to take than single pixels
        bands = sums.take(bottom[0], 0) - sums.take(top[0], 0)
        totals = (bands.take(right[0], 1) - bands.take(left[0], 1))[None]
    else:
        flat, starts = sums.reshape(-1, sums.shape[-1]), np.stack([top, bottom]) * sums.shape[1]
        a, b, c, d = (
            flat.take(y[..., None] + x[:, None], 0) for y in starts for x in (left, right)
        )
        totals = a - b - c + d
    rows, columns = (size.astype(np.float32) for size in (bottom - top, right - left))
    means = totals.astype(np.float32) / (rows[..., None] * columns[:, None])[..., None]
    return (means - 127.5) / 128


def _scales(side: int) -> Iterator[float]:
    scale = WINDOW / SMALLEST_FACE
    while side * scale >= WINDOW:
        yield scale
        scale *= PYRAMID_STEP


def _propose(network: Network, sums: Sums) -> tuple[Boxes, Float[np.ndarray, "boxes 5"]]:
    """The windows of the pyramid that may hold a face, and the first network's output for each."""
    height, width, channels = np.subtract(sums.shape, (1, 1, 0))
    strips, origins = [], []
    for scale in _scales(min(height, width)):
        rows, columns = int(height * scale + 1), int(width * scale + 1)
        level = _shrink(sums, np.array([[0, 0, width, height]]), rows, columns)[0]
        level = np.pad(level, [(0, rows % 2), (0, STRIP), (0, 0)], "edge")
        for left in range(0, columns - RIM, STRIP):
            strips.append(level[:, left : left + STRIP + RIM])
            origins += [(scale, left, y, columns - left, rows - y) for y in range(0, rows, 2)]
    if not strips:
        return np.zeros((0, 4)), np.zeros((0, 5))
    column = np.concatenate([*strips, np.zeros((RUN + RIM, STRIP + RIM, channels), np.float32)])
    runs = [network(column[None, y : y + RUN + RIM]) for y in range(0, 2 * len(origins), RUN)]
    out = np.concatenate([np.asarray(run)[0] for run in runs])[: len(origins)]
    y, x = np.nonzero(out[..., 4] >= THRESHOLDS["pnet"])
    scales, lefts, tops, columns_left, rows_left = np.array(origins)[y].T
    inside, out = np.minimum(columns_left - 2 * x, rows_left) > RIM, out[y, x]
    near = np.stack([lefts + 2 * x, tops], 1)
    near, far = (np.floor((near + offset) / scales[:, None]) for offset in (1, WINDOW))
    boxes = np.hstack([near, far - near])
    levels = (np.flatnonzero(inside & (scales == scale)) for scale in _scales(min(height, width)))
    kept = np.hstack([own[survivors(boxes[own], out[own, 4], LEVEL_OVERLAP)] for own in levels])
    return boxes[kept], out[kept]


def _judge(name: str, network: Network, sums: Sums, boxes: Boxes) -> tuple[Boxes, np.ndarray]:
    """The boxes that the second or the third network passes, and its output for each."""
    side, batch = STAGES[name][1], BATCHES[name]
    # Boxes count pixels from 1 here, and include both ends.
    near, far = (corner.astype(int) for corner in corners(boxes))
    near = near.clip(1) - 1
    sizes = far.clip(max=(sums.shape[1] - 1, sums.shape[0] - 1)) - near
    visible = sizes.min(1) > 0
    boxes, areas = boxes[visible], np.hstack([near, sizes])[visible]
    groups = (np.resize(areas[i : i + batch], (batch, 4)) for i in range(0, len(areas), batch))
    outputs = [network(_shrink(sums, group, side, side)) for group in groups]
    out = np.concatenate([np.zeros((0, 5)), *outputs])[: len(boxes)]
    return boxes[out[:, 4] > THRESHOLDS[name]], out[out[:, 4] > THRESHOLDS[name]]


def _moved(boxes: Boxes, out: Float[np.ndarray, "boxes 5"], extra: int) -> Boxes:
    """Move the corners by a network's offsets, in the box's sizes plus `extra` pixels."""
    corner, size = np.split(boxes, 2, 1)
    near, far = (out[:, i : i + 2] * (size + extra) for i in (0, 2))
    return np.hstack([corner + near, size + far - near])


def _squared(boxes: Boxes) -> Boxes:
    corner, size = np.split(boxes, 2, 1)
    side = size.max(1, keepdims=True)
    return np.hstack([corner + (size - side) / 2, side, side])


def _outermost(boxes: Boxes, scores: Float[np.ndarray, " boxes"]) -> list[int]:
    """Suppression by the share of the smaller box, which also removes a box inside another."""
    kept: list[int] = []
    areas = boxes[:, 2:].prod(1)
    covered = shared_areas(boxes, boxes) > MOST_OVERLAP * np.minimum(areas[:, None], areas)
    for box in np.argsort(-scores):
        if not covered[box, kept].any():
            kept.append(box)
    return kept


@partial(programs.jit, static_argnames="name")
def _run(name: str, params: Any, pictures: Float[Array, "n height width channels"]) -> Array:
    if pictures.shape[-1] == 1:  # three equal channels, at a third of the work
        kernel = params["layer0"]["kernel"].sum(2, keepdims=True)
        params = {**params, "layer0": {**params["layer0"], "kernel": kernel}}
    return jax.numpy.asarray(STAGES[name][0].apply({"params": params}, pictures))


def _read(folder: Path, name: str) -> list[np.ndarray]:
    if (path := folder / f"{name}.npz").exists():
        with np.load(path) as file:
            return list(file.values())
    if (path := folder / f"{name}.lz4").exists():
        if digest(path) != PACKAGED[name]:
            raise InputError(
                f"{path.name} is a pickle, and not mtcnn 1.0.0's; save it as {name}.npz"
            )
        # Left to unpack the file itself, joblib prints a traceback on Python 3.13.
        return list(joblib.load(io.BytesIO(lz4.frame.decompress(path.read_bytes()))))
    raise InputError(f"has no {name}.npz or {name}.lz4")


def load_networks(folder: Path) -> dict[str, Network]:
    """`pnet`, `rnet` and `onet`, from a folder with their arrays. They are differentiable."""
    weights = {name: jax.device_put(parameters(name, _read(folder, name))) for name in STAGES}
    return {name: partial(_run, name, weights[name]) for name in STAGES}


def load(folder: Path) -> Detect:
    """The whole cascade, from a folder with its networks' arrays."""
    networks = load_networks(folder)

    def detect(picture: Picture) -> Detections:
        sums = np.atleast_3d(cv2.integral(np.ascontiguousarray(picture), sdepth=cv2.CV_32S))
        boxes, out = _propose(networks["pnet"], sums)
        for name, extra in (("rnet", 0), ("onet", 1)):
            kept = survivors(boxes, out[:, 4], MOST_OVERLAP)
            squares = _squared(_moved(boxes[kept], out[kept], extra))
            boxes, out = _judge(name, networks[name], sums, squares)
        boxes = _moved(boxes, out, 1)
        best = _outermost(boxes + np.array([0, 0, 1, 1]), out[:, 4])
        return Detections(boxes[best], out[best, 4])

    return detect
