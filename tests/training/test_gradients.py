"""The paper model's derivatives against finite differences, and every step on accelerators."""

import re
from functools import partial

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from runs import tiny

import hdrjax
from hdrjax.data.layouts import find_items
from hdrjax.reconstruction import agents, create_model, running_maximum, savitzky_golay
from hdrjax.reconstruction.paper.actions import ACTIONS
from hdrjax.training import batches, default_stages, optimisers, paper_stages, steps
from hdrjax.training.dataset import Dataset
from hdrjax.training.hooks import Hooks
from hdrjax.training.splits import find_split

KEY = jax.random.key(0)


def random_like(tree, seed, size=1.0):
    rng = np.random.default_rng(seed)
    return jax.tree.map(lambda x: size * rng.standard_normal(x.shape, np.float32), tree)


def assert_true_derivative(function, point, *, step=1e-3):
    """Along random directions."""
    both = jax.jit(jax.value_and_grad(function))
    gradient = both(point)[1]
    for seed in range(2):
        way = random_like(point, seed, step)
        ends = [both(jax.tree.map(move, point, way))[0] for move in (np.add, np.subtract)]
        slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, gradient, way)))
        assert slope == pytest.approx(float(ends[0] - ends[1]) / 2, rel=0.02)
        assert slope


def random_model(config):
    model = create_model(config.method, {})
    shapes = {
        s: jax.eval_shape(partial(model.initial_params, s), KEY) for s in ("histogram", "agents")
    }
    return model.replace(params=random_like(shapes, 5, 0.2))


@pytest.fixture(scope="module")
def data(pairs, tmp_path_factory):
    split = find_split(pairs, tiny("data.split=file").data)
    return Dataset.prepare(*split[:2], tmp_path_factory.mktemp("prepared"), pair_side=32, height=32)


def test_stage_1s_loss_and_smoothing(data):
    config = tiny("method.histogram_widths=[16]")
    model, stage = random_model(config), paper_stages.histogram_stage(config, data, Hooks())
    example = stage.training.load(0, None)
    assert_true_derivative(lambda model: stage.loss(model, example, KEY), model, step=1e-4)
    bumpy = np.float32(np.sin(np.arange(128) / 9) + np.arange(128) / 40)
    assert_true_derivative(
        lambda x: running_maximum(savitzky_golay(x)) @ bumpy / 128, bumpy, step=0.01
    )


def test_the_actions():
    chosen = [ACTIONS[name] for name in ("box", "bilateral_0.1", "gaussian_0.5", "+100")]
    plane = np.random.default_rng(0).random((7, 7), np.float32)
    assert_true_derivative(lambda x: sum(jnp.vdot(a(x), plane - 0.5) for a in chosen), plane)


def test_stage_2s_loss(monkeypatch):
    """Steps this small change no sampled action. The actor's advantages are the only other
    constants, so finite differences must give the gradient that has none held.
    """
    model = random_model(tiny()).with_params("histogram", None)
    example = np.uint16(np.random.default_rng(0).integers(20_000, 30_000, (2, 1, 6, 6)))
    monkeypatch.setattr(jax.lax, "stop_gradient", lambda x: x)
    options = {"config": tiny(), "reward": agents.squared_error_drop}
    assert_true_derivative(
        lambda model: paper_stages.episode_loss(model, example, KEY, **options), model, step=1e-4
    )


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_both_stages_steps_lower_for_gpus_and_tpus(preset, data, tmp_path):
    if preset == "paper":
        config, stages = tiny(), paper_stages
    else:
        config = hdrjax.read_config("default", ["method.widths=[16, 16]", "data.resolution=32"])
        stages = default_stages
        hdrjax.write_hdr(tmp_path / "a.pfm", images.scene(32, 64))
        data = Dataset.prepare(*[find_items(tmp_path)] * 2, tmp_path, pair_side=32, height=32)
    model = random_model(config)
    both = {
        "histogram": stages.histogram_stage(config, data, Hooks()),
        "agents": stages.agents_stage(config, data, model, Hooks()),
    }
    for name, stage in both.items():
        optimiser = optimisers.create_optimiser(getattr(config, name), 10)
        state = {
            "params": model.params[name],
            "optimiser": jax.eval_shape(optimiser.init, model.params[name]),
        }
        batch = batches.draw(stage.training, (0,), np.arange(2))
        arguments = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((1, *x.shape), x.dtype),
            (state, model.with_params(name, None), batch, np.int32(0)),
        )
        step = jax.jit(steps.make_step(name, stage, optimiser))
        exported = jax.export.export(step, platforms=["cuda", "tpu"])(*arguments)
        assert (exported.platforms, exported.out_avals[-2].shape) == (("cuda", "tpu"), (1,))
        products = re.findall(r"stablehlo\.(?:convolution|dot_general).*", exported.mlir_module())
        assert {"HIGHEST" in line for line in products} == {True} or preset == "default"
