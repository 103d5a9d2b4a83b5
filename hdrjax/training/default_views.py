"""What the `default` preset learns from: a view of each example, and the agents' task in it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, PRNGKeyArray

from hdrjax.colour.transfer import ResponseCurve, srgb_curve
from hdrjax.core.filters import soften
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.data.camera import Pair, Window
from hdrjax.data.graphics import draw_overlay
from hdrjax.data.saving import resave
from hdrjax.reconstruction.default.model import DefaultModel, Stops
from hdrjax.reconstruction.default.samples import area_mean, as_samples, clipping
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.default.thumbnail import Observation, observe
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.training.config import Config
from hdrjax.training.hooks import Hooks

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
    photos = pair.photo, resave(saving_key, pair.photo)
    swapped = jax.random.bernoulli(order_key) & (settings.consistency > 0)
    photo, twin = (jnp.where(swapped, *order) for order in (photos[::-1], photos))
    if isinstance(example, Pair):
        return View(pair._replace(photo=photo), twin, jnp.zeros(photo.shape[:2]))
    photo, twin, scene = (x.repeat(times, 1).repeat(times, 0) for x in (photo, twin, pair.scene))
    overlay = draw_overlay(graphics_key, side * times, settings.graphics)
    return View(
        pair._replace(photo=overlay.over(photo), scene=scene), overlay.over(twin), overlay.cover
    )


def missing_stops(view: View, curve: ResponseCurve, method: DefaultMethod) -> Array:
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


def agents_view(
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

    product, weight = over_cells(missing_stops(view, curve, method)), over_cells(share)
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
    view = agents_view(config, hooks, example, view_key)
    like_srgb = view.pair.is_srgb | view.pair.is_phone
    told_srgb = jax.random.bernoulli(curve_key, jnp.where(like_srgb, *TOLD_SRGB))
    estimate = model.estimate_curve(as_samples(view.pair.photo, method.view))
    curve = jnp.where(told_srgb, srgb_curve(), estimate)
    twin = view._replace(pair=view.pair._replace(photo=view.twin))
    return _task(view, curve, told_srgb, method), _task(twin, curve, told_srgb, method)
