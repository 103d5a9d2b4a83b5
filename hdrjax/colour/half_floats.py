"""16-bit floats, as EXRs hold them: rounding to them, and telling whether an image fits them."""

import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.on_host import Pixels, per_channel, sampled
from hdrjax.core.cpu import settle

TOO_DARK_SHARE = 1e-3
"""Any render has a few pixels that are all but black, which is no reason for twice the bytes."""
SAMPLE = 2**16
"""So many pixels tell that share well enough."""
_HALF = np.finfo(np.float16)


def halved(linear: Float[Array, "*pixels"]) -> Float[Array, "*pixels"]:
    """NumPy's own cast is far slower, and so is XLA's along a last axis of three."""
    return settle(linear.ravel().astype(np.float16)).reshape(linear.shape)


def fits_half_floats(light: Pixels, largest: float) -> bool:
    """Whether they hold an image whose values are up to `largest` in size.

    Under their smallest normal value they lose precision, and soon become 0.
    """
    levels = per_channel(np.maximum, np.abs(sampled(light, SAMPLE)))
    lit = np.concatenate([levels[levels > 0], [largest or 1]])
    too_dark = np.mean(lit < float(_HALF.smallest_normal))
    return bool(largest <= float(_HALF.max) and too_dark <= TOO_DARK_SHARE)
