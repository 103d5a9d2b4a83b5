"""Deciding how to show one image, and showing it. The executor runs both over any size."""

import dataclasses
import math
from functools import partial
from typing import Any, Self

import jax
from jaxtyping import Array, Float

from hdrjax.core import executor
from hdrjax.core.statistics import sample, stride_of
from hdrjax.core.tiling import Place, Tiling
from hdrjax.tonemap.exposure import Image, as_picture, auto_scale, in_nits
from hdrjax.tonemap.operator import Operator, Statistics, Surroundings, Values
from hdrjax.tonemap.parts import light_of

Options = tuple[tuple[str, Any], ...]
"""Those that are not arrays. A program is compiled for their values."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Decision:
    """All that an operator has decided about an image, as a pytree. `replace` changes a field.

    Attributes:
        scale: The cd/m² of a value of 1.
        values: For a global operator, its curve's parameters by name. A local operator decides on
            the scale alone, and these are the options that it was given as arrays.
    """

    scale: Float[Array, "*batch"]
    values: Values
    operator: Operator = dataclasses.field(metadata={"static": True})
    options: Options = dataclasses.field(default=(), metadata={"static": True})

    def replace(self, **changes: Any) -> Self:
        """A copy with other values in some fields."""
        return dataclasses.replace(self, **changes)


@jax.jit
def _extremes(tile: Image, scale: Array) -> Float[Array, " 2"]:
    light = light_of(in_nits(tile, scale))
    return jax.numpy.array([light.min(), light.max()])


@partial(jax.jit, static_argnames="surroundings")
def _filter(tile: Image, _: Place, scale: Array, surroundings: Surroundings) -> Array:
    return surroundings.filter(light_of(in_nits(tile, scale)))


def _surroundings_of_samples(image: Image, scale: Array, surroundings: Surroundings) -> Array:
    side = math.isqrt(executor.tile_pixels(image)) + 2 * surroundings.reach
    planes = executor.map_tiles(
        partial(_filter, surroundings=surroundings),
        image,
        scale,
        Tiling((side, side), halo=surroundings.reach),
        every=stride_of(image.shape),
    )
    return executor.of_one_shape(planes, image)[0]


@partial(jax.jit, static_argnames=("operator", "options"))
def _decide_values(
    grid: Image,
    present: Array,
    extremes: tuple[Any, Any],
    around: Array | None,
    scale: Array,
    arrays: Values,
    operator: Operator,
    options: Options,
) -> Values:
    assert operator.decide
    scene = Statistics(light_of(in_nits(grid, scale)), present, *extremes, around)
    return operator.decide(scene, **dict(options), **arrays)


def decide(
    image: Image, scale: Any, arrays: Values, *, operator: Operator, options: Options
) -> Decision:
    """With no `scale`, the operator's level sets it. `arrays` are the rest of its options."""
    grid, present = executor.of_one_shape(sample(image), image)
    scale = auto_scale(grid, operator.level) if scale is None else jax.numpy.asarray(scale, float)
    if operator.decide is None:
        return Decision(scale, arrays, operator, options)
    ends = executor.summarise_tiles(_extremes, image, scale)
    extremes = ends[:, 0].min(), ends[:, 1].max()
    around = operator.surroundings and _surroundings_of_samples(image, scale, operator.surroundings)
    values = _decide_values(grid, present, extremes, around, scale, arrays, operator, options)
    return Decision(scale, values, operator)


def show(tile: Image, decision: Decision) -> Image:
    """The picture of an image, or with a global operator, of any part of one."""
    rgb = in_nits(tile, decision.scale)
    shown = decision.operator.apply(rgb, **dict(decision.options), **decision.values)
    return as_picture(shown, tile.shape[-1])


_show_tile = jax.jit(show)


def apply(images: executor.Images, decision: Decision) -> executor.Images:
    """The pictures of an image or of a batch, whose axes the decision has too."""
    if decision.operator.decide is None:
        return executor.run_whole(show, (images, decision))
    return executor.map_pixels(_show_tile, images, decision)
