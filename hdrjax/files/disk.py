"""Safe writing, and errors that name their file."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hdrjax.core.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def blaming(path: PathLike, *kinds: type[Exception]) -> Iterator[None]:
    """Name `path` in a refusal, in the system's errors, and in errors of the other `kinds` that
    this file can cause. Any other error is a bug, and keeps its traceback.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a path must be text or a Path, not {type(path).__name__}")
    try:
        yield
    except (InputError, OSError, *kinds) as error:
        cause = _in_words(error)
        named = cause.startswith((f"{path}: ", f"{Path(path)}: "))
        raise InputError(cause if named else f"{path}: {cause}") from error


@contextmanager
def decoding() -> Iterator[None]:
    """Go around a call to a library's decoder, and nothing else. They raise errors of all kinds
    for a damaged file.
    """
    try:
        yield
    except Exception as error:
        raise InputError(_in_words(error)) from error


def _in_words(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


@contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the name `path` only once it is complete."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    with blaming(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a whole file atomically."""
    with atomic(path) as file:
        file.write(content)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 atomically. Bytes of a file's name that are not UTF-8 become escapes."""
    write_bytes(path, text.encode(errors="backslashreplace"))


def read_text(path: Path) -> str:
    """Read UTF-8, with or without a byte order mark."""
    with blaming(path):
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError("is not UTF-8 text; save it as UTF-8") from None


def digest(path: Path) -> str:
    """A name for a file's content."""
    with blaming(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def refuse_existing(paths: Iterable[Path]) -> None:
    """Commands replace an output only when told to."""
    for path in paths:
        if path.exists():
            raise InputError(f"{path}: exists; pass --overwrite to replace it")


def files_under(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """List, in order, the files with these suffixes at any depth. Hidden ones are passed over."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)
