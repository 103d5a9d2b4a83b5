"""Finding the image whose differences between neighbours are closest to given ones."""

import importlib
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, Scalar, loop_start
from hdrjax.core.stages import namespace
from hdrjax.core.statistics import TINY

T = TypeVar("T")
MOST_STEPS = 300
"""Conjugate gradients stop after so many, which bounds the time of a solve that stalls."""
Field = tuple[Plane, Plane]
"""A value for each pixel's edge to the pixel below, and to the one on its right."""


def shifted(plane: Plane, axis: int, steps: int) -> Plane:
    """At each pixel, the one so many steps further along an axis, or 0."""
    moves = [(-steps, steps, 0) if each == axis else (0, 0, 0) for each in range(2)]
    return jax.lax.pad(plane, 0.0, moves)


def _inside(values: Plane, axis: int) -> Plane:
    """Zero on the edges that would leave the image."""
    return jnp.where(
        jax.lax.broadcasted_iota(int, values.shape, axis) < values.shape[axis] - 1, values, 0
    )


def differences(plane: Plane) -> Field:
    """Forward differences."""
    return _inside(shifted(plane, 0, 1) - plane, 0), _inside(shifted(plane, 1, 1) - plane, 1)


def convergence(down: Plane, across: Plane) -> Plane:
    """The transpose of `differences`: minus the divergence."""
    return shifted(down, 0, -1) - down + shifted(across, 1, -1) - across


def integrate(sources: Plane) -> Plane:
    """The plane of mean 0 whose differences have this `convergence`, by cosine transforms."""
    xp = namespace(sources)
    fft = importlib.import_module("scipy.fft" if xp is np else "jax.scipy.fft")
    y, x = (np.sin(np.pi / 2 * np.arange(size) / size, dtype="f4") ** 2 for size in sources.shape)
    eigenvalues = 4 * (xp.asarray(y)[:, None] + x)
    spectrum = fft.dctn(sources, norm="ortho") / xp.where(eigenvalues > 0, eigenvalues, np.inf)
    plane: Plane = fft.idctn(spectrum, norm="ortho")
    return plane


class Descent(NamedTuple, Generic[T]):
    """The state of conjugate gradients."""

    solution: T
    residual: T
    direction: T
    energy: Scalar
    """The size of the error: the last residual times its preconditioned self."""
    total: Scalar
    """The same measure of the target."""
    steps: Array


def _dot(first: T, second: T) -> Scalar:
    products = jax.tree.map(lambda a, b: jnp.sum(a * b), first, second)
    return jnp.asarray(sum(jax.tree.leaves(products)))


def _moved(start: T, length: Scalar, direction: T) -> T:
    moved: T = jax.tree.map(lambda a, b: settle(a + length * b), start, direction)
    return moved


def solve(
    operator: Callable[[T], T],
    target: T,
    *,
    tolerance: float,
    guess: Callable[[T], T] = lambda same: same,
    start: Callable[[T], T] | None = None,
) -> T:
    """Conjugate gradients from `start(target)`, preconditioned by `guess`.

    They stop when the residual is `tolerance` times the target, each weighed by its guess. With a
    good guess that measures the error. JAX's `cg` takes the bare residual, and so runs on.

    Gradients come from a second solve. They are those of the exact solution, within `tolerance`.
    """

    def step(state: Descent[T]) -> Descent[T]:
        energy = _dot(state.residual, guessed := guess(state.residual))
        direction = _moved(guessed, energy / (state.energy + TINY), state.direction)
        length = energy / (_dot(direction, change := operator(direction)) + TINY)
        solution = _moved(state.solution, length, direction)
        residual = _moved(state.residual, -length, change)
        total = state.total if start else jnp.maximum(state.total, energy)
        return Descent(solution, residual, direction, energy, total, state.steps + 1)

    def is_rough(state: Descent[T]) -> Array:
        return (state.energy > tolerance**2 * state.total) & (state.steps < MOST_STEPS)

    def descend(_: Any, target: T) -> T:
        zeros, one = jax.tree.map(jnp.zeros_like, target), jnp.ones(())
        state = Descent(zeros, target, zeros, one * jnp.inf, 0 * one, jnp.int32(0))
        if start:
            first = start(target)
            residual = _moved(target, -one, operator(first))
            state = state._replace(
                solution=first, residual=residual, total=abs(_dot(first, target))
            )
        return jax.lax.while_loop(is_rough, step, loop_start(state)).solution

    solved: T = jax.lax.custom_linear_solve(operator, target, descend, symmetric=True)
    return solved


def smooth_down_columns(loads: Plane, tie: float, links: Plane) -> Plane:
    """Solve a network that is linked down its columns alone: one sweep down, and one back up."""

    def down(above: Field, row: Field) -> tuple[Field, Field]:
        (load, link), held = row, tie + above[1]
        give = 1 / (held + link)
        own, share = (load + above[0]) * give, link * give
        return (link * own, share * held), (own, share)

    def up(below: Array, row: Field) -> tuple[Array, Array]:
        return (row[0] + row[1] * below,) * 2

    nothing = loop_start(jnp.zeros(loads.shape[1]), loads, links)
    rows = jax.lax.scan(down, (nothing, nothing), (settle(loads), settle(links)))[1]
    return jax.lax.scan(up, nothing, rows, reverse=True)[1]
