"""From boxes to the paper's counts, and from counts to scores."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Real, UInt8

Boxes = Float[np.ndarray, "boxes 4"]
"""The x and y of the top left corner, the width and the height, in pixels from 0."""
Points = Float[np.ndarray, "*boxes 2"]
Counts = Int[np.ndarray, "*runs 4"]
"""TP, FP, FN and TN."""
Picture = UInt8[np.ndarray, "height width *channels"]
OVERLAP = 0.5
"""The paper counts a box as a hit above this intersection over union."""
LEAST_CHANCE = 0.05
"""A network's boxes are kept down to this score, as is usual for average precision."""


class Detections(NamedTuple):
    """The boxes that a detector found, each x, y, width and height, and their scores if any."""

    boxes: Boxes
    scores: Float[np.ndarray, " boxes"] | None = None

    def reach(self, threshold: float | None) -> Bool[np.ndarray, " boxes"]:
        """Which have a score of at least `threshold`. With none, or with no scores, all do."""
        if threshold is None or self.scores is None:
            return np.ones(len(self.boxes), bool)
        return np.asarray(self.scores) >= threshold

    def reaching(self, threshold: float | None) -> "Detections":
        """Only those that `reach` it."""
        kept = self.reach(threshold)
        scores = None if self.scores is None else np.asarray(self.scores)[kept]
        return Detections(as_boxes(self.boxes)[kept], scores)


class Curve(NamedTuple):
    """Precision and recall in percent, at each threshold from the highest score to the lowest."""

    thresholds: Float[np.ndarray, " points"]
    precision: Float[np.ndarray, " points"]
    recall: Float[np.ndarray, " points"]

    @property
    def average_precision(self) -> float:
        """The area under the curve's envelope, in percent, as in Pascal VOC 2010."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(envelope @ np.diff(self.recall, prepend=0) / 100)


Detect = Callable[[Picture], Detections]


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
    order = np.argsort(-priority, stable=True)
    for box in order[(closeness[order] > overlap).any(1)]:
        if closeness[box].max(initial=0) > overlap:
            hits[box] = closeness[box].argmax()
            closeness[:, hits[box]] = 0
    return hits


def tally(hits: Int[np.ndarray, " boxes"], faces: int) -> Int[np.ndarray, " 4"]:
    """The counts of one image, from the result of `match`."""
    right = np.count_nonzero(hits >= 0)
    return np.array([right, len(hits) - right, faces - right, not faces and not len(hits)])


def count(found: Detections, faces: Boxes, *, overlap: float = OVERLAP) -> Int[np.ndarray, " 4"]:
    """One image's TP, FP, FN and TN. A TN is an image with no face in which none is found.

    Example:
        >>> found = hdrjax.faces.Detections([[0, 0, 10, 12], [50, 0, 9, 9]])
        >>> hdrjax.faces.count(found, [[0, 0, 10, 10]]).tolist()
        [1, 1, 0, 0]
    """
    return tally(match(found, faces, overlap), len(faces))


def percent(part: Real[np.ndarray, "*runs"], whole: Real[np.ndarray, "*runs"]) -> np.ndarray:
    """NaN where there is no whole."""
    return 100 * part / np.where(whole > 0, whole, np.nan)


def accuracy(counts: Counts) -> Float[np.ndarray, "*runs"]:
    """The paper's (TP + TN) / (TP + FP + FN + TN), in percent, from counts on the last axis.

    Example:
        >>> float(hdrjax.faces.accuracy([3, 1, 1, 0]))
        60.0
    """
    counts = np.asarray(counts)
    return percent(counts[..., 0] + counts[..., 3], counts.sum(-1))


def scene_averages(
    accuracies: Float[np.ndarray, "scenes *runs"], images: Sequence[int]
) -> Float[np.ndarray, "2 *runs"]:
    """Table 2's `w.ave.`, which weighs scenes by their images, and `balance`, which does not."""
    return np.stack([np.average(accuracies, 0, images), accuracies.mean(0)])


def curve(
    scores: Float[np.ndarray, " boxes"], hits: Bool[np.ndarray, " boxes"], faces: int
) -> Curve:
    """From the boxes of all images. Those of equal score enter together, so order is no matter."""
    negated, level = np.unique(-scores, return_inverse=True)
    right = np.bincount(level, hits).cumsum()
    precision = percent(right, np.bincount(level).cumsum())
    return Curve(0 - negated, precision, 100 * right / max(faces, 1))  # a sign would give -0.0


def rank_correlation(first: Float[np.ndarray, " n"], second: Float[np.ndarray, " n"]) -> float:
    """Spearman's coefficient. NaN if there are under three values, or one side's are all equal."""
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return np.nan
    return float(np.corrcoef([np.sign(x[:, None] - x).sum(1) for x in (first, second)])[0, 1])
