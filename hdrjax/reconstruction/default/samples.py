"""The default model's front end: from a photo of any size to samples of one shape."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from hdrjax.colour.transfer import unit_range
from hdrjax.core.cpu import settle
from hdrjax.core.shapes import AnyArray
from hdrjax.core.statistics import ramp, smoothstep
from hdrjax.reconstruction.default.borders import Box

Samples = Float[Array, "side side 3"]
"""Codes in [0, 1], with the camera's white at 1."""

LOWEST_WHITE = 246
"""The lowest code at which a camera is taken to clip."""
PILED_UP = (0.5, 0.25)
"""Of the samples that reach a code, the share that may exceed it: where the code starts to count
as white, and where it does fully. In a histogram's natural tail, most exceed it."""


def sample_grid(photo: AnyArray, side: int, box: Box | None = None) -> AnyArray:
    """Take `side` x `side` evenly spaced pixels. A mirrored photo gives the mirrored ones."""
    if box is None and photo.shape[:2] == (side, side):
        return photo
    spans: Any = [(0, size) for size in photo.shape[:2]] if box is None else box
    from_nearer_end = np.minimum(np.arange(side), np.arange(side)[::-1])
    in_second_half = 2 * np.arange(side) >= side
    for axis, (start, stop) in enumerate(spans):
        inward = (2 * from_nearer_end + 1) * (stop - start) // (2 * side)
        places = start + inward + in_second_half * (stop - start - 1 - 2 * inward)
        photo = photo.take(places, axis, mode="clip")
    return photo


def area_mean(
    samples: Samples, side: int, of: Callable[[Array], Array] = lambda values: values
) -> Samples:
    """Shrink to any side, with every sample counted. `of` is applied to each value first."""
    block = -(-len(samples) // side)
    # Channels are folded into the rows, and rows are summed first, which lets a CPU vectorise.
    rows = sample_grid(samples, side * block).reshape(side, block, -1)
    bands = settle(jnp.asarray(sum(of(rows[:, n]) for n in range(block))))
    cells = bands.reshape(side, side, block, -1)
    return jnp.asarray(sum(cells[:, :, n] for n in range(block))) / block**2


def clipping(encoded: Float[Array, "*shape"], codes: tuple[int, ...]) -> Float[Array, "*shape"]:
    """How far each value in [0, 1] counts as clipped: it fades in smoothly between two codes."""
    return smoothstep(ramp(encoded * 255, codes))


def shares_up_to(samples: Samples, codes: Int[np.ndarray, " codes"]) -> Float[Array, "3 codes"]:
    """Each channel's cumulative histogram, at some codes.

    A value between two codes counts for both, so that the result has a slope.
    """
    values = settle(255 * samples.reshape(len(samples), -1))
    below = values.astype(jnp.int32)
    places = (below + 256 * (np.arange(values.shape[1]) % 3)).ravel()

    def total(weights: Array) -> Float[Array, "3 256"]:
        bins = jnp.zeros(3 * 256).at[places]
        sums = bins.add(weights.ravel(), mode="promise_in_bounds", wrap_negative_indices=False)
        return sums.reshape(3, 256)

    is_counted = np.float32(np.arange(256)[:, None] <= codes)
    reached = jnp.matmul(total(jnp.ones_like(values)), is_counted, precision="highest")
    return (reached - total(values - below)[:, codes]) / (values.size / 3)


def as_samples(pixels: Array, view: int) -> Samples:
    """Some cameras clip a few codes under 255. The networks see white there all the same.

    White is where codes pile up, on a grid of side `view`, so a few brighter pixels do not move it.
    """
    samples = jnp.broadcast_to(jnp.clip(unit_range(pixels), 0, 1), (*pixels.shape[:2], 3))
    reaching = 1 - shares_up_to(sample_grid(samples, view), np.arange(LOWEST_WHITE - 1, 255)).mean(
        0
    )
    is_white = ramp(reaching[1:] / (reaching[:-1] + 1e-6), PILED_UP)
    white = LOWEST_WHITE + jnp.cumprod(1 - is_white).sum()
    rows = samples.reshape(len(samples), -1)
    return settle(rows + ramp(rows * 255 - white, (-1, 0)) * (1 - rows)).reshape(samples.shape)
