"""The commands' cache of compiled code. It only saves time, so no fault in it is an error."""

import glob
import hashlib
import os
import platform
import re
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from hdrjax.core.threads import cores
from hdrjax.files.disk import drafting

_FOLDER = "JAX_COMPILATION_CACHE_DIR"
_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("jax", "jaxlib", "flax", "numpy")
"""Those that take part in tracing or compiling."""
_DIGEST_BYTES = hashlib.sha256().digest_size
_TROUBLE = r"Error (reading|writing) persistent compilation cache entry for '([^'/]*)'"


def enable() -> None:
    """JAX reads these when it is imported. Users' own settings stand."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "hdrjax")
    os.environ.setdefault(_FOLDER, str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    warnings.filterwarnings("always", _TROUBLE)


def deals_with(warning: str) -> bool:
    """Whether a warning is of JAX's cache, and so no reason to speak.

    JAX never replaces an entry that it cannot read. It names only the entry's function, so all of
    that function's entries go, and the one that is about to be compiled is stored again.
    """
    found = re.match(_TROUBLE, warning)
    if found and found[1] == "reading":
        with suppress(OSError):
            for entry in Path(os.environ[_FOLDER]).glob(f"{glob.escape(found[2])}-*-cache"):
                entry.unlink(missing_ok=True)
    return bool(found)


def _processor() -> str:
    """Machine code suits one kind of processor, and a cluster's nodes share a home folder."""
    with suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as file:
        if found := re.search(r"^(flags|Features)\s*:.*", file.read(2**13), re.MULTILINE):
            return found[0]
    return platform.node()


def _circumstances() -> bytes:
    """A digest of all that shapes a program, besides its call and its device.

    Weights are a program's arguments, not a part of it.
    """
    from importlib.metadata import version

    flags = sorted(item for item in os.environ.items() if item[0].startswith(("XLA_", "LIBTPU_")))
    facts = (sys.version, list(map(version, _LIBRARIES)), flags, _processor(), cores())
    digest = hashlib.sha256(repr(facts).encode())
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


class ProgramFiles:
    """A `programs.Store` inside JAX's cache. Each file starts with a digest of its name and its
    program, and appears only once it is whole, so any number of jobs can share the folder.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._circumstances = folder, _circumstances()

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(self._circumstances + key.encode()).hexdigest()
        return self._folder / "programs" / name

    def _seal(self, key: str, program: bytes) -> bytes:
        return hashlib.sha256(self._path(key).name.encode() + program).digest()

    def read(self, key: str) -> bytes | None:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if content.startswith(self._seal(key, program := content[_DIGEST_BYTES:])):
                return program
        return None

    def write(self, key: str, program: bytes, *, compiled_as: str) -> None:
        with suppress(OSError):
            for entry in self._folder.glob(f"jit_{compiled_as}-*"):
                entry.unlink()
            with drafting(self._path(key)) as file:
                file.write(self._seal(key, program) + program)


def keep_programs() -> None:
    """Keep whole programs too, unless JAX's cache is turned off or is not a folder on a disk."""
    import jax

    from hdrjax.core import programs

    folder = jax.config.jax_compilation_cache_dir
    if jax.config.jax_enable_compilation_cache and folder and "://" not in folder:
        with suppress(ImportError):  # a library that was not installed by pip has no version
            programs.keep_in(ProgramFiles(Path(folder)))
