"""Training the `default` preset, on a fresh view for every example."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.transfer import ResponseCurve, srgb_curve
from hdrjax.core.filters import soften
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.data import camera
from hdrjax.data.camera import Pair, Window
from hdrjax.data.graphics import draw_overlay
from hdrjax.metrics.reconstruction import pu21_error
from hdrjax.reconstruction import agents
from hdrjax.reconstruction.default.model import NOISY_CODES, DefaultModel, Stops, fade_to_srgb
from hdrjax.reconstruction.default.samples import area_mean, as_samples, clipping
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.default.thumbnail import Observation, observe
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.hooks import Hooks, Loss
from hdrjax.training.stage import Errors, Stage

NEGLIGIBLE = 6.0
"""An error in PU21 units (33 dB) below which stage 1 has little to gain."""
STEADY = 0.05
"""A change in stops that nobody sees. Smaller ones cost their square, larger their size."""
CELL_PIXELS = 2
"""Along a side of a cell, in the agents' views. Panoramas hold no finer detail."""
ENLARGEMENT = 2
"""Graphics are drawn on a view so many times larger, because letters have thinner strokes."""
GRAPHICS_WEIGHT = 4.0
"""How much more a sample of graphics counts than a highlight's. They are few, but sure."""
NEIGHBOURS = 0.15
"""Enlarging the gain mixes neighbours, so their samples make up this share of a cell's target."""
FEW_CLIPPED = 0.004
"""With less than this share of its samples clipped, a view counts for less and less."""
TOLD_SRGB = (0.6, 0.03)
"""How often agents get sRGB's curve, as users may say: for a render or a phone, and otherwise."""


class Slope(NamedTuple):
    """`scale / (error + floor) ** power`: how fast a score falls with the squared error in stops.

    A power of 0.5 is that of the RMS error, and 1 that of decibels. The floor is the error that
    the rest of the picture has anyway. The scale sets how the two kinds of view weigh up.
    """

    scale: float
    floor: float
    power: float

    def at(self, error: Scalar) -> Scalar:
        return self.scale / (error + self.floor) ** self.power


WITH_KNOWN_CURVE = Slope(scale=0.35, floor=0.008, power=0.8)
"""The highlights' error is all there is, so decibels lead, and even a small error shows."""
WITH_ESTIMATED_CURVE = Slope(scale=1, floor=0.1, power=0.55)
"""The curve is off by a third of a stop or so, which hides small errors from the decibels."""


class View(NamedTuple):
    """A pair, a twin of its photo, and how much of each pixel is graphics.

    One of the twins, at random, has been saved once more as JPEG.
    """

    pair: Pair
    twin: Array
    graphics: Plane


def take_view(
    config: Config[DefaultMethod],
    hooks: Hooks,
    example: Pair | Window,
    key: PRNGKeyArray,
    side: int,
    times: int,
) -> View:
    """Take a pair as it is, or photograph a window at `side` and enlarge it so many `times`."""
    camera_key, graphics_key, saving_key, order_key = jax.random.split(key, 4)
    settings = config.camera
    pair = (
        example
        if isinstance(example, Pair)
        else hooks.photograph(camera_key, example, side, settings)
    )
    photos = pair.photo, camera.resave(saving_key, pair.photo)
    swapped = jax.random.bernoulli(order_key) & (settings.consistency > 0)
    photo, twin = (jnp.where(swapped, *order) for order in (photos[::-1], photos))
    if isinstance(example, Pair):
        return View(pair._replace(photo=photo), twin, jnp.zeros(photo.shape[:2]))
    photo, twin, scene = (x.repeat(times, 1).repeat(times, 0) for x in (photo, twin, pair.scene))
    overlay = draw_overlay(graphics_key, side * times, settings.graphics)
    return View(
        pair._replace(photo=overlay.over(photo), scene=scene), overlay.over(twin), overlay.cover
    )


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


def _missing_stops(view: View, curve: ResponseCurve, method: DefaultMethod) -> Array:
    """How far each sample that was over white lies above what the curve gives its code."""
    photo, scene, *_ = view.pair
    missing = jnp.log2(jnp.maximum(scene, 1) * curve[-1] / (apply_curve(curve, photo) + 1e-6))
    is_light = (scene > 1) & (view.graphics[..., None] == 0)
    return is_light * jnp.minimum(missing, method.headroom)


class Task(NamedTuple):
    """What the agents see of one photo, each one's best gain, and how much that matters."""

    seen: Observation
    target: Stops
    weight: Stops
    curve_is_known: Bool[Array, ""]

    def mean(self, values: Stops) -> Scalar:
        """Over the highlights."""
        return jnp.mean(self.weight * values) / (jnp.mean(self.weight) + FEW_CLIPPED)

    def importance(self, gain: Stops) -> Scalar:
        """The view's weight, which gives squared errors the slope that its own score has.

        It is a constant to autodiff.
        """
        error = self.mean((jax.lax.stop_gradient(gain) - self.target) ** 2)
        slopes = (WITH_KNOWN_CURVE.at(error), WITH_ESTIMATED_CURVE.at(error))
        return jnp.where(self.curve_is_known, *slopes)


def _agents_view(
    config: Config[DefaultMethod], hooks: Hooks, example: Pair | Window, key: PRNGKeyArray
) -> View:
    return take_view(
        config, hooks, example, key, CELL_PIXELS * config.method.thumbnail, ENLARGEMENT
    )


def _task(view: View, curve: ResponseCurve, is_known: Array, method: DefaultMethod) -> Task:
    """A sample gets `clipping(photo) * gain`. Over a cell, its squared error against the missing
    stops is `weight * (gain - target)**2` and a constant.
    """
    share = clipping(view.pair.photo, method.clipped_codes)
    counted = share * (1 + (GRAPHICS_WEIGHT - 1) * view.graphics[..., None])

    def over_cells(values: Array) -> Stops:
        means = area_mean(counted * values, method.thumbnail)
        return (1 - NEIGHBOURS) * means + NEIGHBOURS * soften(means)

    product, weight = over_cells(_missing_stops(view, curve, method)), over_cells(share)
    seen = observe(as_samples(view.pair.photo, method.view), curve, method)
    return Task(seen, jnp.minimum(product / (weight + 1e-6), method.headroom), weight, is_known)


def set_tasks(
    config: Config[DefaultMethod],
    hooks: Hooks,
    model: DefaultModel,
    example: Pair | Window,
    key: PRNGKeyArray,
) -> tuple[Task, Task]:
    """Take a view, and show its photo and then the twin to the agents, as `model.decide` would."""
    method, (view_key, curve_key) = config.method, jax.random.split(key)
    view = _agents_view(config, hooks, example, view_key)
    like_srgb = view.pair.is_srgb | view.pair.is_phone
    told_srgb = jax.random.bernoulli(curve_key, jnp.where(like_srgb, *TOLD_SRGB))
    estimate = model.estimate_curve(as_samples(view.pair.photo, method.view))
    curve = jnp.where(told_srgb, srgb_curve(), estimate)
    twin = view._replace(pair=view.pair._replace(photo=view.twin))
    return _task(view, curve, told_srgb, method), _task(twin, curve, told_srgb, method)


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
        view = _agents_view(config, hooks, example, key)
        photo, result = view.pair.photo, model.reconstruct(view.pair.photo)
        plain = apply_curve(result.curve, photo)
        gain = jnp.log2(jnp.where(plain > 0, result.hdr / plain, 1))
        share, lost = (
            clipping(photo, method.clipped_codes),
            _missing_stops(view, result.curve, method),
        )
        squares = (jnp.mean(share * (guess - lost) ** 2) for guess in (gain, 0))
        return Errors(*(jnp.sqrt(square / (share.mean() + FEW_CLIPPED)) for square in squares))

    return Stage(*data.views(CELL_PIXELS * method.thumbnail), loss, validate)
