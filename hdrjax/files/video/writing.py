"""Encoding a clip, with the times, the shape and the other tracks of the one that it came from."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange

from hdrjax.colour import h273
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import as_rgb, with_depth
from hdrjax.colour.video_signals import Planes, hdr_codes
from hdrjax.core import executor
from hdrjax.core.cpu import return_free_memory
from hdrjax.core.errors import InputError
from hdrjax.files.clip_settings import ENCODERS, Settings, state_light_levels
from hdrjax.files.clips import Clip
from hdrjax.files.disk import blaming, drafting
from hdrjax.files.formats import as_stored
from hdrjax.files.video import frames
from hdrjax.files.video.reading import open_container
from hdrjax.files.video.tracks import Tracks

SMALLEST_SIDE = 16
"""Of a frame, for x265."""
FEWEST_TO_REORDER = 3
"""With B-frames, x265 gives a clip of fewer frames random times of decoding."""
FASTEST_AV1 = Fraction(240)
"""The most frames a second that SVT-AV1 may be told of. Frames keep their own times anyway."""
TIDY_INTERVAL = 32
"""Free memory is returned once in so many frames, or a long clip would come to hold more."""
MUXER_OPTIONS = {
    "mp4": {"movflags": "+write_colr"},
    "mov": {"movflags": "+write_colr"},
    "matroska": {"write_crc32": "0"},  # the light levels are put in afterwards
}


def _open(file: BinaryIO, settings: Settings, original: InputContainer | None) -> OutputContainer:
    """The times of a broadcast or a camcorder are those of a clock, so they are moved to 0."""
    options = MUXER_OPTIONS.get(settings.container, {})
    if original and original.format.flags & av.format.Flags.ts_discont.value:
        options = options | {"output_ts_offset": f"{-(original.start_time or 0)}us"}
    return av.open(file, "w", settings.container, container_options=options)


def _close_anyhow(output: OutputContainer) -> None:
    """After a failure, which a second one must not hide."""
    with suppress(av.FFmpegError, OSError):
        output.close()


def _add_video(
    output: OutputContainer, first: av.VideoFrame, source: Clip, settings: Settings
) -> av.VideoStream:
    if min(first.width, first.height) < SMALLEST_SIDE:
        raise InputError(f"a video's sides are at least {SMALLEST_SIDE} pixels")
    name, options = ENCODERS[settings.codec], settings.encoder_options()
    rate = min(source.rate, FASTEST_AV1) if settings.codec == "av1" else source.rate
    stream = output.add_stream(name, rate, options, time_base=source.time_base)
    assert isinstance(stream, av.VideoStream)
    encoder = stream.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, first.format.name
    encoder.thread_type, encoder.color_range = "AUTO", ColorRange.MPEG
    encoder.color_primaries = encoder.colorspace = (
        h273.BT2020 if settings.transfer else frames.BT709
    )
    encoder.color_trc = {"pq": h273.PQ, "hlg": h273.HLG, None: frames.BT709}[settings.transfer]
    if source.pixel_aspect:
        encoder.sample_aspect_ratio = source.pixel_aspect
    if settings.codec == "hevc" and settings.container != "matroska":
        encoder.codec_tag = "hvc1"  # Apple's players take no other
    stream.set_display_matrix(source.display_matrix)
    return stream


def _write(
    pictures: Iterator[av.VideoFrame], source: Clip, settings: Settings, levels: np.ndarray | None
) -> None:
    """`levels` are read once all pictures have been drawn. Only their source names their faults."""
    opening, path = list(islice(pictures, FEWEST_TO_REORDER)), settings.path
    if source.has_captions:
        warnings.warn(f"{source.path}: its closed captions (CEA-608) are left out", stacklevel=2)
    with ExitStack() as stack:
        original = (
            None if source.path.is_dir() else stack.enter_context(open_container(source.path))
        )
        with blaming(path, av.FFmpegError):
            file = stack.enter_context(drafting(path))
            output = _open(file, settings, original)
            stack.callback(_close_anyhow, output)
            stream = _add_video(output, opening[0], source, settings)
            if len(opening) < FEWEST_TO_REORDER:
                stream.codec_context.max_b_frames = 0
            keep = settings.keep_location
            tracks = original and Tracks(source.path, original, output, keep_location=keep)
        durations: dict[int | None, int] = {}
        for count, picture in enumerate(chain(opening, pictures, [None]), 1):
            if count % TIDY_INTERVAL == 0:
                return_free_memory()
            if picture is not None:
                picture.pts, durations[picture.pts] = next(source.times)
                picture.time_base = source.time_base
            with blaming(path, av.FFmpegError):
                for packet in stream.encode(picture):
                    packet.duration = durations.pop(packet.pts, 0)
                    seconds = float((packet.dts or 0) * source.time_base)
                    output.mux(packet)
                    if tracks:
                        tracks.copy_until(seconds)
        with blaming(path, av.FFmpegError):
            if tracks:
                tracks.copy_until(np.inf)
            output.close()
            file.flush()
            if levels is not None:
                state_light_levels(Path(file.name), settings.codec, *levels)
            stack.close()


def write_hdr_video(images: Iterable[Image], source: Clip, settings: Settings) -> float:
    """Write linear images for an HDR screen, with the look of their bases. Gives the peak cd/m²."""
    transfer, levels = settings.transfer or "pq", np.zeros(2)

    def encoded(image: Image) -> tuple[av.VideoFrame, np.ndarray]:
        codes, own = hdr_codes(image, settings.peak, transfer)
        planes = [as_stored(plane, source.orientation) for plane in codes]
        return frames.from_rgb(planes, is_hdr=True), own

    def measured() -> Iterator[av.VideoFrame]:
        # One worker keeps ahead of any encoder, and more would each hold frames of floats.
        for picture, own in executor.on_this_device(encoded, images, workers=1):
            np.maximum(levels, own, out=levels)
            yield picture

    _write(measured(), source, settings, levels if transfer == "pq" else None)
    return float(levels[0])


def write_video(pictures: Iterable[Image | Planes], source: Clip, settings: Settings) -> None:
    """Write an ordinary clip, from upright sRGB images or from planes as they are to be stored."""

    def encoded(picture: Image | Planes) -> av.VideoFrame:
        if isinstance(picture, Planes):
            return frames.frame_of(picture, "yuv420p")
        codes = as_rgb(with_depth(picture.on_black().pixels, np.uint16))
        planes = np.unstack(as_stored(codes, source.orientation), axis=-1)
        return frames.from_rgb(planes, is_hdr=False)

    _write(map(encoded, pictures), source, settings, None)
