"""Training the `panorama` preset, on a fixed set of views that are turned afresh each time."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from hdrjax.colour.primaries import luminance
from hdrjax.core import sphere
from hdrjax.core.errors import InputError
from hdrjax.core.filters import block_mean
from hdrjax.core.shapes import Scalar
from hdrjax.core.sphere import Map
from hdrjax.core.statistics import ramp
from hdrjax.metrics.lighting import NORMALS, stops_apart
from hdrjax.reconstruction.panorama.cells import CELL, FEW
from hdrjax.reconstruction.panorama.lights import Lights, interpret
from hdrjax.reconstruction.panorama.settings import PanoramaMethod
from hdrjax.training import dataset
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.hooks import Hooks
from hdrjax.training.panorama_views import View, random_view, spliced_view, view_maker
from hdrjax.training.splits import Split
from hdrjax.training.stage import Errors, Stage

NEGLIGIBLE = 0.1
"""An error in stops under which there is little to gain."""
CELL_WEIGHT = 0.6
"""Of the error in each clipped cell, beside that of the light on the sphere. It gives many lessons
a view, where the sphere gives one, and it keeps lamps right for reflections."""
SUN_WEIGHT = 0.15
"""Of each of the errors in whether there is a sun, where it is, and how strong."""


def _lit(light: Map, sun_direction: Array, sun_light: Array) -> Map:
    """The luminance of a matt sphere under a panorama and its sun."""
    normals = sphere.directions(*NORMALS)
    by_sun = 4 * jax.nn.relu(sphere.cosines(normals, sun_direction)) * luminance(sun_light)
    by_the_rest = sphere.matt_light(block_mean(luminance(light)[..., None], 2), normals)
    return by_the_rest + by_sun[..., None]


def _lighting_error(view: View, light: Map, sun: tuple[Array, Array], floor: float = 0) -> Scalar:
    truth = _lit(view.light, view.sun_direction, view.sun_light)
    return stops_apart(_lit(light, *sun), truth, floor=floor)


def _error_of(view: View, lights: Lights, floor: float = 0) -> Scalar:
    sun = lights.sun_direction, lights.sun_presence * lights.sun_light
    return _lighting_error(view, lights.without_sun(view.cells), sun, floor)


def _size(stops: Array) -> Array:
    """The square of a small error and the size of a large one: lamps have heavy tails."""
    return jnp.sqrt(stops**2 + 0.25) - 0.5


def _cell_loss(view: View, lights: Lights) -> Scalar:
    """A clipped cell counts by the root of its true light, so that small lamps are not lost."""
    cells, found = view.cells, lights.without_sun(view.cells)
    stops = jnp.log2((found + 1e-3) / (view.light + 1e-3))
    is_clipped = ramp(cells.clipped.mean(-1, keepdims=True), (0, 4 * FEW))
    weight = is_clipped * jnp.sqrt(luminance(view.light)[..., None])
    return sphere.mean(weight * _size(stops)).mean() / (sphere.mean(weight)[0] + 0.003)


def _sun_loss(view: View, lights: Lights, place: Map) -> Scalar:
    """Whether there is a sun, and if there is, its cell, its direction and its strength."""
    rows, columns, _ = place.shape
    is_sun = view.sun_light.max() > 0
    whether = optax.sigmoid_binary_cross_entropy(lights.sun_logit, is_sun)
    cosines = sphere.cosines(sphere.directions(rows, columns), view.sun_direction)[..., None]
    # The chance of being within about a cell, which leaves the exact place to the angle's error.
    where = -jax.nn.logsumexp(place + (cosines - 1) * (rows / np.pi) ** 2)
    miss = jnp.degrees(jnp.sqrt(((lights.sun_direction - view.sun_direction) ** 2).sum() + 1e-6))
    strength = _size(jnp.log2((lights.sun_light + 1e-6) / (view.sun_light + 1e-6))).mean()
    return jnp.asarray(2 * whether + is_sun * (where + jnp.log1p(miss) + 3 * strength))


def check_run(config: Config[PanoramaMethod], split: Split, hooks: Hooks) -> None:
    """Refuse what this preset cannot use, before any file is read."""
    if config.histogram.length or not config.agents.length:
        raise InputError("for panoramas, histogram.length must be 0 and agents.length at least 1")
    if config.data.resolution != (height := CELL * config.method.rows):
        raise InputError(f"data.resolution must be {CELL} times method.rows, which is {height}")
    if hooks._replace(networks=None) != Hooks():
        raise InputError("the panorama preset takes no reward, loss or camera of your own")
    if split.training[0].photo:
        raise InputError(f"{split.root}: holds pairs; the panorama preset needs HDR files alone")


def agents_stage(config: Config[PanoramaMethod], data: Dataset, start: Any, _: Hooks) -> Stage:
    """Learn the light of clipped pixels and of the sun, on top of a photo model's curve."""
    make = view_maker(start.without_agents(), config.camera, config.seed)

    def views(part: str) -> list[Path]:
        numbers = range(config.data.views_per_scene)
        makers = [partial(make, path, number) for path in data.parts[part] for number in numbers]
        return dataset.cached(data.folder / f"{part} views", makers)

    def loss(model: Any, view: View, key: PRNGKeyArray) -> Scalar:
        outputs = model.look(view.cells, key)
        lights = interpret(outputs, view.cells, config.method.headroom)
        return (
            _error_of(view, lights, NEGLIGIBLE)
            + CELL_WEIGHT * _cell_loss(view, lights)
            + SUN_WEIGHT * _sun_loss(view, lights, outputs.place)
        )

    def validate(model: Any, view: View, _: PRNGKeyArray) -> Errors:
        no_sun = view.sun_direction, jnp.zeros(3)
        error = _error_of(view, model.find_lights(view.cells))
        return Errors(error, _lighting_error(view, view.cells.light, no_sun))

    stored = views("training")
    training = dataset.examples(stored, partial(spliced_view, others=stored))
    return Stage(training, dataset.examples(views("validation"), random_view), loss, validate)
