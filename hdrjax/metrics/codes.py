"""The white of display-encoded images, which is known from their type or stated, never guessed."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Array

from hdrjax.core.errors import InputError
from hdrjax.core.stages import namespace

WHITES = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}
GRID = 8
"""How many rows and columns are looked at to notice codes that were cast to floats."""
FAR_OVER_WHITE = 2
"""An image whose white is 1 may overshoot, but most of it is not over this."""


def _holds_codes(image: Any, images: Sequence[Any]) -> Any:
    """Whether `image`, one of `images`, looks like codes that were cast to floats.

    Two images of floats may be linear light, so those count only if they are whole numbers.
    """
    image = namespace(image).atleast_3d(image)
    height, width = image.shape[-3:-1]
    grid = image[..., :: -(-height // GRID), :: -(-width // GRID), :]
    mostly_over = (grid > FAR_OVER_WHITE).mean() > 0.5
    if sum(each.dtype not in WHITES for each in images) < 2:
        return mostly_over
    return mostly_over & (grid == grid.round()).all() & (grid.max() > grid.min())


def check_white(images: Sequence[Any], peak: Any, remedy: str) -> None:
    """Refuse images if neither their type nor `peak` says what their white is."""
    integers = {image.dtype for image in images if image.dtype.kind in "iu"}
    if isinstance(peak, Real) and not 0 < float(peak) < np.inf:
        raise InputError(f"peak, the value of white, must be above 0, not {peak}")
    if peak is None or (isinstance(peak, Real) and peak == 1):
        for kind in integers - WHITES.keys():
            raise InputError(f"{kind} codes have no white of their own; {remedy}")
    elif integers == WHITES.keys():
        raise InputError("one peak cannot be that of both uint8 and uint16 codes; leave it out")
    on_host = (x for x in images if isinstance(x, np.ndarray) and x.dtype not in WHITES)
    if peak is None and any(_holds_codes(image, images) for image in on_host):
        raise InputError(f"the floats look like codes, not values in [0, 1]; {remedy}")


def with_white_at_1(values: Array, peak: Array | None = None) -> Array:
    """Floats, scaled by `peak` or else by the values' type."""
    white = WHITES.get(values.dtype, 1)
    if peak is not None:
        white = namespace(peak).where(peak == 1, white, peak)
    return values.astype(np.float32) * (1 / white)


def nan_if_codes(score: Array, images: Sequence[Array]) -> Array:
    """Arrays on a device cannot be refused by their values, so they score NaN instead."""
    for image in images:
        if image.dtype not in WHITES:
            score *= namespace(image).where(_holds_codes(image, images), np.float32(np.nan), 1)
    return score
