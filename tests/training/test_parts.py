import dataclasses
import threading
from contextlib import closing
from functools import partial

import images
import jax
import numpy as np
import pytest
from scipy import ndimage

import hdrjax
from hdrjax.data import camera
from hdrjax.data.layouts import Item
from hdrjax.data.random_draws import RandomDraws
from hdrjax.training import batches, dataset, loop, optimisers, paper_stages
from hdrjax.training.checkpoints import Checkpoint, Checkpoints
from hdrjax.training.stage import Examples

CONFIG = hdrjax.read_config("paper")


def test_each_epoch_has_every_image_once_however_it_is_split():
    source = Examples(7, lambda index, rng: np.array([index, rng.random()]))
    stream = batches.draw(source, (0,), np.arange(14)).examples
    assert sorted(stream[:7, 0]) == sorted(stream[7:, 0]) == list(range(7))
    split = batches.draw(source, (0,), np.arange(4, 12).reshape(4, 2)).examples
    np.testing.assert_array_equal(split.reshape(8, 2), stream[4:12])


def test_loading_runs_ahead_but_not_far():
    loaded = [threading.Event() for _ in range(50)]
    stream = batches.prefetched(lambda step: loaded[step].set(), range(50))
    next(stream)
    assert loaded[2].wait(30)
    assert not loaded[10].is_set()


def test_the_papers_rate_and_epochs():
    rate = optimisers.learning_rate(CONFIG.agents, 3000)
    for episode in (0, 1000, 2999):
        assert rate(episode) == pytest.approx(1e-3 * (1 - episode / 3000) ** 0.9, rel=1e-3)
    assert loop.count_steps(300, CONFIG.histogram, 9786) == 183_488


def test_muon_evens_out_wide_kernels_and_leaves_the_rest_to_adam():
    schedule = dataclasses.replace(CONFIG.agents, optimiser="muon", learning_rate=1.0)
    optimiser, rng = optimisers.create_optimiser(schedule, 10), np.random.default_rng(0)
    uneven = rng.normal(size=(3, 3, 16, 16)) * np.geomspace(1, 30, 16)
    grads = {"wide": uneven, "narrow": uneven[..., :4], "bias": uneven[0, 0, 0]}
    steps = jax.jit(lambda g: optimiser.update(g, optimiser.init(g), g)[0])(grads)
    sizes = np.linalg.svd(steps["wide"].reshape(-1, 16), compute_uv=False)
    assert sizes[0] < 2 * sizes[-1]
    assert np.std(steps["wide"]) == pytest.approx(0.2, rel=0.3)
    for name in ("narrow", "bias"):
        np.testing.assert_allclose(
            steps[name] / abs(steps[name]).max(), -np.sign(grads[name]), 0.01
        )


def test_muons_state_comes_back_from_a_checkpoint(tmp_path):
    schedule = hdrjax.read_config("default").agents
    optimiser = optimisers.create_optimiser(schedule, 10)
    params = {"wide": np.ones((16, 16), np.float32), "bias": np.ones(16, np.float32)}
    fresh = jax.device_get(optimiser.init(params))
    state = jax.device_get(jax.jit(optimiser.update)(params, fresh, params)[1])
    with closing(Checkpoints(tmp_path)) as checkpoints:
        checkpoints.save(Checkpoint(1, state, None))
        jax.tree.map(np.testing.assert_array_equal, checkpoints.restore(fresh).state, state)


def test_the_subset_rule_counts_codes_above_249_and_below_6():
    assert paper_stages.extreme_share(np.array([0, 5, 6, 100, 100, 249, 250, 255])) == 0.5


def test_crops_take_all_eight_poses_and_stay_paired(tmp_path):
    image = np.arange(4, dtype=np.uint16).reshape(2, 2)
    np.save(tmp_path / "0.npy", np.stack([[image] * 3, [image + 10] * 3]))
    method = dataclasses.replace(CONFIG.method, view=2, crop=2)
    rng = np.random.default_rng(0)
    crops = [paper_stages.random_crop(tmp_path / "0.npy", rng, method=method) for _ in range(99)]
    assert len({crop.tobytes() for crop in crops}) == 8
    assert all((crop[1] == crop[0] + 10).all() for crop in crops)


def test_a_pairs_scene_is_scaled_to_the_cameras_white(tmp_path):
    scene = images.scene(64, 64)
    hdrjax.write_photo(tmp_path / "a.png", images.to_codes(scene))
    hdrjax.write_hdr(tmp_path / "a.exr", scene * 1e4)
    pair = dataset.unpack(dataset.prepare_pair(Item(tmp_path / "a.exr", tmp_path / "a.png"), 64))
    np.testing.assert_allclose(pair.scene, scene, rtol=0.06)


def test_a_view_is_sampled_bilinearly():
    rng = np.random.default_rng(0)
    planes, places = rng.random((3, 9, 9), np.float32), rng.uniform(-2, 11, (2, 6, 6))
    expected = [ndimage.map_coordinates(p, places, order=1, mode="nearest") for p in planes]
    sampled = jax.jit(camera._sample)(planes, *places)
    np.testing.assert_allclose(sampled, expected, atol=2e-3)


def test_a_view_spans_its_field_of_view():
    degrees = np.degrees(camera.WINDOW_ANGLE) * ((np.arange(96) + 0.5) / 96 - 0.5)
    window = camera.Window(np.stack([*np.meshgrid(degrees, degrees), np.ones((96, 96))]), np.True_)
    settings = dataclasses.replace(CONFIG.camera, field_of_view=(90.0, 90.0))
    # These draws give a level view, with no roll and no mirroring.
    draws = RandomDraws(np.float32([0.5, 0.5, 0.9, 0.5, 0.625]))
    longitudes = jax.jit(lambda draws: camera.view(draws, window, 64, settings))(draws)[0, 32]
    np.testing.assert_allclose(
        longitudes, np.degrees(np.arctan((np.arange(64) + 0.5) / 32 - 1)), atol=0.4
    )


def test_the_camera_is_exactly_srgb_when_it_says_so():
    window = camera.Window(np.log2(np.moveaxis(images.scene(64, 64), -1, 0)), np.True_)
    settings = dataclasses.replace(CONFIG.camera, jpeg=0.0)
    shoot = partial(camera.photograph, window=window, size=32, camera=settings)
    photos, scenes, is_srgb, _ = jax.jit(jax.vmap(shoot))(jax.random.split(jax.random.key(0), 64))
    assert np.isfinite(scenes).all()
    assert 0 <= photos.min() < photos.max() <= 1
    worst = np.abs(photos * 255 - images.to_codes(np.asarray(scenes))).max((1, 2, 3))
    assert 0 < is_srgb.sum() < 32
    np.testing.assert_array_equal(worst < 1.01, is_srgb)
