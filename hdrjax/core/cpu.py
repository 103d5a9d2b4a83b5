"""Workarounds for XLA on a CPU. Any that would slow another platform is left out there."""

import ctypes
import math
import os
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

T = TypeVar("T")
Features = Float[Array, "1 height width features"]
Kernel = Float[Array, "3 3 inputs outputs"]
CACHE_LINE = 64
"""In bytes."""
FRACTION_BITS = 23
"""Those of a float32 below its exponent."""
BAND = 2**16
"""The values of one plane that fit in a core's own cache beside those of a few others."""


def _add_zero(values: Array) -> Array:
    return values.at[(np.zeros(2, int),) * values.ndim].add(0)


@jax.jit
def settle(values: Array) -> Array:
    """Make XLA compute `values` once and store them.

    On a CPU it fuses chains of cheap steps into their readers, and so redoes them for each shift
    that is read. Adding zero by a scatter stops that. jax 0.10 ignores `optimization_barrier`,
    and later versions may store its result by columns, which makes pyramids three times slower.
    """
    return jax.lax.platform_dependent(values, cpu=_add_zero, default=lambda same: same)


def reduce_each(combine: Callable[..., Array], start: Any, rows: Sequence[Array]) -> Array:
    """One value for each row of one length, such as its sum. It is not for differentiating.

    On a CPU, XLA stores an array before it reduces it, unless it reduces several at once. Then it
    is up to eight times as fast, so a single row is taken twice.
    """
    several = [*rows] if len(rows) > 1 else [*rows, *rows]
    starts = [np.array(start, row.dtype) for row in several]
    reduced = jax.lax.reduce(several, starts, partial(jax.tree.map, combine), [0])
    return jnp.stack(reduced[: len(rows)])


def _polynomial(function: Callable[[Any], Any], degree: int, x: Array) -> Array:
    """From 0 to 1, nearly a `function` that is 1 at 0. There it is exact."""
    fit = np.polynomial.Chebyshev.interpolate(lambda t: (function(t) - 1) / t, degree - 1, (0, 1))
    factors = fit.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()
    return 1 + x * reduce(lambda total, factor: total * x + factor, factors)


def _root_from_bits(base: Array, exponent: float) -> Array:
    """A float32 is `(1 + fraction) * 2**octave`. Each factor's power is a short polynomial."""
    bits, one = base.view(jnp.int32), np.float32(1).view(np.int32)
    fraction = (bits & (2**FRACTION_BITS - 1) | one).view(jnp.float32) - 1
    octaves = ((bits - one) >> FRACTION_BITS).astype(jnp.float32) * exponent
    whole = jnp.floor(octaves)
    rest = _polynomial(lambda x: (1 + x) ** exponent, 7, fraction)
    rest *= _polynomial(np.exp2, 5, octaves - whole)
    return (rest.view(jnp.int32) + (whole.astype(jnp.int32) << FRACTION_BITS)).view(jnp.float32)


@partial(jax.custom_jvp, nondiff_argnums=(1,))
@partial(jax.jit, static_argnums=1)
def root(base: Array, exponent: float) -> Array:
    """`base**exponent` for a finite, positive base and a fixed exponent from 0 to 1.

    A display's gamma is most of a simple operator's work. On a CPU, this takes half as long as
    XLA's logarithm and exponential, and is as precise.
    """

    def plain(base: Array) -> Array:
        return jnp.exp(exponent * jnp.log(base))

    fast = partial(_root_from_bits, exponent=exponent) if base.dtype == jnp.float32 else plain
    return jax.lax.platform_dependent(base, cpu=fast, default=plain)


@root.defjvp
def _root_slope(exponent: float, bases: tuple[Array], changes: tuple[Array]) -> tuple[Array, Array]:
    result = root(*bases, exponent)
    return result, changes[0] * (exponent * result / bases[0])


def _convolve(x: Features, kernel: Kernel, gap: int) -> Features:
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, (gap, gap), layout)


def _convolve_back(
    gap: int, inputs: tuple[Features, Kernel], slope: Features
) -> tuple[Features, Kernel]:
    (x, kernel), (_, height, width, _) = inputs, slope.shape
    padded = jnp.pad(slope, ((0, 0), (gap, gap), (gap, gap), (0, 0)))
    shifts = [padded[:, i * gap :, j * gap :][:, :height, :width] for i, j in np.ndindex(3, 3)]
    patches, turned = jnp.concatenate(shifts[::-1], -1), kernel.swapaxes(2, 3)
    of_kernel = jnp.einsum("nyxi,nyxp->ip", x, patches).T.reshape(turned.shape).swapaxes(2, 3)
    return patches @ turned.reshape(-1, x.shape[-1]), of_kernel


_by_products = jax.custom_vjp(_convolve, nondiff_argnums=(2,))
_by_products.defvjp(lambda x, kernel, gap: (_convolve(x, kernel, gap), (x, kernel)), _convolve_back)


def dilated_convolution(x: Features, kernel: Kernel, *_: Any, **options: Any) -> Features:
    """A padded 3 x 3 convolution, as the `conv_general_dilated` of a Flax `Conv`.

    Inside a loop on a CPU, XLA's own gradient is forty times slower than two matrix products.
    """
    gap = options["rhs_dilation"][0]
    return jax.lax.platform_dependent(
        x, kernel, cpu=lambda *both: _by_products(*both, gap), default=partial(_convolve, gap=gap)
    )


def one_at_a_time(mean_over: Callable[[Any], T], batch: Any) -> T:
    """`mean_over(batch)`, for a function that averages over the first axis of a pytree.

    If one example fills a CPU's cache, it is faster there to take them in turn.
    """

    def in_turn(batch: Any) -> T:
        count = len(jax.tree.leaves(batch)[0])

        def add(total: T, example: Any) -> tuple[T, None]:
            part = mean_over(jax.tree.map(lambda x: x[None], example))
            return jax.tree.map(lambda a, b: a + b / count, total, part), None

        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(mean_over, batch))
        return jax.lax.scan(add, zeros, batch)[0]

    mean_over = jax.jit(mean_over)  # so that the whole batch is traced once
    return jax.lax.platform_dependent(batch, cpu=in_turn, default=mean_over)


def band_by_band(function: Callable[[Any], T], planes: Any) -> T:
    """`function(planes)`, if all leaves of both have the same rows, and no row needs another.

    On a CPU, what lies between the steps then stays in the cache, and in memory that is reused.
    """
    first = jax.tree.leaves(planes)[0]
    rows = len(first)
    count = next(n for n in range(min(first.size // BAND + 1, rows), rows + 1) if rows % n == 0)

    def in_turn(planes: Any) -> T:
        bands = jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), planes)
        return jax.tree.map(lambda x: x.reshape(rows, *x.shape[2:]), jax.lax.map(function, bands))

    return jax.lax.platform_dependent(planes, cpu=in_turn, default=function)


def donated(arguments: tuple[int, ...], devices: Sequence[Any]) -> tuple[int, ...]:
    """Which arguments to donate to a `pmap` over these devices.

    On a CPU, XLA computes their successors elsewhere and copies them, which can double a step.
    """
    return () if devices[0].platform == "cpu" else arguments


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, which JAX on a CPU can use with no copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.empty(size + CACHE_LINE, np.uint8)
    return spare[-spare.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def past_cache_line(pixels: np.ndarray) -> int:
    """By how many pixels an image's start lies past a cache line's, or 0 if by no whole number."""
    size = pixels.shape[-1] * pixels.itemsize
    return int(np.argmax((pixels.ctypes.data - size * np.arange(CACHE_LINE)) % CACHE_LINE == 0))


def return_free_memory() -> None:
    """Shrink the heaps. With glibc, each thread's otherwise stays as large as it has ever been."""
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):
        trim(0)


def as_device_floats(image: np.ndarray) -> jax.Array:
    """Copy an array for JAX.

    On a CPU this is six times as fast as JAX's own copy, since NumPy's memory comes in huge pages.
    """
    aligned = aligned_empty(image.shape, np.float32)
    aligned[...] = image
    return jax.device_put(aligned)


def prepare_to_load(program: bytes) -> None:
    """Load LAPACK if a stored program calls it. JAX does so only as it lowers such a call."""
    if b"lapack_" in program:
        jax.jit(jnp.linalg.inv).lower(np.eye(2))


def compiler_options(*, is_long: bool) -> dict[str, Any]:
    """XLA's settings for a CPU, but for those that the user has given in XLA_FLAGS.

    It would otherwise leave half of each AVX-512 register unused. In a long program on small
    arrays, LLVM's last level of optimisation adds a third to compiling, for no gain.
    """
    options = {"xla_cpu_prefer_vector_width": 512}
    if is_long:
        options["xla_backend_optimization_level"] = 2
    flags = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in options.items() if name not in flags}
