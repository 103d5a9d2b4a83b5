"""Finding the image whose differences between neighbours are closest to given ones."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy import fft
from jax.scipy.sparse.linalg import cg

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane

DIRECT = 256
"""A system of so few pixels is inverted."""
MOST_STEPS = 300
"""Of conjugate gradients. It bounds the time of a solve that stalls."""
TOLERANCE = 5e-2
"""Of `smooth_within_edges`. Stiff edges magnify its residual, so this is within 60 dB of exact."""
DAMPING = 0.8
"""Of a Jacobi sweep: the best for smoothing on a square grid."""
COARSE_EDGES = 0.6
"""A blocky correction has twice the energy of a smooth one, so its edges count for less."""
Field = tuple[Plane, Plane]
"""A value for each pixel's edge to the pixel below, and to the one on its right."""


def _ahead(plane: Plane, axis: int) -> Plane:
    return jax.lax.pad(plane, 0.0, [(-1, 1, 0) if a == axis else (0, 0, 0) for a in range(2)])


def _behind(plane: Plane, axis: int) -> Plane:
    return jax.lax.pad(plane, 0.0, [(1, -1, 0) if a == axis else (0, 0, 0) for a in range(2)])


def _inside(values: Plane, axis: int) -> Plane:
    """Zero on the edges that would leave the image."""
    return jnp.where(
        jax.lax.broadcasted_iota(int, values.shape, axis) < values.shape[axis] - 1, values, 0
    )


def differences(plane: Plane) -> Field:
    """Forward differences."""
    return _inside(_ahead(plane, 0) - plane, 0), _inside(_ahead(plane, 1) - plane, 1)


def convergence(down: Plane, across: Plane) -> Plane:
    """The transpose of `differences`: minus the divergence."""
    return _behind(down, 0) - down + _behind(across, 1) - across


def integrate(down: Plane, across: Plane) -> Plane:
    """Solve Poisson's equation with free edges, by cosine transforms. The result's mean is 0."""
    y, x = (jnp.sin(np.pi / 2 * jnp.arange(size) / size) ** 2 for size in down.shape)
    eigenvalues = (4 * (y[:, None] + x)).at[0, 0].set(jnp.inf)
    return fft.idctn(fft.dctn(convergence(down, across), norm="ortho") / eigenvalues, norm="ortho")


def solve(
    operator: Callable[[Plane], Plane],
    target: Plane,
    *,
    tolerance: float,
    guess: Callable[[Plane], Plane] | None = None,
) -> Plane:
    """Conjugate gradients, preconditioned by `guess`.

    Gradients come from a second solve. They are those of the exact solution, within `tolerance`.
    """
    return cg(operator, target, tol=tolerance, maxiter=MOST_STEPS, M=guess)[0]


def _pairs(plane: Plane, axis: int) -> tuple[Plane, Plane]:
    """The even and the odd rows or columns, with zeros to make them as many."""
    padded = jnp.pad(plane, [(0, plane.shape[a] % 2 * (a == axis)) for a in range(2)])
    even, odd = (jax.lax.slice_in_dim(padded, start, None, 2, axis) for start in (0, 1))
    return even, odd


def _block_sums(plane: Plane) -> Plane:
    return settle(jnp.add(*_pairs(jnp.add(*_pairs(plane, 0)), 1)))


def smooth_within_edges(target: Plane, fidelity: float, weights: Field) -> Plane:
    """Minimise `fidelity * (x - target)²` plus each edge's weight times its squared difference."""

    def system(own: Plane, down: Plane, across: Plane) -> Callable[[Plane], Plane]:
        edges = (down, across, settle(_behind(down, 0)), settle(_behind(across, 1)))

        def apply(x: Plane) -> Plane:
            # One frame of zeros makes each neighbour a plain slice, which a CPU vectorises.
            framed = settle(jnp.pad(x, 1))
            x = framed[1:-1, 1:-1]
            neighbours = (framed[2:, 1:-1], framed[1:-1, 2:], framed[:-2, 1:-1], framed[1:-1, :-2])
            pulls = (weight * (x - other) for weight, other in zip(edges, neighbours, strict=True))
            return settle(own * x + sum(pulls))

        return apply

    def v_cycle(own: Plane, down: Plane, across: Plane) -> Callable[[Plane], Plane]:
        """Multigrid on blocks of 2 x 2, with one Jacobi sweep on the way down and one back up."""
        apply, (height, width) = system(own, down, across), own.shape
        if own.size <= DIRECT:
            matrix = jax.vmap(apply)(jnp.eye(own.size).reshape(-1, height, width))
            inverse = jnp.linalg.inv(matrix.reshape(own.size, -1)).reshape(-1, height, width)
            return lambda residual: jnp.sum(inverse * residual, (1, 2)).reshape(height, width)
        step = DAMPING / (own + down + across + _behind(down, 0) + _behind(across, 1))
        between = (_pairs(_pairs(down, 0)[1], 1), _pairs(_pairs(across, 1)[1], 0))
        coarse = v_cycle(_block_sums(own), *(COARSE_EDGES * jnp.add(*edges) for edges in between))

        def cycle(residual: Plane) -> Plane:
            x = step * residual
            correction = settle(coarse(_block_sums(residual - apply(x))).repeat(2, 1))
            x = settle(x + correction.repeat(2, 0)[:height, :width])
            return x + step * (residual - apply(x))

        return cycle

    terms = (jnp.full_like(target, fidelity), _inside(weights[0], 0), _inside(weights[1], 1))
    return solve(system(*terms), fidelity * target, tolerance=TOLERANCE, guess=v_cycle(*terms))
