"""Flax modules that users put in the place of a stage's network."""

import inspect
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
from flax.core import FrozenDict
from jaxtyping import Array, PRNGKeyArray

from hdrjax.core.errors import InputError, unknown

Networks = Mapping[str, nn.Module]
"""By stage: `"histogram"` or `"agents"`."""
STAGES = ("histogram", "agents")


def checked_networks(networks: Networks | None) -> Networks:
    """Refuse anything but Flax modules under the names of stages."""
    if not isinstance(networks, Mapping | None):
        raise InputError('networks must be a dict, as in {"histogram": MyModule()}')
    for stage, module in (networks or {}).items():
        if stage not in STAGES:
            raise unknown("stage", str(stage), STAGES)
        if not isinstance(module, nn.Module):
            raise InputError(f"the {stage} network must be a flax.linen.Module, not {module!r:.60}")
    return FrozenDict(networks or {})


def _mode(module: nn.Module, training: bool) -> dict[str, Any]:
    return {"training": training} if "training" in inspect.signature(module).parameters else {}


def initialise(module: nn.Module, key: PRNGKeyArray, *inputs: Array) -> tuple[Any, dict[str, Any]]:
    """A module's first output and its first weights."""
    output, variables = module.init_with_output(key, *inputs, **_mode(module, False))
    if set(variables) != {"params"}:
        raise InputError(
            f"{type(module).__name__} must have params and no other variables, but has "
            f"{', '.join(variables) or 'none'}; in place of BatchNorm, use LayerNorm or GroupNorm"
        )
    return output, dict(variables)


def call(module: nn.Module, params: Any, *inputs: Array, key: PRNGKeyArray | None = None) -> Any:
    """Run a module. A key is for its dropout, and sets `training` if it has that argument."""
    rngs = {} if key is None else {"dropout": key}
    return module.apply(params, *inputs, **_mode(module, bool(rngs)), rngs=rngs)


def check_output(module: nn.Module, output: Any, *wanted: tuple[int | None, ...]) -> None:
    """Refuse arrays that have not these shapes, in which None is any size."""
    arrays = output if isinstance(output, tuple | list) else [output]
    shapes = [getattr(array, "shape", ()) for array in arrays]
    fits = list(map(len, shapes)) == list(map(len, wanted)) and all(
        size in (None, found) for size, found in zip(sum(wanted, ()), sum(shapes, ()), strict=True)
    )
    if not fits:
        should, does = (" and ".join(map(str, each)) for each in (wanted, shapes))
        raise InputError(
            f"{type(module).__name__} must give shape {should.replace('None', 'any')}, not {does}"
        )
