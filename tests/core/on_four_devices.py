"""Run by `test_devices.py`, in a process that has four CPU devices."""

import re
from functools import partial

import images
import jax
import numpy as np
import pytest
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import hdrjax
from hdrjax import metrics
from hdrjax.reconstruction import create_model
from hdrjax.tonemap import OPERATORS

MESH = jax.make_mesh((4,), ("batch",))
SCENES = np.stack([images.scene(17, 18, seed) for seed in range(4)])
PHOTOS = images.to_codes(SCENES)


def metric(name, scenes):
    function = getattr(metrics, name)
    if name == "tmqi":
        scenes = jax.numpy.tile(scenes, (1, 10, 10, 1))
        return function(scenes / (1 + scenes), scenes)
    if name == "stretch_percentiles":
        return function(scenes)
    return function(100 * scenes**0.9, 100 * scenes, **({"ppd": 30} if "vdp" in name else {}))


def paper(photos):
    changes = ["method.width=2", "method.histogram_widths=[2]", "method.actions=['box', '+1']"]
    model = create_model(hdrjax.read_config("paper", changes).method, {})
    for stage in ("histogram", "agents"):
        shapes = jax.eval_shape(partial(model.initial_params, stage), jax.random.key(0))
        model = model.with_params(stage, jax.tree.map(lambda x: np.ones(x.shape, "f4"), shapes))
    return hdrjax.reconstruct(photos, model=model)


JOBS = {
    "reconstruct": (hdrjax.reconstruct, PHOTOS),
    "panorama": (partial(hdrjax.reconstruct, panorama=True), PHOTOS),
    "paper": (paper, PHOTOS),
    **{name: (partial(hdrjax.tone_map, operator=name), SCENES) for name in OPERATORS},
    **{name: (partial(metric, name), SCENES) for name in metrics.__all__},
}


def sharded(batch, spec=("batch",)):
    return jax.device_put(batch, NamedSharding(MESH, P(*spec)))


def by_shards(function):
    return jax.shard_map(function, mesh=MESH, in_specs=P("batch"), out_specs=P("batch"))


@pytest.mark.parametrize("name", JOBS)
def test_a_sharded_batch_lowers_for_accelerators(name):
    function, batch = JOBS[name]
    lower = jax.export.export(jax.jit(by_shards(function)), platforms=["cuda", "tpu"])
    exported = lower(sharded(batch))
    assert exported.nr_devices == 4
    if name not in ("reconstruct", "panorama"):  # only their networks may round their products
        products = re.findall(r"stablehlo\.(?:convolution|dot_general).*", exported.mlir_module())
        assert [line for line in products if "HIGHEST" not in line] == []
        assert products or name != "paper"


# All operators meet the mesh in the same code, as do all of HDR-VDP's functions.
@pytest.mark.parametrize("name", [n for n in JOBS if n not in OPERATORS and "hdrvdp" not in n])
def test_a_result_is_sharded_as_its_batch_is(name):
    function, batch = JOBS[name]
    with jax.set_mesh(MESH):
        assert jax.eval_shape(function, sharded(batch)).sharding.spec[0] == "batch"


@pytest.mark.parametrize("name", ["reconstruct", "kim_kautz", "durand", "pu21_ssim"])
def test_devices_give_what_one_does(name):
    function, batch = JOBS[name]
    results = [function(sharded(batch))]
    if name != "reconstruct":  # whose networks would compile again, for the same executor
        results.append(jax.jit(by_shards(function))(sharded(batch)))
        with jax.set_mesh(MESH):
            results.append(function(sharded(batch)))
    expected = np.stack([function(image) for image in batch])
    for result in results:
        assert result.sharding.shard_shape(result.shape)[0] == 1
        np.testing.assert_allclose(result, expected, rtol=1e-3, atol=1e-3)


def test_other_shardings():
    function, _ = JOBS["kim_kautz"]
    expected = function(SCENES[:, :16])
    with jax.set_mesh(MESH):
        by_rows = function(sharded(SCENES[:, :16], (None, "batch")))
        mapped = jax.vmap(function)(sharded(SCENES[:, :16]))
        assert jax.eval_shape(jax.vmap(hdrjax.reconstruct), sharded(PHOTOS)).shape == PHOTOS.shape
    for result in (by_rows, mapped):
        np.testing.assert_allclose(result, expected, atol=1e-3)


def test_a_model_that_is_loaded_under_a_mesh_is_not_tied_to_it():
    hdrjax.api._shipped_model.cache_clear()
    with jax.set_mesh(MESH):
        model = hdrjax.load()
    assert not any(weights.committed for weights in jax.tree.leaves(model))
