"""Types that state a setting's limits, and the one function that checks values against them."""

import dataclasses
import math
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from hdrjax.core.errors import InputError, unknown


@dataclass(frozen=True)
class Rule:
    """A limit on a setting's value."""

    wording: str
    holds: Callable[[Any], bool]


Count = Annotated[int, Rule("at least 1", lambda n: n >= 1)]
Whole = Annotated[int, Rule("from 0 to 2147483647", lambda n: 0 <= n < 2**31)]
Odd = Annotated[int, Rule("odd and positive", lambda n: n > 0 and n % 2 == 1)]
Side = Annotated[int, Rule("a positive multiple of 32", lambda n: n > 0 and n % 32 == 0)]
Positive = Annotated[float, Rule("above 0", lambda x: x > 0)]
Weight = Annotated[float, Rule("at least 0", lambda x: x >= 0)]
Share = Annotated[float, Rule("from 0 to 1", lambda x: 0 <= x <= 1)]
Fraction = Annotated[float, Rule("between 0 and 1", lambda x: 0 < x < 1)]
Angle = Annotated[float, Rule("above 0 and at most 110", lambda x: 0 < x <= 110)]
RANGE = Rule("two values, the lower first", lambda pair: len(pair) == 2 and pair[0] <= pair[1])


def build(kind: Any, value: object, key: str, *, method: type | None = None) -> Any:
    """Make the setting `key`, of type `kind`, from a TOML value. Anything amiss is refused.

    `method` is the type that stands for a type variable.
    """
    kind = method if isinstance(kind, typing.TypeVar) else kind
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        return _build_table(kind, value, key, method)
    if origin is Annotated:
        built = build(arguments[0], value, key)
        for rule in arguments[1:]:
            if not rule.holds(built):
                raise InputError(f"{key} must be {rule.wording}, not {value!r}")
        return built
    if origin is Literal:
        if value not in arguments:
            raise unknown(key, str(value), arguments)
        return value
    if origin is tuple:
        if not isinstance(value, list | tuple):
            raise InputError(f"{key} must be a list, not {value!r}")
        return tuple(build(arguments[0], item, key) for item in value)
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
        names = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        raise InputError(f"{key} must be {names[kind]}, not {value!r}")
    return value


def _build_table(kind: Any, table: object, key: str, method: type | None) -> Any:
    if not isinstance(table, Mapping):
        raise InputError(f"{key} must be a table of settings, not {table!r}")
    prefix = f"{key}." if key else ""
    fields = typing.get_type_hints(kind, include_extras=True)
    for name in table.keys() - fields.keys():
        raise unknown("setting", prefix + name, (prefix + field for field in fields))
    for name in fields.keys() - table.keys():
        raise InputError(f"the setting {prefix}{name} is missing")
    return kind(**{n: build(t, table[n], prefix + n, method=method) for n, t in fields.items()})
