"""PSNR and SSIM: plain, after μ-law, and after tone mapping."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from hdrjax.colour.primaries import RGB_TO_XYZ, luminance
from hdrjax.colour.transfer import encode_mu_law
from hdrjax.core.means import mean_of
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import namespace
from hdrjax.metrics.codes import check_white, nan_if_codes, with_white_at_1
from hdrjax.metrics.pairs import (
    ImageArray,
    Scores,
    as_pair,
    each_pair,
    infinite_to_nan,
    nan_unless_finite,
    run_formula,
)
from hdrjax.metrics.structure import WINDOW, mean_ssim
from hdrjax.tonemap import tone_map

Encoding = Callable[..., Array]
"""From values, and any settings, to values whose white is 1. It treats each value alone."""
PASS_PEAK = "pass peak, such as peak=255"


def luma(image: ImageArray) -> Plane:
    """With the weights that the metrics' authors use."""
    return luminance(image, weights=RGB_TO_XYZ[1].tolist())


def _squared_errors(test: Array, reference: Array, *shared: Any, encode: Encoding) -> Array:
    # Equal values may be rounded differently on their two ways, and so are not left to cancel.
    same = (test == reference) & (abs(test) < np.inf) & (test.dtype == reference.dtype)
    return jnp.where(same, 0, encode(test, *shared) - encode(reference, *shared)) ** 2


def mean_squared_error(encode: Encoding, pair: Any, *shared: Any) -> Scalar:
    """Of two images, after `encode(values, *shared)`."""
    return infinite_to_nan(mean_of(_squared_errors, pair, shared, encode=encode))


def psnr_after(encode: Encoding, pair: Any, *shared: Any) -> Scalar:
    """PSNR of two images, after `encode(values, *shared)`."""
    error = mean_squared_error(encode, pair, *shared)
    return -10 * namespace(error).log10(error)


def _luma_of_codes(image: Array, peak: Scalar | None = None) -> Plane:
    return luma(with_white_at_1(image, peak))


def _of_codes(test: Array, reference: Array, peak: Any, *, score: Any, encode: Encoding) -> Scalar:
    pair = tuple(namespace(image).atleast_3d(image) for image in (test, reference))
    result: Scalar = score(encode, pair, peak)
    return nan_if_codes(result, pair) if peak is None else result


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
    check_white(pair := as_pair(test, reference), peak, PASS_PEAK)
    return run_formula(_of_codes, pair, peak, score=psnr_after, encode=with_white_at_1)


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
    check_white(pair := as_pair(test, reference, len(WINDOW)), peak, PASS_PEAK)
    return run_formula(_of_codes, pair, peak, score=mean_ssim, encode=_luma_of_codes)


def _mu_law(image: Array, peak: Scalar) -> Array:
    return encode_mu_law(infinite_to_nan(image) / jnp.maximum(peak, np.finfo(np.float32).tiny))


def _luma_of_mu_law(image: ImageArray, peak: Scalar) -> Plane:
    return luma(_mu_law(image, peak))


def _mu_law_psnr(*pair: ImageArray) -> Scalar:
    return psnr_after(_mu_law, pair, pair[1].max())


def _mu_law_ssim(*pair: ImageArray) -> Scalar:
    return mean_ssim(_luma_of_mu_law, pair, pair[1].max())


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
    return each_pair(_mu_law_psnr, as_pair(test, reference))


def mu_law_ssim(test: ArrayLike, reference: ArrayLike) -> Scores:
    """SSIM after the encoding of `mu_law_psnr`.

    It is `ssim(T(test), T(reference))`.

    Example:
        >>> grey = np.ones((11, 11))
        >>> round(float(hdrjax.metrics.mu_law_ssim(0.5 * grey, grey)), 3)
        0.996
    """
    return each_pair(_mu_law_ssim, as_pair(test, reference, len(WINDOW)))


def _of_pictures(*pair: ImageArray, operator: str, score: Any, encode: Encoding) -> Scalar:
    pictures = tuple(namespace(image).asarray(tone_map(image, operator)) for image in pair)
    return nan_unless_finite(score(encode, pictures, None), *pair)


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
    pair = as_pair(test, reference)
    return each_pair(
        _of_pictures, pair, operator=operator, score=psnr_after, encode=with_white_at_1
    )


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
    pair = as_pair(test, reference, len(WINDOW))
    return each_pair(_of_pictures, pair, operator=operator, score=mean_ssim, encode=_luma_of_codes)
