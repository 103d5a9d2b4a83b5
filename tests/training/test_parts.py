import dataclasses
import threading
import time
from contextlib import closing
from functools import partial

import images
import jax
import numpy as np
import optax
import pytest
from scipy import ndimage

import hdrjax
from hdrjax.core import cpu
from hdrjax.data import camera
from hdrjax.data.layouts import Item, find_items
from hdrjax.data.random_draws import RandomDraws
from hdrjax.training import (
    batches,
    dataset,
    devices,
    large_files,
    loop,
    optimisers,
    paper_stages,
    steps,
)
from hdrjax.training.checkpoints import Checkpoints
from hdrjax.training.splits import find_split
from hdrjax.training.stage import Examples, Stage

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


def test_a_step_takes_its_own_results_without_compiling_again(caplog):
    stage = Stage(None, None, lambda model, x, _: x * model.params["histogram"]["w"], None)
    optimiser, params = optax.sgd(1.0), {"w": np.float32(0)}
    step = steps.make_step("histogram", stage, optimiser)
    state = devices.replicate({"params": params, "optimiser": optimiser.init(params)})
    others = devices.replicate(hdrjax.load().replace(params={}))
    batch = batches.draw(Examples(1, lambda *_: np.float32(1)), (0,), devices.my_examples(4))
    with jax.log_compiles():
        for _ in range(3):
            state, _ = step(state, others, batch, np.zeros(jax.local_device_count(), np.int32))
    assert caplog.text.count("Compiling ") == 1
    assert devices.first_copy(state)["params"]["w"] == -3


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
    moves = jax.jit(lambda g: optimiser.update(g, optimiser.init(g), g)[0])(grads)
    sizes = np.linalg.svd(moves["wide"].reshape(-1, 16), compute_uv=False)
    assert sizes[0] < 2 * sizes[-1]
    assert np.std(moves["wide"]) == pytest.approx(0.2, rel=0.3)
    for name in ("narrow", "bias"):
        np.testing.assert_allclose(
            moves[name] / abs(moves[name]).max(), -np.sign(grads[name]), 0.01
        )


def test_muons_state_comes_back_from_a_checkpoint(tmp_path):
    schedule = hdrjax.read_config("default").agents
    optimiser = optimisers.create_optimiser(schedule, 10)
    params = {"wide": np.ones((16, 16), np.float32), "bias": np.ones(16, np.float32)}
    fresh = jax.device_get(optimiser.init(params))
    state = jax.device_get(jax.jit(optimiser.update)(params, fresh, params)[1])
    with closing(Checkpoints(tmp_path)) as checkpoints:
        checkpoints.save(1, state)
        jax.tree.map(np.testing.assert_array_equal, checkpoints.restore(fresh), state)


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


@pytest.mark.parametrize(
    ("visible", "tasks", "more", "expected"),
    [
        ("0,1,2,3", "1(x2)", {"SLURM_LOCALID": "0"}, [0, 1, 2, 3]),
        ("4,5,6,7", "2(x2)", {}, [2, 3]),
        ("0,1,2,3", "1,4(x3)", {}, [1]),
        ("3", "4(x2)", {}, [0]),
        ("2,3", "2(x2)", {"SLURM_GPUS_PER_TASK": "2"}, [0, 1]),
        ("2,3", "2(x2)", {"SLURM_GPUS_ON_NODE": "4"}, [0, 1]),
        ("", "2(x2)", {}, None),
        ("0,1", "2(x2)", {"JAX_LOCAL_DEVICE_IDS": "0"}, None),
    ],
)
def test_slurms_tasks_share_all_of_a_nodes_gpus(monkeypatch, visible, tasks, more, expected):
    place = {"SLURM_NODEID": "1", "SLURM_LOCALID": "1", "SLURM_STEP_TASKS_PER_NODE": tasks}
    for name, value in (place | {"CUDA_VISIBLE_DEVICES": visible} | more).items():
        monkeypatch.setenv(name, value)
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *given, **_: calls.append(given))
    devices.join_hosts(None, None, None)
    assert calls == [(None, None, None, expected)]


def test_large_files_are_read_alone_and_at_the_resolution_asked_for(tmp_path, monkeypatch):
    for n in range(6):
        hdrjax.write_hdr(tmp_path / f"{n}.{'exr' if n % 2 else 'hdr'}", images.scene(32, 64, n))
    monkeypatch.setattr(large_files, "LARGE", 2000)
    in_stops, one = dataset.in_stops, threading.Lock()

    def alone(*arguments):
        assert one.acquire(blocking=False)
        time.sleep(0.02)
        one.release()
        return in_stops(*arguments)

    monkeypatch.setattr(dataset, "in_stops", alone)
    items = find_items(tmp_path)
    data = dataset.Dataset.prepare(items[1:], items[:1], tmp_path / "run", pair_side=32, height=96)
    assert data.views(32)[0].load(0, np.random.default_rng(0)).stops.shape == (3, 72, 72)


def test_a_list_of_scenes_decides_the_split(pairs, tmp_path):
    (tmp_path / "a.csv").write_text("image,scene\n" + "".join(f"{n},{n % 2}\n" for n in range(6)))
    settings = dataclasses.replace(CONFIG.data, scenes=str(tmp_path / "a.csv"))
    sides = {"".join(item.hdr.stem for item in side) for side in find_split(pairs, settings)[:2]}
    assert sides == {"024", "135"}


def test_examples_are_taken_in_turn_only_on_a_cpu():
    mean = jax.jit(partial(cpu.one_at_a_time, lambda x: {"mean": x.mean()}))
    assert mean(np.arange(4.0)) == {"mean": 1.5}
    for platform in ("cpu", "cuda", "tpu"):
        program = jax.export.export(mean, platforms=[platform])(np.arange(4.0)).mlir_module()
        assert ("while" in program) == (platform == "cpu")
