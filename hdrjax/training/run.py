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
from hdrjax.files.disk import blaming, read_text, write_text
from hdrjax.reconstruction import Model
from hdrjax.training import devices
from hdrjax.training.config import Config, differences
from hdrjax.training.config_files import read_config
from hdrjax.training.identity import Identity
from hdrjax.training.locks import locked
from hdrjax.training.log import Log
from hdrjax.training.weights import BEST, read_params, write_weights

VERSION = 2
"""Of the format of run folders."""
RECORD, CONFIG, INITIAL = "run.json", "config.toml", "init.npz"
LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
"""Those whose versions can change a run's result, and so are recorded."""


def read_record(folder: Path) -> dict[str, Any]:
    """A run's `run.json`."""
    path = folder / RECORD
    with blaming(path, json.JSONDecodeError):
        record: dict[str, Any] = json.loads(read_text(path))
        if record.get("version") not in range(1, VERSION + 1):
            raise InputError(f"is a run of version {record.get('version')}; upgrade hdrjax")
    return record


def _comparable(config: Config[Any]) -> dict[str, Any]:
    """A config's settings, less the paths of files, which are compared by what they hold."""
    settings = config.as_table()
    del settings["init"], settings["data"]["scenes"]
    return settings


def stored_settings(folder: Path) -> dict[str, Any]:
    """The settings by which one run is compared with another."""
    return _comparable(read_config(folder / CONFIG))


@dataclass(frozen=True)
class RunFolder:
    """A run that this job holds. All hosts call its methods, and only the leader writes."""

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
        """The seed of the examples. It has the initial weights in it, so that a run which goes on
        from another does not repeat that one's views.
        """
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
        write_text(self.folder / RECORD, json.dumps(record, indent=2) + "\n")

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
        settings = differences(stored_settings(self.folder), _comparable(self.config))
        return settings + self.identity.differences(record)

    def claim(self, start: Model) -> None:
        """Start a new run here, or check that the one here is the same run."""
        folder = self.folder
        record = read_record(folder) if (folder / RECORD).exists() else {"starts": []}
        if (folder / BEST).exists() or any(folder.glob("checkpoints/*/*")):
            if changes := self._changes(record):
                raise InputError(
                    f"{folder}: holds another run: {first_few(changes)}. Its own config.toml has "
                    "its settings. To go on from its weights, pass the folder as --init, with a "
                    "new --out"
                )
            if record["done"]:
                return
        elif not (folder / CONFIG).exists() or self._changes(record):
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
        write_text(folder / CONFIG, tomli_w.dumps(settings))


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
            if names and RECORD not in names:
                raise InputError("is not empty, and holds no run; choose another folder")
            held.enter_context(locked(folder))
        run.claim(start)

    with ExitStack() as held, closing(run.log):
        devices.on_leader(take)
        yield run
