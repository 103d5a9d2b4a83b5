"""Panoramas through the commands: recognition, tags, the sun in files, previews, and training."""

from pathlib import Path

import clips
import images
import numpy as np
import pytest
import skies

import hdrjax
from hdrjax.api import reconstruct_for_file
from hdrjax.colour.projection import looks_like_panorama
from hdrjax.files.video.reading import open_video
from hdrjax.training import initial
from hdrjax.training.dataset import Dataset
from hdrjax.training.log import read_log

SCENE = skies.sunny()
PHOTO = skies.photo(SCENE)
ORDINARY = images.photo(256, 512)


@pytest.fixture(autouse=True)
def photos_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hdrjax.write_photo("sunny.png", PHOTO)
    hdrjax.write_photo("ordinary.png", ORDINARY)
    hdrjax.write_photo("tagged.jpg", hdrjax.Image(ORDINARY, projection="equirectangular"))


def framed(photo, code):
    return np.pad(photo[8:-8, 8:-8], [(8, 8), (8, 8), (0, 0)], constant_values=code)


def test_only_a_whole_sphere_looks_like_a_panorama():
    for turn in range(0, 512, 64):
        assert looks_like_panorama(hdrjax.Image(np.roll(PHOTO, turn, 1)))
        assert looks_like_panorama(hdrjax.Image(np.roll(SCENE, turn, 1) / 1e6, transfer="linear"))
    mirrored = np.hstack([PHOTO[:, :256], PHOTO[:, 255::-1]])
    tiling, part = PHOTO[140:204, :64].repeat(2, 1), PHOTO[64:192, :256]
    others = [ORDINARY, framed(ORDINARY, 0), framed(PHOTO, 255), 0 * PHOTO, PHOTO[20:]]
    letterboxed = np.pad(PHOTO[90:170, :200], [(10, 10), (0, 0), (0, 0)])
    for photo in (*others, letterboxed, mirrored, tiling, part, PHOTO[:1, :2]):
        assert not looks_like_panorama(hdrjax.Image(photo))


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["sunny.png"], "by its shape and edges"),
        (["tagged.jpg"], "by its tag"),
        (["ordinary.png", "--panorama"], "as told"),
        (["ordinary.png"], None),
        (["tagged.jpg", "--no-panorama"], None),
    ],
)
def test_the_commands_say_what_they_take_for_a_panorama_and_tag_it(command, arguments, reason):
    first = command("reconstruct", *arguments, "-o", "a.tif")
    second = command("tonemap", "a.tif", "--operator", "reinhard", "-o", "a.jpg")
    assert (first[0], second[0]) == (0, 0)
    assert f"panorama: {reason}" in first[1] if reason else "panorama" not in first[1]
    assert ("panorama: by its tag" in second[1]) == bool(reason)
    for path in ("a.tif", "a.jpg"):
        assert bool(hdrjax.read_image(path).projection) == bool(reason)


def test_a_360_degree_clip_is_known_by_its_tag_and_keeps_it(command):
    clips.write("flat.mp4", [PHOTO / 255], colorspace=1)
    assert command("reconstruct", "flat.mp4", "-o", "told/", "--panorama")[0] == 0
    frame = hdrjax.read_image("told/flat_000001.exr")
    assert (frame.projection, frame.pixels.max() > 1000) == ("equirectangular", True)
    for name, options, is_panorama in (("a.mp4", [], True), ("b.mp4", ["--no-panorama"], False)):
        options += ["--sequence", "--operator", "reinhard", "--speed", "fastest"]
        assert ("by its tag" in command("tonemap", "told", "-o", name, *options)[1]) == is_panorama
        with open_video(Path(name)) as clip:
            assert clip.is_panorama == is_panorama


def test_a_strip_of_a_sphere_is_not_a_panorama():
    content = Path("tagged.jpg").read_bytes()
    Path("strip.jpg").write_bytes(
        content.replace(b'PanoHeightPixels="256', b'PanoHeightPixels="400')
    )
    assert hdrjax.read_image("strip.jpg").projection is None


@pytest.mark.parametrize("out", ["a.exr", "a.hdr", "a.tif"])
def test_a_sun_past_half_floats_survives_the_file(command, out):
    assert (
        "strength 40.00, or 98%" in command("reconstruct", "sunny.png", "--sun", 40, "-o", out)[1]
    )
    expected = hdrjax.reconstruct(PHOTO, panorama=True, sun=40).max()
    assert hdrjax.read_hdr(out).max() == pytest.approx(expected, rel=0.01)
    assert expected > 65504


def test_a_panorama_for_an_exr_is_made_as_half_floats():
    method = {"model": hdrjax.load(), "response": "auto", "panorama": True, "sun": 1}
    result, _ = reconstruct_for_file(hdrjax.Image(PHOTO), **method, halves=True)
    assert result.pixels.dtype == np.float16
    np.testing.assert_allclose(result.pixels, hdrjax.reconstruct(PHOTO, **method), 1e-3, 1e-7)


def test_the_preview_has_shadows_only_by_the_result(command):
    assert command("reconstruct", "sunny.png", "-o", "a.exr", "--preview")[0] == 0
    rows = np.array_split(images.undo_srgb(hdrjax.read_photo("a.preview.png")[..., 1]), 2)
    floors = [row[170:230, -510:-410] for row in rows]  # to the left of the balls
    by_photo, by_result = (np.quantile(floor, 0.02) / np.median(floor) for floor in floors)
    assert by_result < 0.5 < by_photo


def test_evaluate_scores_the_light_of_panoramas_alone(command):
    hdrjax.write_photo("pairs/ldr/a.png", PHOTO)
    hdrjax.write_hdr("pairs/hdr/a.exr", SCENE)
    scores = hdrjax.evaluate("pairs", metrics=["lighting_error", "sun_direction_error"])
    nothing, restored = (row.scores["lighting_error"] for row in scores.rows)
    assert restored < nothing / 2
    hdrjax.write_photo("pairs/ldr/a.png", PHOTO[:, :64])
    hdrjax.write_hdr("pairs/hdr/a.exr", SCENE[:, :64])
    assert "is for panoramas" in command("evaluate", "pairs", "--metrics", "lighting_error")[2]


def test_training_gives_a_model_for_panoramas(command, monkeypatch):
    # Neither stage 1 nor TensorBoard's picture is worth compiling here.
    monkeypatch.setattr(initial, "with_shipped_curves", lambda model: model)
    monkeypatch.setattr(Dataset, "sample_photo", lambda _: None)
    for n in range(2):
        hdrjax.write_hdr(f"data/train/{n}.exr", skies.sunny(30 + 20 * n, 90 * n, seed=n))
    hdrjax.write_hdr("data/val/a.exr", SCENE)
    changes = ["method.rows=16", "method.widths=[4]", "data.resolution=128"]
    changes += ["data.views_per_scene=2", "agents.batch=2", "agents.validation_examples=2"]
    changes += ["agents.length=20", "agents.save_every=10", "agents.optimiser=adamw"]
    train = ["train", "panorama", "--data", "data", "--out", "run", "--set", *changes]
    hdrjax.write_hdr("data/train/flat.exr", images.scene())
    assert (
        "flat.exr: is not twice as wide as high" in command(*train, "agents.learning_rate=.02")[2]
    )
    Path("data/train/flat.exr").unlink()
    assert command(*train, "agents.learning_rate=.02")[0] == 0
    last = [record for record in read_log(Path("run")) if "error" in record][-1]
    assert last["error"] < 0.7 * last["baseline"]
    assert isinstance(hdrjax.load("run"), hdrjax.reconstruction.PanoramaModel)
