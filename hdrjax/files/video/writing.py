"""Encoding a clip, with the times, the shape and the other tracks of the one that it came from."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange

from hdrjax.colour import h273
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import as_rgb, with_depth
from hdrjax.colour.video_signals import BT709_MATRIX, Planes, hdr_codes
from hdrjax.core.cpu import return_free_memory
from hdrjax.core.devices import on_this_device
from hdrjax.core.errors import InputError
from hdrjax.core.threads import in_threads
from hdrjax.files.clip_settings import ENCODERS, Settings, state_light_levels
from hdrjax.files.clips import Clip, Stamp
from hdrjax.files.disk import blaming, drafting
from hdrjax.files.formats import as_stored
from hdrjax.files.video import frames, spheres
from hdrjax.files.video.captions import with_captions
from hdrjax.files.video.reading import ANY_TAGS, open_container
from hdrjax.files.video.tracks import Tracks

SMALLEST_SIDE = 16
"""Of a frame, for x265."""
FEWEST_TO_REORDER = 3
"""With B-frames, x265 gives a clip of fewer frames random times of decoding."""
FASTEST_AV1 = Fraction(240)
"""The most frames a second that SVT-AV1 may be told of. Frames keep their own times anyway."""
TIDY_INTERVAL = 32
"""Free memory is returned once in so many frames, or a long clip would come to hold more."""
_OF_MP4 = {"movflags": "+write_colr", "strict": "unofficial"}
MUXER_OPTIONS = {"mp4": _OF_MP4, "mov": _OF_MP4, "matroska": {"write_crc32": "0"}}
"""MP4 is to state its colours, and its 360° tags, which FFmpeg counts as unofficial. Matroska is to
have no checksums, as the light levels are put in afterwards."""
BT709_CURVE = BT709_PRIMARIES = 1
"""Code points of ITU-T H.273."""


def _open(file: BinaryIO, settings: Settings, original: InputContainer | None) -> OutputContainer:
    """The times of a broadcast or a camcorder are those of a clock, so they are moved to 0."""
    options = MUXER_OPTIONS.get(settings.container, {})
    if original and original.format.flags & av.format.Flags.ts_discont.value:
        options = options | {"output_ts_offset": f"{-(original.start_time or 0)}us"}
    return av.open(file, "w", settings.container, container_options=options, **ANY_TAGS)


def _close_anyhow(output: OutputContainer) -> None:
    """After a failure, which a second one must not hide."""
    with suppress(av.FFmpegError, OSError):
        output.close()


def _set_up(encoder: Any, opening: list[av.VideoFrame], source: Clip, settings: Settings) -> None:
    first = opening[0]
    if min(first.width, first.height) < SMALLEST_SIDE:
        raise InputError(f"a video's sides are at least {SMALLEST_SIDE} pixels")
    encoder.options, encoder.thread_type = settings.encoder_options(), "AUTO"
    encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, first.format.name
    encoder.time_base = source.time_base
    encoder.framerate = min(source.rate, FASTEST_AV1) if settings.codec == "av1" else source.rate
    encoder.color_range = ColorRange.MPEG
    encoder.color_primaries, encoder.color_trc, encoder.colorspace = {
        "pq": (h273.BT2020, h273.PQ, h273.BT2020),
        "hlg": (h273.BT2020, h273.HLG, h273.BT2020),
        None: (BT709_PRIMARIES, BT709_CURVE, BT709_MATRIX),
    }[settings.transfer]
    if source.pixel_aspect:
        encoder.sample_aspect_ratio = source.pixel_aspect
    if len(opening) < FEWEST_TO_REORDER:
        encoder.max_b_frames = 0


def _add_video(
    output: OutputContainer, opening: list[av.VideoFrame], source: Clip, settings: Settings
) -> tuple[av.VideoStream, av.VideoCodecContext]:
    """The track and its encoder, for a clip that begins with the `opening` frames."""
    name, codec = ENCODERS[settings.codec], settings.codec
    track: Any
    if source.sphere or source.stereo_mode:
        encoder: Any = av.CodecContext.create(name, "w")
        _set_up(encoder, opening, source, settings)
        encoder.flags |= av.codec.context.Flags.global_header
        encoder.open()
        track = spheres.add_tagged_track(output, encoder, codec, source.sphere, source.stereo_mode)
    else:
        track = output.add_stream(name, time_base=source.time_base)
        _set_up(encoder := track.codec_context, opening, source, settings)
    if codec == "hevc" and settings.container != "matroska":
        track.codec_context.codec_tag = "hvc1"  # Apple's players take no other
    track.set_display_matrix(source.display_matrix)
    return track, encoder


def _encoded(
    pictures: Iterable[av.VideoFrame],
    encoder: av.VideoCodecContext,
    source: Clip,
    settings: Settings,
) -> Generator[Any, None, None]:
    """Each picture's packet, with the time and the captions that its frame had in the source."""
    stamps: dict[int | None, Stamp] = {}

    def timed(picture: av.VideoFrame) -> av.VideoFrame:
        stamp = next(source.stamps)
        picture.pts, picture.time_base = stamp.start, source.time_base
        stamps[stamp.start] = stamp
        return picture

    def encode(picture: av.VideoFrame | None) -> list[Any]:
        with blaming(settings.path, av.FFmpegError):
            return encoder.encode(picture)

    # In a thread of its own, the encoder goes on while the next frames are decoded and decided on.
    for count, packets in enumerate(in_threads(encode, chain(map(timed, pictures), [None]), 1), 1):
        if count % TIDY_INTERVAL == 0:
            return_free_memory()
        for plain in packets:
            _, duration, captions = stamps.pop(plain.pts)
            packet = with_captions(plain, captions, settings.codec) if captions else plain
            packet.duration = duration
            yield packet


def _write(
    pictures: Iterator[av.VideoFrame], source: Clip, settings: Settings, levels: np.ndarray | None
) -> None:
    """`levels` are read once all pictures have been drawn.

    Pictures are drawn outside `blaming`, so that a fault in one names the source, not the output.
    """
    opening, path = list(islice(pictures, FEWEST_TO_REORDER)), settings.path
    with ExitStack() as stack:
        is_file = not source.path.is_dir()
        original = stack.enter_context(open_container(source.path)) if is_file else None
        with blaming(path, av.FFmpegError):
            file = stack.enter_context(drafting(path))
            output = _open(file, settings, original)
            stack.callback(_close_anyhow, output)
            video, encoder = _add_video(output, opening, source, settings)
            keep = settings.keep_location
            tracks = original and Tracks(source.path, original, output, keep_location=keep)
            output.start_encoding()
        packets = _encoded(chain(opening, pictures), encoder, source, settings)
        for packet in stack.enter_context(closing(packets)):
            packet.stream, seconds = video, float((packet.dts or 0) * source.time_base)
            with blaming(path, av.FFmpegError):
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
        for picture, own in on_this_device(encoded, images, workers=1):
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
        codes = codes - (codes >> 8)  # from 65,535 to the white that FFmpeg expects
        planes = np.unstack(as_stored(codes, source.orientation), axis=-1)
        return frames.from_rgb(planes, is_hdr=False)

    _write(map(encoded, pictures), source, settings, None)
