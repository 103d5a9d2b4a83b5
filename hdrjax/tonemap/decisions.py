"""Deciding how to show one image, and showing it. The executor runs both over any size."""

import dataclasses
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hdrjax.core import executor, programs
from hdrjax.core.batches import run_whole
from hdrjax.core.errors import InputError
from hdrjax.core.shapes import Scalar
from hdrjax.core.stages import namespace, run_in_stages
from hdrjax.tonemap import panoramas
from hdrjax.tonemap.exposure import Pixels, as_picture, auto_scale
from hdrjax.tonemap.measurements import Measurements, measure, sample_grid
from hdrjax.tonemap.operator import Operator, Values
from hdrjax.tonemap.staging import Source

Options = tuple[tuple[str, Any], ...]
"""An operator's options by name, for each value of which a program is compiled."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Decision:
    """All that an operator has decided about an image, as a pytree. `replace` changes a field.

    Attributes:
        scale: The cd/m² of a value of 1.
        values: For a global operator, its curve's parameters by name. A local operator decides on
            the scale alone, and these are the options that it was given as arrays.
        operator: The one that decided.
        options: A local operator's other options.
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


@programs.jit
def _scale(samples: Pixels, given: float | Scalar | None, level: float) -> Scalar:
    return auto_scale(samples, level) if given is None else jnp.asarray(given, float)


@partial(programs.jit, static_argnames=("operator", "options"))
def _decide_on_curve(
    measured: Measurements,
    scale: float | Scalar | None,
    arrays: Values,
    operator: Operator,
    options: Options,
) -> Decision:
    assert operator.decide
    scale = _scale(measured.samples.rgb, scale, operator.level)
    values = operator.decide(measured.statistics(scale), **dict(options), **arrays)
    return Decision(scale, values, operator)


def decide(
    image: Pixels,
    scale: float | Scalar | None,
    arrays: Values,
    *,
    operator: Operator,
    options: Options,
    panorama: bool = False,
) -> Decision:
    """The decision for one image.

    With no `scale`, the operator's level sets it. `arrays` are those of its options for whose
    values nothing is compiled.
    """
    if panorama:
        cut = panoramas.cut_of(image)
        flat = decide(
            panoramas.opened(image, cut), scale, arrays, operator=operator, options=options
        )
        return flat if operator.decide else flat.replace(cut=cut)
    if operator.decide is None:
        scale = _scale(sample_grid(image).rgb, scale, operator.level)
        return Decision(scale, arrays, operator, options)
    measured = measure(image, operator.needs_extremes, operator.surroundings)
    return _decide_on_curve(measured, scale, arrays, operator, options)


def show(tile: Pixels, decision: Decision) -> Pixels:
    """The picture of an image, or with a global operator, of any part of one."""
    if decision.cut is not None:
        cut = namespace(tile).asarray(decision.cut, np.int32)  # a mean of decisions has floats
        flat, margin = decision.replace(cut=None), panoramas.margin_of(tile)
        return panoramas.closed(show(panoramas.opened(tile, cut, margin), flat), tile, cut)
    operator, source = decision.operator, Source(tile, decision.scale)
    apply = partial(operator.apply, **dict(decision.options), **decision.values)
    if operator.in_stages:
        return apply(source)
    shown = apply(rgb := source.rgb)
    if shown.shape != rgb.shape:
        raise InputError(f"{operator.name} must keep the shape (height, width, 3) of its image")
    return as_picture(shown, tile.shape[-1])


_show_tile = programs.jit(show)


def apply(images: executor.Images, decision: Decision) -> executor.Images:
    """The pictures of an image or of a batch, whose axes the decision has too."""
    if decision.operator.in_stages and images.ndim == 3:
        return run_in_stages(show, (images,), (decision,))
    if decision.operator.decide is None:
        return run_whole(show, (images, decision))
    return executor.map_pixels(_show_tile, images, decision)
