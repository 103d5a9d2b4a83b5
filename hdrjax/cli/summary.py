"""A reconstruction in a few numbers, since an ordinary screen does not show what changed."""

import math

import numpy as np
from jaxtyping import Float, UInt

from hdrjax.colour.on_host import luminance_of
from hdrjax.reconstruction import Result
from hdrjax.reconstruction.default.thumbnail import RAMP

SRGB_SPAN = (5.38, 2.15)
SAMPLED_PIXELS = 1_000_000


def _curve_in_words(curve: Float[np.ndarray, " 256"]) -> str:
    toe, middle, shoulder = (math.log2(max(curve[code], 1e-9)) for code in (16, 128, 250))
    span = (middle - toe, shoulder - middle)
    kind = "sRGB" if np.allclose(span, SRGB_SPAN, atol=0.01) else "estimated"
    return (
        f"{kind}; code 16 is {span[0]:.1f} stops under code 128, and code 250 is {span[1]:.1f} over"
    )


def describe(photo: UInt[np.ndarray, "height width ..."], result: Result) -> str:
    """The curve, the clipped share, the peak and the range."""
    stride = max(round((photo.shape[0] * photo.shape[1] / SAMPLED_PIXELS) ** 0.5), 1)
    codes, hdr = (np.atleast_3d(image)[::stride, ::stride] for image in (photo, result.hdr))
    brightest = np.maximum.reduce([codes[..., channel] for channel in range(codes.shape[-1])])
    clipped = np.mean(brightest >= round(RAMP[1] * np.iinfo(photo.dtype).max))
    light = luminance_of(hdr)
    lit, peak = light[light > 0], float(result.hdr.max())
    stops = np.log2(peak / np.quantile(lit, 0.001)) if lit.size else 0
    notice = "" if clipped else " (no highlights to restore)"
    return (
        f"  curve: {_curve_in_words(np.asarray(result.curve))}\n"
        f"  clipped: {clipped:.2%} of pixels{notice}; peak: {peak:.1f}; range: {stops:.1f} stops"
    )
