"""PSNR and SSIM: plain, and after each of the usual encodings of HDR values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from hdrjax.colour.primaries import RGB_TO_XYZ, luminance
from hdrjax.colour.transfer import encode_mu_law, encode_pu21
from hdrjax.core.executor import run_whole
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.metrics.codes import check_white, nan_if_codes, with_white_at_1
from hdrjax.metrics.pairs import (
    ImageArray,
    Scores,
    as_pair,
    each_pair,
    infinite_to_nan,
    nan_unless_finite,
)
from hdrjax.metrics.structure import WINDOW, mean_ssim
from hdrjax.tonemap import tone_map

PU21_PEAK = 256.0
PU21_RANGE = (0.005, 1e4)
"""The cd/m² that PU21 is fitted to. Outside them it is flat."""
PU21_END_SLOPES = (77.44, 0.006993)
"""Its units for each cd/m², at the ends of that range."""
LINEAR_EXCESS = 40.0
"""Past so many PU21 units beyond the range, the loss grows linearly, so no pixel swamps it."""
Formula = Callable[[ImageArray, ImageArray], Scalar]
_per_pixel = partial(in_tiles, channels_last=True)


def _luma(image: ImageArray) -> Plane:
    return luminance(image, weights=RGB_TO_XYZ[1].tolist())


def _decibels(ratio: Scalar) -> Scalar:
    level: Scalar = 10 * namespace(ratio).log10(ratio)
    return level


def _psnr(test: ImageArray, reference: ImageArray) -> Scalar:
    return -_decibels(infinite_to_nan(((test - reference) ** 2).mean()))


def _ssim(test: ImageArray, reference: ImageArray) -> Scalar:
    return mean_ssim(_per_pixel(_luma, (test,)), _per_pixel(_luma, (reference,)), 1)


def _scaled(test: Array, reference: Array, peak: Any, *, formula: Formula) -> Scalar:
    score = formula(with_white_at_1(test, peak), with_white_at_1(reference, peak))
    return nan_if_codes(score, (test, reference)) if peak is None else score


def _of_encoded(formula: Formula, pair: tuple[Any, Any], peak: float | None) -> Scores:
    check_white(pair, peak, "pass peak, such as peak=255")
    return run_whole(_scaled, pair, (peak,), formula=formula)


def psnr(test: ArrayLike, reference: ArrayLike, *, peak: float | None = None) -> Scores:
    """PSNR in dB, over all channels. It is infinite, with no derivative, for identical images.

    `peak` is the value of white. Without it, or with 1, white is 255 for uint8, 65535 for uint16
    and 1 for floats. Other integers need it, as do floats that hold codes.

    `PSNR = 10 log10(peak² / mean((test - reference)²))`

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.psnr(0.9 * grey, grey)), 2)
        20.0
    """
    return _of_encoded(_psnr, as_pair(test, reference), peak)


def ssim(test: ArrayLike, reference: ArrayLike, *, peak: float | None = None) -> Scores:
    """SSIM of the luma, as Wang et al. (2004) compute it: an 11 x 11 Gaussian, where it fits.

    `peak` is as for `psnr`.

    With the means `x` and `y`, the variances `vx` and `vy` and the covariance `c` in each window,
    it is the mean of `(2xy + a) (2c + b) / ((x² + y² + a) (vx + vy + b))`, where
    `a = (0.01 peak)²` and `b = (0.03 peak)²`. Identical images score 1.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.ssim(0.5 * grey, grey)), 3)
        0.8
    """
    return _of_encoded(_ssim, as_pair(test, reference, len(WINDOW)), peak)


def _pu21(nits: Array) -> Array:
    return encode_pu21(infinite_to_nan(nits))


def _squared_pu21_errors(test: ImageArray, reference: ImageArray) -> ImageArray:
    return (_pu21(test) - _pu21(reference)) ** 2


def clamped_pu21_error(test: ImageArray, reference: ImageArray) -> Scalar:
    """The mean squared error of one pair, as PU21's authors take it."""
    return _per_pixel(_squared_pu21_errors, (test, reference)).mean()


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
    return _decibels(PU21_PEAK**2 / clamped_pu21_error(test, reference))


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
    return _pu21(_luma(image))


def _pu21_ssim(*images: ImageArray) -> Scalar:
    planes = (_per_pixel(_pu21_of_luma, (image,)) for image in images)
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


def _mu_law(image: ImageArray, peak: Scalar) -> ImageArray:
    return encode_mu_law(infinite_to_nan(image) / jnp.maximum(peak, np.finfo(np.float32).tiny))


def _after_mu_law(test: ImageArray, reference: ImageArray, *, then: Formula) -> Scalar:
    peak = reference.max()
    return then(*(_per_pixel(_mu_law, (image,), (peak,)) for image in (test, reference)))


def mu_law_psnr(test: ArrayLike, reference: ArrayLike) -> Scores:
    """PSNR after μ-law (μ = 5000) of linear images on one scale, cut at the reference's peak.

    Values that are negative or over that peak have no gradient.

    It is `psnr(T(test), T(reference))`, where
    `T(x) = log(1 + μ clip(x / max(reference), 0, 1)) / log(1 + μ)`.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.mu_law_psnr(0.5 * grey, grey)), 2)
        21.79
    """
    return each_pair(_after_mu_law, test, reference, then=_psnr)


def mu_law_ssim(test: ArrayLike, reference: ArrayLike) -> Scores:
    """SSIM after the encoding of `mu_law_psnr`.

    It is `ssim(T(test), T(reference))`.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.mu_law_ssim(0.5 * grey, grey)), 3)
        0.996
    """
    return each_pair(_after_mu_law, test, reference, smallest=len(WINDOW), then=_ssim)


def _after_tone_mapping(*images: ImageArray, operator: str, then: Formula) -> Scalar:
    pictures = (namespace(image).asarray(tone_map(image, operator)) for image in images)
    return nan_unless_finite(then(*pictures), *images)


def tone_mapped_psnr(
    test: ArrayLike, reference: ArrayLike, *, operator: str = "reinhard"
) -> Scores:
    """PSNR after tone-mapping each linear image on its own, with the operator's defaults.

    It has a derivative where the operator has one.

    It is `psnr(tone_map(test, operator), tone_map(reference, operator))`.

    Example:
        >>> scene = np.geomspace(0.01, 100, 121).reshape(11, 11)
        >>> round(float(hdrjax.metrics.tone_mapped_psnr(scene.clip(max=9), scene)), 1)
        22.2
    """
    return each_pair(_after_tone_mapping, test, reference, operator=operator, then=_psnr)


def tone_mapped_ssim(
    test: ArrayLike, reference: ArrayLike, *, operator: str = "reinhard"
) -> Scores:
    """SSIM after the tone mapping of `tone_mapped_psnr`.

    It is `ssim(tone_map(test, operator), tone_map(reference, operator))`.

    Example:
        >>> scene = np.geomspace(0.01, 100, 121).reshape(11, 11)
        >>> round(float(hdrjax.metrics.tone_mapped_ssim(scene.clip(max=9), scene)), 2)
        0.97
    """
    return each_pair(
        _after_tone_mapping, test, reference, smallest=len(WINDOW), operator=operator, then=_ssim
    )


FORMULAS: dict[str, Callable[..., Scalar]] = {
    "pu21_psnr": _pu21_psnr,
    "pu21_ssim": _pu21_ssim,
    "mu_law_psnr": partial(_after_mu_law, then=_psnr),
    "mu_law_ssim": partial(_after_mu_law, then=_ssim),
    "tone_mapped_psnr": partial(_after_tone_mapping, then=_psnr),
    "tone_mapped_ssim": partial(_after_tone_mapping, then=_ssim),
}
"""Each for one pair of float32 images, as `stages.run_in_stages` takes it."""
