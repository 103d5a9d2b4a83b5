"""Safe writing, and errors that name their file."""

import hashlib
import os
import shutil
import sys
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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
    caught: tuple[type[Exception], ...] = (InputError, OSError, *kinds)
    try:
        yield
    except caught as error:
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


def real(path: PathLike) -> Path:
    """A path with its links followed. `Path.resolve` raises if they go round in a loop."""
    return Path(os.path.realpath(path))


def _claim(file: BinaryIO) -> bool:
    """Lock a file until it is closed, unless another job holds it. Windows does so by itself."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)  # some file systems have no locks
    return True


def clear_drafts(folder: Path) -> None:
    """Delete what `atomic` left in a folder when its job was killed, but not a running job's."""
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.part"):
        with suppress(OSError):
            with draft.open("rb+") as file:
                is_abandoned = _claim(file)
            if is_abandoned:
                draft.unlink()


@contextmanager
def drafting(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the name `path` only once it is complete."""
    target = real(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("xb") as file:
            _claim(file)
            with suppress(OSError):  # a private file stays so; most targets do not exist yet
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """`drafting`, with the file blamed for whatever goes wrong meanwhile."""
    with blaming(path), drafting(path) as file:
        yield file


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


def leads_back(folder: Path) -> bool:
    """Whether a folder is a link to one that it lies in, and so would be walked without end."""
    target, parents = real(folder), folder.absolute().parents
    return folder.is_symlink() and any(real(each).is_relative_to(target) for each in parents)


def files_under(folder: Path, suffixes: frozenset[str] | None = None) -> list[Path]:
    """List, in order, the files with these suffixes at any depth. Hidden ones are passed over, and
    a folder that links lead to is listed once.
    """
    found, seen, waiting = [], set(), deque([folder] if folder.is_dir() else [])
    while waiting:
        if (place := real(current := waiting.popleft())) in seen:
            continue
        seen.add(place)
        with blaming(current):
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        for entry in (entry for entry in entries if not entry.name.startswith(".")):
            path = Path(entry.path)
            if not (os.path.isdir(path) if entry.is_symlink() else entry.is_dir()):
                found.append(path)
            elif not entry.is_symlink():
                waiting.appendleft(path)  # a folder's own name comes before any link's
            elif not leads_back(path):
                waiting.append(path)
    return sorted(path for path in found if suffixes is None or path.suffix.lower() in suffixes)
