"""The actions of the paper's Table 1. Each filter equals OpenCV's, at the edges too."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from types import MappingProxyType

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from hdrjax.core.filters import gaussian_taps, separable
from hdrjax.core.shapes import Plane

Action = Callable[[Plane], Plane]
"""From one channel's state, as 16-bit codes over 65535, to what each pixel would become."""
ActionTable = Mapping[str, Action]
WHITE = 65535
"""The largest 16-bit code."""


def _neighbours(plane: Plane, edges: str) -> Iterator[tuple[int, Plane]]:
    """The plane shifted to each place of a 5 x 5 window, with the squared distance."""
    height, width = plane.shape
    padded = jnp.pad(plane, 2, mode=edges)
    for y, x in np.ndindex(5, 5):
        yield (y - 2) ** 2 + (x - 2) ** 2, padded[y : y + height, x : x + width]


def box(plane: Plane) -> Plane:
    """The 5 x 5 mean."""
    return separable(plane, [0.2] * 5, edges="reflect")


def gaussian(plane: Plane, *, sigma: float) -> Plane:
    """The 5 x 5 Gaussian filter."""
    return separable(plane, gaussian_taps(sigma, 2), edges="reflect")


def bilateral(plane: Plane, *, sigma_colour: float, sigma_space: float = 5.0) -> Plane:
    """The bilateral filter over a disc five pixels wide."""
    moves, total = jnp.zeros_like(plane), jnp.zeros_like(plane)
    for distance2, other in _neighbours(plane, "reflect"):
        if distance2 <= 4:
            exponent = distance2 / sigma_space**2 + ((other - plane) / sigma_colour) ** 2
            weight = jnp.exp(-0.5 * exponent)
            moves, total = moves + weight * (other - plane), total + weight
    return plane + moves / total


def median(plane: Plane) -> Plane:
    """The 5 x 5 median."""
    # Forgetful selection: neither extreme of 14 values can be the median of 25. Dropping both and
    # taking the next value needs only minima and maxima, which fuse; a sort is far slower.
    waiting = [other for _, other in _neighbours(plane, "edge")]
    kept = [waiting.pop() for _ in range(13)]
    while waiting:
        low = high = waiting.pop()
        for index, value in enumerate(kept):
            if index == 0:
                low, high = jnp.minimum(low, value), jnp.maximum(high, value)
                continue
            low, value = jnp.minimum(low, value), jnp.maximum(low, value)
            kept[index], high = jnp.minimum(value, high), jnp.maximum(value, high)
        kept = kept[1:]
    return kept[0]


def add(plane: Plane, *, codes: int) -> Plane:
    """Move by so many 16-bit codes."""
    return plane + codes / WHITE


ACTIONS: ActionTable = MappingProxyType(
    {
        "box": box,
        "bilateral_1.0": partial(bilateral, sigma_colour=1.0),
        "bilateral_0.1": partial(bilateral, sigma_colour=0.1),
        "median": median,
        "gaussian_1.5": partial(gaussian, sigma=1.5),
        "gaussian_0.5": partial(gaussian, sigma=0.5),
        **{f"{codes:+}": partial(add, codes=codes) for codes in (1, -1, 10, -10, 100, -100)},
        "nothing": partial(add, codes=0),
    }
)


def act(plane: Plane, choices: Int[Array, "height width"], *, actions: Sequence[Action]) -> Plane:
    """Give each pixel the result of the action that it chose, kept within the range of codes.

    Example:
        >>> actions = [lambda state: state, lambda state: 3 * state]
        >>> state, choices = np.full((1, 2), 0.5), np.array([[0, 1]])
        >>> hdrjax.reconstruction.act(state, choices, actions=actions).tolist()
        [[0.5, 1.0]]
    """
    result = plane
    for index, action in enumerate(actions):
        result = jnp.where(choices == index, action(plane), result)
    return jnp.clip(result, 0, 1)
