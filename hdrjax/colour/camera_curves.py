"""What a table of the linear value of each 8-bit code must be like. It needs no JAX."""

import numpy as np
from jaxtyping import Float

from hdrjax.core.errors import InputError

ANCHOR = 124
"""The mid-tone code that keeps the level which undoing sRGB gives it."""


def check_curves(table: Float[np.ndarray, "256 ..."]) -> None:
    """Refuse what no camera gives."""
    if not np.isfinite(table).all():
        raise InputError("the response holds NaN or infinite values")
    if table.min() < 0:
        raise InputError("the response has negative values; it must be linear, not a logarithm")
    if falls := np.argwhere(table[1:] < table[:-1]).tolist():
        code = falls[0][0]
        raise InputError(f"the response falls from code {code} to {code + 1}; it must only rise")
    if not (table[ANCHOR] > table[0]).all():
        raise InputError(f"the response is flat up to code {ANCHOR}; it must rise")
