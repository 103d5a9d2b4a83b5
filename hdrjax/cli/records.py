"""What each output in a folder was made from, so that a rerun reuses only the right ones."""

import argparse
import hashlib
import json
import threading
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hdrjax.core.errors import InputError
from hdrjax.core.shards import Shard
from hdrjax.files.disk import blaming

NAME = ".hdrjax{}.jsonl"
VERSION = 1
_NOT_SETTINGS = {
    "inputs",
    "out",
    "format",
    "default_format",
    "overwrite",
    "preview",
    "model",
    "run",
    "shard",
}
"""The options that leave an output's content as it is, and the model, which counts apart."""


def fingerprint(path: Path) -> str:
    """A file's size and checksum. A secure digest would take as long as converting it does."""
    checksum = size = 0
    with blaming(path), path.open("rb") as file:
        while block := file.read(2**20):
            checksum, size = zlib.crc32(block, checksum), size + len(block)
    return f"{size}-{checksum:08x}"


def settings_of(options: argparse.Namespace, model: bytes) -> str:
    """A name for all that decides what the outputs hold. A file counts by its content."""
    values = {
        name: fingerprint(value) if isinstance(value, Path) else value
        for name, value in sorted(vars(options).items())
        if name not in _NOT_SETTINGS and value is not None and value is not False
    }
    return hashlib.sha256(repr(values).encode() + model).hexdigest()[:16]


class Records:
    """A line of JSON for each output, of which the last revision counts. Jobs only ever add lines.

    Each shard adds to a file of its own: on a network's file system, appends overwrite each other.
    """

    def __init__(self, folder: Path, settings: str, shard: Shard | None = None) -> None:
        self._path = folder / NAME.format(f".{shard[0]}-of-{shard[1]}" if shard else "")
        self._settings, self._writing = settings, threading.Lock()
        self._known: dict[str, dict[str, Any]] = {}
        with blaming(folder):
            texts = [path.read_bytes() for path in sorted(folder.glob(NAME.format("*")))]
        for line in b"\n".join(texts).splitlines():
            try:
                record = json.loads(line)
                earlier = self._known.get(record["output"], {})
                if record.get("revision", 0) >= earlier.get("revision", 0):
                    self._known[record["output"]] = record
            except (KeyError, TypeError, ValueError):
                continue  # a job was killed while it wrote this

    def ensure(
        self, source: Path, targets: Sequence[Path], make: Callable[[], str], *, overwrite: bool
    ) -> str:
        """Call `make` and give its report, or give nothing if all outputs can be reused."""
        made_from = fingerprint(source)
        missing = [target for target in targets if not target.exists()]
        for target in targets:
            if not overwrite and target not in missing:
                self._check(target, made_from)
        if not (missing or overwrite):
            return ""
        for target in missing:
            self._note(target, made_from)
        report = make()
        for target in targets if overwrite else missing:
            self._note(target, made_from)
        return report

    def _name(self, target: Path) -> str:
        return target.relative_to(self._path.parent).as_posix()

    def _check(self, target: Path, source: str) -> None:
        """Refuse an output that exists, unless it came from this `source` and these settings."""
        record = self._known.get(self._name(target), {})
        if record.get("version") != VERSION:
            problem = "exists, and there is no record of what it was made from"
        elif record.get("source") != source:
            problem = "was made from another input, or the input has changed"
        elif record.get("settings") != self._settings:
            problem = "was made with other settings or another model"
        elif record.get("content") and record["content"] != fingerprint(target):
            problem = "has changed since it was made"
        else:
            return
        raise InputError(f"{target}: {problem}; pass --overwrite, or choose another folder")

    def _note(self, target: Path, source: str) -> None:
        """Record an output. One that does not exist yet is known to be ours if the job is killed
        just after writing it.
        """
        record = {
            "version": VERSION,
            "output": self._name(target),
            "revision": self._known.get(self._name(target), {}).get("revision", 0) + 1,
            "source": source,
            "settings": self._settings,
            "content": fingerprint(target) if target.exists() else None,
        }
        with self._writing, blaming(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(record)}")
