"""How close one reconstruction is to the scene that its photo was taken of."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.primaries import luminance
from hdrjax.colour.transfer import REFERENCE_WHITE, decode_srgb
from hdrjax.core.shapes import Scalar
from hdrjax.metrics.fidelity import pu21_mse, pu21_psnr
from hdrjax.metrics.pairs import Image


class Scores(NamedTuple):
    psnr: Scalar
    """PU21-PSNR in dB."""
    highlight_error: Scalar


def _aligned(photo: Image, test: Image, scene: Image) -> tuple[Image, Image]:
    """Both images in cd/m², with mid-tones where undoing sRGB puts them."""
    srgb = decode_srgb(photo) * REFERENCE_WHITE
    return test * midtone_gain(photo, test, srgb), scene * midtone_gain(photo, scene, srgb)


def pu21_error(photo: Image, test: Image, scene: Image) -> Scalar:
    """The mean squared error in PU21 units, after one gain that matches the mid-tones."""
    return pu21_mse(*_aligned(photo, test, scene))


@jax.jit
def highlight_error(photo: Image, test: Image, scene: Image) -> Scalar:
    """The RMS error in stops of luminance where `photo` is clipped; NaN if under 0.1% of it is.

    `test` and `scene` are in cd/m², and count up to 10,000.
    """
    stops = [jnp.log2(jnp.clip(luminance(image), 2e-4, 1e4)) for image in (test, scene)]
    clipped = photo.max(-1) >= 0.98
    error = jnp.sqrt(jnp.mean((stops[0] - stops[1]) ** 2, where=clipped))
    return jnp.where(clipped.mean() < 0.001, np.nan, error)


@jax.jit
def score(photo: Image, test: Image, scene: Image) -> Scores:
    """Score `test` against `scene`, both linear at any scale. `photo` is encoded, in [0, 1]."""
    test, scene = _aligned(photo, test, scene)
    return Scores(pu21_psnr(test, scene), highlight_error(photo, test, scene))
