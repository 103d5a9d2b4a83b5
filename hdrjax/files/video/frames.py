"""Between PyAV's frames and arrays. FFmpeg does the matrices, the ranges and the chroma."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import Any

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from hdrjax.colour import h273
from hdrjax.colour.encodings import Encoding
from hdrjax.colour.image import Image
from hdrjax.colour.video_signals import BT709_MATRIX, WHITE
from hdrjax.files.formats import split_alpha, upright

RGB, UNSPECIFIED, RESERVED, BT601 = 0, 2, 3, 6
"""Code points of ITU-T H.273."""
LEFT = 1
"""Where encoders say that chroma lies: on the first of its two columns."""
CAMERA_CURVES = (1, 6, 11, 12, 14, 15)
"""These name BT.709's camera curve, which no screen undoes. Browsers show such codes as sRGB."""
STANDARD_DEFINITION = (576, 1024)
"""The most rows and columns of a clip whose matrix, if it is not stated, is BT.601's."""
ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND
ACCURATE |= Interpolation.FULL_CHR_H_INT | Interpolation.FULL_CHR_H_INP
"""By default FFmpeg rounds coarsely, and repeats chroma instead of interpolating it."""
_this_thread = threading.local()


def encoding_of(frame: av.VideoFrame) -> Encoding:
    """The primaries and the curve of a frame's codes."""
    transfer = UNSPECIFIED if frame.color_trc in CAMERA_CURVES else frame.color_trc
    return h273.encoding_of(frame.color_primaries, transfer)


def matrix_of(frame: av.VideoFrame) -> int:
    """The one that is stated, or else the one that players assume."""
    if frame.format.is_rgb or frame.colorspace not in (RGB, UNSPECIFIED, RESERVED):
        return frame.colorspace
    if frame.color_primaries == h273.BT2020 or encoding_of(frame).is_hdr:
        return h273.BT2020
    is_small = np.all(np.less_equal(sorted((frame.height, frame.width)), STANDARD_DEFINITION))
    return BT601 if is_small else BT709_MATRIX


def converted(frame: av.VideoFrame, pixel_format: str, **options: Any) -> av.VideoFrame:
    """Setting a conversion up costs more than running it, so each thread keeps its own."""
    kept = vars(_this_thread).setdefault(pixel_format, VideoReformatter())
    return kept.reformat(frame, format=pixel_format, interpolation=ACCURATE, threads=1, **options)


def _deinterlaced(first: av.VideoFrame, rest: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    graph = av.filter.Graph()
    source = graph.add_buffer(None, first.width, first.height, first.format, None, first.time_base)
    fields = graph.add("bwdif", "mode=send_frame:deint=interlaced")
    graph.link_nodes(source, fields, graph.add("buffersink")).configure()
    for frame in chain([first], rest, [None]):
        graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                whole: Any = graph.pull()
                whole.colorspace, whole.color_range = first.colorspace, first.color_range
                yield whole


def progressive(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """As many frames, with no fields. The outputs are progressive, so no player would do it later.

    A broadcast may change its size, or whether it is interlaced, from one programme to the next.
    """
    for _, run in groupby(frames, lambda x: (x.width, x.height, x.format.name)):
        for frame in (rest := iter(run)):
            yield from _deinterlaced(frame, rest) if frame.interlaced_frame else [frame]


def arrays_of(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of the planes of a planar frame."""
    dtype = np.dtype(np.uint8 if frame.format.components[0].bits <= 8 else "<u2")
    return [
        np.ndarray((p.height, p.width), dtype, p, strides=(p.line_size, dtype.itemsize))
        for p in frame.planes
    ]


def frame_of(planes: Sequence[Any], pixel_format: str) -> av.VideoFrame:
    """A planar frame. If it is to have an even size, the last row and column are repeated."""
    height, width = planes[0].shape
    frame = av.VideoFrame(width + width % 2, height + height % 2, pixel_format)
    for target, plane in zip(arrays_of(frame), planes, strict=True):
        rows, columns = plane.shape
        target[:rows, :columns] = plane
        target[rows:], target[:, columns:] = target[rows - 1], target[:, columns - 1 : columns]
    return frame


def from_rgb(planes: Sequence[Any], *, is_hdr: bool) -> av.VideoFrame:
    """R', G' and B' up to `WHITE` as narrow-range 4:2:0: 10 bits in BT.2020, or 8 in BT.709."""
    red, green, blue = planes
    rgb = frame_of([green, blue, red], "gbrp16le")
    if hasattr(rgb, "chroma_location"):  # from PyAV 19 on
        rgb.chroma_location = LEFT
    return converted(
        rgb,
        "yuv420p10le" if is_hdr else "yuv420p",
        dst_colorspace="BT2020" if is_hdr else "ITU709",
        dst_color_range=ColorRange.MPEG,
    )


def image_of(frame: av.VideoFrame, size: tuple[int, int], orientation: int) -> Image:
    """Full-range RGB of a given height and width, so that video's white is the largest code."""
    components = frame.format.components
    has_alpha, is_deep = any(each.is_alpha for each in components), components[0].bits > 8
    # FFmpeg's conversions straight to packed samples are slow at 8 bits, and wrong at 16.
    pixel_format = ("gbrap" if has_alpha else "gbrp") + ("16le" if is_deep else "")
    frame.colorspace = matrix_of(frame)
    rgb = converted(frame, pixel_format, height=size[0], width=size[1])
    if is_deep:
        green, blue, red, *cover = arrays_of(rgb)
        planes = [red, green, blue]
        if not frame.format.is_rgb:
            planes = [x + (x >> 8) for x in (np.minimum(plane, WHITE) for plane in planes)]
        samples = np.dstack([*planes, *cover])
    else:
        samples = converted(rgb, "rgba" if has_alpha else "rgb24").to_ndarray()
    colours, alpha = split_alpha(upright(samples, orientation))
    return Image(np.ascontiguousarray(colours), *encoding_of(frame), alpha=alpha)


def planes_of(frame: av.VideoFrame, size: tuple[int, int]) -> list[np.ndarray]:
    """Narrow-range 10-bit 4:2:0, which is what nearly all HDR video is already."""
    frame.colorspace = matrix_of(frame)
    frame.color_range = frame.color_range or ColorRange.MPEG
    options = {"height": size[0], "width": size[1], "dst_color_range": ColorRange.MPEG}
    return arrays_of(converted(frame, "yuv420p10le", **options))
