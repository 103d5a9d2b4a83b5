"""What each output in a folder was made from, so that a rerun reuses only the right ones."""

import json
import threading
import zlib
from pathlib import Path

from hdrjax.core.errors import InputError
from hdrjax.files.disk import blaming

NAME = ".hdrjax.jsonl"
VERSION = 1


def fingerprint(path: Path) -> str:
    """A file's size and checksum. A secure digest would take as long as converting it does."""
    checksum = size = 0
    with blaming(path), path.open("rb") as file:
        while block := file.read(2**20):
            checksum, size = zlib.crc32(block, checksum), size + len(block)
    return f"{size}-{checksum:08x}"


class Records:
    """A line of JSON for each output, of which the last counts. Jobs only ever add lines."""

    def __init__(self, folder: Path, settings: str) -> None:
        self._path, self._settings, self._writing = folder / NAME, settings, threading.Lock()
        self._known: dict[str, dict[str, object]] = {}
        with blaming(self._path):
            lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        for line in lines:
            try:
                record = json.loads(line)
                self._known[record["output"]] = record
            except (KeyError, TypeError, ValueError):
                continue  # a job was killed while it wrote this

    def _name(self, target: Path) -> str:
        return target.relative_to(self._path.parent).as_posix()

    def check(self, target: Path, source: str) -> None:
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

    def note(self, target: Path, source: str) -> None:
        """Record an output. One that does not exist yet is known to be ours if the job is killed
        just after writing it.
        """
        record = {
            "version": VERSION,
            "output": self._name(target),
            "source": source,
            "settings": self._settings,
            "content": fingerprint(target) if target.exists() else None,
        }
        with self._writing, blaming(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(record)}")
