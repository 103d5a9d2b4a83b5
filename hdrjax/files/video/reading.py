"""Decoding a video file, and refusing one that is damaged."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from hdrjax.colour.encodings import is_named
from hdrjax.colour.video_signals import LUMA_WEIGHTS, Coding, Planes
from hdrjax.core.errors import InputError
from hdrjax.files.clips import Clip, Stamp
from hdrjax.files.disk import blaming
from hdrjax.files.formats import check_size, recognise
from hdrjax.files.video import frames, spheres

T = TypeVar("T")
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,yuv4mpegpipe"
"""FFmpeg's other formats include playlists, which would have it open other files and addresses."""
STATE_THEIR_LENGTH = ("mov", "matroska")
"""FFmpeg only estimates the length of the others."""
SLACK = 0.1
"""The seconds, beyond one frame, by which a whole file's packets may end before its stated end."""
SEGMENT = re.compile(rb"(?s)\x1a\x45\xdf\xa3.*?\x18\x53\x80\x67\x01(\x00.{6})")
"""Matroska's signature, and later the size of all that follows, unless it was written live."""
ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__ < "19" else {}
"""Old files have tags that are not UTF-8. Later versions of PyAV let them through by themselves."""
USUAL_RATE = 25
"""The frames a second of a file that states none."""


def _as_fraction(ratio: Any) -> Fraction | None:
    """PyAV has two types for ratios, and two ways to say that one is unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    """Turn FFmpeg's errors into a line that names the file."""
    with blaming(path):
        try:
            yield
        except av.FFmpegError as error:
            raise InputError(f"is damaged, or is not a video ({error.strerror})") from error


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open a file by itself: FFmpeg would take a colon in its name for a protocol."""
    with blaming(path):
        recognise(path)
        file = path.open("rb")
    with file:
        with _damage(path):
            options = {"format_whitelist": CONTAINERS}
            container = av.open(file, "r", container_options=options, **ANY_TAGS)
        with container:
            yield container


def _promised_bytes(path: Path, container: InputContainer) -> int:
    """The least that a whole file holds, by its index or by Matroska's header."""
    last = [stream.index_entries[-1] for stream in container.streams if len(stream.index_entries)]
    with path.open("rb") as file:
        segment = SEGMENT.match(file.read(2**8))
    whole = segment.end() + int.from_bytes(segment[1]) if segment else 0
    return max([whole, *(entry.pos + entry.size for entry in last)])


def _decoded(
    container: InputContainer, video: av.VideoStream, period: float
) -> Iterator[av.VideoFrame]:
    """FFmpeg hides what it cannot decode, and takes a file that was cut short for a whole one."""
    end, count, has_begun = 0.0, 0, False
    for packet in container.demux():
        if packet.is_corrupt:
            raise InputError(f"is damaged or cut short, at {end:.1f} s")
        if packet.pts is not None:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not video:
            continue
        count += packet.size > 0
        # A recording of a broadcast begins between two key frames.
        if has_begun := has_begun or packet.is_keyframe:
            for frame in video.decode(packet):
                if frame.is_corrupt or getattr(frame, "decode_error_flags", False):
                    raise InputError(f"is damaged, at {frame.time or 0:.1f} s")
                yield frame
    stated = (container.duration or 0) / av.time_base
    is_short = (
        container.format.name.startswith(STATE_THEIR_LENGTH) and end + period + SLACK < stated
    )
    if is_short and not 0 < video.frames <= count:  # a phone's trim may run past its last frame
        raise InputError(f"is cut short: it ends at {end:.1f} s of {stated:.1f}")


def _orientation(matrix: list[int] | None) -> int:
    """From a display matrix to EXIF's number for the nearest quarter turn and mirror."""
    a, b, _, c, d, *_ = matrix or (1, 0, 0, 0, 1)
    is_turned = abs(b) > abs(a)
    across, down = (c, b) if is_turned else (a, d)
    return 4 * is_turned + [[1, 2], [4, 3]][down < 0][across < 0]


def _stamped(
    decoded: Iterable[av.VideoFrame], stamps: deque[Stamp], period: int, avi_start: int | None
) -> Iterator[av.VideoFrame]:
    """The same frames, with a stamp noted for each. One with no usable time follows the last.

    An AVI file has times of decoding only, which count from `avi_start`.
    """
    last = None
    for frame in decoded:
        start = frame.pts if avi_start is None else frame.dts and frame.dts - avi_start
        if start is None or (last and start <= last.start):
            start = last.start + last.duration if last else 0
        last = Stamp(start, frame.duration or period, bytes(frame.side_data.get("A53_CC", b"")))
        stamps.append(last)
        yield frame


def _coding_of(frame: av.VideoFrame) -> Coding | None:
    """That of HDR which can be read as `Planes`."""
    encoding, matrix = frames.encoding_of(frame), frames.matrix_of(frame)
    is_even = frame.height % 2 == frame.width % 2 == 0
    if not (encoding.is_hdr and is_even and matrix in LUMA_WEIGHTS) or frame.format.is_rgb:
        return None
    return Coding(encoding.primaries, "pq" if is_named(encoding.transfer, "pq") else "hlg", matrix)


def first_video(container: InputContainer) -> av.VideoStream:
    """The track that is converted. A cover picture does not count."""
    pictures = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not pictures or pictures[0].codec_context is None:
        raise InputError("has no video that can be decoded")
    return pictures[0]


def _read(path: Path, container: InputContainer, stack: ExitStack) -> Clip:
    video = first_video(container)
    if (stored := path.stat().st_size) < (promised := _promised_bytes(path, container)):
        raise InputError(f"is cut short: it has {stored:,} bytes of {promised:,}")
    video.codec_context.thread_type = "AUTO"
    video.codec_context.options = {"err_detect": "explode"}
    rate = _as_fraction(video.average_rate or video.guessed_rate) or Fraction(USUAL_RATE)
    time_base = _as_fraction(video.time_base) or 1 / rate
    decoded = _decoded(container, video, float(1 / rate))
    if (first := next(decoded, None)) is None:
        raise InputError("has no frames")
    check_size(*(size := (first.height, first.width)))
    is_hdr, coding = frames.encoding_of(first).is_hdr, _coding_of(first)
    if first.side_data.get("DOVI_METADATA") is not None and not is_hdr:
        raise InputError("is Dolby Vision with no HDR10 or HLG picture, which cannot be read")
    turn: Any = first.side_data.get("DISPLAYMATRIX")
    display_matrix = None if turn is None else np.frombuffer(turn, np.int32).tolist()
    orientation = _orientation(display_matrix)
    stamps: deque[Stamp] = deque()

    def each(convert: Callable[[av.VideoFrame], T]) -> Generator[T, None, None]:
        period = max(round(1 / (rate * time_base)), 1)
        avi_start = (first.dts or 0) if container.format.name == "avi" else None
        stamped = _stamped(chain([first], decoded), stamps, period, avi_start)
        with _damage(path):
            yield from map(convert, frames.progressive(stamped))

    images = stack.enter_context(closing(each(lambda x: frames.image_of(x, size, orientation))))
    planes = stack.enter_context(closing(each(lambda x: Planes(*frames.planes_of(x, size)))))
    return Clip(
        path,
        images,
        iter(stamps.popleft, None),
        time_base,
        rate,
        length=video.frames or round((container.duration or 0) / av.time_base * rate) or None,
        is_hdr=is_hdr,
        planes=coding and planes,
        coding=coding,
        pixel_aspect=_as_fraction(video.sample_aspect_ratio),
        display_matrix=display_matrix,
        orientation=orientation,
        stereo_mode=spheres.stereo_mode_of(first),
    ).on_sphere(spheres.sphere_of(first))


@contextmanager
def open_video(path: Path) -> Iterator[Clip]:
    """A file's first video track. Damage is found, and refused, as its frames are drawn."""
    with open_container(path) as container, ExitStack() as stack:
        with _damage(path):
            clip = _read(path, container, stack)
        yield clip
