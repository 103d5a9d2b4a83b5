"""PSNR and SSIM after PU21, which encodes light so that equal steps are equally visible."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from hdrjax.colour.transfer import encode_pu21
from hdrjax.core.means import mean_of
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.metrics.fidelity import luma, mean_squared_error, psnr_after
from hdrjax.metrics.pairs import ImageArray, Scores, as_absolute_pair, each_pair, infinite_to_nan
from hdrjax.metrics.structure import mean_ssim

PU21_PEAK = 256.0
"""The units of 100 cd/m², which its authors take for white."""
PU21_RANGE = (0.005, 1e4)
"""The cd/m² that PU21 is fitted to. Outside them it is flat."""
PU21_END_SLOPES = (77.44, 0.006993)
"""Its units for each cd/m², at the ends of that range."""
LINEAR_EXCESS = 40.0
"""Past so many PU21 units beyond the range, the loss grows linearly, so no pixel swamps it."""


def _pu21(nits: Array) -> Array:
    """With white at 1."""
    return encode_pu21(infinite_to_nan(nits)) / PU21_PEAK


def clamped_pu21_error(*pair: ImageArray) -> Scalar:
    """The mean squared error of one pair in PU21 units, as its authors take it."""
    return PU21_PEAK**2 * mean_squared_error(_pu21, pair)


def _unclamped_errors(test: Array, reference: Array) -> Array:
    (low, high), (low_slope, high_slope) = PU21_RANGE, PU21_END_SLOPES
    # On a CPU, `where` is faster than `minimum` and `maximum`.
    under = jnp.where(reference < low, reference, low) - test
    over = test - jnp.where(reference > high, reference, high)
    excess = jnp.where(under > 0, low_slope * under, jnp.where(over > 0, high_slope * over, 0))
    softened = jnp.sqrt(LINEAR_EXCESS**2 + 2 * LINEAR_EXCESS * excess) - LINEAR_EXCESS
    return (abs(encode_pu21(test) - encode_pu21(infinite_to_nan(reference))) + softened) ** 2


def _pu21_mse(*pair: ImageArray) -> Scalar:
    return infinite_to_nan(mean_of(_unclamped_errors, pair))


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
    return each_pair(_pu21_mse, as_absolute_pair(test, reference))


def _pu21_psnr(*pair: ImageArray) -> Scalar:
    return psnr_after(_pu21, pair)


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
    return each_pair(_pu21_psnr, as_absolute_pair(test, reference))


def _pu21_of_luma(image: ImageArray) -> Plane:
    return _pu21(luma(image))


def _pu21_ssim(*pair: ImageArray) -> Scalar:
    return mean_ssim(_pu21_of_luma, pair, edges="edge")


def pu21_ssim(test: ArrayLike, reference: ArrayLike) -> Scores:
    """SSIM of images in cd/m² after PU21 encoding of their luminance, clamped as in `pu21_psnr`.

    As in the PU21 toolbox, the edges repeat and the whole map is averaged.

    `PU21-SSIM = ssim(PU21(Y(test)), PU21(Y(reference)), peak=256)`, where `Y` is the luminance.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.pu21_ssim(100 * grey, 1000 * grey)), 3)
        0.889
    """
    return each_pair(_pu21_ssim, as_absolute_pair(test, reference))
