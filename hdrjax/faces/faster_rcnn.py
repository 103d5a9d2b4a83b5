"""Faster R-CNN from ONNX, in the forms that torchvision and py-faster-rcnn give it."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Float

from hdrjax.colour.on_host import as_rgb
from hdrjax.core.errors import InputError
from hdrjax.faces.exported import Graph
from hdrjax.faces.scores import Detect, Detections, Picture
from hdrjax.faces.suppression import surest

MOST_OVERLAP, SHORT_SIDE, LONGEST_SIDE = 0.3, 600, 1000
"""py-faster-rcnn's suppression, and the size at which it tests."""
BGR_MEANS = np.array([102.9801, 115.9465, 122.7717], np.float32)
"""What py-faster-rcnn subtracts from a picture's codes."""
MOST_STRETCH = float(np.log(LONGEST_SIDE))
"""In ln. By so much a region of one pixel already fills the picture."""
FACE = 1
"""The class after the background."""


def _found(
    corners: Float[np.ndarray, "boxes 4"], scores: Float[np.ndarray, " boxes"], scale: np.ndarray
) -> Detections:
    near, far = np.split(corners / np.tile(scale, 2), 2, 1)
    return surest(np.hstack([near, far - near]), scores, MOST_OVERLAP)


def _like_torchvision(graph: Graph, picture: Picture) -> Detections:
    """From RGB in [0, 1] to corners, scores and perhaps labels, under any names."""
    own = picture.shape[1::-1]
    size = graph.size or own
    outputs = graph(as_rgb(cv2.resize(picture, size)) / np.float32(255))
    labels = [name for name, x in outputs.items() if x.dtype.kind != "f" or "label" in name]
    floats = sorted((x for name, x in outputs.items() if name not in labels), key=np.ndim)
    if len(floats) != 2 or floats[1].shape != (*floats[0].shape, 4):
        shapes = ", ".join(f"{name} {array.shape}" for name, array in outputs.items())
        raise InputError(f"must return boxes (n, 4) and scores (n), not {shapes}")
    scores, corners = floats
    for name in labels:
        if outputs[name].shape == scores.shape and "num" not in name:
            scores = np.where(outputs[name] > FACE, 0, scores)
    return _found(corners.reshape(-1, 4), scores.ravel(), np.divide(size, own))


def _like_caffe(graph: Graph, regions: str, picture: Picture) -> Detections:
    """From `data` and `im_info` to `cls_prob`, and `bbox_pred`, which moves the regions."""
    own = np.array(picture.shape[1::-1])
    zoom = min(SHORT_SIDE / own.min(), LONGEST_SIDE / own.max())
    width, height = size = graph.size or np.maximum(np.round(own * zoom), 1).astype(int).tolist()
    bgr = cv2.resize(as_rgb(picture)[..., ::-1] - BGR_MEANS, size)
    info = np.array(
        [height, width, height / own[1]], np.float32, ndmin=graph.other_inputs["im_info"]
    )
    outputs = graph(bgr, im_info=info)
    near, far = np.split(outputs[regions].reshape(-1, outputs[regions].shape[-1])[:, -4:], 2, 1)
    if (outputs["cls_prob"].size, outputs["bbox_pred"].size) != (2 * len(near), 8 * len(near)):
        raise InputError("must have two classes, the background and the face")
    shifts, stretches = outputs["bbox_pred"].reshape(-1, 2, 2, 2)[:, FACE].swapaxes(0, 1)
    sides = far - near + 1  # a region includes both of its ends
    centres = near + sides * (0.5 + shifts)
    reach = sides * np.exp(np.minimum(stretches, MOST_STRETCH)) / 2
    corners = np.hstack([centres - reach, centres + reach]).clip(0, np.tile(size, 2))
    return _found(corners, outputs["cls_prob"].reshape(-1, 2)[:, FACE], size / own)


def _with_regions(path: Path) -> tuple[Graph, str]:
    """The graph with one more output, the regions that it pools, and that output's name."""
    import onnx

    model = onnx.load(path)
    nodes = model.graph.node
    names = [name for node in nodes for name in node.output if name == "rois"]
    names = names or [node.input[1] for node in nodes if node.op_type in ("MaxRoiPool", "RoiAlign")]
    if len(names) != 1:
        raise InputError("bbox_pred only moves regions; export those too, as the output rois")
    model.graph.output.append(onnx.ValueInfoProto(name=names[0]))
    return Graph(model.SerializeToString()), names[0]


def load(path: Path) -> Detect:
    """The graph's inputs tell which form it has."""
    graph = Graph(path)
    if not graph.other_inputs:
        return partial(_like_torchvision, graph)
    if [*graph.other_inputs] != ["im_info"] or not {"bbox_pred", "cls_prob"} <= {*graph.outputs}:
        raise InputError("must take an image alone, or with im_info give bbox_pred and cls_prob")
    graph, regions = (graph, "rois") if "rois" in graph.outputs else _with_regions(path)
    return partial(_like_caffe, graph, regions)
