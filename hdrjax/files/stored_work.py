"""A benchmark's finished work, as small JSON files named after all that went into them."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from hdrjax.files.disk import blaming, write_text

T = TypeVar("T")


def name_for(*inputs: object) -> str:
    """A name that changes whenever any of these JSON values does."""
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:20]


def keep(path: Path, record: Any) -> None:
    """Store a named tuple."""
    write_text(path, json.dumps(record._asdict()))


def recall(path: Path, kind: Callable[..., T]) -> T | None:
    """What was kept. A file that is absent, or that a crash or a copy damaged, is work to do."""
    with blaming(path), suppress(FileNotFoundError, TypeError, ValueError):
        return kind(**json.loads(path.read_bytes()))
    return None
