"""Carrying a video's sound, subtitles, chapters and tags over to another file."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from hdrjax.core.errors import InputError
from hdrjax.files.video.reading import first_video

Convert = Callable[[Any], Iterable[Any]]
"""From one of a track's packets to those that are written. The last is empty."""
TEXT_CODECS = {"mp4": "mov_text", "mov": "mov_text", "matroska": "ass", "webm": "webvtt"}
"""What subtitles are converted to, by container."""
LONGEST_TEXT = 2**16 - 1
"""In bytes, of one subtitle in MP4."""
SAMPLE_RATE, BITS_A_CHANNEL = 48_000, 128_000
"""Of sound that the new file cannot hold as it is."""
UNPLAYABLE_IN_MP4 = ("pcm", "vorbis", "mp2")
"""FFmpeg writes these there, but browsers and phones stay silent."""
_OF_THE_OLD_FILE = "encoder|.*brand|minor_|duration|bps|number_of_|_statistics|vendor|stereo|alpha"
"""How the names of tags begin that would be untrue of the new file."""
_LOCATION = ".*(location|gps|xyz)"


def _kept_tags(tags: Mapping[str, str], *, keep_location: bool) -> dict[str, str]:
    dropped = _OF_THE_OLD_FILE if keep_location else f"{_OF_THE_OLD_FILE}|{_LOCATION}"
    return {name: text for name, text in tags.items() if not re.match(dropped, name.lower())}


def _holds(kind: str, stream: Any) -> bool:
    """Muxers claim codecs that they then refuse, so the only way to know is to try."""
    if kind == "mp4" and stream.codec_context.name.startswith(UNPLAYABLE_IN_MP4):
        return False
    try:
        with av.open(io.BytesIO(), "w", kind) as trial:
            trial.add_stream_from_template(stream)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def _copied(stream: Any, output: OutputContainer) -> tuple[Any, Convert]:
    return output.add_stream_from_template(stream), lambda packet: [packet] if packet.size else []


def _encoded_sound(stream: Any, output: OutputContainer) -> tuple[Any, Convert]:
    codec = "libopus" if output.format.name == "webm" else "aac"
    channels = stream.codec_context.channels
    target: Any = output.add_stream(codec, SAMPLE_RATE)
    target.codec_context.layout = f"{channels}c"
    target.codec_context.bit_rate = BITS_A_CHANNEL * channels

    def convert(packet: Any) -> list[Any]:
        sounds = [*packet.decode(), *([] if packet.size else [None])]
        return [new for sound in sounds for new in target.encode(sound)]

    return target, convert


def _joined(lines: list[Any], start: int, stop: int) -> Any:
    """MP4's timed text is a length, the words, and any styles, which joining would misplace."""
    content, *others = (bytes(line) for line in lines)
    if others:
        texts = (line[2 : 2 + int.from_bytes(line[:2])] for line in (content, *others))
        words = b"\n".join(texts)[:LONGEST_TEXT]
        content = len(words).to_bytes(2) + words
    packet = av.Packet(content)
    packet.pts, packet.dts, packet.duration = start, start, stop - start
    packet.time_base = lines[0].time_base
    return packet


def _in_turn(convert: Convert) -> Convert:
    """MP4 shows one subtitle at a time, and would delay any that overlap, and all after them."""
    showing: list[Any] = []
    now = 0

    def shown_until(until: Any) -> Iterator[Any]:
        nonlocal now
        while showing and now < until:
            stop = min(until, *(line.pts + line.duration for line in showing))
            yield _joined(showing, now, stop)
            now, showing[:] = stop, [line for line in showing if line.pts + line.duration > stop]
        now = max(now, until)

    def joined(packet: Any) -> Iterator[Any]:
        for line in convert(packet):
            yield from shown_until(line.pts)
            if line.pts + (line.duration or 0) > now:
                showing.append(line)
        if not packet.size:
            yield from shown_until(math.inf)

    return joined


def _encoded_text(stream: Any, output: OutputContainer) -> tuple[Any, Convert]:
    decoder = stream.codec_context
    if not decoder.codec.text_sub:
        raise InputError("cannot hold the clip's subtitles, which are pictures; write a .mkv")
    decoder.open(strict=False)
    target: Any = output.add_stream(TEXT_CODECS[output.format.name], time_base=stream.time_base)
    target.codec_context.subtitle_header = decoder.subtitle_header

    def convert(packet: Any) -> list[Any]:
        if not (subtitle := packet.size and decoder.decode2(packet)):
            return []
        new = target.codec_context.encode_subtitle(subtitle)
        new.pts, new.duration, new.time_base = packet.pts, packet.duration, packet.time_base
        if decoder.name == "cc_dec":  # a caption is given when it is cleared, with its own times
            new.pts = round(subtitle.pts / av.time_base / packet.time_base)
            new.duration = round(subtitle.end_display_time / 1000 / packet.time_base)
        new.dts = new.pts
        return [new]

    return target, _in_turn(convert) if target.codec_context.name == "mov_text" else convert


class Tracks:
    """All but the pictures. What the new file cannot hold as it is, is converted."""

    def __init__(
        self, path: Path, source: InputContainer, output: OutputContainer, *, keep_location: bool
    ) -> None:
        self._output, self._targets = output, {}
        kept_tags = partial(_kept_tags, keep_location=keep_location)
        output.metadata.update(kept_tags(source.metadata))
        output.streams.video[0].metadata.update(kept_tags(first_video(source).metadata))
        output.set_chapters(source.chapters())
        for stream in (*source.streams.audio, *source.streams.subtitles):
            if stream.codec_context is None:
                track = f"{path}: {stream.type} track {stream.index}"
                warnings.warn(f"{track} is of an unknown kind, and is left out", stacklevel=2)
                continue
            encoded = _encoded_sound if stream.type == "audio" else _encoded_text
            add = _copied if _holds(output.format.name, stream) else encoded
            target, _ = self._targets[stream.index] = add(stream, output)
            target.metadata.update(kept_tags(stream.metadata))
            target.disposition = stream.disposition
        for font in source.streams.attachments if output.format.name == "matroska" else ():
            output.add_stream_from_template(font)
        # A packet's time tells when to pause, so the video's are read too.
        self._packets: Iterator[Any] = source.demux()
        self._reached = -math.inf

    def copy_until(self, seconds: float) -> None:
        """Write them in step with the video, so that neither waits in memory."""
        while self._reached < seconds and (packet := next(self._packets, None)) is not None:
            if packet.stream.type == "video" and packet.dts is not None:
                self._reached = float(packet.dts * packet.time_base)
            if packet.stream.index in self._targets:
                target, convert = self._targets[packet.stream.index]
                for new in convert(packet):
                    new.stream = target
                    self._output.mux(new)
