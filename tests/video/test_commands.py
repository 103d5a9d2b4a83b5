"""Clips through the commands. Outputs are decoded by the standards' formulas."""

import struct
from fractions import Fraction

import av
import clips
import images
import numpy as np
import pytest
from clips import BT2020, MILLISECOND, PQ_TAGS, bands, chart, lamp, signal_of, view, wall

import hdrjax
from hdrjax.colour import bt2100, primaries
from hdrjax.files.video.reading import open_video
from hdrjax.tonemap import planes

QUICK = ("--speed", "fastest", "--crf", 4)
REINHARD = ("--operator", "reinhard")
MASTERING, LEVELS = "MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"
ROOM = view(wall() + lamp(64))
SIGNAL = images.to_codes(ROOM) / 255
COLOURS = np.array([[118] * 3, [180, 60, 50], [40, 150, 70], [30] * 3])
TO_WIDE = primaries.conversion(primaries.REC709, primaries.REC2020)


def pq(light):
    return bt2100.PQ().encode(203 * light @ TO_WIDE.T)


def light_of(frame):
    signal = signal_of(frame)
    if frame.color_trc == 16:
        return bt2100.pq_light(signal) @ np.linalg.inv(TO_WIDE).T
    scene = bt2100.hlg_scene(signal)
    shown = scene * 1000 / 203 * (scene @ [0.2627, 0.678, 0.0593])[..., None] ** 0.2
    return shown @ np.linalg.inv(TO_WIDE).T


@pytest.fixture
def convert(command, tmp_path):
    def run(name, source, out, *options):
        status, _, errors = command(name, source, "-o", f"{tmp_path}/{out}", *options)
        assert (status, errors) == (0, "")
        return tmp_path / out

    return run


@pytest.mark.parametrize(("name", "codec"), [("out.mp4", "hevc"), ("out.mkv", "av1")])
def test_hdr10_keeps_the_look_raises_highlights_and_states_its_light(
    convert, tmp_path, name, codec
):
    source = clips.write(tmp_path / "a:b.mp4", [SIGNAL, images.to_codes(view(wall())) / 255])
    frames = clips.decode(convert("reconstruct", source, name, "--codec", codec, *QUICK))
    first, light = frames[0], light_of(frames[0])
    assert (len(frames), first.format.name) == (2, "yuv420p10le")
    assert (first.color_primaries, first.color_trc, first.colorspace) == (9, 16, 9)
    error = images.stops(light) - images.stops(ROOM)
    assert np.median(abs(error[ROOM.max(-1) < 0.5])) < 0.05
    assert 1.5 < light.max() < 1000 / 203 * 1.05
    stated = {name: bytes(first.side_data[name]) for name in (MASTERING, LEVELS)}
    display = np.frombuffer(stated[MASTERING], np.int32)[:20].reshape(-1, 2)
    expected = [*primaries.REC2020, 0.0001, 1000]
    np.testing.assert_allclose(display[:, 0] / display[:, 1], expected, atol=1e-4)
    brightest = 203 * (light @ TO_WIDE.T).max(-1)
    levels = struct.unpack("II", stated[LEVELS])
    assert levels[0] == pytest.approx(brightest.max(), rel=0.12)  # the encoder rings at the peak
    assert levels[1] == pytest.approx(brightest.mean(), rel=0.06)


@pytest.mark.parametrize(
    "stored",
    [
        {"colorspace": 1, "color_trc": 1},
        {"colorspace": 1, "is_full": True},
        {"weights": (0.299, 0.114)},
        {"weights": BT2020, "colorspace": 9},
    ],
)
def test_range_and_matrix_are_read_from_the_stream(tmp_path, stored):
    source = clips.write(tmp_path / "in.mkv", [chart(*COLOURS[:3] / 255, 1)], **stored)
    with open_video(source) as clip:
        light = bands(next(clip.images).linear())
    np.testing.assert_allclose(images.to_codes(light[:3]), COLOURS[:3], atol=1)
    assert light[3].min() > 0.999


def test_a_large_untagged_clip_is_bt709_and_a_stated_curve_is_undone(tmp_path):
    signal = np.broadcast_to(COLOURS[1] / 255, (16, 1280, 3))
    with open_video(clips.write(tmp_path / "in.mp4", [signal], color_trc=5)) as clip:
        light = next(clip.images).linear()
    np.testing.assert_allclose(light[0, 0] ** (1 / 2.8), signal[0, 0], atol=0.005)


@pytest.mark.parametrize("signal", [(), ("--hlg",)])
def test_colours_survive_the_way_to_hdr_and_back(convert, tmp_path, signal):
    source = clips.write(tmp_path / "in.mp4", [chart(*COLOURS / 255)] * 2, colorspace=1)
    hdr = convert("reconstruct", source, "hdr.mov", *signal, *QUICK)
    frame = clips.decode(hdr)[1]
    assert frame.color_trc == (18 if signal else 16)
    np.testing.assert_allclose(images.to_codes(bands(light_of(frame))), COLOURS, atol=3)
    wanted = bands(hdrjax.tone_map(np.float32(light_of(frame)), "reinhard"))
    shown = clips.decode(convert("tonemap", hdr, "back.mp4", *REINHARD, *QUICK))[1]
    assert (shown.format.name, shown.color_trc, shown.colorspace) == ("yuv420p", 1, 1)
    np.testing.assert_allclose(bands(signal_of(shown)), wanted, atol=3 / 255)
    picture = hdrjax.read_photo(convert("tonemap", hdr, "pngs/", *REINHARD) / "hdr_000002.png")
    np.testing.assert_allclose(bands(picture) / 255, wanted, atol=2 / 255)


def test_a_videos_planes_are_tone_mapped_as_its_pixels_would_be(convert, tmp_path):
    source = clips.write(tmp_path / "in.mp4", [pq(ROOM)], weights=BT2020, **PQ_TAGS)
    (frame,) = clips.decode(convert("tonemap", source, "out.mp4", *REINHARD, *QUICK))
    error = signal_of(frame) - hdrjax.tone_map(ROOM, "reinhard")
    assert abs(error).mean() < 1.2 / 255


def test_colours_at_the_edge_of_the_gamut_get_the_operator_itself(convert, tmp_path):
    vivid = chart([4, 0.02, 0.005], [0.01, 0.6, 0.002], [0.004, 0.03, 2], [0.3, 0.2, 0.001])
    scene = np.where(np.arange(clips.HEIGHT)[:, None, None] < 24, ROOM, vivid)
    source = clips.write(tmp_path / "in.mp4", [pq(scene)], weights=BT2020, **PQ_TAGS)
    (frame,) = clips.decode(convert("tonemap", source, "out.mp4", *QUICK))
    wanted = hdrjax.tone_map(np.float32(light_of(clips.decode(source)[0])), scale=203)
    np.testing.assert_allclose(bands(signal_of(frame)), bands(wanted), atol=3 / 255)


def test_the_default_operator_sees_a_large_frames_fine_contrasts(convert, tmp_path, monkeypatch):
    monkeypatch.setattr(planes, "DECIDED_ON", 64)
    source = clips.write(tmp_path / "in.mp4", [pq(ROOM)], weights=BT2020, **PQ_TAGS)
    (frame,) = clips.decode(convert("tonemap", source, "out.mp4", *QUICK))
    assert abs((signal_of(frame) - hdrjax.tone_map(ROOM)).mean()) < 1.2 / 255


def test_interlaced_video_loses_its_combs(convert, tmp_path):
    signals = [np.roll(chart(0.2, 0.7), 8 * n, 1) for n in range(6)]
    for earlier, later in zip(signals[::2], signals[1::2], strict=True):
        earlier[1::2] = later[1::2]

    def as_fields(_, video):
        video.codec_context.options = {"crf": "5", "x264-params": "tff=1"}
        return []

    source = clips.write(tmp_path / "in.mp4", signals[::2], add=as_fields, is_full=True)
    frames = clips.decode(convert("reconstruct", source, "out.mp4", *QUICK))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08])
    codes = images.to_codes(light_of(frames[1])).astype(int)
    assert abs(np.diff(codes[8:-8], axis=0)).max() < 20
    assert codes[48, 48, 1] == pytest.approx(0.2 * 255, abs=2)


def with_tracks(output, video):
    video.set_display_rotation(-90)
    output.metadata.update(title="Été", location="+48.8577+002.2950/")
    sound, text = output.add_stream("pcm_u8", 8000), output.add_mux_stream("subrip")
    sound.metadata["language"] = "fra"
    tone = (8000 * np.sin(np.arange(3200) / 3)).astype(np.int16).repeat(2)[None]
    frame = av.AudioFrame.from_ndarray(tone, "s16", "stereo")
    frame.sample_rate, frame.pts = 8000, 0
    line = av.Packet("Déjà vu".encode())
    line.stream, line.time_base, line.pts, line.dts, line.duration = text, MILLISECOND, 50, 50, 200
    return [*sound.encode(frame), *sound.encode(None), line]


@pytest.mark.parametrize("name", ["out.mkv", "out.mp4"])
def test_all_that_goes_with_the_picture_survives(convert, tmp_path, name):
    times, on_its_side = [0, 30, 170, 200, 360], np.rot90(SIGNAL)
    source = clips.write(
        tmp_path / "in.mkv",
        [on_its_side] * 5,
        times=times,
        add=with_tracks,
        colorspace=1,
        sample_aspect_ratio=Fraction(4, 3),
    )
    out = convert("reconstruct", source, name, *QUICK)
    frames = clips.decode(out)
    assert [frame.time for frame in frames] == pytest.approx(np.divide(times, 1000))
    assert frames[0].rotation == -90
    error = images.stops(light_of(frames[0])) - images.stops(np.rot90(ROOM))
    assert np.median(abs(error)) < 0.03
    with av.open(out) as file:
        assert float(file.streams.video[0].sample_aspect_ratio) == pytest.approx(4 / 3)
        assert file.streams.audio[0].language == "fra"
        assert file.metadata["title"] == "Été"
        assert "48.8" not in str(file.metadata)
        sounds = list(file.decode(audio=0))
        assert sum(x.samples / x.sample_rate for x in sounds) == pytest.approx(0.4, abs=0.04)
        assert max(x.to_ndarray().max() for x in sounds) > 0.2
    with av.open(out) as file:
        lines = [(p, x) for p in file.demux(subtitles=0) if p.size for x in p.decode()]
        said = [(float(p.pts * p.time_base), x.dialogue.decode()) for p, x in lines]
        assert said == [(0.05, "Déjà vu")]


def test_a_sequence_is_in_the_order_of_its_numbers(convert, tmp_path):
    for number, code in {1: 60, 2: 120, 10: 180}.items():
        photo = np.full((clips.HEIGHT, clips.WIDTH, 3), code, np.uint8)
        hdrjax.write_photo(tmp_path / "shot" / f"v3_{number}.png", photo)
    options = ("--sequence", "--fps", "29.97", *QUICK)
    frames = clips.decode(convert("reconstruct", tmp_path / "shot", "out.mp4", *options))
    codes = [images.to_codes(light_of(frame))[0, 0, 1] for frame in frames]
    np.testing.assert_allclose(codes, [60, 120, 180], atol=1)
    assert frames[2].time == pytest.approx(2.002 / 30)


def test_hdr_frames_of_an_odd_size_make_a_clip(convert, tmp_path):
    for number in range(2):
        hdrjax.write_hdr(tmp_path / "shot" / f"{number}.exr", ROOM[:-1, :-1])
    options = ("--sequence", *REINHARD, *QUICK)
    frames = clips.decode(convert("tonemap", tmp_path / "shot", "out.mkv", *options))
    error = signal_of(frames[1]) - hdrjax.tone_map(ROOM, "reinhard")
    assert abs(error).mean() < 1.5 / 255


def test_a_folder_of_clips_is_converted_once(command, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.mp4", "b.MOV"):
        clips.write(tmp_path / "in" / name, [SIGNAL])
    arguments = ("reconstruct", tmp_path / "in", "-o", tmp_path / "out", "--format", "mkv", *QUICK)
    assert command(*arguments)[0] == 0
    assert sorted(path.name for path in tmp_path.glob("out/*.mkv")) == ["a.mkv", "b.mkv"]
    assert "kept 2" in command(*arguments)[1]


@pytest.fixture(scope="module")
def bad(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    signals = list(clips.filmed([ROOM] * 12) / 255)
    whole = {x: clips.write(folder / f"good.{x}", signals).read_bytes() for x in ("mp4", "mkv")}
    clips.write(folder / "hdr.mp4", [pq(ROOM)], weights=BT2020, **PQ_TAGS)
    middle = len(whole["mp4"]) // 2
    contents = {
        "short.mp4": whole["mp4"][:middle],
        "short.mkv": whole["mkv"][:-200],
        "unfinished.mkv": whole["mkv"][:middle].ljust(len(whole["mkv"]), b"\0"),
        "holed.mp4": whole["mp4"][:middle] + bytes(9000) + whole["mp4"][middle + 9000 :],
        "empty.mp4": b"",
        "list.mp4": b"ffconcat version 1.0\nfile good.mp4\n",
        "taken.mp4": b"a user's file",
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    for name, rows in {
        "sizes/1.png": 96,
        "sizes/2.png": 50,
        "two/a1.png": 9,
        "two/b1.png": 9,
    }.items():
        hdrjax.write_photo(folder / name, SIGNAL[:rows])
    return folder


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("reconstruct hdr.mp4 -o out.mp4", "hdr.mp4: is HDR already"),
        ("tonemap good.mp4 -o out.mp4", "good.mp4: is not HDR"),
        ("reconstruct short.mp4 -o out.mp4", "short.mp4: is damaged"),
        ("reconstruct short.mkv -o out.mp4 --speed fastest", "short.mkv: is cut short"),
        ("reconstruct holed.mp4 -o out.mp4 --speed fastest", "holed.mp4: is damaged"),
        ("reconstruct unfinished.mkv -o frames/", "unfinished.mkv: is "),
        ("reconstruct empty.mp4 -o out.mp4", "empty.mp4: is empty"),
        ("reconstruct list.mp4 -o out.mp4", "list.mp4: is damaged, or is not a video"),
        ("reconstruct missing.mp4 -o out.mp4", "missing.mp4: No such file"),
        ("reconstruct good.mp4 -o taken.mp4", "taken.mp4: exists"),
        ("reconstruct good.mp4 -o good.mp4 --overwrite", "good.mp4: is an input"),
        ("reconstruct good.mp4 -o out.exr", "out.exr: must end in one of .mp4"),
        ("reconstruct good.mp4 -o out.webm --codec hevc", "out.webm: cannot hold HEVC"),
        ("reconstruct good.mp4 -o out.mp4 --fps 30", "--fps is for --sequence"),
        ("reconstruct sizes -o out.mp4", "out.mp4: is made of a video, or of a folder with"),
        ("reconstruct sizes --sequence -o out.mp4", "sizes/2.png: is 128 x 50"),
        ("reconstruct sizes --sequence -o sizes", "sizes: is the input"),
        ("reconstruct two --sequence -o out.mp4", "two: holds more than one series"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing(command, bad, monkeypatch, line, cause):
    monkeypatch.chdir(bad)
    before = {path: path.stat().st_size for path in bad.rglob("*")}
    status, _, errors = command(*line.split())
    assert (status, errors.count("\n")) == (1, 1)
    assert errors.startswith(f"hdrjax: {cause}")
    assert {path: path.stat().st_size for path in bad.rglob("*")} == before


def test_frames_are_replaced_only_when_asked_and_none_is_left_over(command, tmp_path):
    out = tmp_path / "frames"
    for count, options, status in ((3, [], 0), (2, [], 1), (2, ["--overwrite"], 0)):
        source = clips.write(tmp_path / "in.mp4", [SIGNAL] * count)
        assert command("reconstruct", source, "-o", out, *options)[0] == status
    assert sorted(path.name for path in out.iterdir()) == ["in_000001.exr", "in_000002.exr"]
    with open_video(source) as clip:
        wanted = hdrjax.reconstruct(next(clip.images).pixels)
    np.testing.assert_allclose(hdrjax.read_hdr(out / "in_000001.exr"), wanted, rtol=2e-3)
