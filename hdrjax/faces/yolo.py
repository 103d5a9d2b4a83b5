"""YOLOv3 for one class, from Darknet's weights or from ONNX. Its `.cfg` gives the anchors."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.on_host import as_rgb
from hdrjax.core.errors import InputError
from hdrjax.faces import darknet
from hdrjax.faces.darknet_files import Section, read_sections
from hdrjax.faces.exported import Graph
from hdrjax.faces.scores import Detect, Detections, Picture
from hdrjax.faces.suppression import surest
from hdrjax.files.disk import blaming

USUAL_SIDE, MOST_OVERLAP, GREY = 416, 0.45, 128
"""Darknet's input, its suppression, and what it puts around a picture of another shape."""
NUMBERS = 6
"""For each anchor of a cell: x, y, width, height, and the chances of an object and of a face."""
MOST_STRETCH = 30.0
"""In ln. A box's size stays finite, whatever the network says."""

Input = Float[np.ndarray | Array, "height width 3"]
RawHead = Float[np.ndarray | Array, "rows columns numbers"]


class Head(NamedTuple):
    """A `[yolo]` layer. A box's centre lies in a span of `reach` cells, around its own cell."""

    anchors: Float[np.ndarray, "anchors 2"]
    reach: float


class Network(NamedTuple):
    """`boxes` takes RGB in [0, 1] of that width and height, and gives boxes with their scores."""

    size: tuple[int, int]
    boxes: Callable[[Input], Float[Array, "boxes 5"]]


def _head(layer: Section) -> Head:
    if layer.whole("classes", 1) != 1 or layer.whole("new_coords", 0):
        raise InputError("[yolo] must have classes=1, and no new_coords")
    sides = layer.numbers("anchors")
    mask = np.array(layer.numbers("mask", *range(len(sides) // 2)), int)
    if len(sides) % 2 or min(sides) <= 0 or mask.min() < 0 or mask.max() >= len(sides) // 2:
        raise InputError("[yolo] needs a width and a height for each anchor of its mask")
    return Head(np.reshape(sides, (-1, 2))[mask], layer.numbers("scale_x_y", 1)[0])


@jax.jit
def _decode(raws: Sequence[RawHead], heads: Sequence[Head], size: tuple[int, int]) -> Array:
    found = []
    for raw, (anchors, reach) in zip(raws, heads, strict=True):
        rows, columns, numbers = raw.shape
        if numbers != NUMBERS * len(anchors):
            raise InputError(f"has a head of {numbers} filters for {len(anchors)} anchors")
        raw = raw.reshape(rows, columns, -1, NUMBERS)
        squashed = jax.nn.sigmoid(raw)
        middles = np.dstack(np.meshgrid(range(columns), range(rows)))[:, :, None] + 0.5
        cell = jnp.array(size) / np.array([columns, rows])
        centres = (middles + reach * (squashed[..., :2] - 0.5)) * cell
        sizes = jnp.exp(jnp.minimum(raw[..., 2:4], MOST_STRETCH)) * anchors
        scores = squashed[..., 4:5] * squashed[..., 5:]
        found.append(jnp.concatenate([centres - sizes / 2, sizes, scores], -1).reshape(-1, 5))
    return jnp.concatenate(found)


def _as_raw_head(output: np.ndarray, anchors: int) -> RawHead:
    """Exporters put the anchors and their numbers before the cells, after them, or around them."""
    depth = anchors * NUMBERS
    match output.shape:
        case (1, first, _, _) if first == depth:
            return output[0].transpose(1, 2, 0)
        case (1, first, rows, columns, last) if (first, last) == (anchors, NUMBERS):
            return output[0].transpose(1, 2, 0, 3).reshape(rows, columns, depth)
        case (1, rows, columns, *rest) if rest in ([depth], [anchors, NUMBERS]):
            return output.reshape(rows, columns, depth)
    raise InputError(f"has an output of shape {output.shape}, not a raw YOLOv3 head for one class")


def _exported(path: Path, heads: list[Head], stated_size: tuple[int, int]) -> Network:
    graph = Graph(path)
    size, count = graph.size or stated_size, len(graph.outputs)
    if len(heads) == 1 and not len(heads[0].anchors) % count:  # one list, for all heads in turn
        heads = [heads[0]._replace(anchors=own) for own in np.split(heads[0].anchors, count)]
    if len(heads) != count:
        raise InputError(f"has {count} outputs, not a raw YOLOv3 head for each of its .cfg's")
    # Outputs come in any order. The fewer cells one has, the larger its anchors are.
    heads = sorted(heads, key=lambda head: -head.anchors.prod(1).mean())

    def boxes(picture: Input) -> Array:
        outputs = sorted(graph(np.asarray(picture)).values(), key=np.size)
        raws = [_as_raw_head(x, len(head.anchors)) for x, head in zip(outputs, heads, strict=True)]
        return _decode(raws, heads, size)

    return Network(size, boxes)


def load_network(path: Path) -> Network:
    """From `FILE.weights`, with which it is differentiable, or from `FILE.onnx`."""
    if not (cfg := path.with_suffix(".cfg")).exists():
        raise InputError(f"needs {cfg.name} beside it: Darknet's description, with the anchors")
    sections = read_sections(cfg)
    net = next((section for section in sections if section.kind == "net"), Section("net", {}))
    layers = [section for section in sections if section is not net]
    with blaming(cfg):
        size = width, height = net.whole("width", USUAL_SIDE), net.whole("height", USUAL_SIDE)
        if not (heads := [_head(layer) for layer in layers if layer.kind == "yolo"]):
            raise InputError("has no [yolo] section")
    if path.suffix.lower() == ".onnx":
        return _exported(path, heads, size)
    channels = net.whole("channels", 3)
    raw_heads = darknet.load(path, layers, (height, width, channels))

    def boxes(rgb: Input) -> Array:
        return _decode(raw_heads(rgb if channels == 3 else rgb.mean(2, keepdims=True)), heads, size)

    return Network(size, boxes)


def load(path: Path) -> Detect:
    """The picture keeps its shape, in the middle of a grey input, as in Darknet."""
    network = load_network(path)

    def detect(picture: Picture) -> Detections:
        own, whole = np.array(picture.shape[1::-1]), np.array(network.size)
        fitted = np.maximum(np.round(own * (whole / own).min()), 1).astype(int)
        (left, top), (width, height) = ((whole - fitted) // 2).tolist(), fitted.tolist()
        canvas = np.full((*whole[::-1], *picture.shape[2:]), GREY, np.uint8)
        canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
        found = np.asarray(network.boxes(as_rgb(canvas) / np.float32(255)), float)
        boxes = (found[:, :4] - (left, top, 0, 0)) * np.tile(own / fitted, 2)
        return surest(boxes, found[:, 4], MOST_OVERLAP)

    return detect
