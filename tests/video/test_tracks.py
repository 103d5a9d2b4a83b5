"""Times and tracks, from one file to another. No picture is computed."""

import struct

import av
import clips
import numpy as np
import pytest
from clips import MILLISECOND, chart, signal_of

from hdrjax.files.clip_settings import Settings
from hdrjax.files.clips import Sphere, Stamp
from hdrjax.files.video.frames import progressive
from hdrjax.files.video.reading import open_video
from hdrjax.files.video.writing import write_video

GREY = [chart(0.5)[:64, :64]] * 3


def copy(source, name, codec=None, **changes):
    settings = Settings(source.with_name(name), chosen_codec=codec, crf=4, speed="fastest")
    with open_video(source) as clip:
        write_video(clip.images, clip._replace(**changes), settings)
    return source.with_name(name)


def times_of(path):
    return [frame.time for frame in clips.decode(path)]


def subtitles_of(path):
    with av.open(path) as file:
        lines = [(p, x) for p in file.demux(subtitles=0) if p.size for x in p.decode()]
        return [(round(float(p.pts * p.time_base), 3), x.dialogue.decode()) for p, x in lines]


def test_a_recording_by_the_clock_starts_at_zero(tmp_path):
    source = clips.write(tmp_path / "in.ts", GREY * 4, times=range(7_000_000, 7_001_000, 40))
    assert times_of(copy(source, "out.mp4"))[:3] == pytest.approx([0, 0.04, 0.08])


def test_slow_motion_keeps_its_times_in_av1(tmp_path):
    source = clips.write(tmp_path / "in.mp4", GREY, times=[0, 2, 4], rate=500)
    assert times_of(copy(source, "out.webm")) == pytest.approx([0, 0.002, 0.004])


def test_a_trim_that_runs_past_the_last_frame_is_no_damage(tmp_path):
    source = clips.write(tmp_path / "in.mp4", GREY * 4)
    content = bytearray(source.read_bytes())
    (ticks_a_second,) = struct.unpack_from(">I", content, content.rindex(b"mdhd") + 16)
    struct.pack_into(">I", content, content.rindex(b"elst") + 16, round(0.4 * ticks_a_second))
    source.write_bytes(content)
    with av.open(source) as file:
        assert file.duration == 480_000
    assert times_of(copy(source, "out.mp4")) == pytest.approx([0, 0.04])


def test_a_tag_that_is_not_utf8_is_kept(tmp_path):
    def with_title(output, _):
        output.metadata["title"] = "Cafe!"
        return []

    source = clips.write(tmp_path / "in.mp4", GREY, add=with_title)
    source.write_bytes(source.read_bytes().replace(b"Cafe!", b"Caf\xe9!"))
    assert b"Caf\xe9!" in copy(source, "out.mkv").read_bytes()


def test_a_broadcast_that_becomes_interlaced_loses_its_combs_from_there():
    combed, plain = (np.tile(np.uint8([[50], [code]]), (8, 16)) for code in (200, 50))
    frames = [av.VideoFrame.from_ndarray(x, "gray") for x in (combed, combed, plain)]
    graph = av.filter.Graph()
    source = graph.add_buffer(None, 16, 16, frames[0].format, None, MILLISECOND)
    graph.link_nodes(source, graph.add("setfield", "tff"), graph.add("buffersink")).configure()
    graph.push(frames[1])
    frames[1] = graph.pull()
    for number, frame in enumerate(frames):
        frame.pts, frame.time_base = number, MILLISECOND
    combs = [np.ptp(frame.to_ndarray()[4:12]) > 100 for frame in progressive(frames)]
    assert combs == [True, False, False]


def test_a_track_of_captions_becomes_subtitles_at_their_own_times(tmp_path):
    def with_captions(output, _):
        stream = output.add_mux_stream("eia_608")
        # Load "Hi"; show it; clear it.
        lines = [b"\xfc\x94\x20\xfc\x94\x70\xfc\xc8\xe9", b"\xfc\x94\x2f", b"\xfc\x94\x2c"]
        packets = [av.Packet(line) for line in lines]
        for n, packet in enumerate(packets):
            packet.stream, packet.time_base, packet.duration = stream, MILLISECOND, 40
            packet.pts = packet.dts = 40 * n
        return packets

    out = copy(clips.write(tmp_path / "in.mov", GREY, add=with_captions), "out.mp4")
    assert [(time, words[-2:]) for time, words in subtitles_of(out)] == [(0.04, "Hi")]


def test_subtitles_that_overlap_keep_their_times_in_mp4(tmp_path):
    def with_lines(output, _):
        stream = output.add_mux_stream("subrip")
        lines = [av.Packet(words.encode()) for words in ("Café", "Hello", "Bye")]
        for line, start, duration in zip(lines, (0, 20, 90), (70, 20, 10), strict=True):
            line.stream, line.time_base, line.duration = stream, MILLISECOND, duration
            line.pts = line.dts = start
        return lines

    out = copy(clips.write(tmp_path / "in.mkv", GREY, add=with_lines), "out.mp4")
    said = subtitles_of(out)
    assert said == [(0, "Café"), (0.02, "Café\nHello"), (0.04, "Café"), (0.09, "Bye")]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "h264"), ("a.mkv", "hevc"), ("a.webm", "av1")]
)
def test_each_frame_keeps_its_closed_captions(tmp_path, name, codec):
    said = [b"\xfc\x94\x20", b"", b"\xfcHi\xfa\0\0" * 10, b"\xfe\0\0\0\0\1", b"\xfc\x94\x2f"]
    stamps = iter(Stamp(640 * n, 640, captions) for n, captions in enumerate(said))
    source = copy(clips.write(tmp_path / "in.mp4", GREY[:1] * 5), "cc.mp4", stamps=stamps)
    frames = clips.decode(copy(source, name, codec))
    assert [bytes(frame.side_data.get("A53_CC", b"")) for frame in frames] == said


@pytest.mark.parametrize(
    ("name", "codec", "sphere", "stereo_mode"),
    [
        ("a.mp4", "hevc", Sphere(), 0),
        ("a.mov", "h264", Sphere(), 0),
        ("a.webm", "av1", Sphere(2, left=2**30, right=2**30), 1),
        ("a.mkv", "hevc", Sphere(1, yaw=90 << 16, pitch=-5 << 16, padding=2), 3),
        ("a.mkv", "h264", None, 11),
    ],
)
def test_the_tags_for_a_sphere_and_for_two_eyes_survive(tmp_path, name, codec, sphere, stereo_mode):
    flat = clips.write(tmp_path / "in.mp4", GREY)
    out = copy(copy(flat, "tagged.mkv", sphere=sphere, stereo_mode=stereo_mode), name, codec)
    assert times_of(out) == pytest.approx([0, 0.04, 0.08])
    with open_video(out) as clip:
        assert (clip.sphere, clip.stereo_mode, clip.rate) == (sphere, stereo_mode, 25)
        assert bool(next(clip.images).projection) == (stereo_mode == 0)


@pytest.mark.skipif(not hasattr(av.VideoFrame, "chroma_location"), reason="needs PyAV 19")
def test_colour_stays_where_it_was(tmp_path):
    ramp = np.linspace([0.5, 0.5, 0], [0.5, 0.5, 1], 16)
    source = clips.write(tmp_path / "in.mp4", [np.tile(ramp, (16, 1, 1))], colorspace=1)
    before, after = (signal_of(clips.decode(path)[0]) for path in (source, copy(source, "out.mp4")))
    assert abs((after - before)[:, 4:-4, 2].mean()) < 0.01  # half a pixel is 0.03
