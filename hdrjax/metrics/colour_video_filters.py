"""ColorVideoVDP's spatial filters, on the last two axes, with its authors' treatment of edges."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hdrjax.core.cpu import settle
from hdrjax.core.filters import gaussian_taps
from hdrjax.metrics.resampling import sums_on_host

Stack = Float[Array, "*planes rows columns"]
PYRAMID_TAPS = np.array([0.05, 0.25, 0.4, 0.25, 0.05])
MASKER_TAPS = np.array(gaussian_taps(3, 6))
LONGEST_MATRIX = 320
"""Up to so many samples, a filter is one matrix product, which needs next to no compiling."""


def _along(
    planes: Stack,
    axis: int,
    places: Int[np.ndarray, "taps outputs"],
    weights: Float[np.ndarray, "taps _"],
) -> Stack:
    """Each output is a weighted sum of the samples at its `places`. `axis` is -2 or -1."""
    size, weights = planes.shape[axis], np.broadcast_to(weights, places.shape).astype(np.float32)
    if isinstance(planes, np.ndarray):
        return sums_on_host(planes, axis, places, weights)
    if max(size, places.shape[1]) <= LONGEST_MATRIX:
        matrix = np.zeros((size, places.shape[1]), np.float32)
        np.add.at(matrix, (places, np.arange(places.shape[1])), weights)
        product = "...yx,xn->...yn" if axis == -1 else "...yx,yn->...nx"
        return jnp.einsum(product, planes, matrix, precision="highest")
    stored, rest = settle(planes), (slice(None),) * (-1 - axis)
    terms = (
        stored.at[..., at, *rest].get(mode="promise_in_bounds", wrap_negative_indices=False)
        * (weight if axis == -1 else weight[:, None])
        for at, weight in zip(places, weights, strict=True)
    )
    return settle(jnp.asarray(sum(terms)))


def halve(planes: Stack) -> Stack:
    """The next level of a Gaussian pyramid."""
    odd_height = planes.shape[-2] % 2
    for axis in (-2, -1):
        size = planes.shape[axis]
        places = np.arange(0, size, 2) + np.arange(-2, 3)[:, None]
        weights = PYRAMID_TAPS[:, None] * (places < size)
        # The authors mirror the far edge of both axes as the height's parity asks.
        mirrored = PYRAMID_TAPS[3:] if odd_height else [PYRAMID_TAPS[4], 0]
        weights[places[:, -1] == size - 1, -1] += mirrored[0]
        weights[places[:, -1] == size - 2, -1] += mirrored[1]
        inside = np.minimum(np.where(places < 0, -1 - places, places), size - 1)
        planes = _along(planes, axis, inside, weights)
    return planes


def double(planes: Stack, shape: tuple[int, ...]) -> Stack:
    """Undo `halve` smoothly, up to the last two sizes of `shape`."""
    for axis in (-1, -2):
        outputs = np.arange(shape[axis])
        places = np.clip(outputs // 2 + np.arange(-1, 2)[:, None], 0, planes.shape[axis] - 1)
        taps = np.stack([PYRAMID_TAPS[::2], [0, *PYRAMID_TAPS[1::2]]], 1)
        planes = _along(planes, axis, places, 2 * taps[:, outputs % 2])
    return planes


def spread(planes: Stack) -> Stack:
    """How far a masker acts. Planes too small to mirror are left alone."""
    reach = len(MASKER_TAPS) // 2
    for axis in (-2, -1) if min(planes.shape[-2:]) > reach else ():
        size = planes.shape[axis]
        mirrored = np.pad(np.arange(size), reach, "reflect")
        places = np.lib.stride_tricks.sliding_window_view(mirrored, size)
        planes = _along(planes, axis, places, MASKER_TAPS[:, None])
    return planes
