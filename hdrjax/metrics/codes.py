"""The white of display-encoded images, which is known from their type or stated, never guessed."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.core.errors import InputError
from hdrjax.metrics.pairs import ImageArray, as_floats

WHITES = {np.dtype(np.uint8): 255, np.dtype(np.uint16): 65535}
GRID = 8
"""How many rows and columns are looked at to notice codes that were cast to floats."""
FAR_OVER_WHITE = 2
"""An image whose white is 1 may overshoot, but most of it is not over this."""


def _grid(images: Any) -> Any:
    height, width = images.shape[-3:-1]
    return images[..., :: -(-height // GRID), :: -(-width // GRID), :]


def _holds_codes(grid: Any, images: Sequence[Any]) -> Any:
    """Two images of floats may be linear, so those hold codes only if they are whole numbers."""
    mostly_over = (grid > FAR_OVER_WHITE).mean() > 0.5
    if sum(image.dtype not in WHITES for image in images) < 2:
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
    for image in images:
        if peak is None and isinstance(image, np.ndarray) and image.dtype not in WHITES:
            grid = _grid(np.atleast_3d(image))
            if grid.max() > FAR_OVER_WHITE and _holds_codes(grid, images):
                raise InputError(f"the floats look like codes, not values in [0, 1]; {remedy}")


def with_white_at_1(image: Array, peak: float | Array | None) -> ImageArray:
    """One image, scaled by `peak` or else by its type."""
    values, own = as_floats(image), WHITES.get(image.dtype, 1)
    return values * (1 / (own if peak is None else jnp.where(peak == 1, own, peak)))


def nan_if_codes(score: Array, images: Sequence[Array]) -> Array:
    """What `check_white` refuses in NumPy arrays with no `peak`, for arrays on a device."""
    for image in images:
        if image.dtype not in WHITES:
            score *= jnp.where(_holds_codes(_grid(as_floats(image)), images), np.nan, 1)
    return score
