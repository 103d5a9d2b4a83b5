"""The weights file: a NumPy archive of a JSON header and one array for each parameter."""

import dataclasses
import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from hdrjax.core.errors import InputError
from hdrjax.core.limits import build
from hdrjax.files.disk import PathLike, atomic, blaming
from hdrjax.reconstruction import ActionTable, Model, Params, create_model
from hdrjax.training.config import METHODS

VERSION = 1
BEST = "best.npz"
"""The name of the weights file in a run folder."""


def write_weights(path: PathLike, model: Model) -> None:
    """Write a model as one file, which `hdrjax.load` opens."""
    preset = next(name for name, kind in METHODS.items() if isinstance(model.method, kind))
    header = {"version": VERSION, "preset": preset, "method": dataclasses.asdict(model.method)}
    arrays = flatten_dict(jax.device_get(model.params), sep="/")
    with atomic(path) as file:
        np.savez(file, hdrjax=json.dumps(header), **arrays)


def _locate(path: PathLike) -> Path:
    if not Path(path).is_dir():
        return Path(path)
    if not Path(path, BEST).exists():
        raise InputError(f"{path}: is not a run folder, or its run has saved no weights yet")
    return Path(path, BEST)


def _read(path: Path) -> tuple[Any, Params]:
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise InputError("is not an hdrjax weights file, or is cut short")
        file.seek(0)
        arrays = dict(np.load(file, allow_pickle=False))
    if "hdrjax" not in arrays:
        raise InputError("is not an hdrjax weights file")
    header = json.loads(arrays.pop("hdrjax").item())
    if header["version"] != VERSION:
        raise InputError(f"holds weights of version {header['version']}; upgrade hdrjax")
    method = build(METHODS[header["preset"]], header["method"], "method")
    return method, unflatten_dict(arrays, sep="/")


def read_weights(path: PathLike, *, actions: ActionTable | None = None) -> Model:
    """Read a weights file, or a run folder's best weights. Nothing in the file is executed."""
    path = _locate(path)
    # A model may be loaded, and kept, while a caller's function is being traced.
    with blaming(path), jax.ensure_compile_time_eval():
        method, params = _read(path)
        return create_model(method, jax.device_put(params), actions=actions)


def copy_weights(source: PathLike, target: PathLike) -> None:
    """Check a run's best weights and copy them. Any actions of the user's own are not needed."""
    path = _locate(source)
    with blaming(path):
        _read(path)
    with path.open("rb") as weights, atomic(target) as file:
        shutil.copyfileobj(weights, file)
