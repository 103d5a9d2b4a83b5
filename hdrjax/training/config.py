"""The settings of a model and of its training. The presets in `configs/` explain and set each."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Generic, Literal, TypeVar

from hdrjax.core.limits import Count, Fraction, Positive, Rule, Share, Side, Weight, Whole
from hdrjax.data.camera_settings import Camera
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.panorama.settings import PanoramaMethod
from hdrjax.reconstruction.paper.settings import PaperMethod


@dataclass(frozen=True)
class Data:
    validation_share: Fraction
    split: Literal["scene", "file"]
    scenes: str
    resolution: Side
    views_per_scene: Count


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


PresetMethod = TypeVar("PresetMethod", DefaultMethod, PaperMethod, PanoramaMethod)
METHODS: dict[str, type] = {
    "default": DefaultMethod,
    "paper": PaperMethod,
    "panorama": PanoramaMethod,
}
VERSION = 3
"""Of the format of configs. `config_files` knows what the earlier ones meant."""


@dataclass(frozen=True)
class Config(Generic[PresetMethod]):
    """All settings of a run, as `read_config` gives them."""

    version: int
    preset: str
    seed: Whole
    init: str
    method: PresetMethod
    data: Data
    camera: Camera
    histogram: Schedule
    agents: AgentSchedule
    stated: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The settings of `method` that were written out. The others give way to those of `init`."""

    def as_table(self) -> dict[str, Any]:
        """Every setting, as in a TOML file."""
        return {name: value for name, value in asdict(self).items() if name != "stated"}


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
