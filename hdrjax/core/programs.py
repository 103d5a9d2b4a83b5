"""A `jit` whose compiled programs outlive the process, so that a command starts without tracing.

JAX's own cache finds a program by its traced text, and tracing is most of a short command's time.
Here a program is found by its function, its static arguments and the types of the others.
"""

import dataclasses
import functools
import hashlib
import inspect
import io
import pickle
import threading
import types
import uuid
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import jax
from jax.experimental import serialize_executable

from hdrjax.core import devices
from hdrjax.core.cpu import compiler_options, prepare_to_load

T = TypeVar("T")


class Store(Protocol):
    """Keeps programs for one version of the code, on one kind of machine."""

    def read(self, key: str) -> bytes | None:
        """Exactly what was written, or None."""

    def write(self, key: str, program: bytes, *, compiled_as: str) -> None:
        """Keep a program, in place of what JAX's cache has under the name `compiled_as`."""


_store: Store | None = None


def keep_in(store: Store | None) -> None:
    """From now on, for the whole process. Functions count by name, so it must run no user code."""
    global _store
    _store = store


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Static:
    value: Hashable


def _pickled(value: Any, functions: dict[str, Any]) -> bytes:
    """Equal values give equal bytes. Functions are noted in `functions`, and go in by name."""

    class ByName(pickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            if not isinstance(part, types.FunctionType):
                return None
            name = f"{part.__module__}.{part.__code__.co_qualname}"
            if "<" in name:
                raise pickle.PicklingError(f"{name} is not told apart by its name")
            functions[name] = part
            return name

    pickler = ByName(file := io.BytesIO())
    pickler.fast = True  # or the bytes would tell which equal parts are one object
    pickler.dump(value)
    return file.getvalue()


def _unpickled(content: bytes, functions: dict[str, Any]) -> Any:
    class ByName(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return functions[name]

    return ByName(io.BytesIO(content)).load()


def _kind(leaf: Any, device: Any) -> Hashable | None:
    """What a program must know of an argument, or None if it is traced or bound elsewhere."""
    if isinstance(leaf, jax.core.Tracer):
        return None
    is_committed = getattr(leaf, "committed", False)
    if is_committed and leaf.sharding != jax.sharding.make_single_device_sharding(device):
        return None
    kind = jax.typeof(leaf)
    return kind.shape, kind.dtype.name, kind.weak_type, is_committed


def _is_outermost() -> bool:
    """Whether no transformation is in force. JAX refuses compiler options inside one."""
    from jax.extend.core import get_opaque_trace_state  # slow to import, and commands do without

    current = get_opaque_trace_state()
    with jax.core.eval_context():
        return bool(current == get_opaque_trace_state())


class _Jitted:
    def __init__(
        self, function: Callable[..., Any], static_names: Sequence[str], is_long: bool
    ) -> None:
        functools.update_wrapper(self, function)
        self._function, self._static_names, self._is_long = function, static_names, is_long
        self._options = compiler_options(is_long=is_long)
        self._plain = jax.jit(function, static_argnames=static_names)
        self._for_cpu = jax.jit(
            function, static_argnames=static_names, compiler_options=self._options
        )
        self._programs: dict[Hashable, Callable[..., Any] | None] = {}
        self._loading = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Jitted, (self._function, self._static_names, self._is_long)

    def __get__(self, instance: Any, _: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if _store is None:
            return self._through_jax(arguments, keywords)
        leaves, tree = jax.tree.flatten(self._as_tree(arguments, keywords))
        device = devices.available()[0]
        kinds = tuple(_kind(leaf, device) for leaf in leaves)
        program = None
        if None not in kinds:
            with self._loading:
                if (call := (tree, kinds, device)) not in self._programs:
                    self._programs[call] = self._find(_store, leaves, *call)
                program = self._programs[call]
        return program(*leaves) if program else self._through_jax(arguments, keywords)

    def _through_jax(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        takes_options = _is_outermost() and not devices.on_accelerator()
        return (self._for_cpu if takes_options else self._plain)(*arguments, **keywords)

    @functools.cached_property
    def _parameters(self) -> list[str]:
        return list(inspect.signature(self._function).parameters)

    def _as_tree(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        def marked(name: str | None, value: Any) -> Any:
            return _Static(value) if name in self._static_names else value

        names = dict(enumerate(self._parameters))
        return (
            [marked(names.get(place), value) for place, value in enumerate(arguments)],
            {name: marked(name, value) for name, value in keywords.items()},
        )

    def _find(self, store: Store, leaves: list[Any], tree: Any, kinds: Any, device: Any) -> Any:
        """A function of the leaves, loaded or else compiled and kept. None if it has no name."""
        functions: dict[str, Any] = {}
        try:
            call = _pickled((self._function, tree, kinds), functions)
        except (pickle.PicklingError, AttributeError, TypeError):  # pickle raises all three
            return None
        where = (device.client.platform_version, device.device_kind, device.id, jax.config.values)
        key = hashlib.sha256(call + repr(where).encode()).hexdigest()
        if content := store.read(key):
            prepare_to_load(content)
            parts = _unpickled(content, functions)
            with suppress(jax.errors.JaxRuntimeError):  # XLA finds that it suits another machine
                return serialize_executable.deserialize_and_load(*parts, device.client, [device])

        def program(*leaves: Any) -> Any:
            def unmarked(value: Any) -> Any:
                return value.value if isinstance(value, _Static) else value

            arguments, keywords = tree.unflatten(leaves)
            keywords = {name: unmarked(value) for name, value in keywords.items()}
            return self._function(*map(unmarked, arguments), **keywords)

        # What comes from JAX's cache loses its code when it is serialised again. With a name that
        # is new, nothing can come from there.
        program.__name__ = f"stored_{uuid.uuid4().hex}"
        options = None if devices.is_accelerator(device) else self._options
        compiled = jax.jit(program).lower(*leaves).compile(options)
        needed: dict[str, Any] = {}
        with suppress(pickle.PicklingError, NotImplementedError, ValueError):  # not on all backends
            content = _pickled(serialize_executable.serialize(compiled), needed)
            if needed.keys() <= functions.keys():
                store.write(key, content, compiled_as=program.__name__)
        return compiled


def jit(
    function: Callable[..., T], *, static_argnames: str | Sequence[str] = (), is_long: bool = False
) -> Callable[..., T]:
    """`jax.jit`, whose programs are tuned for a CPU, and go to the store if there is one.

    Calls under a transformation or over a mesh, and those with a lambda or a closure among their
    static parts, are left to JAX. `is_long` is for many steps on small arrays, where compiling is
    what takes time.
    """
    names = (static_argnames,) if isinstance(static_argnames, str) else tuple(static_argnames)
    return _Jitted(function, names, is_long)
