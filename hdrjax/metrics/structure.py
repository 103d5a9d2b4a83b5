"""Local moments under SSIM's window, and SSIM itself (Wang et al., 2004)."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from hdrjax.core.cpu import settle
from hdrjax.core.filters import gaussian_taps
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import SIDE, in_tiles
from hdrjax.metrics.pairs import ImageArray

REACH = 5
WINDOW = gaussian_taps(1.5, REACH)
"""The authors' Gaussian, of 11 x 11 pixels."""
MEAN_FLOOR, DEVIATION_FLOOR = 0.01, 0.03
"""Their K1 and K2, as shares of white, which keep dark and flat windows from dividing by 0."""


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
    x0, y0 = xs[REACH], ys[REACH]
    dx, dy = _weigh(x - x0 for x in xs), _weigh(y - y0 for y in ys)
    products = _weigh((x - x0) * (y - y0) for x, y in zip(xs, ys, strict=True))
    return Moments((x0 + dx, y0 + dy), products - dx * dy)


def local_moments(first: Plane, second: Plane) -> Moments:
    """The moments under SSIM's window, wherever it fits, by the law of total covariance."""
    within_columns: Moments = jax.tree.map(settle, _moments_along(first, second, 0))
    between = _moments_along(*within_columns.means, 1)
    return Moments(between.means, between.covariance + _weigh(_slide(within_columns.covariance, 1)))


def _ssim_map(
    pair: tuple[ImageArray, ImageArray], *shared: Any, encode: Callable[..., Plane], mode: Any
) -> Plane:
    test, reference = (encode(image, *shared) for image in pair)
    # The usual formula, in the moments of the sum and the difference: four filters, not five.
    planes = (jnp.pad(x, REACH, mode) if mode else x for x in (test + reference, test - reference))
    total, difference = (local_moments(x, x) for x in map(settle, planes))

    def similarity(of_total: Plane, of_difference: Plane, floor: float) -> Plane:
        return 1 - 2 * of_difference / (of_total + of_difference + 2 * floor**2)

    brightness = similarity(total.means[0] ** 2, difference.means[0] ** 2, MEAN_FLOOR)
    return settle(brightness * similarity(total.covariance, difference.covariance, DEVIATION_FLOOR))


def mean_ssim(
    encode: Callable[..., Plane], pair: Any, *shared: Any, edges: str | None = None
) -> Scalar:
    """SSIM of two images, once `encode(image, *shared)` has made each a plane whose white is 1.

    It is the mean wherever the window fits, or with a mode of `numpy.pad` for `edges`, everywhere.
    """
    tiles: dict[str, Any] = {"reach": REACH, "edges": edges, "channels_last": True}
    if pair[0].shape[0] * pair[0].shape[1] > SIDE**2:
        tiles["side"] = 2 * SIDE  # the work on a usual tile is too short to pay for starting it
    return in_tiles(_ssim_map, (pair,), shared, **tiles, encode=encode, mode=edges).mean()
