"""Training the `default` preset, on a fresh view for every example."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from hdrjax.colour.transfer import ResponseCurve, srgb_curve
from hdrjax.core.filters import block_mean, soften
from hdrjax.core.shapes import Scalar
from hdrjax.data import camera
from hdrjax.data.camera import Pair, Window
from hdrjax.metrics.reconstruction import pu21_error
from hdrjax.reconstruction import agents
from hdrjax.reconstruction.default.model import DefaultModel, Stops
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.default.thumbnail import BLOCK, Observation, clipping, observe
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.stage import Errors, Stage

NEGLIGIBLE = 6.0
"""An error in PU21 units (33 dB) below which stage 1 has little to gain."""


def _as_pair(config: Config[DefaultMethod], example: Pair | Window, key: PRNGKeyArray) -> Pair:
    if isinstance(example, Pair):
        return example
    return camera.photograph(key, example, size=config.method.view, camera=config.camera)


def curve_error(pair: Pair, curve: ResponseCurve) -> Scalar:
    """The RMS error in PU21 units against the scene cut at white, which is all a curve can give."""
    photo, scene = pair.photo[::3, ::3], jnp.minimum(pair.scene[::3, ::3], 1)
    return jnp.sqrt(pu21_error(photo, apply_curve(curve, photo), scene) + 1)


def histogram_stage(config: Config[DefaultMethod], data: Dataset) -> Stage:
    """Learn the matching curve."""

    def weight(pair: Pair) -> Scalar:
        return jnp.where(pair.is_srgb, config.camera.plain_weight, 1)

    def validate(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Errors:
        pair = _as_pair(config, example, key)
        curve = model.estimate_curve(pair.photo)
        return Errors(*(weight(pair) * curve_error(pair, c) for c in (curve, srgb_curve())))

    def loss(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Scalar:
        pair = _as_pair(config, example, key)
        error = curve_error(pair, model.estimate_curve(pair.photo))
        # In decibels, as it is scored. Where two curves are likely, this picks one, not their mean.
        return weight(pair) * jnp.log(jnp.hypot(error, NEGLIGIBLE))

    return Stage(*data.views(config.method.view), loss, validate)


def gain_targets(pair: Pair, headroom: float) -> tuple[Stops, Stops]:
    """Each agent's best gain, and how much it matters.

    A sample gets `clipping(photo) * gain`. Over a block, its squared error against the stops above
    white is `weight * (gain - target)**2` and a constant. Enlarging mixes neighbours' gains, so
    their blocks count a little too.
    """
    ramp = clipping(pair.photo)
    lost = jnp.clip(jnp.log2(jnp.maximum(pair.scene, 1)), 0, headroom)
    sums = block_mean(jnp.concatenate([ramp * lost, ramp**2], -1), BLOCK)
    product, weight = jnp.split(0.85 * sums + 0.15 * soften(sums), 2, -1)
    return jnp.minimum(product / (weight + 1e-6), headroom), weight


class Task(NamedTuple):
    """What the agents see of one view, and what they should do."""

    seen: Observation
    target: Stops
    weight: Stops
    curve_is_known: Bool[Array, ""]

    def mean(self, values: Stops) -> Scalar:
        """Over the highlights. It fades out when only a few samples are clipped."""
        return jnp.mean(self.weight * values) / (jnp.mean(self.weight) + 0.004)

    def importance(self, gain: Stops) -> Scalar:
        """The view's weight, which gives squared errors the slope that its score has.

        Images are scored one by one: by RMS error (a power of 0.5) and in decibels (a power of 1).
        A wrong curve hides small errors in the highlights; with a known one they are all there is.
        """
        error = self.mean((jax.lax.stop_gradient(gain) - self.target) ** 2)
        return jnp.where(
            self.curve_is_known, 0.35 / (error + 0.008) ** 0.8, 1 / (error + 0.1) ** 0.55
        )


def set_task(
    config: Config[DefaultMethod], model: DefaultModel, example: Pair | Window, key: PRNGKeyArray
) -> Task:
    view_key, curve_key = jax.random.split(key)
    pair = _as_pair(config, example, view_key)
    # Users may say that the curve is sRGB's, so the agents must work with that one too.
    told_srgb = jax.random.bernoulli(curve_key, jnp.where(pair.is_srgb, 0.6, 0.03))
    curve = jnp.where(told_srgb, srgb_curve(), model.estimate_curve(pair.photo))
    return Task(observe(pair.photo, curve), *gain_targets(pair, config.method.headroom), told_srgb)


def agents_stage(
    config: Config[DefaultMethod], data: Dataset, _: Any, reward: agents.Reward
) -> Stage:
    """Learn the gain of clipped samples, on top of stage 1's curve."""
    schedule = config.agents

    def loss(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Scalar:
        example_key, agents_key = jax.random.split(key)
        task = set_task(config, model, example, example_key)
        features = model.describe_surroundings(task.seen)
        episode = model.run_agents(task.seen, features, agents_key)
        rewards = agents.rewards(episode, task.target, reward)
        losses = agents.actor_critic_loss(
            episode,
            agents.discounted_returns(rewards, discount=schedule.discount),
            value_weight=schedule.value_weight,
            entropy_weight=schedule.entropy_weight,
        )
        return task.mean(losses) * task.importance(model.run_agents(task.seen, features).states[-1])

    def validate(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Errors:
        task = set_task(config, model, example, key)
        gain = model.run_agents(task.seen, model.describe_surroundings(task.seen)).states[-1]
        return Errors(*(jnp.sqrt(task.mean((guess - task.target) ** 2)) for guess in (gain, 0)))

    return Stage(*data.views(config.method.view), loss, validate)
