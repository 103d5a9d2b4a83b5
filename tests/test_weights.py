"""What `load` takes, and what it refuses."""

import dataclasses

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hdrjax
from hdrjax import api
from hdrjax.training.weights import fingerprint_of


def test_a_fingerprint_follows_the_weights_the_settings_and_the_actions():
    model = hdrjax.load("paper_narrow")
    others = [
        jax.tree.map(np.negative, model),
        model.without_agents(),
        model.replace(method=dataclasses.replace(model.method, steps=model.method.steps + 1)),
        model.replace(actions=(*model.actions[:-1], abs)),
    ]
    assert len({fingerprint_of(each) for each in (model, *others)}) == 5
    assert fingerprint_of(jax.device_get(hdrjax.load("paper_narrow"))) == fingerprint_of(model)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16])
def test_half_precision_weights_export_and_load(tmp_path, dtype):
    halved = jax.tree.map(lambda x: np.asarray(x).astype(dtype), hdrjax.load())
    hdrjax.export(halved, tmp_path / "half.npz")
    loaded = hdrjax.load(tmp_path / "half.npz")
    for found, stored in zip(jax.tree.leaves(loaded), jax.tree.leaves(halved), strict=True):
        assert found.dtype == dtype
        assert np.asarray(found).tobytes() == stored.tobytes()
    if dtype == jnp.bfloat16:
        results = [hdrjax.reconstruct(images.photo(), model=model) for model in (loaded, None)]
        assert results[0].dtype == np.float32
        np.testing.assert_allclose(*results, rtol=0.1)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda arrays, name: arrays.pop(name), "is missing"),
        (lambda arrays, name: arrays.update({name: arrays[name][..., 1:]}), "has shape"),
        (lambda arrays, name: arrays.update({f"{name}/more": arrays[name]}), "has no place"),
        (lambda arrays, name: arrays[name].put(0, np.nan), "NaN"),
        (lambda arrays, name: arrays[name].put(0, np.inf), "infinite"),
        (lambda arrays, name: arrays.update({name: arrays[name].astype(int)}), "floating point"),
        (lambda arrays, _: arrays.update(hdrjax="{"), "Expecting"),
    ],
)
def test_damaged_weights_are_refused_in_one_line(tmp_path, damage, cause):
    arrays = dict(np.load(api.SHIPPED_WEIGHTS))
    damage(arrays, max(name for name in arrays if name.endswith("kernel")))
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(hdrjax.InputError, match=rf"^\S+bad.npz: .*{cause}[^\n]*$"):
        hdrjax.load(tmp_path / "bad.npz")


def test_a_name_or_a_path_in_the_place_of_a_model_is_refused(tmp_path):
    with pytest.raises(hdrjax.InputError, match=r"shipped models are .*paper_narrow"):
        hdrjax.load("paper")
    with pytest.raises(hdrjax.InputError, match=r"must come from hdrjax\.load"):
        hdrjax.export(tmp_path / "a.npz", hdrjax.load())
