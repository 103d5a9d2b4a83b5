"""Finding the picture inside a frame or a letterbox. It works on NumPy and on JAX arrays alike."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from hdrjax.core.shapes import AnyArray

Box = Int[np.ndarray | Array, "2 2"]
"""The picture's first row and the one after its last, then the same for its columns."""

PROBES = 48
"""How many pixels of each row or column are read."""
DEEPEST = 0.45
"""The widest border, as a share of the side. Upright video in a wide frame has bars of 0.34."""
FLAT = 1.5
"""The mean codes by which a border's outermost line may vary."""
RINGING = 12
"""The codes by which JPEG makes a border vary next to the picture."""
JPEG_BLOCK = 16
"""How many pixels that ringing reaches, where colour is stored at half the size."""
LEAST_STEP, SUDDEN = 2.5, 4
"""A picture begins with a step of so many codes, plus so many times the variation before it.
A clipped sky, unlike a border, fades out, or ends at another depth in each column."""
DARK = 32
"""Under this code a border gets no gain either way, so matching the opposite side is enough."""


class Edge(NamedTuple):
    """What lies along one side of a photo. Depths are in pixels."""

    code: Float[np.ndarray | Array, ""]
    flat_depth: Int[np.ndarray | Array, ""]
    border_depth: Int[np.ndarray | Array, ""]
    """Where a straight step ends the flat lines; 0 if none does."""


def _edge(lines: Any) -> Edge:
    """Read lines of codes, the outermost first."""
    xp = lines.__array_namespace__()
    code = lines[0].mean()
    distances = xp.abs(lines - code)
    variation = distances.mean(1)

    def leading(holds: Bool[Array, " lines"]) -> Any:
        return xp.cumsum(~holds) == 0

    # By the majority, so that subtitles on a bar do not end it.
    plain = leading((distances <= RINGING).mean(1) > 0.5)
    step = LEAST_STEP + SUDDEN * variation[:-1]
    begins = plain[:-1] & ((distances[1:] > step[:, None]).mean(1) > 0.5)
    depths = xp.arange(1, len(lines))
    depth = xp.max(depths * (begins & ((variation[0] <= FLAT) | (depths < JPEG_BLOCK))), initial=0)
    return Edge(code, leading(variation <= FLAT).sum(), depth)


def _edges(green: Any) -> tuple[Edge, Edge]:
    """The top and the bottom edge of one channel."""
    height, width = green.shape
    half = ((np.arange(PROBES // 2) + 0.5) / PROBES * width).astype(int)
    lines = green[:, np.r_[half, width - 1 - half]].astype(np.float32)
    lines *= 255 / np.iinfo(green.dtype).max if np.issubdtype(green.dtype, np.integer) else 255
    reach = int(DEEPEST * height) + 1
    return _edge(lines[:reach]), _edge(lines[::-1][:reach])


def find_picture(photo: AnyArray) -> Box:
    """Where the picture lies inside any flat borders. It has no derivative."""
    xp: Any = photo.__array_namespace__()
    green = photo[..., photo.shape[-1] // 2]
    down, across = _edges(green), _edges(green.T)

    def depth(own: Edge, opposite: Edge, adjacent: tuple[Edge, Edge]) -> Any:
        # White sky runs into a white frame with no step, as night does into a black bar.
        framed = adjacent[0].border_depth + adjacent[1].border_depth > 0
        mirrors = (framed | (own.code < DARK)) & (xp.abs(own.code - opposite.code) <= RINGING)
        reach = own.flat_depth + JPEG_BLOCK * (framed & (own.flat_depth > 0))
        borrowed = mirrors * xp.minimum(reach, opposite.border_depth)
        return xp.where(own.border_depth > 0, own.border_depth, borrowed)

    spans = [
        xp.stack([depth(first, last, adjacent), size - depth(last, first, adjacent)])
        for (first, last), adjacent, size in zip(
            (down, across), (across, down), green.shape, strict=True
        )
    ]
    box: Box = xp.stack(spans).astype(np.int32)
    return box
