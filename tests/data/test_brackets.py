import shutil

import images
import numpy as np
import PIL.Image
import pytest
from PIL.TiffImagePlugin import IFDRational
from scipy import ndimage

import hdrjax
from hdrjax.data.brackets import frames
from hdrjax.data.layouts import find_items, read_pair

TIMES = [1 / 1000, 1 / 250, 1 / 60]
TRUTH = (np.arange(256)[:, None] / 255) ** [2.6, 2.8, 3.0]
WIDE = ndimage.gaussian_filter(images.scene(150, 190) / 2, (1, 1, 0))
SCENE = WIDE[15:-15, 15:-15]


def shoot(seconds, degrees=0, shift=(0, 0)):
    scene = ndimage.shift(ndimage.rotate(WIDE, degrees, reshape=False), (*shift, 0))
    return develop(scene[15:-15, 15:-15], seconds)


def develop(scene, seconds):
    light = np.clip(scene * seconds / TIMES[1], 0, 1)
    return np.round(255 * light ** (1 / np.array([2.6, 2.8, 3.0]))).astype(np.uint8)


def error(found, truth):
    """The 95th percentile, in stops, after a gain for each channel."""
    stops = np.log2(found / truth).reshape(-1, 3)
    return np.quantile(np.abs(stops - np.median(stops, 0)), 0.95)


def save(path, codes, seconds, iso=100):
    exif = PIL.Image.Exif()
    exif[0x8769] = {0x829A: IFDRational(seconds), 0x8827: iso}
    PIL.Image.fromarray(codes).save(path, exif=exif)


@pytest.fixture
def bracket(tmp_path):
    """Hand-held, in a camera's order, and with one exposure set by ISO."""
    (folder := tmp_path / "hall").mkdir()
    save(folder / "9.png", shoot(TIMES[1]), TIMES[1])
    save(folder / "10.png", shoot(TIMES[0], 1.5, (3.3, -5.6)), TIMES[0])
    save(folder / "11.png", shoot(TIMES[2], -1, (-2.5, 4)), TIMES[2] / 2, iso=200)
    return folder


@pytest.mark.parametrize("convert", [np.asarray, lambda codes: codes / 255])
def test_a_tripods_bracket_gives_each_channels_curve_and_the_scene(convert):
    photos = [convert(shoot(seconds)) for seconds in TIMES]
    hdr, response = hdrjax.merge(photos, times=TIMES)
    assert error(response[30:250], TRUTH[30:250]) < 0.03
    assert error(hdr, SCENE) < 0.03
    assert hdr.max() > 3 * response.max()
    assert response[124] == pytest.approx(float(images.undo_srgb(np.array(124))), rel=1e-4)
    np.testing.assert_allclose(
        frames.solve(frames.read_frames(photos), TIMES).motions, [np.eye(3)] * 3
    )


@pytest.mark.parametrize("light", [0.01, 0.5])
def test_a_passer_by_is_where_the_middle_frame_saw_it_and_leaves_no_ghost(light):
    scenes = np.stack([SCENE] * 3)
    for step, scene in enumerate(scenes):
        scene[90:115, 10 + 25 * step : 25 + 25 * step] = light
    hdr, _ = hdrjax.merge([develop(*each) for each in zip(scenes, TIMES, strict=True)], times=TIMES)
    assert error(hdr[90:115, :90], scenes[1, 90:115, :90]) < 0.1


def test_the_command_aligns_and_writes_the_image_the_curve_and_pairs(command, bracket, tmp_path):
    arguments = ("merge", bracket, "-o", tmp_path / "hall.exr", "--pairs", tmp_path / "pairs")
    assert [command(*arguments)[0] for _ in range(2)] == [0, 1]
    assert error(hdrjax.read_hdr(tmp_path / "hall.exr"), SCENE) < 0.05
    curves = hdrjax.read_response(tmp_path / "hall.csv")
    assert error(curves[30:250], TRUTH[30:250]) < 0.05
    items = find_items(tmp_path / "pairs")
    assert [item.photo.stem for item in items] == ["hall_10", "hall_11", "hall_9"]
    for codes, hdr in map(read_pair, items):
        usable = ((codes > 40) & (codes < 245)).all(-1)
        stops = np.log2(curves[codes, np.arange(3)][usable] / hdr.linear()[usable])
        assert np.quantile(np.abs(stops), 0.95) < 0.08


@pytest.mark.parametrize(
    "text",
    ["1/250\r\n0,001\r\n1/120 s\r\n\r\n", "Time;Image\n0.001;hall/10.png\n1/120;11\n0.004;9.png"],
)
def test_times_are_read_as_people_write_them(bracket, tmp_path, text):
    (tmp_path / "times.csv").write_text(text, encoding="utf-8-sig")
    exposures = frames.solve(frames.read_frames(bracket), tmp_path / "times.csv").exposures
    assert [each.amount / 100 for each in exposures] == pytest.approx(TIMES)


@pytest.mark.parametrize(
    "photos",
    [
        [shoot(TIMES[1])] * 3,  # as when the camera makes up for each time with its gain
        [shoot(TIMES[0]), shoot(TIMES[1])[::-1, ::-1], shoot(TIMES[2])],
    ],
)
def test_frames_that_are_not_one_view_at_their_times_are_refused(photos):
    with pytest.raises(hdrjax.InputError, match=r"frame \d and frame \d do not show one view"):
        hdrjax.merge(photos, times=TIMES)


def test_brackets_that_cannot_be_merged_are_refused(command, bracket, tmp_path):
    def refusal(*more):
        status, _, errors = command("merge", bracket, "-o", tmp_path / "out/a.exr", *more)
        assert (status, errors.count("\n"), (tmp_path / "out").exists()) == (1, 1, False)
        return errors

    assert "3 frames, but 2 times" in refusal("--times", "1/4,1/2")
    assert "yet its exposure is longer" in refusal("--times", "250", "1000", "60")
    assert "'fast' is not an exposure time" in refusal("--times", "1", "fast", "2")
    assert "different exposures" in refusal("--times", "2", "2", "1")
    assert "must end in one of" in refusal("-o", tmp_path / "out/a.pic")
    assert "at least two photos" in command("merge", bracket / "9.png", "-o", tmp_path / "a.exr")[2]
    save(bracket / "12.png", shoot(1)[1:], 1)
    assert "12.png is 160 x 119" in refusal()
    hdrjax.write_photo(bracket / "12.png", shoot(1))
    assert "no exposure time in the EXIF of" in refusal()
    shutil.rmtree(bracket)
    assert "hall" in refusal()
    with pytest.raises(hdrjax.InputError, match="unclipped"):
        hdrjax.merge([np.zeros((40, 40), np.uint8), np.full((40, 40), 255, np.uint8)], times=[1, 2])
