"""Names for the code that stored work came from, so that it is not reused once that has changed."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"^ *from (hdrjax\S*) import (\([^)]*|.*)", re.MULTILINE)
"""A module, and the names taken from it. Parsing all the source would take a second."""


@cache
def _sources() -> dict[str, str]:
    """Each module's text, by name."""
    paths = {
        path: path.relative_to(PACKAGE).with_suffix("").parts for path in PACKAGE.rglob("*.py")
    }
    return {
        ".".join(["hdrjax", *parts]).removesuffix(".__init__"): path.read_text(encoding="utf-8")
        for path, parts in paths.items()
    }


@cache
def _imported_by(source: str) -> set[str]:
    """Each module that it imports from, and each name, which may be a module too."""
    found = set()
    for module, names in IMPORT.findall(source):
        found |= {module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))}
    return found - {"hdrjax"}  # which only lists all that there is


def code_digest(*modules: str, without: Collection[str] = ()) -> str:
    """A digest of the source of these modules of hdrjax, and of all that they import.

    The imports of the modules in `without` are not followed.
    """
    sources, reached, waiting = _sources(), set(), [*modules]
    while waiting:
        if (name := waiting.pop()) in sources and name not in reached:
            reached.add(name)
            waiting += () if name in without else _imported_by(sources[name])
    text = "".join(sources[name] for name in sorted(reached))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _constants(program: Any) -> Iterator[bytes]:
    for value in getattr(program, "consts", ()):
        is_key = jax.numpy.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key)
        yield np.asarray(jax.random.key_data(value) if is_key else value).tobytes()
    for part in jax.tree.leaves([equation.params for equation in program.eqns]):
        if hasattr(part, "eqns"):
            yield from _constants(part)


def program_digest(function: Callable[[Any], Any], example: np.ndarray) -> str:
    """A digest of what a function computes, with every value that it closes over.

    Newer versions of JAX leave large arrays, such as a network's weights, out of a program's text.
    """
    traced = jax.jit(function).trace(example)
    parts = traced.lower().as_text().encode(), *_constants(traced.jaxpr)
    return hashlib.sha256(b"".join(parts)).hexdigest()[:20]
