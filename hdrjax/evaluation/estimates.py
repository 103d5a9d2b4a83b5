"""From each image's scores to means and paired differences, with how sure they are.

Images of one scene rise and fall together, so scenes, not images, count as independent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from hdrjax.core import uncertainty


class Row(NamedTuple):
    """One method on one image. With a `problem`, it has no scores."""

    image: str
    scene: int
    method: str
    peak_nits: float
    scores: dict[str, float]
    problem: str = ""


class Estimate(NamedTuple):
    """A mean over so many `images` of so many `scenes`, with its 95% interval.

    For a difference, `p` is the two-sided p-value of there being none. It is NaN for a plain mean,
    and so is all but the mean with under two scenes.
    """

    mean: float
    low: float
    high: float
    images: int
    scenes: int
    p: float


Estimates = dict[str, Estimate]
"""By metric."""


def _estimate(
    scores: Float[np.ndarray, "images ..."], scenes: Int[np.ndarray, " images"]
) -> Float[np.ndarray, "... 6"]:
    """The fields of an `Estimate` for each cell. NaN stands for an image that has no score."""
    present = ~np.isnan(scores)
    by_scene = np.zeros((scenes.max() + 1, *scores.shape[1:], 2))
    np.add.at(by_scene, scenes, np.stack([np.where(present, scores, 0), present], -1))
    total, images = np.moveaxis(by_scene.sum(0), -1, 0)
    count = np.count_nonzero(by_scene[..., 1], axis=0)
    low, high = uncertainty.interval(by_scene, lambda sums: sums[..., 0] / sums[..., 1], count)
    p = np.where(count > 1, uncertainty.p_value(by_scene[..., 0]), np.nan)
    return np.stack([total / images, low, high, images, count, p], -1)


def summarise(
    rows: Sequence[Row], metrics: Sequence[str]
) -> tuple[dict[str, Estimates], dict[str, dict[str, Estimates]]]:
    """Each method's means, and its paired differences from each other method.

    The rows go image by image, with the methods in one order.
    """
    methods = list(dict.fromkeys(row.method for row in rows))
    by_row = np.array([[row.scores.get(metric, np.nan) for metric in metrics] for row in rows])
    scores = by_row.reshape(-1, len(methods), len(metrics))
    scenes = np.array([row.scene for row in rows[:: len(methods)]])
    # A perfect prediction has an infinite PSNR, and a method may have no score at all.
    with np.errstate(invalid="ignore", divide="ignore"):
        means = _estimate(scores, scenes)
        differences = _estimate(scores[:, :, None] - scores[:, None], scenes)
    means[..., -1] = np.nan

    def named(fields: np.ndarray) -> Estimates:
        estimates = [
            Estimate(mean, low, high, int(images), int(count), p)
            for mean, low, high, images, count, p in fields.tolist()
        ]
        return dict(zip(metrics, estimates, strict=True))

    against = {
        method: {other: named(own[i]) for i, other in enumerate(methods) if other != method}
        for method, own in zip(methods, differences, strict=True)
    }
    return dict(zip(methods, map(named, means), strict=True)), against
