"""Local moments under SSIM's window, and SSIM itself (Wang et al., 2004)."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from hdrjax.core.cpu import settle
from hdrjax.core.filters import gaussian_taps
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles

WINDOW = gaussian_taps(1.5, 5)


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


def _ssim_map(test: Plane, reference: Plane, peak: float) -> Plane:
    # The usual formula, in the moments of the sum and the difference: four filters, not five.
    planes = map(settle, (test + reference, test - reference))
    total, difference = (local_moments(x, x) for x in planes)

    def similarity(of_total: Plane, of_difference: Plane, k: float) -> Plane:
        return 1 - 2 * of_difference / (of_total + of_difference + 2 * (k * peak) ** 2)

    brightness = similarity(total.means[0] ** 2, difference.means[0] ** 2, 0.01)
    return settle(brightness * similarity(total.covariance, difference.covariance, 0.03))


def mean_ssim(test: Plane, reference: Plane, peak: float) -> Scalar:
    """SSIM of two planes, averaged wherever the window fits."""
    return in_tiles(_ssim_map, (test, reference), (peak,), reach=len(WINDOW) // 2).mean()
