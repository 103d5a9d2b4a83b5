"""Run by `test_devices.py`. Three CPU devices pass for accelerators, and one stays the CPU."""

import threading
from collections import Counter
from functools import partial

import images
import jax
import numpy as np
import pytest

import hdrjax
from hdrjax import metrics, tonemap
from hdrjax.core import batches, devices, programs

HOST, *ACCELERATORS = jax.local_devices()
SCENE = np.tile(images.scene(70, 90), (12, 9, 1))  # several tiles, and more than the model samples
PHOTO = images.to_codes(SCENE)
NO_NETWORKS = hdrjax.load().replace(params={})  # which each device would compile
reconstruct = partial(hdrjax.reconstruct, model=NO_NETWORKS)


@pytest.fixture
def copies(monkeypatch):
    """Counts, by direction and device, the arrays as large as `PHOTO` that cross.

    JAX reports none from a CPU device, so they are counted at the calls that make them.
    """
    counts, available = Counter(), devices.available

    def count(direction, kind, tree):
        for leaf in jax.tree.leaves(tree):
            is_traced = isinstance(leaf, jax.core.Tracer)
            if isinstance(leaf, kind) and not is_traced and leaf.size >= PHOTO.size:
                device = devices.available()[0] if direction == "up" else leaf.device
                counts.update([(direction, device.id)] * (device != HOST))

    def watch(owner, name, *what):
        function = getattr(owner, name)

        def watched(*arguments, **options):
            count(*what, arguments)
            return function(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)

    monkeypatch.setattr(devices, "is_accelerator", lambda device: device != HOST)
    monkeypatch.setattr(devices, "available", lambda: available()[-len(ACCELERATORS) :])
    watch(programs._Jitted, "__call__", "up", np.ndarray)
    watch(jax, "device_put", "up", np.ndarray)
    watch(jax, "device_get", "down", jax.Array)
    watch(np, "asarray", "down", jax.Array)
    return counts


def once_each_way(*numbers):
    return Counter((direction, number) for number in numbers for direction in ("up", "down"))


@pytest.mark.parametrize(
    ("job", "image"),
    [
        (reconstruct, PHOTO),
        (lambda x: hdrjax.tone_map(x, "kim_kautz"), SCENE),
        (lambda x: tonemap.apply(x, tonemap.decide(x[:9, :9], "reinhard")), SCENE),
        (lambda x: hdrjax.tone_map(x / 99, jax.numpy.tanh), SCENE),
    ],
)
def test_an_image_goes_up_once_and_comes_down_once(copies, job, image):
    with jax.default_device(HOST):
        expected = np.asarray(job(image))
    with jax.default_device(ACCELERATORS[1]):
        result = np.asarray(job(image))
    assert copies == once_each_way(2)
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)


def test_photos_of_like_sizes_share_a_program(copies, caplog):
    with jax.default_device(ACCELERATORS[1]):
        reconstruct(PHOTO)
        with jax.log_compiles():
            reconstruct(PHOTO[:-9, :-20])
    assert not caplog.records


def test_a_batch_and_a_folder_of_photos_use_every_device(copies, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hdrjax.export(NO_NETWORKS, "model.npz")
    photos = np.stack([PHOTO, PHOTO[::-1], PHOTO // 2])
    results = reconstruct(photos)
    assert copies == once_each_way(1, 2, 3)
    copies.clear()
    for index, photo in enumerate(photos):
        hdrjax.write_photo(f"in/{index}.tif", photo)
    assert command("reconstruct", "in", "-o", "out", "--model", "model.npz")[0] == 0
    assert copies == once_each_way(1, 2, 3)
    written = [hdrjax.read_hdr(f"out/{index}.exr") for index in range(3)]
    np.testing.assert_allclose(written, results, rtol=1e-3, atol=1e-6)


def test_a_batch_goes_up_in_parts_to_every_device(copies, monkeypatch):
    scenes = SCENE * np.float32([1, 2, 3, 4])[:, None, None, None]
    with jax.default_device(HOST):
        expected = (
            metrics.psnr(scenes, scenes[::-1], peak=9),
            hdrjax.tone_map(scenes[3], "reinhard"),
        )
    monkeypatch.setattr(batches, "PART_VALUES", SCENE.size)
    np.testing.assert_allclose(metrics.psnr(scenes, scenes[::-1], peak=9), expected[0], rtol=1e-5)
    assert copies == {("up", 1): 4, ("up", 2): 2, ("up", 3): 2}
    copies.clear()
    np.testing.assert_allclose(hdrjax.tone_map(scenes, "reinhard")[3], expected[1], atol=1e-5)
    assert copies == {("up", 1): 2, ("up", 2): 1, ("up", 3): 1}


def test_evaluation_gives_the_cpus_scores(copies, tmp_path):
    for seed in range(2):
        hdrjax.write_photo(tmp_path / f"ldr/{seed}.png", images.photo(seed=seed))
        hdrjax.write_hdr(tmp_path / f"hdr/{seed}.exr", images.scene(seed=seed))

    def scores():
        result = hdrjax.evaluate(tmp_path, predictions=tmp_path / "hdr", metrics="highlight_error")
        return [row.scores["highlight_error"] for row in result.rows]

    with jax.default_device(HOST):
        expected = scores()
    assert scores() == pytest.approx(expected, abs=2e-4)  # stops


def test_an_accelerator_has_a_second_job_in_hand(copies):
    """Each job waits for all the others, so this ends only if they run at once."""
    everyone = threading.Barrier(2 * len(ACCELERATORS), timeout=300)

    def job(_):
        everyone.wait()
        return devices.available()[0]

    assert list(devices.over_devices(job, range(everyone.parties))) == 2 * ACCELERATORS
