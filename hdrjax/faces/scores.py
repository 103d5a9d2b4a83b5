"""From boxes to the paper's counts, and from counts to scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Real, UInt8

from hdrjax.core import bootstrap

Boxes = Float[np.ndarray, "boxes 4"]
"""The x and y of the top left corner, the width and the height, in pixels from 0."""
Points = Float[np.ndarray, "*boxes 2"]
Counts = Int[np.ndarray, "*runs 4"]
"""TP, FP, FN and TN."""
Picture = UInt8[np.ndarray, "height width *channels"]
OVERLAP = 0.5


class Detections(NamedTuple):
    """The boxes that a detector found, each x, y, width and height, and their scores if any."""

    boxes: Boxes
    scores: Float[np.ndarray, " boxes"] | None = None


def as_boxes(boxes: object) -> Boxes:
    return np.asarray(boxes, float).reshape(-1, 4)


def corners(boxes: Float[np.ndarray, "*boxes 4"]) -> tuple[Points, Points]:
    """The top left and the bottom right."""
    near, size = np.split(boxes, 2, -1)
    return near, near + size


def shared_areas(first: Boxes, second: Boxes) -> Float[np.ndarray, "first second"]:
    (near, far), (other_near, other_far) = corners(first[:, None]), corners(second)
    sides = np.minimum(far, other_far) - np.maximum(near, other_near)
    return sides.clip(0).prod(-1)


def overlaps(first: Boxes, second: Boxes) -> Float[np.ndarray, "first second"]:
    """Intersection over union."""
    shared = shared_areas(first, second)
    return shared / (first[:, 2:].prod(1)[:, None] + second[:, 2:].prod(1) - shared)


def match(found: Detections, faces: Boxes, overlap: float = OVERLAP) -> Int[np.ndarray, " boxes"]:
    """The face that each box hits, or -1. The surest or else the closest box takes a face first."""
    closeness = overlaps(as_boxes(found.boxes), as_boxes(faces))
    priority = closeness.max(1, initial=0) if found.scores is None else np.asarray(found.scores)
    hits = np.full(len(closeness), -1)
    for box in np.argsort(-priority, stable=True):
        if closeness[box].max(initial=0) > overlap:
            hits[box] = closeness[box].argmax()
            closeness[:, hits[box]] = 0
    return hits


def tally(hits: Int[np.ndarray, " boxes"], faces: int) -> Int[np.ndarray, " 4"]:
    """The counts of one image, from the result of `match`."""
    right = np.count_nonzero(hits >= 0)
    return np.array([right, len(hits) - right, faces - right, not faces and not len(hits)])


def count(found: Detections, faces: Boxes, *, overlap: float = OVERLAP) -> Int[np.ndarray, " 4"]:
    """One image's TP, FP, FN and TN. A TN is an image with no face in which none is found."""
    return tally(match(found, faces, overlap), len(faces))


def percent(part: Real[np.ndarray, "*runs"], whole: Real[np.ndarray, "*runs"]) -> np.ndarray:
    """NaN where there is no whole."""
    return 100 * part / np.where(whole > 0, whole, np.nan)


def accuracy(counts: Counts) -> Float[np.ndarray, "*runs"]:
    """The paper's (TP + TN) / (TP + FP + FN + TN), in percent, from counts on the last axis."""
    counts = np.asarray(counts)
    return percent(counts[..., 0] + counts[..., 3], counts.sum(-1))


def interval(counts: Int[np.ndarray, "images *runs 4"]) -> Float[np.ndarray, "2 *runs"]:
    """The 95% interval of the pooled accuracy, from seeded resamples of the images."""
    return bootstrap.interval(counts, accuracy)


def scene_averages(
    accuracies: Float[np.ndarray, "scenes *runs"], images: Sequence[int]
) -> Float[np.ndarray, "2 *runs"]:
    """Table 2's `w.ave.`, which weighs scenes by their images, and `balance`, which does not."""
    return np.stack([np.average(accuracies, 0, images), accuracies.mean(0)])


def average_precision(
    scores: Float[np.ndarray, " boxes"], hits: Bool[np.ndarray, " boxes"], faces: int
) -> float:
    """The area under the envelope of precision over recall, in percent, as in Pascal VOC 2010.

    Boxes of equal score enter together, so their order does not matter.
    """
    _, level = np.unique(-scores, return_inverse=True)
    right = np.bincount(level, hits)
    precision = right.cumsum() / np.bincount(level).cumsum()
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(100 * envelope @ right / faces) if faces else np.nan


def rank_correlation(first: Float[np.ndarray, " n"], second: Float[np.ndarray, " n"]) -> float:
    """Spearman's coefficient. NaN if there are under three values, or one side's are all equal."""
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return np.nan
    return float(np.corrcoef([np.sign(x[:, None] - x).sum(1) for x in (first, second)])[0, 1])
