"""Deciding how to show one image, and showing it. The executor runs both over any size."""

import dataclasses
import math
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hdrjax.core import executor, programs
from hdrjax.core.stages import namespace, run_in_stages
from hdrjax.core.statistics import sample, stride_of
from hdrjax.core.tiling import Place, Tiling
from hdrjax.tonemap import panoramas
from hdrjax.tonemap.exposure import Pixels, as_picture, in_nits, log_mean, own_light, scale_for
from hdrjax.tonemap.operator import Operator, Surroundings, Values
from hdrjax.tonemap.parts import BRIGHTEST, DARKEST, LARGEST
from hdrjax.tonemap.scene import Range, SampleGrid, in_order, range_of, within
from hdrjax.tonemap.staging import Source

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
        cut: For a local operator on a panorama, the column at which the sphere is cut open.
    """

    scale: Float[Array, "*batch"]
    values: Values
    operator: Operator = dataclasses.field(metadata={"static": True})
    options: Options = dataclasses.field(default=(), metadata={"static": True})
    cut: Int[np.ndarray | Array, "*batch"] | None = None

    def replace(self, **changes: Any) -> Self:
        """A copy with other values in some fields."""
        return dataclasses.replace(self, **changes)


@partial(programs.jit, static_argnames="surroundings")
def _filter(tile: Pixels, _: Place, ends: Range, surroundings: Surroundings) -> Array:
    return surroundings.filter(jnp.log10(jnp.maximum(own_light(tile).clip(*ends), 1 / LARGEST)))


def _surroundings_of_samples(image: Pixels, ends: Range, surroundings: Surroundings) -> Array:
    side = math.isqrt(executor.tile_pixels(image)) + 2 * surroundings.reach
    planes = executor.map_tiles(
        partial(_filter, surroundings=surroundings),
        image,
        ends,
        Tiling((side, side), halo=surroundings.reach),
        every=stride_of(image.shape),
    )
    return executor.of_one_shape(planes, image)


@partial(programs.jit, static_argnames=("operator", "options"))
def _decide_on_grid(
    samples: SampleGrid,
    ends: Range | None,
    around: Array | None,
    scale: Any,
    arrays: Values,
    operator: Operator,
    options: Options,
) -> Decision:
    light = own_light(samples.rgb)
    mean = log_mean(light)
    scale = scale_for(mean, operator.level) if scale is None else jnp.asarray(scale, float)
    if operator.decide is None:
        return Decision(scale, arrays, operator, options)
    low, high = (DARKEST, BRIGHTEST) if ends is None else (end * scale for end in ends)
    scene = within(jnp.minimum(light * scale, BRIGHTEST), *in_order(low, high))._replace(
        log_mean=jnp.clip(mean + jnp.log(scale), math.log(DARKEST), math.log(BRIGHTEST)),
        surroundings=None if around is None else around + jnp.log10(scale),
        samples=samples._replace(rgb=in_nits(samples.rgb, scale)),
    )
    return Decision(scale, operator.decide(scene, **dict(options), **arrays), operator)


def decide(
    image: Pixels,
    scale: Any,
    arrays: Values,
    *,
    operator: Operator,
    options: Options,
    panorama: bool = False,
) -> Decision:
    """With no `scale`, the operator's level sets it. `arrays` are the rest of its options."""
    if panorama:
        cut = panoramas.cut_of(image)
        flat = decide(
            panoramas.opened(image, cut), scale, arrays, operator=operator, options=options
        )
        return flat if operator.decide else flat.replace(cut=cut)
    grid, ends, around = sample(image), None, None
    if operator.decide and (operator.needs_extremes or operator.surroundings):
        ends = range_of(image)
        around = operator.surroundings and _surroundings_of_samples(
            image, ends, operator.surroundings
        )
    samples = SampleGrid(executor.of_one_shape(grid, image), *grid.shape[:2])  # padding is black
    return _decide_on_grid(samples, ends, around, scale, arrays, operator, options)


def show(tile: Pixels, decision: Decision) -> Pixels:
    """The picture of an image, or with a global operator, of any part of one."""
    if decision.cut is not None:
        cut = namespace(tile).asarray(decision.cut, np.int32)  # a mean of decisions has floats
        flat, margin = decision.replace(cut=None), panoramas.margin_of(tile)
        return panoramas.closed(show(panoramas.opened(tile, cut, margin), flat), tile, cut)
    operator, source = decision.operator, Source(tile, decision.scale)
    apply = partial(operator.apply, **dict(decision.options), **decision.values)
    return apply(source) if operator.in_stages else as_picture(apply(source.rgb), tile.shape[-1])


_show_tile = programs.jit(show)


def apply(images: executor.Images, decision: Decision) -> executor.Images:
    """The pictures of an image or of a batch, whose axes the decision has too."""
    if decision.operator.in_stages and images.ndim == 3:
        return run_in_stages(show, (images,), (decision,))
    if decision.operator.decide is None:
        return executor.run_whole(show, (images, decision))
    return executor.map_pixels(_show_tile, images, decision)
