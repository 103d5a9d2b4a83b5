"""Telling whether a user's function has changed since a run began, by trying it on fixed inputs.

Its name would not show a change, and its compiled code differs between versions of Python and JAX.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Float

from hdrjax.reconstruction import ACTIONS, Model, PaperModel, own_networks, squared_error_drop
from hdrjax.reconstruction.paper.expansion import CODES
from hdrjax.training.hooks import Hooks

IMAGE = (32, 32, 3)
BRIGHTEST = 8.0
"""The largest input under the default preset, in stops or in light. The paper's end at 1."""
ROUNDING = 1e-4
"""How far, as a share of their size, a function's results may differ between two machines."""

Call = tuple[Callable[..., Any], list[Any]]


def _noise(shape: tuple[int, ...], seed: int) -> Float[np.ndarray, "..."]:
    """In [0, 1], by a formula, as no library promises to keep its random numbers."""
    index = np.arange(math.prod(shape), dtype=np.int64) + 1009 * seed
    return ((index * index * 7919 + index) % 10007 / 10007).reshape(shape).astype(np.float32)


def _summary(outputs: Any) -> list[float]:
    """The mean size of the values, then three weighted means."""
    values = np.concatenate([np.ravel(x) for x in jax.tree.leaves(outputs)], dtype=float)
    values = np.nan_to_num(values, posinf=0, neginf=0)
    means = _noise((3, len(values)), 0) @ values / len(values)
    return [float(np.abs(values).mean()), *means.tolist()]


def _network_call(model: Model, stage: str, module: nn.Module) -> Call:
    """The module, with fixed weights and inputs of the shapes that the model gives it."""
    shapes: list[tuple[int, ...]] = []

    def note_inputs(method: Callable[..., Any], arguments: Any, options: Any, _: Any) -> Any:
        if not shapes:
            shapes.extend(argument.shape for argument in arguments)
        return method(*arguments, **options)

    key = jax.random.key(0)
    with nn.intercept_methods(note_inputs):
        jax.eval_shape(partial(model.initial_params, stage), key)
    inputs = [_noise(shape, seed) for seed, shape in enumerate(shapes)]
    like = jax.eval_shape(partial(own_networks.initialise, module), key, *inputs)[1]
    params = jax.tree.map(
        lambda x: (_noise(x.shape, 1) - 0.4) / math.prod(x.shape[:-1]) ** 0.5, like
    )
    return partial(own_networks.call, module), [params, *inputs]


def probe(hooks: Hooks, model: Model) -> dict[str, list[float]]:
    """A few numbers that sum up each function's results, under names such as `"loss"`."""
    is_paper = isinstance(model, PaperModel)
    top, state, target = (1, IMAGE[:2], (3, CODES)) if is_paper else (BRIGHTEST, IMAGE, IMAGE)

    def inputs(count: int, shape: tuple[int, ...], top: float) -> list[np.ndarray]:
        return [top * _noise(shape, seed) ** 3 for seed in range(count)]

    calls: dict[str, Call] = {}
    if hooks.reward is not squared_error_drop:
        calls["reward"] = hooks.reward, inputs(3, state, top)
    if hooks.loss:
        calls["loss"] = hooks.loss, inputs(2, target, top)
    if hooks.camera:
        key = jax.random.key(0, impl="threefry2x32")
        calls["camera"] = hooks.camera, [key, *inputs(1, IMAGE, BRIGHTEST)]
    for name, action in (hooks.actions or {}).items():
        if action is not ACTIONS.get(name):
            calls[f"action {name!r}"] = action, inputs(1, state, top)
    for stage, module in model.networks.items():
        calls[f"{stage} network"] = _network_call(model, stage, module)
    with jax.default_matmul_precision("highest"):
        return {name: _summary(jax.jit(partial(f))(*given)) for name, (f, given) in calls.items()}


def changed(stored: dict[str, list[float]], now: dict[str, list[float]]) -> list[str]:
    """The functions that are not the same in two probes."""

    def is_same(a: list[float] | None, b: list[float] | None) -> bool:
        return bool(a and b and np.allclose(a, b, rtol=0, atol=ROUNDING * a[0]))

    return [name for name in stored | now if not is_same(stored.get(name), now.get(name))]
