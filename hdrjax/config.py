"""The settings of a model and of its training. The presets in `configs/` explain and set each."""

import dataclasses
import math
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from hdrjax.errors import InputError, unknown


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


@dataclass(frozen=True)
class DefaultMethod:
    view: Side
    thumbnail: Side
    histogram_width: Count
    widths: Annotated[tuple[Count, ...], Rule("1 to 5 values", lambda w: 1 <= len(w) <= 5)]
    steps: Count
    exploration: Positive
    headroom: Positive


@dataclass(frozen=True)
class PaperMethod:
    view: Side
    alpha: Annotated[float, Rule("from -1 to 0", lambda x: -1 <= x <= 0)]
    encoding: Literal["mu_law", "linear"]
    share_channels: bool
    histogram_widths: tuple[Count, ...]
    dropout: Annotated[float, Rule("at least 0 and under 1", lambda x: 0 <= x < 1)]
    smoothing_window: Annotated[Odd, Rule("under 4096", lambda n: n < 4096)]
    smoothing_order: Whole
    width: Count
    steps: Count
    actions: Annotated[tuple[str, ...], Rule("distinct names", lambda a: 0 < len(a) == len({*a}))]
    crop: Count
    extreme_share: Share
    reward_scale: Positive
    reward_kernel: Odd

    def __post_init__(self) -> None:
        if self.crop > self.view:
            raise InputError("method.crop must not exceed method.view")
        if self.smoothing_order >= self.smoothing_window:
            raise InputError("method.smoothing_order must be under method.smoothing_window")


@dataclass(frozen=True)
class Data:
    validation_share: Fraction
    views_per_scene: Count


@dataclass(frozen=True)
class Camera:
    field_of_view: Annotated[tuple[Angle, ...], RANGE]
    clipped_share: Annotated[tuple[Fraction, ...], RANGE]
    plain: Share
    plain_weight: Positive
    typical: Share
    lamps: Share
    night: Share
    paper: Share
    glow: Share
    veil: Share
    jpeg: Share


@dataclass(frozen=True)
class Schedule:
    length: Whole
    unit: Literal["steps", "epochs"]
    save_every: Count
    batch: Count
    validation_examples: Count
    optimiser: Literal["adamw", "muon"]
    learning_rate: Positive
    decay: Literal["constant", "cosine", "polynomial"]
    warmup: Annotated[float, Rule("at least 0 and under 1", lambda x: 0 <= x < 1)]
    weight_decay: Weight
    clip_gradients: Weight


@dataclass(frozen=True)
class AgentSchedule(Schedule):
    discount: Share
    value_weight: Weight
    entropy_weight: Weight


Method = TypeVar("Method", DefaultMethod, PaperMethod)
METHODS: dict[str, type] = {"default": DefaultMethod, "paper": PaperMethod}
VERSION = 2


@dataclass(frozen=True)
class Config(Generic[Method]):
    version: int
    preset: str
    seed: Whole
    method: Method
    data: Data
    camera: Camera
    histogram: Schedule
    agents: AgentSchedule


def build(kind: Any, value: object, key: str, *, method: type | None = None) -> Any:
    """Make the setting `key`, of type `kind`, from a TOML value. Anything amiss is refused.

    `method` is the type that stands for `Method`.
    """
    kind = method if kind is Method else kind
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


def differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Describe each value that differs between two nested tables."""
    found = []
    for key in {**old, **new}:
        was, now = old.get(key), new.get(key)
        if isinstance(was, Mapping) and isinstance(now, Mapping):
            found += differences(was, now, f"{prefix}{key}.")
        elif was != now:
            found.append(f"{prefix}{key} was {was!r}, is {now!r}")
    return found
