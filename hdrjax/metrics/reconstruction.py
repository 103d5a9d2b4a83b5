"""How close one reconstruction is to the scene that its photo was taken of."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.primaries import luminance
from hdrjax.colour.transfer import decode_srgb
from hdrjax.core.batches import run_whole
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.metrics.pairs import ImageArray
from hdrjax.metrics.pu21 import clamped_pu21_error, pu21_psnr

CLIPPED, FEWEST_CLIPPED = 0.98, 0.001
"""The value of a photo from which a pixel is a highlight, and the least share worth a score."""
COUNTED_NITS = (2e-4, 1e4)
"""Highlights count between these, so that a black pixel or a sun cannot swamp the error."""


class Closeness(NamedTuple):
    psnr: Scalar
    """PU21-PSNR in dB."""
    highlight_error: Scalar


def _aligned(
    photo: ImageArray, test: ImageArray, scene: ImageArray
) -> tuple[ImageArray, ImageArray]:
    """Both images in cd/m², with mid-tones where undoing sRGB puts them."""
    srgb = decode_srgb(photo) * REFERENCE_WHITE
    return test * midtone_gain(photo, test, srgb), scene * midtone_gain(photo, scene, srgb)


def pu21_error(photo: ImageArray, test: ImageArray, scene: ImageArray) -> Scalar:
    """The mean squared error in PU21 units, after one gain that matches the mid-tones."""
    return clamped_pu21_error(*_aligned(photo, test, scene))


def _squared_stops(photo: ImageArray, test: ImageArray, scene: ImageArray) -> tuple[Plane, Plane]:
    """The squared error where `photo` is clipped, and where that is."""
    stops = [jnp.log2(jnp.clip(luminance(image), *COUNTED_NITS)) for image in (test, scene)]
    clipped = photo.max(-1) >= CLIPPED
    return jnp.where(clipped, (stops[0] - stops[1]) ** 2, 0), clipped


def highlight_error(photo: ImageArray, test: ImageArray, scene: ImageArray) -> Scalar:
    """The RMS error in stops of luminance where `photo` is clipped; NaN if under 0.1% of it is.

    `test` and `scene` are in cd/m², and count up to 10,000.
    """
    squares, clipped = in_tiles(_squared_stops, (photo, test, scene), channels_last=True)
    xp, share = namespace(squares), clipped.mean()
    error: Scalar = xp.sqrt(squares.mean() / xp.where(share < FEWEST_CLIPPED, np.nan, share))
    return error


def _score(photo: ImageArray, test: ImageArray, scene: ImageArray) -> Closeness:
    test, scene = _aligned(photo, test, scene)
    return Closeness(pu21_psnr(test, scene), highlight_error(photo, test, scene))


def score(photo: ImageArray, test: ImageArray, scene: ImageArray) -> Closeness:
    """Score `test` against `scene`, both linear at any scale. `photo` is encoded, in [0, 1]."""
    return run_whole(_score, (photo, test, scene))
