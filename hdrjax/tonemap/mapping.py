"""The functions that users call. They check their arguments, and hand them to the executor."""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeVar, overload

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.image import Image, scale_to_use
from hdrjax.core import devices, executor
from hdrjax.core.batches import run_whole
from hdrjax.core.cpu import as_device_floats
from hdrjax.core.errors import InputError
from hdrjax.core.limits import Positive, build
from hdrjax.core.shapes import check_batch, with_channels
from hdrjax.core.stages import run_in_stages
from hdrjax.tonemap import decisions
from hdrjax.tonemap.catalogue import OPERATORS, Choice, checked_options, find
from hdrjax.tonemap.decisions import Decision
from hdrjax.tonemap.inputs import HdrInput, unpack
from hdrjax.tonemap.operator import Operator

T = TypeVar("T")
Scale = float | Array | Literal["auto"] | None
ShownArray = Float[Array, "..."]


def _is_tiled(operator: Operator) -> bool:
    return operator.in_stages or operator.decide is not None


def _images(pixels: Any, operator: Operator) -> executor.Images:
    """Checked images with an axis of channels. NumPy's stay NumPy's if they will go in parts."""
    images = with_channels(pixels, "the image")
    if not isinstance(images, np.ndarray):
        return images
    is_one_by_one = images.ndim == 3 or math.prod(images.shape[-3:-1]) > executor.SMALL
    if (is_one_by_one and _is_tiled(operator)) or devices.has_room_to_overlap():
        return np.ascontiguousarray(images, np.float32)
    return as_device_floats(images)


def _checked_scale(scale: float | Array | str) -> float | Array | None:
    """None stands for `"auto"`."""
    if isinstance(scale, str):
        if scale != "auto":
            raise InputError(f'scale must be "auto" or the cd/m² of a value of 1, not {scale!r}')
        return None
    if np.ndim(scale):
        raise InputError(f"scale must be one number, not an array of shape {np.shape(scale)}")
    return scale if isinstance(scale, jax.Array) else float(build(Positive, float(scale), "scale"))


def _for_each_image(
    function: Callable[..., T],
    taken: HdrInput,
    choice: Choice,
    scale: Scale,
    options: dict[str, Any],
) -> T:
    """Check the arguments, and run a function that takes them as `decisions.decide` does."""
    operator, bound = find(choice)
    options = checked_options(operator, bound | options)
    # A user's function may branch on a plain number. A built-in curve needs no program for each.
    all_are_arrays = operator.decide and operator in OPERATORS.values()
    arrays = {
        name: value
        for name, value in options.items()
        if all_are_arrays or isinstance(value, jax.Array | np.ndarray)
    }
    run: Callable[..., T] = run_in_stages if _is_tiled(operator) else run_whole
    return run(
        function,
        (_images(taken.light, operator),),
        (_checked_scale(scale_to_use(scale, taken.white_luminance)), arrays),
        operator=operator,
        panorama=taken.is_panorama,
        options=tuple(sorted((name, x) for name, x in options.items() if name not in arrays)),
    )


def _decide_and_apply(image: Any, *arguments: Any, **settings: Any) -> Any:
    return decisions.apply(image, decisions.decide(image, *arguments, **settings))


@overload
def tone_map(
    hdr: Image,
    operator: Choice = ...,
    *,
    scale: Scale = ...,
    panorama: bool | None = ...,
    **options: Any,
) -> Image: ...
@overload
def tone_map(
    hdr: ArrayLike,
    operator: Choice = ...,
    *,
    scale: Scale = ...,
    panorama: bool | None = ...,
    **options: Any,
) -> ShownArray: ...
def tone_map(
    hdr: ArrayLike | Image,
    operator: Choice = "mantiuk08",
    *,
    scale: Scale = None,
    panorama: bool | None = None,
    **options: Any,
) -> ShownArray | Image:
    """Turn a linear HDR image into display-encoded floats in [0, 1], of the same shape.

    Args:
        hdr: Linear Rec.709, grey, RGB or RGBA, one image or a batch. Integers are linear counts.
            An `Image` gives an `Image`: in sRGB, or in Display P3 if its colours need that.
        operator: A name in `OPERATORS`, an `Operator`, or a function from a `(height, width, 3)`
            image in cd/m² and `options` to display-encoded values.
        scale: The cd/m² of a value of 1. `"auto"` exposes any relative image well. By default it
            is what an `Image` states, else `"auto"`.
        panorama: Whether the image is 360° equirectangular, so that its picture must have no seam
            and no pinch at the poles. By default, whether an `Image` says so.
        options: The operator's parameters; see `parameters`.

    >>> picture = hdrjax.tone_map(np.float32([[1, 10], [100, 10_000]]), "reinhard")
    >>> np.round(255 * np.asarray(picture)).astype(int).tolist()
    [[19, 53], [134, 255]]
    """
    taken = unpack(hdr, panorama)
    pictures = _for_each_image(_decide_and_apply, taken, operator, scale, options)
    return taken.finish(pictures.reshape(taken.light.shape))


def decide(
    hdr: ArrayLike | Image,
    operator: Choice = "mantiuk08",
    *,
    scale: Scale = None,
    panorama: bool | None = None,
    **options: Any,
) -> Decision:
    """The first half of `tone_map`: what the operator makes of an image, as a small pytree.

    Inspect it, change it, or average it with others, and give it to `apply`.

    >>> decision = hdrjax.tonemap.decide(np.float32([[1, 100]]), "schlick", scale=2)
    >>> float(decision.scale), float(decision.values["white"])
    (2.0, 200.0)
    """
    return _for_each_image(decisions.decide, unpack(hdr, panorama), operator, scale, options)


@overload
def apply(hdr: Image, decision: Decision) -> Image: ...
@overload
def apply(hdr: ArrayLike, decision: Decision) -> ShownArray: ...
def apply(hdr: ArrayLike | Image, decision: Decision) -> ShownArray | Image:
    """The second half of `tone_map`. For a batch, the decision has the same first axes.

    >>> decision = hdrjax.tonemap.decide(np.float32([[1, 100]]), "schlick")
    >>> picture = hdrjax.tonemap.apply(np.float32([[0, 1, 500]]), decision)
    >>> np.round(255 * np.asarray(picture)).astype(int).tolist()
    [[0, 212, 255]]
    """
    taken = unpack(hdr)
    images = _images(taken.light, decision.operator)
    if devices.on_accelerator():  # the picture stays there, so its tiles must not come down
        images = jax.device_put(images)
    check_batch(images, np.shape(decision.scale))
    return taken.finish(decisions.apply(images, decision).reshape(taken.light.shape))
