"""A reconstruction as an HDR screen should show it: with the photo's look, and brighter lights.

Scene-linear light has the camera's curve undone, which lifts the shadows and washes the picture
out. Putting the curve back leaves only what was added to the highlights.
"""

from typing import Any

import numpy as np

from hdrjax.colour import srgb
from hdrjax.colour.encodings import table_of
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes, Pixels, Table, in_bands, look_up, sampled, white_of

BLACK = np.float32(1e-4)
"""Added to both sides of a ratio, so that black has one."""
MID_GREY, FIRST_HIGHLIGHT = 124 / 255, 210 / 255
"""A reconstruction leaves the first where sRGB has it, and adds no light under the second."""
EXACT = 1e-3
"""Half floats hold a curve's values this well. Rounding to 8 bits strays several times more."""
FEWEST_CODES = 32
"""With fewer mid-tone codes in a photo, a curve cannot be told from chance."""


def response_between(photo: Codes, linear: Pixels) -> Table | None:
    """The curve that made `linear` of an sRGB `photo`, or None if it is no reconstruction of it.

    Light that was measured or rendered is never exactly a function of a photo's codes.
    """
    white = white_of(photo.dtype)
    codes, light = (sampled(image, 2**16).ravel() for image in (photo, linear))
    is_midtone = (codes > 0) & (codes < FIRST_HIGHLIGHT * white) & (light > 0)
    seen, which, counts = np.unique(codes[is_midtone], return_inverse=True, return_counts=True)
    if np.count_nonzero(counts > 1) < FEWEST_CODES:
        return None
    means = np.bincount(which, light[is_midtone]) / counts
    strays = np.abs(light[is_midtone] / means[which] - 1)[counts[which] > 1]
    signal, ratios = np.linspace(0, 1, white + 1), means / srgb.to_linear(seen / white)
    if np.median(strays) > EXACT or abs(np.interp(MID_GREY, seen / white, ratios) - 1) > 0.1:
        return None
    return (srgb.to_linear(signal) * np.interp(signal, seen / white, ratios))[:, None]


def look_of(base: Image, response: Table) -> Table:
    """For each of a photo's codes, the ratio of how it is shown to what `response` made of it."""
    shown, undone = (table_of(each, base.pixels.dtype) for each in (base.transfer, response))
    return (shown + BLACK) / (undone + BLACK)


def with_look(light: Any, ratios: Any) -> Any:
    """Apply each sample's entry of `look_of`, in NumPy or in JAX."""
    return ((light + BLACK) * ratios - BLACK).clip(0, np.inf)  # NumPy's `maximum` is slower


def with_look_of_base(image: Image) -> Pixels:
    """The light of a linear image, with the curve that it undid in its base put back."""
    if image.base is None or image.response is None:
        return image.pixels
    ratios = look_of(image.base, image.response)

    def band(light: Pixels, own: Codes) -> Pixels:
        return with_look(light, look_up(ratios, own))

    return in_bands(band, image.pixels, image.base.pixels)
