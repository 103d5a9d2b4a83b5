"""Streams of frames: steady, and yet quick to follow what really changes."""

import itertools

import clips
import images
import jax
import numpy as np
import pytest
from clips import lamp, view, wall

import hdrjax
from hdrjax.core import motion, shots
from hdrjax.reconstruction.frames import steady_decisions
from hdrjax.reconstruction.inputs import unpack

DARK_ROOM, LIT_ROOM, OTHER_ROOM = view(wall()), view(wall() + lamp(64)), view(wall(1) + lamp(30))
describe = jax.jit(motion.describe)


def reconstructed(photos):
    return np.stack(list(hdrjax.reconstruct_frames(photos)))


def singly(photos):
    return np.stack([hdrjax.reconstruct(photo) for photo in photos])


def mapped(scenes, operator, **options):
    return 255 * np.stack(list(hdrjax.tone_map_frames(scenes, operator, **options)))


def steps(scenes):
    def thumbnail(scene):
        return describe(motion.cell_samples(np.float32(scene[..., 1]), 1))

    return list(shots.follow(scenes, thumbnail))


def cuts(scenes):
    return [n for n, step in enumerate(steps(scenes)) if step.opening]


def test_a_pan_holds_still_and_keeps_its_highlights():
    photos = clips.filmed([view(wall() + lamp(90), 3 * n) for n in range(14)])
    light, alone = images.stops(reconstructed(photos)), images.stops(singly(photos))
    change, codes = light[1:, :, :-3] - light[:-1, :, 3:], photos.max(-1)[1:, :, :-3]
    assert abs(change[codes == 255]).mean() < 0.04
    plain = images.stops(images.undo_srgb(photos))
    shadows = [(x - y)[(y > -6) & (y < -4.5)].mean() for x, y in zip(light, plain, strict=True)]
    assert abs(np.diff(shadows)).max() < 0.01
    clipped = photos.min(-1) >= 250
    assert light[clipped].mean() > 0.5
    assert abs(light - alone)[clipped].mean() < 0.25


def test_a_lamp_that_is_switched_on_is_bright_at_once():
    photos = clips.filmed([DARK_ROOM] * 3 + [LIT_ROOM] * 2)
    light, alone = reconstructed(photos), singly(photos)
    assert alone[3, 40, 64, 1] > 1.5
    np.testing.assert_allclose(light[3:, 40, 64], alone[3:, 40, 64], rtol=0.2)


@pytest.mark.parametrize("speed", [1, 9])
def test_a_moving_lamp_leaves_no_trail_on_a_pale_wall(speed):
    pale = wall().copy()
    pale[25:55] = 0.78
    photos = clips.filmed([view(pale + lamp(20 + speed * n)) for n in range(10)])
    light, alone = images.stops(reconstructed(photos)), images.stops(singly(photos))
    excess = (light - light[:, 40:41, -1:]) - (alone - alone[:, 40:41, -1:])
    for n in range(10):
        column = 20 + speed * n
        assert excess[n, 35:45, : column - 5].max() < 0.3
        assert abs(excess[n, 40, column]) < 0.4


def test_a_cut_carries_nothing_over():
    scenes = [LIT_ROOM] * 3 + [2 * OTHER_ROOM] * 8
    photos = clips.filmed(scenes)
    light = reconstructed(photos)
    np.testing.assert_array_equal(light[3:], reconstructed(photos[3:]))
    np.testing.assert_allclose(light[3], hdrjax.reconstruct(photos[3]), rtol=1e-4)
    alone = 255 * hdrjax.tone_map(scenes[3], "reinhard")
    np.testing.assert_allclose(mapped(scenes, "reinhard")[3], alone, atol=0.01)


def test_only_a_cut_is_taken_for_one():
    room, fade = [LIT_ROOM] * 3, [LIT_ROOM * (n / 8) ** 2.2 for n in range(9)]
    assert cuts([*room, OTHER_ROOM, OTHER_ROOM]) == [0, 3]
    assert cuts([*room, 50 * LIT_ROOM, 50 * LIT_ROOM]) == [0, 3]
    assert cuts([*room, *fade[::-1], OTHER_ROOM]) == [0, 12]
    assert cuts([*room, *fade[::-1], *fade, *room]) == [0]
    for flash in (2 * LIT_ROOM, 30 * LIT_ROOM, np.ones_like(LIT_ROOM), 0 * LIT_ROOM):
        assert cuts([*room, flash, flash, *room]) == [0]
    for light in (lamp(64, 500), 1e5 * (lamp(64) > 0.1)):
        assert cuts([DARK_ROOM] * 3 + [view(wall() + light)] * 3) == [0]
    assert cuts([view(wall(), 20 * n) for n in range(6)]) == [0]


def test_a_flash_leaves_the_frames_after_it_as_they_were():
    photos = images.to_codes(np.stack([LIT_ROOM] * 2 + [30 * LIT_ROOM] + [LIT_ROOM] * 2))
    light = reconstructed(photos)
    np.testing.assert_allclose(light[3], light[1], rtol=1e-3)


@pytest.mark.parametrize("length", [8, 40])
def test_a_fade_from_black_stays_a_fade(length):
    shown = mapped([LIT_ROOM * (n / length) ** 2.2 for n in range(length + 1)], "reinhard")
    means = shown.mean((1, 2, 3))
    assert (np.diff(means) > 0).all()
    assert means[length // 4] < means[-1] / 2
    np.testing.assert_allclose(shown[-1], 255 * hdrjax.tone_map(LIT_ROOM, "reinhard"), atol=1)


def stretched(rgb):
    """A local operator, as far as hdrjax knows, that pumps as much as any."""
    return (rgb / rgb.max()) ** 0.3


@pytest.mark.parametrize("operator", ["schlick", stretched])
def test_tone_mapping_adapts_slowly_when_a_lamp_enters(operator):
    scenes = [view(wall() + lamp(max(170 - 10 * n, 110), 300)) for n in range(30)]
    alone = [255 * hdrjax.tone_map(scene, operator)[:, :40].mean() for scene in scenes[:8]]
    steady = mapped(scenes, operator)[:, :, :40].mean((1, 2, 3))
    assert abs(np.diff(alone)).max() > 10
    assert abs(np.diff(steady)).max() < 1.2, str(np.diff(steady).round(1))
    assert alone[-1] < steady[-1] < steady[0] - 5


def test_a_stream_is_drawn_as_needed_and_may_reuse_its_buffer():
    photos, drawn = clips.filmed([view(wall() + lamp(90), n) for n in range(4)]), itertools.count()

    def camera():
        buffer = np.empty_like(photos[0])
        for photo in itertools.cycle(photos):
            buffer[...], _ = photo, next(drawn)
            yield buffer

    light = list(itertools.islice(hdrjax.reconstruct_frames(camera()), 4))
    assert next(drawn) < 12
    np.testing.assert_array_equal(light, reconstructed(photos))
    light[0] *= 2


def test_a_grey_frame_may_be_stored_as_grey():
    grey = images.to_codes(LIT_ROOM)[..., 1]
    before, frame = hdrjax.reconstruct_frames([np.dstack([grey] * 3), grey])
    np.testing.assert_allclose(frame, before[..., 1], rtol=0.02)


def test_frames_come_back_as_the_kind_that_they_were():
    photo = images.to_codes(LIT_ROOM)
    rgba = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    image, array = hdrjax.reconstruct_frames([hdrjax.Image(photo), rgba])
    assert image.base.pixels is photo
    assert array.shape == rgba.shape
    picture, on_device = hdrjax.tone_map_frames([image, array], "reinhard")
    assert picture.is_photo
    assert on_device.shape == rgba.shape
    assert list(hdrjax.reconstruct_frames([])) == list(hdrjax.tone_map_frames([])) == []


@pytest.mark.parametrize("function", [hdrjax.reconstruct_frames, hdrjax.tone_map_frames])
@pytest.mark.parametrize(
    ("frames", "cause"),
    [("clip.mp4", "iterable"), (DARK_ROOM, "one image"), ([DARK_ROOM[None]], "a frame is one")],
)
def test_what_is_no_stream_is_refused(function, frames, cause):
    with pytest.raises(hdrjax.InputError, match=cause):
        list(function(frames))


def test_only_what_motion_does_not_explain_calls_for_a_key_frame():
    def keys(scenes):
        photos, seen = images.to_codes(np.stack(scenes)), []
        decision = hdrjax.decide(photos[0])

        def decide(frame):
            seen.append(np.flatnonzero((photos == frame.codes).all((1, 2, 3)))[0])
            return decision

        list(steady_decisions(map(unpack, photos), decide))
        return seen

    glint = wall().copy()
    glint[40, 60] = 4
    assert keys([DARK_ROOM, view(glint), DARK_ROOM, view(glint)]) == [0, 1]
    assert keys([LIT_ROOM, DARK_ROOM]) == [0, 1]
    window = wall().copy()
    window[30:60, clips.WIDTH + 1 :] = 4
    entering = keys([view(window, n) for n in range(10)])
    assert entering[0] == 0
    assert 3 <= entering[1] <= 7
    assert keys([DARK_ROOM, DARK_ROOM, view(wall() + 10 * (np.arange(256)[:, None] < 2))]) == [0, 2]
