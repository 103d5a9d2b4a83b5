"""The weights file: a NumPy archive of a JSON header and one array for each parameter."""

import dataclasses
import hashlib
import json
import shutil
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from hdrjax.core.devices import to_device
from hdrjax.core.errors import InputError, first_few, unknown
from hdrjax.core.limits import build
from hdrjax.files.disk import PathLike, atomic, blaming, decoding
from hdrjax.reconstruction import (
    ACTIONS,
    STAGES,
    ActionTable,
    Model,
    Networks,
    PanoramaModel,
    Params,
    create_model,
)
from hdrjax.reconstruction.default.settings import ONCE_FIXED
from hdrjax.reconstruction.own_networks import checked_networks
from hdrjax.reconstruction.paper.settings import FIRST_CHOICES
from hdrjax.training.config import METHODS

VERSION = 2
"""Of the format of weights files."""
_UNSTATED: dict[tuple[int, str], dict[str, Any]] = {
    (1, "default"): ONCE_FIXED,
    (1, "paper"): FIRST_CHOICES,
}
"""By version and preset, the settings that the next version added, with the values they had."""
BEST = "best.npz"
"""The name of the weights file in a run folder."""
SHIPPED = {
    name: Path(__file__).parents[1] / f"{name}.npz"
    for name in ("default", "panorama", "paper_narrow")
}


def preset_of(model: Model) -> str:
    """The name of the preset that a model is of."""
    return next(name for name, kind in METHODS.items() if isinstance(model.method, kind))


def fingerprint_of(model: Model) -> str:
    """A digest of all that decides a model's results: its weights, settings, networks and actions.

    It is the same in every process, unless the model has actions of the user's own.
    """
    own_actions = [each for each in getattr(model, "actions", ()) if each not in ACTIONS.values()]
    digest = hashlib.sha256(repr((model.method, dict(model.networks), own_actions)).encode())
    for path, weights in jax.tree.leaves_with_path(model):
        digest.update(f"{path} {weights.dtype} {weights.shape}".encode())
        digest.update(np.asarray(weights).tobytes())
    return digest.hexdigest()


def write_weights(path: PathLike, model: Model) -> None:
    """Write a model as one file, which `hdrjax.load` opens."""
    if not isinstance(model, Model):
        raise InputError(
            f"the model must come from hdrjax.load or hdrjax.train, not be {model!r:.60}"
        )
    method = dataclasses.asdict(model.method)
    own = {s: type(module).__name__ for s, module in model.networks.items() if s in model.params}
    header = {"version": VERSION, "preset": preset_of(model), "method": method, "networks": own}
    arrays = flatten_dict(jax.device_get(model.params), sep="/")
    with atomic(path) as file:
        np.savez(file, hdrjax=json.dumps(header), **arrays)


def locate(path: PathLike) -> Path:
    """The weights file that a path means. A shipped model's name counts if there is no such run."""
    if Path(path, BEST).exists():
        return Path(path, BEST)
    if str(path) in SHIPPED and not Path(path).is_file():
        return SHIPPED[str(path)]
    if Path(path).is_dir():
        raise InputError(f"{path}: is not a run folder, or its run has saved no weights yet")
    if not Path(path).exists():
        raise InputError(
            f"{path}: No such file or run; the shipped models are {', '.join(SHIPPED)}"
        )
    return Path(path)


class _Stored(NamedTuple):
    """A file's contents. `networks` has the class names of the user's own modules, by stage."""

    method: Any
    networks: dict[str, str]
    arrays: dict[str, np.ndarray]

    def params(self) -> Params:
        return to_device(unflatten_dict(self.arrays, sep="/"))


def _read(path: Path) -> _Stored:
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise InputError("is not an hdrjax weights file, or is cut short")
        file.seek(0)
        with decoding():
            arrays = dict(np.load(file, allow_pickle=False))
    if "hdrjax" not in arrays:
        raise InputError("is not an hdrjax weights file")
    with decoding():
        header = dict(json.loads(arrays.pop("hdrjax").item()))
    if (version := header.get("version", 0)) not in range(1, VERSION + 1):
        raise InputError(f"holds weights of version {version}; upgrade hdrjax")
    preset = str(header.get("preset"))
    if preset not in METHODS:
        raise unknown("preset", preset, METHODS)
    with decoding():
        settings, networks = (dict(header.get(key, {})) for key in ("method", "networks"))
    for earlier in range(int(version), VERSION):
        settings = _UNSTATED.get((earlier, preset), {}) | settings
    method = build(METHODS[preset], settings, "method")
    return _Stored(method, networks, {name: _as_numbers(name, a) for name, a in arrays.items()})


def _as_numbers(name: str, array: np.ndarray) -> np.ndarray:
    # NumPy has no bfloat16 of its own, and stores one as two plain bytes.
    array = array.view(jnp.bfloat16) if array.dtype == "V2" else array
    if not jnp.issubdtype(array.dtype, jnp.floating):
        raise InputError(f"{name} is {array.dtype}, not floating point")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinite values")
    return array


def check_architecture(untrained: Model, arrays: dict[str, np.ndarray]) -> None:
    """A stage may be left out whole. Anything else must have the shape that the settings give."""
    stages = [stage for stage in STAGES if any(name.startswith(f"{stage}/") for name in arrays)]
    params = jax.eval_shape(
        lambda: {stage: untrained.initial_params(stage, jax.random.key(0)) for stage in stages}
    )
    wanted = flatten_dict(params, sep="/")
    problems = [f"{name} is missing" for name in wanted if name not in arrays]
    for name, array in arrays.items():
        if name not in wanted:
            problems.append(f"{name} has no place")
        elif array.shape != wanted[name].shape:
            problems.append(f"{name} has shape {array.shape}, not {wanted[name].shape}")
    if problems:
        raise InputError(f"does not fit its architecture: {first_few(problems, 2)}")


def read_weights(
    path: PathLike, *, actions: ActionTable | None = None, networks: Networks | None = None
) -> Model:
    """Read a weights file, or a run folder's best weights. Nothing in the file is executed.

    Checking the architecture takes a trace of the networks, which shipped weights are spared.
    """
    path, given = locate(path), checked_networks(networks)
    with blaming(path):
        stored = _read(path)
        for stage in sorted(stored.networks.keys() - given.keys()):
            raise InputError(
                f"has a network of its own, {stored.networks[stage]}; in Python, pass that again "
                f"as networks={{{stage!r}: module}}"
            )
        own = {stage: given[stage] for stage in stored.networks}
        untrained = create_model(stored.method, {}, actions=actions, networks=own)
        if path not in SHIPPED.values():
            check_architecture(untrained, stored.arrays)
    return with_shipped_curves(untrained.replace(params=stored.params()))


def with_shipped_curves(model: Model) -> Model:
    """A panorama model stores no stage 1, and takes the shipped photo model's."""
    if not isinstance(model, PanoramaModel):
        return model
    return model.replace(photos=read_weights(SHIPPED["default"]).without_agents())


def read_params(path: Path) -> Params:
    """The weights alone, of a file whose architecture is known."""
    with blaming(path):
        return _read(path).params()


def copy_weights(source: PathLike, target: PathLike) -> None:
    """Check a run's best weights and copy them, with no need of the user's actions or networks."""
    path = locate(source)
    with blaming(path):
        _read(path)
    with path.open("rb") as weights, atomic(target) as file:
        shutil.copyfileobj(weights, file)
