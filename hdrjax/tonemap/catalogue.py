"""The built-in operators, and the checks of their options."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

import jax
import numpy as np

from hdrjax.core.errors import InputError, unknown
from hdrjax.core.limits import Count, Whole, build
from hdrjax.tonemap import (
    appearance,
    attenuation,
    curves,
    display,
    frameworks,
    fusions,
    gradients,
    histograms,
    layers,
    learned,
    perceptual,
    receptors,
    surrounds,
    variational,
    zones,
)
from hdrjax.tonemap.operator import LIT_ROOM, Operator, Size

Choice = str | Callable[..., Any]
"""A name in `OPERATORS`, an `Operator` or a function."""

_ALL: tuple[Operator, ...] = (
    surrounds.ashikhmin,
    histograms.best_exposure,
    curves.drago,
    layers.durand,
    curves.exponential,
    attenuation.fattal,
    variational.ferradans,
    perceptual.ferwerda,
    learned.for_detection,
    layers.gu,
    curves.kim_kautz,
    frameworks.krawczyk,
    appearance.kuang,
    zones.lischinski,
    fusions.local_laplacian,
    curves.logarithmic,
    histograms.mai,
    gradients.mantiuk06,
    display.mantiuk08,
    surrounds.mshist,
    histograms.normalize,
    receptors.pattanaik,
    fusions.photomatix,
    curves.reinhard,
    receptors.reinhard_devlin,
    surrounds.reinhard_local,
    curves.schlick,
    perceptual.tumblin,
    receptors.van_hateren,
    perceptual.ward_global,
)
OPERATORS: Mapping[str, Operator] = MappingProxyType({op.name: op for op in _ALL})


def find(choice: Choice) -> tuple[Operator, dict[str, Any]]:
    """The record of a choice, and the options that `functools.partial` has bound to it."""
    if isinstance(choice, Operator):
        return choice, {}
    if isinstance(choice, partial) and isinstance(choice.func, Operator) and not choice.args:
        return choice.func, choice.keywords
    if callable(choice):
        wrapped = inspect.unwrap(choice, stop=lambda inner: isinstance(inner, Operator))
        level = wrapped.level if isinstance(wrapped, Operator) else LIT_ROOM
        return Operator(choice, level=level), {}
    if str(choice) not in OPERATORS:
        raise unknown("operator", str(choice), OPERATORS)
    return OPERATORS[choice], {}


def label(name: str) -> str:
    """An operator's name as it is listed and reported.

    >>> hdrjax.tonemap.label("photomatix")
    'photomatix (stand-in)'
    """
    return OPERATORS[name].label if name in OPERATORS else name


def parameters(operator: Choice) -> dict[str, Any]:
    """An operator's options, with their defaults.

    >>> hdrjax.tonemap.parameters("reinhard")
    {'key': 0.18}
    """
    record, bound = find(operator)
    _, *rest = inspect.signature(record).parameters.values()
    return {parameter.name: parameter.default for parameter in rest} | bound


def _as_number(value: Any, name: str) -> Any:
    try:
        return np.asarray(value).tolist()
    except jax.errors.TracerArrayConversionError:
        raise InputError(f"{name} sets an array's size, so it cannot be traced") from None


def _checked_option(operator: Operator, name: str, value: Any) -> Any:
    if operator not in _ALL:
        if not isinstance(value, Hashable | jax.Array | np.ndarray):
            raise InputError(f"{name} must be an array, or a value such as a number or a tuple")
        return value
    if name not in parameters(operator):
        raise unknown(f"parameter of {operator.name}", name, parameters(operator))
    kind = inspect.signature(operator).parameters[name].annotation
    if np.ndim(value):
        raise InputError(f"{name} must be one number, not an array of shape {np.shape(value)}")
    if isinstance(value, jax.Array) and kind not in (Count, Whole, Size):
        return value  # it may be traced, so its limits cannot be checked
    return build(kind, _as_number(value, name), name)


def checked_options(operator: Operator, options: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse options that a built-in operator lacks, or values outside their limits."""
    return {name: _checked_option(operator, name, value) for name, value in options.items()}
