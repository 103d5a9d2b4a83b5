"""Names for the code that stored work came from, so that it is not reused once that has changed."""

import ast
import hashlib
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

PACKAGE = Path(__file__).parents[1]


@cache
def _imported_by(source: bytes) -> list[str]:
    """Each module that it imports from, and each name, which may be a module too."""

    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("hdrjax"):
            if node.module != "hdrjax":  # which only lists all that there is
                yield str(node.module)
            yield from (f"{node.module}.{alias.name}" for alias in node.names)

    return [name for node in ast.walk(ast.parse(source)) for name in names(node)]


def code_digest(*modules: str, without: Collection[str] = ()) -> str:
    """A digest of the source of these modules of hdrjax, and of all that they import.

    The imports of the modules in `without` are not followed.
    """
    sources: dict[str, bytes] = {}
    waiting = [*modules]
    while waiting:
        place = PACKAGE.joinpath(*(name := waiting.pop()).split(".")[1:])
        for path in () if name in sources else (place / "__init__.py", place.with_suffix(".py")):
            if path.is_file():
                sources[name] = path.read_bytes().replace(b"\r\n", b"\n")
                waiting += [] if name in without else _imported_by(sources[name])
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()[:20]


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
