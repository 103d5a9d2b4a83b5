"""Tone mapping: from linear HDR values to a picture for an ordinary display."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Literal

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.config import Positive, build
from hdrjax.errors import InputError, unknown
from hdrjax.shapes import as_array, as_device_floats, is_tracing, over_batch, with_channels
from hdrjax.tonemap import (
    appearance,
    curves,
    display,
    exposure,
    frameworks,
    gradients,
    layers,
    perceptual,
    surrounds,
    tiled,
)
from hdrjax.tonemap.parts import Operator
from hdrjax.tonemap.surveys import GlobalOperator

__all__ = ["OPERATORS", "Operator", "label", "parameters", "tone_map"]

_ALL: tuple[Operator, ...] = (
    surrounds.ashikhmin,
    curves.best_exposure,
    curves.drago,
    layers.durand,
    curves.exponential,
    gradients.fattal,
    surrounds.ferradans,
    perceptual.ferwerda,
    layers.gu,
    curves.kim_kautz,
    frameworks.krawczyk,
    appearance.kuang,
    gradients.lischinski,
    layers.local_laplacian,
    curves.logarithmic,
    curves.mai,
    gradients.mantiuk06,
    display.mantiuk08,
    surrounds.mshist,
    curves.normalize,
    perceptual.pattanaik,
    layers.photomatix,
    curves.reinhard,
    perceptual.reinhard_devlin,
    surrounds.reinhard_local,
    curves.schlick,
    perceptual.tumblin,
    perceptual.van_hateren,
    perceptual.ward_global,
)
OPERATORS: Mapping[str, Operator] = MappingProxyType({op.__name__: op for op in _ALL})


def label(name: str) -> str:
    """An operator's name as it is listed and reported."""
    return f"{name} (stand-in)" if name == "photomatix" else name


def find(operator: str | Operator) -> Operator:
    """An operator by name, or one of the user's own."""
    if callable(operator):
        return operator
    if operator not in OPERATORS:
        raise unknown("operator", str(operator), OPERATORS)
    return OPERATORS[operator]


def parameters(operator: str | Operator) -> dict[str, Any]:
    """An operator's options, with their defaults."""
    _, *rest = inspect.signature(find(operator)).parameters.values()
    return {parameter.name: parameter.default for parameter in rest}


def checked_options(operator: Operator, options: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse options that a built-in operator lacks, or values outside their limits."""
    checked = dict(options)
    if operator in _ALL:
        kinds = inspect.signature(operator).parameters
        for name, value in options.items():
            if name not in parameters(operator):
                raise unknown(f"parameter of {operator.__name__}", name, parameters(operator))
            if not isinstance(value, jax.Array):
                checked[name] = build(kinds[name].annotation, np.asarray(value).tolist(), name)
    return checked


@lru_cache(maxsize=64)
def _compiled(
    operator: Operator, key: float, fixed: tuple[tuple[str, Any], ...], shape: tuple[int, ...]
) -> Callable[..., Array]:
    """The cache's limit frees the code for sizes that are long past."""

    def show(images: Array, scale: Array | None, traced: dict[str, Array]) -> Array:
        def one(image: Array) -> Array:
            rgb = exposure.in_nits(image, exposure.factors(image, scale, key))
            return exposure.as_picture(operator(rgb, **dict(fixed), **traced), image.shape[-1])

        return over_batch(one, images.ndim - 3)(images).reshape(shape)

    return jax.jit(show)


def tone_map(
    hdr: ArrayLike,
    operator: str | Operator = "mantiuk08",
    *,
    scale: float | Array | Literal["auto"] = "auto",
    **options: Any,
) -> Float[Array, "..."]:
    """Turn a linear HDR image into display-encoded floats in [0, 1], of the same shape.

    Args:
        hdr: Linear Rec.709, grey or RGB, one image or a batch. Integers are linear counts.
        operator: A name in `OPERATORS`, or a function from a `(height, width, 3)` image in cd/m²
            and `options` to display-encoded values.
        scale: The cd/m² of a value of 1. `"auto"` exposes any relative image well.
        options: The operator's parameters; see `parameters`.
    """
    function = find(operator)
    options = checked_options(function, options)
    if isinstance(scale, str) and scale != "auto":
        raise InputError(f'scale must be "auto" or the cd/m² of a value of 1, not {scale!r}')
    if not isinstance(scale, str | jax.Array):
        scale = build(Positive, float(scale), "scale")
    images = with_channels(as_array(hdr, "the image"), "the image")
    traced = {name: x for name, x in options.items() if isinstance(x, jax.Array | np.ndarray)}
    fixed = tuple(sorted((name, x) for name, x in options.items() if name not in traced))
    factor = None if isinstance(scale, str) else scale
    key = exposure.AUTO_KEY.get(function.__name__ if function in _ALL else "", exposure.LIT_ROOM)
    if isinstance(images, np.ndarray):
        is_plain = images.ndim == 3 and not (traced or is_tracing(factor))
        if is_plain and isinstance(function, GlobalOperator):
            picture = tiled.tone_map(images, function, factor, key, fixed)
            return jax.device_put(picture.reshape(np.shape(hdr)))
        images = as_device_floats(images)
    return _compiled(function, key, fixed, np.shape(hdr))(images, factor, traced)
