"""Fine-tuning, and runs with a user's own networks and functions."""

import re
from pathlib import Path

import flax.linen as nn
import images
import jax.numpy as jnp
import numpy as np
import pytest
from runs import assert_same_weights, tiny, validations

import hdrjax
from hdrjax.reconstruction.default.model import fade_to_srgb
from hdrjax.training import behaviour, initial
from hdrjax.training.hooks import Hooks


def example_from_the_docs():
    """Each call makes the classes and functions anew, as another process would."""
    page = (Path(__file__).parents[2] / "docs/research.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], names := {"__name__": __name__})
    return names


class Choices(nn.Module):
    widths: list[int]
    gain: float = 1

    @nn.compact
    def __call__(self, state, memory):
        return self.gain * nn.Dense(self.widths[0])(state[..., None]), 0 * state, memory


def test_the_finetune_preset_learns_a_cameras_curve(command, pairs, tmp_path):
    short = ["histogram.length=12", "histogram.batch=4", "histogram.validation_examples=4"]
    short += ["agents.length=0", "data.resolution=32"]
    assert command("train", "finetune", "--data", pairs, "--out", tmp_path, "--set", *short)[0] == 0
    shipped, tuned = validations(tmp_path, "histogram")
    assert tuned["error"] < 0.7 * shipped["error"]
    assert_same_weights(hdrjax.load(tmp_path).params["agents"], hdrjax.load().params["agents"])
    nearly_srgb = (np.arange(256) / 255) ** 2.2
    kept = fade_to_srgb(nearly_srgb, hdrjax.load(tmp_path).method.near_srgb)
    np.testing.assert_allclose(kept, nearly_srgb, rtol=1e-4)


def test_the_docs_networks_loss_and_camera_learn_from_a_mixed_folder(tmp_path):
    for n, (name, shape) in enumerate(
        {"a.exr": (32, 64), "b.hdr": (70, 50), "c.tif": (20, 30)}.items()
    ):
        hdrjax.write_hdr(tmp_path / "data" / name, images.scene(*shape, n) * 10.0 ** (9 * n))
    small = ["method.view=32", "method.thumbnail=16", "method.cell_samples=2", "data.resolution=64"]
    small += ["histogram.length=40", "histogram.learning_rate=0.03", "histogram.batch=4"]
    small += ["agents.length=60", "agents.batch=4", "camera.consistency=0"]
    config = hdrjax.read_config("quick", small)
    example_from_the_docs()["train"](config, tmp_path / "data", tmp_path / "run")
    curve, agents = (validations(tmp_path / "run", stage)[-1] for stage in ("histogram", "agents"))
    assert curve["error"] < 0.5 * curve["baseline"]
    assert agents["error"] < 0.9 * agents["baseline"]

    again = example_from_the_docs()
    photo = np.broadcast_to(np.arange(0, 256, 2, np.uint8)[:, None], (128, 128, 3))
    found = hdrjax.decide(photo, model=again["load"](tmp_path / "run.npz")).curve
    assert np.log2(found[200] / found[100]) == pytest.approx(4, abs=0.5)  # the camera's power
    with pytest.raises(hdrjax.InputError, match="Surroundings"):
        hdrjax.load(tmp_path / "run")
    again["train"](config, tmp_path / "data", tmp_path / "run")
    again["camera"] = lambda key, scene: jnp.clip(scene, 0, 1) ** (1 / 4)
    with pytest.raises(hdrjax.InputError, match="the camera is another function"):
        again["train"](config, tmp_path / "data", tmp_path / "run")


def test_own_actions_reward_and_agents_on_a_frozen_stage_1(pairs, finished, tmp_path):
    def train(out, reward):
        config = tiny("histogram.length=0", "agents.learning_rate=0.3", "agents.save_every=6")
        init = hdrjax.load(finished)
        return hdrjax.train(config, pairs, tmp_path / out, init=init, reward=reward, **own)

    actions = {"blacken": lambda x: 0 * x, "keep": lambda x: x}
    own = {"actions": actions, "networks": {"agents": Choices([2])}}
    model = train("kept", lambda before, after, _: after - before)
    assert model.method.actions == ("blacken", "keep")
    assert np.mean(hdrjax.trace(images.photo(16, 16), model=model).actions == 1) > 0.9
    assert_same_weights(model, hdrjax.load(tmp_path / "kept", **own))
    with pytest.raises(hdrjax.InputError, match="'blacken'"):
        hdrjax.load(tmp_path / "kept", networks=own["networks"])

    with pytest.raises(hdrjax.InputError, match="the reward is another function"):
        train("kept", lambda before, after, _: before - after)
    assert list(train("harmful", lambda before, after, _: before - after).params) == ["histogram"]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("loss", lambda x: Hooks(loss=lambda a, b: jnp.abs(a - b) + x * a)),
        ("action 'up'", lambda x: Hooks(actions={"up": lambda state: state + x})),
        ("agents network", lambda x: Hooks(networks={"agents": Choices([4], 1 + x)})),
    ],
)
def test_functions_are_told_apart_by_what_they_do(name, make):
    first, same, other = (
        behaviour.probe(hooks, initial.starting_model(tiny(), None, hooks))
        for hooks in map(make, (0.001, 0.001, 0.003))
    )
    assert (behaviour.changed(first, same), behaviour.changed(first, other)) == ([], [name])


@pytest.mark.parametrize(
    ("networks", "cause"),
    [
        ({"histgram": nn.Dense(1)}, "did you mean 'histogram'"),
        ({"histogram": nn.Dense}, "must be a flax.linen.Module"),
        ({"histogram": nn.Dense(3)}, r"must give shape \(4096,\), not \(3,\)"),
        ({"histogram": nn.BatchNorm(True)}, "batch_stats"),
        ({"agents": Choices([3])}, r"must give shape \(12, 12, 4\)"),
    ],
)
def test_a_network_that_cannot_work_is_refused_before_the_run(pairs, tmp_path, networks, cause):
    with pytest.raises(hdrjax.InputError, match=cause):
        hdrjax.train(tiny(), pairs, tmp_path / "run", networks=networks)
    assert not (tmp_path / "run").exists()


def test_settings_of_the_method_come_from_init_unless_they_are_written_out(finished):
    def method(*changes):
        return initial.starting_model(hdrjax.read_config(bare, changes), finished, Hooks()).method

    (bare := finished.parent / "bare.toml").write_text('preset = "paper"')
    assert method() == tiny().method
    assert method("method.steps=15") == tiny("method.steps=15").method
