"""A reconstruction in a few numbers, since an ordinary screen does not show what changed."""

import math

import numpy as np
from jaxtyping import Float

from hdrjax.colour.encodings import table_of
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import extremes, luminance_of, per_channel, sampled, white_of

SRGB_SPAN = (5.38, 2.15)
"""The stops from code 16 to 128, and from 128 to 250, on sRGB's curve."""
CLIPPED = 247 / 255
"""JPEG's ringing, and cameras whose white is low, put clipped samples anywhere above this."""
SAMPLED_PIXELS = 1_000_000
"""Enough to find a small clipped lamp."""
PIXELS_FOR_SHADOWS = 2**17
"""Of so many, over a hundred are in the darkest thousandth."""


def _curve_in_words(curve: Float[np.ndarray, " 256"], *, is_given: bool) -> str:
    toe, middle, shoulder = (math.log2(max(curve[code], 1e-9)) for code in (16, 128, 250))
    span = (middle - toe, shoulder - middle)
    kind = "sRGB" if np.allclose(span, SRGB_SPAN, atol=0.01) else "estimated"
    kind = "given" if is_given else kind
    return (
        f"{kind}; code 16 is {span[0]:.1f} stops under code 128, and code 250 is {span[1]:.1f} over"
    )


def describe(photo: Image, result: Image, *, is_given: bool = False) -> str:
    """The curve, the clipped share, the peak and the range."""
    light = luminance_of(sampled(result.pixels, PIXELS_FOR_SHADOWS))
    lit, peak = light[light > 0], extremes(result.pixels)[1]
    stops = np.log2(peak / float(np.quantile(lit, 0.001))) if lit.size else 0
    extent = f"peak: {peak:.1f}; range: {stops:.1f} stops"
    if result.response is None:
        source = "its gain map" if photo.gain_map else str(photo.transfer).upper()
        return f"  light: the photo's own, from {source}\n  {extent}"
    brightest = per_channel(np.maximum, sampled(photo.pixels, SAMPLED_PIXELS))
    is_clipped = brightest >= round(CLIPPED * white_of(brightest.dtype))
    is_seen = True if photo.alpha is None else sampled(photo.alpha, SAMPLED_PIXELS) > 0
    clipped = np.mean(is_clipped & is_seen)
    curve = _curve_in_words(table_of(result.response, np.uint8).mean(1), is_given=is_given)
    notice = "" if clipped else " (no highlights to restore)"
    return f"  curve: {curve}\n  clipped: {clipped:.2%} of pixels{notice}; {extent}"
