"""Training the `default` preset, on a fresh view for every example."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.transfer import ResponseCurve, srgb_curve
from hdrjax.core.shapes import Scalar
from hdrjax.data.camera import Pair, Window
from hdrjax.metrics.reconstruction import pu21_error
from hdrjax.reconstruction import agents
from hdrjax.reconstruction.default.model import NOISY_CODES, fade_to_srgb
from hdrjax.reconstruction.default.samples import as_samples, clipping
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.default_views import (
    CELL_PIXELS,
    FEW_CLIPPED,
    View,
    agents_view,
    missing_stops,
    set_tasks,
    take_view,
)
from hdrjax.training.hooks import Hooks, Loss
from hdrjax.training.stage import Errors, Stage

NEGLIGIBLE = 6.0
"""An error in PU21 units (33 dB) below which stage 1 has little to gain."""
STEADY = 0.05
"""A change in stops that nobody sees. Smaller ones cost their square, larger their size."""


def _unsteadiness(squared_change: Scalar) -> Scalar:
    return jnp.sqrt(squared_change + STEADY**2) - STEADY


def _within_reach(view: View) -> tuple[Array, Array]:
    """Samples of the photo, and of the scene cut at white, which is all that a curve can give."""
    photo, scene, graphics = (x[::4, ::4] for x in (*view.pair[:2], view.graphics[..., None]))
    return jnp.where(graphics > 0, 0, photo), jnp.where(graphics > 0, 0, jnp.minimum(scene, 1))


def curve_error(view: View, curve: ResponseCurve) -> Scalar:
    """The RMS error in PU21 units."""
    photo, scene = _within_reach(view)
    return jnp.sqrt(pu21_error(photo, apply_curve(curve, photo), scene) + 1)


def _curve_loss(view: View, own: Loss | None, curve: ResponseCurve) -> Scalar:
    if own is None:
        # In decibels, as it is scored. Where two curves are likely, this picks one, not their mean.
        return jnp.log(jnp.hypot(curve_error(view, curve), NEGLIGIBLE))
    photo, scene = _within_reach(view)
    linear = apply_curve(curve, photo)
    return jnp.mean(own(linear * midtone_gain(photo, linear, scene), scene))


def histogram_stage(config: Config[DefaultMethod], data: Dataset, hooks: Hooks) -> Stage:
    """Learn the matching curve."""
    method, settings = config.method, config.camera

    def weight(view: View) -> Scalar:
        return jnp.where(view.pair.is_srgb, settings.plain_weight, 1)

    def validate(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Errors:
        view = take_view(config, hooks, example, key, method.view, 1)
        curve = model.without_agents().decide(view.pair.photo).curve
        return Errors(*(weight(view) * curve_error(view, c) for c in (curve, srgb_curve())))

    def loss(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Scalar:
        view = take_view(config, hooks, example, key, method.view, 1)
        photos = jnp.stack([view.pair.photo, view.twin])
        curves = jax.vmap(lambda photo: model.predict_curve(as_samples(photo, method.view)))(photos)
        used = jax.vmap(fade_to_srgb, (0, None))(curves, method.near_srgb)
        # Once faded to sRGB's, a wrong curve has no gradient, so it counts before the fade too.
        losses = jax.vmap(partial(_curve_loss, view, hooks.loss))(jnp.stack([used[0], curves[0]]))
        change = jnp.log2(used[0, NOISY_CODES:] / used[-1, NOISY_CODES:])
        accuracy = weight(view) * losses.mean()
        return accuracy + settings.consistency * _unsteadiness(change.var() + change[-1] ** 2)

    return Stage(*data.views(method.view), loss, validate)


def agents_stage(config: Config[DefaultMethod], data: Dataset, _: Any, hooks: Hooks) -> Stage:
    """Learn the gain of clipped samples, on top of stage 1's curve."""
    method, schedule = config.method, config.agents

    def loss(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Scalar:
        """As in any actor-critic, moves, advantages and the view's weight are constants to
        autodiff. So is the twin's result, which serves as a target.
        """
        example_key, agents_key = jax.random.split(key)
        task, twin = set_tasks(config, hooks, model, example, example_key)
        features = model.describe_surroundings(task.seen)
        episode = model.run_agents(task.seen, features, agents_key)
        rewards = agents.rewards(episode, task.target, hooks.reward)
        losses = agents.actor_critic_loss(
            episode,
            agents.discounted_returns(rewards, discount=schedule.discount),
            value_weight=schedule.value_weight,
            entropy_weight=schedule.entropy_weight,
        )
        gain = model.run_agents(task.seen, features).states[-1]
        loss = task.mean(losses) * task.importance(gain)
        if not config.camera.consistency:
            return loss
        again = model.run_agents(twin.seen, model.describe_surroundings(twin.seen)).states[-1]
        shift = task.mean(gain - task.target) - jax.lax.stop_gradient(
            twin.mean(again - twin.target)
        )
        return loss + config.camera.consistency * _unsteadiness(shift**2)

    def validate(model: Any, example: Pair | Window, key: PRNGKeyArray) -> Errors:
        view = agents_view(config, hooks, example, key)
        photo, result = view.pair.photo, model.reconstruct(view.pair.photo)
        plain = apply_curve(result.curve, photo)
        gain = jnp.log2(jnp.where(plain > 0, result.hdr / plain, 1))
        share, lost = (
            clipping(photo, method.clipped_codes),
            missing_stops(view, result.curve, method),
        )
        squares = (jnp.mean(share * (guess - lost) ** 2) for guess in (gain, 0))
        return Errors(*(jnp.sqrt(square / (share.mean() + FEW_CLIPPED)) for square in squares))

    return Stage(*data.views(CELL_PIXELS * method.thumbnail), loss, validate)
