import dataclasses

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import hdrjax
from hdrjax.reconstruction import act, agents, create_model
from hdrjax.reconstruction.paper.networks import PixelRL

KEY = jax.random.key(0)


def test_distributions_equal_scipy():
    normal = agents.Gaussian(jnp.full(4000, 2.0), 0.3)
    draws = normal.sample(KEY)
    assert stats.kstest(draws, stats.norm(2, 0.3).cdf).pvalue > 0.01
    np.testing.assert_allclose(normal.log_prob(draws), stats.norm(2, 0.3).logpdf(draws), atol=1e-4)
    np.testing.assert_allclose(normal.entropy(), stats.norm(2, 0.3).entropy(), rtol=1e-5)

    chances = np.array([0.2, 0.5, 0.3])
    choice = agents.Categorical(jnp.tile(np.log(chances) + 7, (4000, 1)))
    draws = choice.sample(KEY)
    np.testing.assert_allclose(np.bincount(draws) / 4000, chances, atol=0.03)
    np.testing.assert_allclose(choice.log_prob(draws), np.log(chances)[draws], rtol=1e-5)
    np.testing.assert_allclose(choice.entropy(), stats.entropy(chances), rtol=1e-5)


def test_returns_are_discounted_sums():
    returns = agents.discounted_returns(jnp.array([1.0, 2.0, 4.0]), discount=0.5)
    np.testing.assert_allclose(returns, [3, 4, 4])


def test_the_loss_estimates_the_gradient_of_the_expected_reward():
    def loss(mean, value):
        def policy(state, memory):
            return agents.Gaussian(mean + 0 * state, 0.5), value + 0 * state, memory

        episode = agents.rollout(policy, jnp.add, jnp.zeros(100_000), 0, steps=1, key=KEY)
        returns = agents.rewards(episode, 3.0)
        return agents.actor_critic_loss(episode, returns, value_weight=1, entropy_weight=0).mean()

    # The expected reward is 9 - (3 - mean)² - 0.25.
    np.testing.assert_allclose(jax.grad(loss, (0, 1))(1.0, 4.0), [-4, 4 - 4.75], atol=0.1)


def small_paper_model(**changes):
    method = hdrjax.read_config("paper").method
    method = dataclasses.replace(method, histogram_widths=(8,), width=4, steps=2, **changes)
    model = create_model(method, {})
    for stage in ("histogram", "agents"):
        model = model.with_params(
            stage, jax.jit(model.initial_params, static_argnums=0)(stage, KEY)
        )
    return model


def test_the_paper_preset_has_the_papers_sizes():
    config = hdrjax.read_config("paper")
    model = create_model(config.method, {})
    shapes = jax.eval_shape(lambda: model.initial_params("histogram", KEY))
    kernels = [layer["kernel"].shape[1:] for layer in shapes["params"].values()]
    assert kernels == [(4096, 8192), *[(8192, 8192)] * 3, (8192, 4096)]
    assert (config.histogram.batch, config.histogram.length) == (16, 300)
    assert (config.agents.batch, config.agents.length, config.agents.save_every) == (32, 3000, 20)
    assert (config.method.crop, config.method.steps, len(model.actions)) == (70, 15, 13)


def test_the_cpus_gradient_of_a_convolution_equals_xlas(monkeypatch):
    network, state = PixelRL(4, 3), jnp.asarray(images.scene(9, 11)[..., 0])
    memory = jnp.asarray(np.random.default_rng(0).random((9, 11, 4)))
    params, gradients = jax.jit(network.init)(KEY, state, memory), []
    for backend in ("cpu", "gpu"):
        monkeypatch.setattr(jax, "default_backend", lambda backend=backend: backend)
        loss = jax.grad(lambda p: sum(jnp.sin(x).sum() for x in network.apply(p, state, memory)))
        gradients.append(jax.jit(loss)(params))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-3), *gradients)


def test_replaying_the_papers_actions_gives_the_result():
    model, photo = small_paper_model(), images.photo(20, 24)
    steps = hdrjax.trace(photo, model=model)
    assert len(np.unique(steps.actions)) > 1
    replay = jax.jit(jax.vmap(lambda *both: act(*both, actions=model.actions), -1, -1))
    state = steps.states[0]
    for choices in steps.actions:
        state = replay(state, choices)
    np.testing.assert_allclose(state, steps.states[-1], atol=1e-6)
    np.testing.assert_allclose(steps.images[-1], hdrjax.reconstruct(photo, model=model), rtol=1e-3)


def test_the_papers_agents_give_the_same_in_windows(monkeypatch):
    model = small_paper_model(actions=("box", "+100", "nothing"), share_channels=False)
    photo = jnp.asarray(images.photo(12, 300)[..., :1])
    curve = jax.jit(model.match, static_argnums=1)(photo, "srgb")
    whole = jax.jit(lambda: model.final_state(photo, curve))()
    monkeypatch.setattr("hdrjax.reconstruction.paper.model.TILE_SIDE", 1)
    windowed = jax.jit(lambda: model.final_state(photo, curve))()
    assert np.mean(np.abs(windowed - whole) > 1e-6) < 0.002  # rounding may tip a near tie


@pytest.mark.parametrize("encoding", ["mu_law", "linear"])
def test_the_papers_stage_one_keeps_a_known_curve(encoding):
    photo = np.tile(np.arange(60, 250, dtype=np.uint8), (4, 1))
    model = small_paper_model(encoding=encoding).without_agents()
    hdr = hdrjax.reconstruct(photo, model=model, response="srgb")
    np.testing.assert_allclose(hdr, images.undo_srgb(photo), rtol=0.01)
