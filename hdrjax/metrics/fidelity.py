"""PSNR and SSIM: plain, after μ-law, and after tone mapping."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from hdrjax.colour.primaries import RGB_TO_XYZ, luminance
from hdrjax.colour.transfer import encode_mu_law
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

Formula = Callable[[ImageArray, ImageArray], Scalar]
per_pixel = partial(in_tiles, channels_last=True)


def luma(image: ImageArray) -> Plane:
    """With the weights that the metrics' authors use."""
    return luminance(image, weights=RGB_TO_XYZ[1].tolist())


def decibels(ratio: Scalar) -> Scalar:
    level: Scalar = 10 * namespace(ratio).log10(ratio)
    return level


def _psnr(test: ImageArray, reference: ImageArray) -> Scalar:
    return -decibels(infinite_to_nan(((test - reference) ** 2).mean()))


def _ssim(test: ImageArray, reference: ImageArray) -> Scalar:
    return mean_ssim(per_pixel(luma, (test,)), per_pixel(luma, (reference,)), 1)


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


def _mu_law(image: ImageArray, peak: Scalar) -> ImageArray:
    return encode_mu_law(infinite_to_nan(image) / jnp.maximum(peak, np.finfo(np.float32).tiny))


def _after_mu_law(test: ImageArray, reference: ImageArray, *, then: Formula) -> Scalar:
    peak = reference.max()
    return then(*(per_pixel(_mu_law, (image,), (peak,)) for image in (test, reference)))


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
    "mu_law_psnr": partial(_after_mu_law, then=_psnr),
    "mu_law_ssim": partial(_after_mu_law, then=_ssim),
    "tone_mapped_psnr": partial(_after_tone_mapping, then=_psnr),
    "tone_mapped_ssim": partial(_after_tone_mapping, then=_ssim),
}
"""Each for one pair of float32 images, as `stages.run_in_stages` takes it."""
