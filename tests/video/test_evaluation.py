"""`evaluate` on a data set of clips."""

import clips
import images
import numpy as np
import pytest
from clips import lamp, view, wall

import hdrjax
from hdrjax import metrics

SCENES = np.stack([view(wall() + lamp(64), 2 * n) for n in range(4)])
FLICKERING = SCENES * np.float32([1.2, 1 / 1.2] * 2)[:, None, None, None]


def write_frames(folder, frames):
    for number, frame in enumerate(frames, 8):
        hdrjax.write_hdr(folder / "room" / f"{number}.exr", frame)
    return folder


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data" / "ldr").mkdir(parents=True)
    clips.write(tmp_path / "data/ldr/room.mp4", images.to_codes(SCENES) / 255, colorspace=1)
    return write_frames(tmp_path / "data" / "hdr", SCENES).parent


def test_a_clip_has_one_gain_so_flicker_costs(data, tmp_path):
    predicted = {"brighter": 3 * SCENES, "flickering": FLICKERING, "short": SCENES[:3]}
    folders = {name: write_frames(tmp_path / name, frames) for name, frames in predicted.items()}
    with pytest.warns(UserWarning, match="short, room: the prediction has not as many frames"):
        result = hdrjax.evaluate(data, models="default", predictions=folders, nits=200)
    means = {name: {k: x.mean for k, x in own.items()} for name, own in result.means.items()}
    assert means["brighter"]["cvvdp"] > 9.99
    wanted = metrics.cvvdp(200 * FLICKERING, 200 * SCENES, fps=25)
    assert means["flickering"]["cvvdp"] == pytest.approx(float(wanted), abs=0.02)
    assert means["flickering"]["cvvdp"] < 9.5
    assert means["hdrjax"]["highlight_error"] < means["doing nothing"]["highlight_error"]


def test_a_reference_of_another_length_is_refused(data):
    (data / "hdr" / "room" / "11.exr").unlink()
    with pytest.raises(hdrjax.InputError, match=r"room\.mp4: has not as many frames"):
        hdrjax.evaluate(data)
