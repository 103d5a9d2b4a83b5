"""The commands' cache of compiled code."""

import glob
import os
import re
import warnings
from contextlib import suppress
from pathlib import Path

_FOLDER = "JAX_COMPILATION_CACHE_DIR"
_TROUBLE = r"Error (reading|writing) persistent compilation cache entry for '([^'/]*)'"


def enable() -> None:
    """JAX reads these when it is imported. Users' own settings stand."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "hdrjax")
    os.environ.setdefault(_FOLDER, str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    warnings.filterwarnings("always", _TROUBLE)


def deals_with(warning: str) -> bool:
    """Whether a warning is of the cache, which only saves time and so is no reason to speak.

    JAX never replaces an entry that it cannot read. It names only the entry's function, so all of
    that function's entries go, and the one that is about to be compiled is stored again.
    """
    found = re.match(_TROUBLE, warning)
    if found and found[1] == "reading":
        with suppress(OSError):
            for entry in Path(os.environ[_FOLDER]).glob(f"{glob.escape(found[2])}-*-cache"):
                entry.unlink(missing_ok=True)
    return bool(found)
