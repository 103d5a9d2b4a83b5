"""The functions that users call. They check their arguments, and hand them to the executor."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.core import executor
from hdrjax.core.cpu import as_device_floats
from hdrjax.core.errors import InputError
from hdrjax.core.limits import Positive, build
from hdrjax.core.shapes import as_array, check_batch, with_channels
from hdrjax.tonemap import decisions
from hdrjax.tonemap.catalogue import Choice, checked_options, find
from hdrjax.tonemap.decisions import Decision
from hdrjax.tonemap.operator import Operator

T = TypeVar("T")
Scale = float | Array | Literal["auto"]


def _images(pixels: Any, operator: Operator) -> executor.Images:
    """One program over a whole batch is faster than tiles, and a local operator has no others."""
    images = with_channels(pixels, "the image")
    if not isinstance(images, np.ndarray):
        return images
    if images.ndim == 3 and operator.decide:
        return np.ascontiguousarray(images, np.float32)
    return as_device_floats(images)


def _for_each_image(
    function: Callable[..., T], pixels: Any, choice: Choice, scale: Scale, options: dict[str, Any]
) -> T:
    operator, bound = find(choice)
    options = checked_options(operator, bound | options)
    if isinstance(scale, str) and scale != "auto":
        raise InputError(f'scale must be "auto" or the cd/m² of a value of 1, not {scale!r}')
    if not isinstance(scale, str | jax.Array):
        scale = build(Positive, float(scale), "scale")
    arrays = {name: x for name, x in options.items() if isinstance(x, jax.Array | np.ndarray)}
    return executor.each_image(
        function,
        _images(pixels, operator),
        None if isinstance(scale, str) else scale,
        arrays,
        operator=operator,
        options=tuple(sorted((name, x) for name, x in options.items() if name not in arrays)),
    )


def _decide_and_apply(image: Any, *arguments: Any, **settings: Any) -> Any:
    return decisions.apply(image, decisions.decide(image, *arguments, **settings))


def tone_map(
    hdr: ArrayLike, operator: Choice = "mantiuk08", *, scale: Scale = "auto", **options: Any
) -> Float[Array, "..."]:
    """Turn a linear HDR image into display-encoded floats in [0, 1], of the same shape.

    Args:
        hdr: Linear Rec.709, grey or RGB, one image or a batch. Integers are linear counts.
        operator: A name in `OPERATORS`, an `Operator`, or a function from a `(height, width, 3)`
            image in cd/m² and `options` to display-encoded values.
        scale: The cd/m² of a value of 1. `"auto"` exposes any relative image well.
        options: The operator's parameters; see `parameters`.
    """
    pixels = as_array(hdr, "the image")
    pictures = _for_each_image(_decide_and_apply, pixels, operator, scale, options)
    return jax.device_put(pictures.reshape(pixels.shape))


def decide(
    hdr: ArrayLike, operator: Choice = "mantiuk08", *, scale: Scale = "auto", **options: Any
) -> Decision:
    """The first half of `tone_map`: what the operator makes of an image, as a small pytree.

    Inspect it, change it, or average it with others, and give it to `apply`.
    """
    return _for_each_image(decisions.decide, as_array(hdr, "the image"), operator, scale, options)


def apply(hdr: ArrayLike, decision: Decision) -> Float[Array, "..."]:
    """The second half of `tone_map`. For a batch, the decision has the same first axes."""
    pixels = as_array(hdr, "the image")
    images = _images(pixels, decision.operator)
    check_batch(images, np.shape(decision.scale))
    return jax.device_put(decisions.apply(images, decision).reshape(pixels.shape))
