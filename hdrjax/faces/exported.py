"""YOLOv3 and Faster R-CNN, from ONNX files. Both take RGB floats in [0, 1]."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from jaxtyping import Float

from hdrjax.colour.on_host import as_rgb
from hdrjax.core.errors import InputError
from hdrjax.faces.scores import Boxes, Detections, Picture
from hdrjax.faces.suppression import survivors

LEAST_SCORE = 0.5
ANCHORS = {
    32: ((116, 90), (156, 198), (373, 326)),
    16: ((30, 61), (62, 45), (59, 119)),
    8: ((10, 13), (16, 30), (33, 23)),
}
"""YOLOv3's, by the pixels in a head's cell."""


class _Graph:
    """A network of one image, whose channels come first or last, with or without a batch axis."""

    def __init__(self, path: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the benchmark has a thread for each core
        devices = {"CUDAExecutionProvider", "CPUExecutionProvider"}
        providers = [name for name in onnxruntime.get_available_providers() if name in devices]
        self._session = onnxruntime.InferenceSession(path, options, providers)
        self._input, *others = self._session.get_inputs()
        shape = self._input.shape
        if others or len(shape) not in (3, 4) or 3 not in (shape[-3], shape[-1]):
            raise InputError("must have one input, an RGB image")
        self._planar = shape[-3] == 3
        height, width = shape[-2:] if self._planar else shape[-3:-1]
        self.size = (width, height) if isinstance(width, int) and isinstance(height, int) else None

    def __call__(self, picture: Picture) -> dict[str, np.ndarray]:
        rgb = as_rgb(picture) / np.float32(255)
        rgb = np.ascontiguousarray(np.moveaxis(rgb, -1, 0) if self._planar else rgb)
        feed = {self._input.name: rgb[None] if len(self._input.shape) == 4 else rgb}
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, feed), strict=True))


def _best(boxes: Boxes, scores: Float[np.ndarray, " boxes"], overlap: float) -> Detections:
    boxes, scores = boxes[scores > LEAST_SCORE], scores[scores > LEAST_SCORE]
    kept = survivors(boxes, scores, overlap)
    return Detections(boxes[kept], scores[kept])


def _decode_head(head: np.ndarray, side: int) -> Float[np.ndarray, "boxes 5"]:
    """Boxes and scores from a raw head, which holds 6 numbers for each of a cell's 3 anchors."""
    for stride, anchors in ANCHORS.items():
        n = side // stride
        layouts = {
            (1, 18, n, n): ((3, 6, n, n), (2, 3, 0, 1)),
            (1, 3, n, n, 6): ((3, n, n, 6), (1, 2, 0, 3)),
            (1, n, n, 18): ((n, n, 3, 6), (0, 1, 2, 3)),
            (1, n, n, 3, 6): ((n, n, 3, 6), (0, 1, 2, 3)),
        }
        if head.shape in layouts:
            shape, axes = layouts[head.shape]
            raw = head.reshape(shape).transpose(axes).clip(-30, 30)
            squashed = 1 / (1 + np.exp(-raw))
            cells = np.dstack(np.meshgrid(range(n), range(n)))[:, :, None]
            centres, sizes = (cells + squashed[..., :2]) * stride, np.exp(raw[..., 2:4]) * anchors
            scores = squashed[..., 4:5] * squashed[..., 5:]
            return np.concatenate([centres - sizes / 2, sizes, scores], -1).reshape(-1, 5)
    raise InputError(f"has an output of shape {head.shape}, not a raw YOLOv3 head for one class")


def yolov3(path: Path) -> Callable[[Picture], Detections]:
    """The picture keeps its shape, in the middle of a grey square, as in Darknet."""
    graph = _Graph(path)
    side = graph.size[0] if graph.size else 416

    def detect(picture: Picture) -> Detections:
        size = np.array(picture.shape[1::-1])
        width, height = np.maximum(np.round(size * side / size.max()), 1).astype(int).tolist()
        left, top = (side - width) // 2, (side - height) // 2
        square = np.full((side, side, *picture.shape[2:]), 128, np.uint8)
        square[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
        found = np.concatenate([_decode_head(head, side) for head in graph(square).values()])
        boxes = (found[:, :4] - (left, top, 0, 0)) * np.tile(size / (width, height), 2)
        return _best(boxes, found[:, 4], 0.45)

    return detect


def faster_rcnn(path: Path) -> Callable[[Picture], Detections]:
    """The graph gives corners in its input's pixels, and a score for each box."""
    graph = _Graph(path)

    def detect(picture: Picture) -> Detections:
        size = picture.shape[1::-1]
        outputs = graph(cv2.resize(picture, graph.size) if graph.size else picture)
        floats = {k: v for k, v in outputs.items() if v.dtype.kind == "f" and "label" not in k}
        ordered = sorted(floats.values(), key=lambda array: -array.ndim)
        if len(ordered) != 2 or ordered[0].shape != (*ordered[1].shape, 4):
            shapes = ", ".join(f"{name} {array.shape}" for name, array in outputs.items())
            raise InputError(f"must return boxes (n, 4) and scores (n), not {shapes}")
        corners = ordered[0].reshape(-1, 2, 2) * np.divide(size, graph.size or size)
        boxes = np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0]])
        return _best(boxes, ordered[1].ravel(), 0.3)

    return detect
