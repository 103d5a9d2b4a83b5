"""A run folder: what it holds, and the checks that keep one run from overwriting another."""

import hashlib
import json
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

import hdrjax
from hdrjax.core.errors import InputError, first_few
from hdrjax.data.layouts import Item
from hdrjax.files.disk import blaming, read_text, write_bytes
from hdrjax.reconstruction import Model
from hdrjax.training import devices
from hdrjax.training.config import Config, differences
from hdrjax.training.config_files import read_config
from hdrjax.training.log import Log
from hdrjax.training.weights import BEST, write_weights

VERSION = 1
STAGES = ("histogram", "agents")
LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")


def fingerprint(items: list[Item], root: Path) -> str:
    """Identify files by their names and sizes, which survive a copy to another disk."""
    paths = [path for item in items for path in item if path]
    digest = hashlib.sha256()
    for path in paths:
        with blaming(path):
            name = os.fsencode(path.relative_to(root).as_posix())
            digest.update(b"%s\0%d\0" % (name, path.stat().st_size))
    return f"{len(items)} images, {digest.hexdigest()[:12]}"


@dataclass(frozen=True)
class RunFolder:
    folder: Path
    config: Config[Any]
    log: Log

    @property
    def scratch(self) -> Path:
        """Where prepared images stay until the run is done."""
        return self.folder / "prepared"

    @property
    def _record(self) -> Path:
        return self.folder / "run.json"

    def checkpoints(self, stage: str) -> Path:
        return self.folder / "checkpoints" / stage

    def keep_best(self, model: Model) -> None:
        devices.on_leader(lambda: write_weights(self.folder / BEST, model))

    def _read_record(self) -> dict[str, Any]:
        with blaming(self._record, json.JSONDecodeError):
            record: dict[str, Any] = json.loads(read_text(self._record))
            if record.get("version") != VERSION:
                raise InputError(f"is a run of version {record.get('version')}; upgrade hdrjax")
        return record

    def _write_record(self, record: dict[str, Any]) -> None:
        write_bytes(self._record, json.dumps(record, indent=2).encode() + b"\n")

    @property
    def is_done(self) -> bool:
        return bool(self._read_record()["done"])

    def finish(self) -> None:
        def tidy() -> None:
            shutil.rmtree(self.scratch, ignore_errors=True)
            for draft in self.folder.glob(".*.part"):
                draft.unlink()
            self._write_record(self._read_record() | {"done": True})

        devices.on_leader(tidy)

    def _claim(self, inputs: dict[str, str]) -> None:
        """Start a new run here, or check that the one here is the same run."""
        record = self._read_record() if self._record.exists() else {"starts": []}
        config_path, settings = self.folder / "config.toml", self.config.as_table()
        if (self.folder / BEST).exists() or any(self.folder.glob("checkpoints/*/*")):
            stored = read_config(config_path).as_table()
            if changes := differences(stored | record["inputs"], settings | inputs):
                raise InputError(f"{self.folder}: holds another run: {first_few(changes)}")
            if record["done"]:
                return
        else:
            # Nothing was learnt yet, so a corrected command may start afresh.
            unchanged = record.get("inputs") == inputs and config_path.exists()
            if not (unchanged and read_config(config_path) == self.config):
                shutil.rmtree(self.scratch, ignore_errors=True)
        versions = {name: metadata.version(name) for name in LIBRARIES}
        start = {"hdrjax": hdrjax.__version__, "python": platform.python_version(), **versions}
        starts = [*record["starts"], start | {"devices": devices.describe()}]
        self._write_record({"version": VERSION, "done": False, "inputs": inputs, "starts": starts})
        write_bytes(config_path, tomli_w.dumps(settings).encode())


@contextmanager
def open_run(folder: Path, config: Config[Any], inputs: dict[str, str]) -> Iterator[RunFolder]:
    """Take a run folder for this job alone. `inputs` is what else a resumed run must share."""
    if {"[", "]"} & set(str(folder.resolve())):
        raise InputError(f"{folder}: orbax cannot restore from a path with square brackets")
    run = RunFolder(folder, config, Log(folder))

    def take() -> None:
        with blaming(folder):
            folder.mkdir(parents=True, exist_ok=True)
            names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
            if names and "run.json" not in names:
                raise InputError("is not empty, and holds no run; choose another folder")
            try:
                held.enter_context(FileLock(folder / ".lock", timeout=0))
            except Timeout:
                raise InputError("another job is training in this folder") from None
        run._claim(inputs)

    with ExitStack() as held, closing(run.log):
        devices.on_leader(take)
        yield run
