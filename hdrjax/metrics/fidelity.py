"""PSNR and SSIM: plain, and after each of the usual encodings of HDR values."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike

from hdrjax.colour.primaries import RGB_TO_XYZ, luminance
from hdrjax.colour.transfer import encode_mu_law, encode_pu21
from hdrjax.core.cpu import settle
from hdrjax.core.filters import gaussian_taps
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.metrics.pairs import Image, Scores, each_pair
from hdrjax.tonemap import tone_map

WINDOW = gaussian_taps(1.5, 5)
PU21_PEAK = 256.0
_luma = partial(luminance, weights=RGB_TO_XYZ[1].tolist())


class Moments(NamedTuple):
    means: tuple[Plane, Plane]
    covariance: Plane


def _slide(plane: Plane, axis: int) -> list[Plane]:
    length = plane.shape[axis] - len(WINDOW) + 1
    return [jax.lax.slice_in_dim(plane, i, i + length, axis=axis) for i in range(len(WINDOW))]


def _weigh(terms: Iterable[Plane]) -> Plane:
    return jnp.asarray(sum(tap * term for tap, term in zip(WINDOW, terms, strict=True)))


def _moments_along(first: Plane, second: Plane, axis: int) -> Moments:
    # Values are taken from the window's centre, or float32 would lose a bright area's variance.
    xs, ys = _slide(first, axis), _slide(second, axis)
    x0, y0 = xs[len(WINDOW) // 2], ys[len(WINDOW) // 2]
    dx, dy = _weigh(x - x0 for x in xs), _weigh(y - y0 for y in ys)
    products = _weigh((x - x0) * (y - y0) for x, y in zip(xs, ys, strict=True))
    return Moments((x0 + dx, y0 + dy), products - dx * dy)


def local_moments(first: Plane, second: Plane) -> Moments:
    """The moments under SSIM's window, wherever it fits, by the law of total covariance."""
    within_columns: Moments = jax.tree.map(settle, _moments_along(first, second, 0))
    between = _moments_along(*within_columns.means, 1)
    return Moments(between.means, between.covariance + _weigh(_slide(within_columns.covariance, 1)))


def _ssim(test: Plane, reference: Plane, peak: float) -> Scalar:
    # The usual formula, in the moments of the sum and the difference: four filters, not five.
    total, difference = (local_moments(x, x) for x in (test + reference, test - reference))

    def similarity(of_total: Plane, of_difference: Plane, k: float) -> Plane:
        return 1 - 2 * of_difference / (of_total + of_difference + 2 * (k * peak) ** 2)

    brightness = similarity(total.means[0] ** 2, difference.means[0] ** 2, 0.01)
    return settle(brightness * similarity(total.covariance, difference.covariance, 0.03)).mean()


def _mse(test: Image, reference: Image) -> Scalar:
    return jnp.mean((test - reference) ** 2)


def decibels(squared_error: Scores, peak: float) -> Scores:
    """The PSNR of a mean squared error; infinite for none."""
    return 20 * jnp.log10(peak) - 10 * jnp.log10(squared_error)


@jax.jit
def psnr(test: ArrayLike, reference: ArrayLike, *, peak: float = 1.0) -> Scores:
    """PSNR in dB, over all channels. Integer codes are scaled to [0, 1] first."""
    return decibels(each_pair(_mse, test, reference, encoded=True), peak)


@jax.jit
def ssim(test: ArrayLike, reference: ArrayLike, *, peak: float = 1.0) -> Scores:
    """SSIM of the luma, as Wang et al. (2004) compute it: an 11 x 11 Gaussian, where it fits.

    Integer codes are scaled to [0, 1] first.
    """

    def one(test: Image, reference: Image) -> Scalar:
        return _ssim(_luma(test), _luma(reference), peak)

    return each_pair(one, test, reference, smallest=len(WINDOW), encoded=True)


@jax.jit
def pu21_mse(test: ArrayLike, reference: ArrayLike) -> Scores:
    """The mean squared error of images in cd/m², in PU21 units: `pu21_psnr` as a loss."""
    return each_pair(lambda *images: _mse(*map(encode_pu21, images)), test, reference)


@jax.jit
def pu21_psnr(test: ArrayLike, reference: ArrayLike) -> Scores:
    """PSNR of images in cd/m² after PU21 encoding of each channel (Mantiuk and Azimi, 2021)."""
    return decibels(pu21_mse(test, reference), PU21_PEAK)


@jax.jit
def pu21_ssim(test: ArrayLike, reference: ArrayLike) -> Scores:
    """SSIM of images in cd/m² after PU21 encoding of their luminance.

    As in the PU21 toolbox, the edges repeat and the whole map is averaged.
    """

    def one(*images: Image) -> Scalar:
        test, reference = (jnp.pad(encode_pu21(_luma(x)), len(WINDOW) // 2, "edge") for x in images)
        return _ssim(test, reference, PU21_PEAK)

    return each_pair(one, test, reference)


def _after_mu_law(metric: Callable[..., Scores], test: ArrayLike, reference: ArrayLike) -> Scores:
    def one(test: Image, reference: Image) -> Scalar:
        peak = jnp.maximum(reference.max(), np.finfo(np.float32).tiny)
        return metric(encode_mu_law(test / peak), encode_mu_law(reference / peak))

    return each_pair(one, test, reference)


@jax.jit
def mu_law_psnr(test: ArrayLike, reference: ArrayLike) -> Scores:
    """PSNR after μ-law (μ = 5000) of linear images on one scale, cut at the reference's peak."""
    return _after_mu_law(psnr, test, reference)


@jax.jit
def mu_law_ssim(test: ArrayLike, reference: ArrayLike) -> Scores:
    """SSIM after the encoding of `mu_law_psnr`."""
    return _after_mu_law(ssim, test, reference)


@partial(jax.jit, static_argnames="operator")
def tone_mapped_psnr(
    test: ArrayLike, reference: ArrayLike, *, operator: str = "reinhard"
) -> Scores:
    """PSNR after tone-mapping each linear image on its own, with the operator's defaults."""
    return psnr(tone_map(test, operator), tone_map(reference, operator))


@partial(jax.jit, static_argnames="operator")
def tone_mapped_ssim(
    test: ArrayLike, reference: ArrayLike, *, operator: str = "reinhard"
) -> Scores:
    """SSIM after the tone mapping of `tone_mapped_psnr`."""
    return ssim(tone_map(test, operator), tone_map(reference, operator))
