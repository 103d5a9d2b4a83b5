"""A run folder: what it holds, and the checks that keep one run from overwriting another."""

import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import tomli_w

import hdrjax
from hdrjax.core.errors import InputError, first_few
from hdrjax.files.disk import blaming, read_text, write_bytes
from hdrjax.reconstruction import Model
from hdrjax.training import devices
from hdrjax.training.config import Config, differences
from hdrjax.training.config_files import read_config
from hdrjax.training.identity import Identity
from hdrjax.training.locks import locked
from hdrjax.training.log import Log
from hdrjax.training.weights import BEST, read_params, write_weights

VERSION = 2
INITIAL = "init.npz"
LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")


def read_record(folder: Path) -> dict[str, Any]:
    """A run's `run.json`."""
    path = folder / "run.json"
    with blaming(path, json.JSONDecodeError):
        record: dict[str, Any] = json.loads(read_text(path))
        if record.get("version") not in range(1, VERSION + 1):
            raise InputError(f"is a run of version {record.get('version')}; upgrade hdrjax")
    return record


def comparable(config: Config[Any]) -> dict[str, Any]:
    """A config's settings, less the paths of files, which are compared by what they hold."""
    settings = config.as_table()
    del settings["init"], settings["data"]["scenes"]
    return settings


@dataclass(frozen=True)
class RunFolder:
    folder: Path
    config: Config[Any]
    identity: Identity
    log: Log

    @property
    def scratch(self) -> Path:
        """Where prepared images stay until the run is done."""
        return self.folder / "prepared"

    @property
    def seed(self) -> tuple[int, ...]:
        """Of the training examples. A run that goes on from another must not repeat its views."""
        initial = self.identity.inputs.get("initial weights")
        return (self.config.seed, int(initial, 16)) if initial else (self.config.seed,)

    def checkpoints(self, stage: str) -> Path:
        return self.folder / "checkpoints" / stage

    @property
    def has_best(self) -> bool:
        return devices.any_host((self.folder / BEST).exists())

    def best(self, like: Model) -> Model:
        """`like`, with the weights that have validated best."""
        return like.replace(params=read_params(self.folder / BEST))

    def keep_best(self, model: Model) -> None:
        devices.on_leader(lambda: write_weights(self.folder / BEST, model))

    def _write_record(self, record: dict[str, Any]) -> None:
        write_bytes(self.folder / "run.json", json.dumps(record, indent=2).encode() + b"\n")

    def note(self, **fields: Any) -> None:
        """Set fields of `run.json`."""
        devices.on_leader(lambda: self._write_record(read_record(self.folder) | fields))

    @property
    def is_done(self) -> bool:
        return bool(read_record(self.folder)["done"])

    def finish(self) -> None:
        def tidy() -> None:
            shutil.rmtree(self.scratch, ignore_errors=True)
            for draft in self.folder.glob(".*.part"):
                draft.unlink()

        devices.on_leader(tidy)
        self.note(done=True)

    def _changes(self, record: dict[str, Any]) -> list[str]:
        stored = comparable(read_config(self.folder / "config.toml"))
        return differences(stored, comparable(self.config)) + self.identity.differences(record)

    def _claim(self, start: Model) -> None:
        """Start a new run here, or check that the one here is the same run."""
        folder = self.folder
        record = read_record(folder) if (folder / "run.json").exists() else {"starts": []}
        if (folder / BEST).exists() or any(folder.glob("checkpoints/*/*")):
            if changes := self._changes(record):
                raise InputError(
                    f"{folder}: holds another run: {first_few(changes)}. Its own config.toml has "
                    "its settings. To go on from its weights, pass the folder as --init, with a "
                    "new --out"
                )
            if record["done"]:
                return
        elif not (folder / "config.toml").exists() or self._changes(record):
            # Nothing was learnt yet, so a corrected command may start afresh.
            shutil.rmtree(self.scratch, ignore_errors=True)
        versions = {name: metadata.version(name) for name in LIBRARIES}
        now = {"hdrjax": hdrjax.__version__, "python": platform.python_version(), **versions}
        starts = [*record["starts"], now | {"devices": devices.describe()}]
        self._write_record(
            {"version": VERSION, "done": False, **self.identity._asdict(), "starts": starts}
        )
        # With its own copy, a run can resume whatever becomes of the model that it started from.
        if start.params:
            write_weights(folder / INITIAL, start)
        settings = self.config.as_table() | {"init": INITIAL if start.params else ""}
        write_bytes(folder / "config.toml", tomli_w.dumps(settings).encode())


@contextmanager
def open_run(
    folder: Path, config: Config[Any], identity: Identity, start: Model
) -> Iterator[RunFolder]:
    """Take a run folder for this job alone. `start` is the model before its first step."""
    if {"[", "]"} & set(str(folder.resolve())):
        raise InputError(f"{folder}: orbax cannot restore from a path with square brackets")
    run = RunFolder(folder, config, identity, Log(folder))

    def take() -> None:
        with blaming(folder):
            folder.mkdir(parents=True, exist_ok=True)
            names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
            if names and "run.json" not in names:
                raise InputError("is not empty, and holds no run; choose another folder")
            held.enter_context(locked(folder))
        run._claim(start)

    with ExitStack() as held, closing(run.log):
        devices.on_leader(take)
        yield run
