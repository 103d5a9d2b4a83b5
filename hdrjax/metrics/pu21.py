"""PSNR and SSIM after PU21, which encodes light so that equal steps are equally visible."""

from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from hdrjax.colour.transfer import encode_pu21
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import namespace
from hdrjax.metrics.fidelity import decibels, luma, per_pixel
from hdrjax.metrics.pairs import (
    ImageArray,
    Scores,
    each_pair,
    infinite_to_nan,
)
from hdrjax.metrics.structure import WINDOW, mean_ssim

PU21_PEAK = 256.0
PU21_RANGE = (0.005, 1e4)
"""The cd/m² that PU21 is fitted to. Outside them it is flat."""
PU21_END_SLOPES = (77.44, 0.006993)
"""Its units for each cd/m², at the ends of that range."""
LINEAR_EXCESS = 40.0
"""Past so many PU21 units beyond the range, the loss grows linearly, so no pixel swamps it."""


def _pu21(nits: Array) -> Array:
    return encode_pu21(infinite_to_nan(nits))


def _squared_pu21_errors(test: ImageArray, reference: ImageArray) -> ImageArray:
    return (_pu21(test) - _pu21(reference)) ** 2


def clamped_pu21_error(test: ImageArray, reference: ImageArray) -> Scalar:
    """The mean squared error of one pair, as PU21's authors take it."""
    return per_pixel(_squared_pu21_errors, (test, reference)).mean()


def _pu21_loss(test: ImageArray, reference: ImageArray) -> Scalar:
    (low, high), (low_slope, high_slope) = PU21_RANGE, PU21_END_SLOPES
    # On a CPU, `where` is faster than `minimum` and `maximum`.
    under = jnp.where(reference < low, reference, low) - test
    over = test - jnp.where(reference > high, reference, high)
    excess = jnp.where(under > 0, low_slope * under, jnp.where(over > 0, high_slope * over, 0))
    softened = jnp.sqrt(LINEAR_EXCESS**2 + 2 * LINEAR_EXCESS * excess) - LINEAR_EXCESS
    error = abs(encode_pu21(test) - _pu21(reference)) + softened
    return infinite_to_nan(jnp.mean(error**2))


def pu21_mse(test: ArrayLike, reference: ArrayLike) -> Scores:
    """The mean squared error of images in cd/m², in PU21 units: `pu21_psnr` as a loss.

    PU21 is flat outside 0.005 to 10,000 cd/m². Where `test` is outside that range, and further out
    than `reference`, this error goes on growing, so that its gradient leads back.

    Inside that range it is `mean((PU21(test) - PU21(reference))²)`.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.pu21_mse(100 * grey, 1000 * grey)), 0)
        26802.0
    """
    return each_pair(_pu21_loss, test, reference)


def _pu21_psnr(test: ImageArray, reference: ImageArray) -> Scalar:
    return decibels(PU21_PEAK**2 / clamped_pu21_error(test, reference))


def pu21_psnr(test: ArrayLike, reference: ArrayLike) -> Scores:
    """PSNR of images in cd/m² after PU21 encoding of each channel (Mantiuk and Azimi, 2021).

    Values outside 0.005 to 10,000 cd/m² are clamped, and have no gradient; see `pu21_mse`.

    `PU21-PSNR = 10 log10(256² / mean((PU21(test) - PU21(reference))²))`, where
    `PU21(L) = 596.3 (((0.3535 + 0.3735 L^0.9063) / (1 + 0.00008277 L^0.9063))^0.0915 - 0.91)`
    makes equal steps about equally visible.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.pu21_psnr(100 * grey, 1000 * grey)), 2)
        3.88
    """
    return each_pair(_pu21_psnr, test, reference)


def _pu21_of_luma(image: ImageArray) -> Plane:
    return _pu21(luma(image))


def _pu21_ssim(*images: ImageArray) -> Scalar:
    planes = (per_pixel(_pu21_of_luma, (image,)) for image in images)
    test, reference = (namespace(x).pad(x, len(WINDOW) // 2, "edge") for x in planes)
    return mean_ssim(test, reference, PU21_PEAK)


def pu21_ssim(test: ArrayLike, reference: ArrayLike) -> Scores:
    """SSIM of images in cd/m² after PU21 encoding of their luminance, clamped as in `pu21_psnr`.

    As in the PU21 toolbox, the edges repeat and the whole map is averaged.

    `PU21-SSIM = ssim(PU21(Y(test)), PU21(Y(reference)), peak=256)`, where `Y` is the luminance.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.pu21_ssim(100 * grey, 1000 * grey)), 3)
        0.889
    """
    return each_pair(_pu21_ssim, test, reference)


FORMULAS: dict[str, Callable[..., Scalar]] = {"pu21_psnr": _pu21_psnr, "pu21_ssim": _pu21_ssim}
"""As those of `fidelity`."""
