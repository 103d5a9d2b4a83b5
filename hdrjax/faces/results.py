"""Scoring stored detections against the true boxes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from hdrjax.core.errors import unknown
from hdrjax.faces import scores, significance
from hdrjax.faces.dataset import FaceImage
from hdrjax.faces.detectors import Detector
from hdrjax.faces.renderings import Rendering
from hdrjax.faces.scores import Curve, Detections
from hdrjax.faces.work import Work

LOOSE_OVERLAP = 0.3
"""A box in the right place passes this even if it is of another shape than the true one."""
BAND = 2
"""In stops: faces are grouped by their brightness in steps of so much."""
PerRun = Float[np.ndarray, "operators detectors"]
PerFace = Bool[np.ndarray, " faces"]


class Results(NamedTuple):
    """A benchmark's outcome. Scores are in percent.

    Attributes:
        counts: TP, FP, FN and TN.
        loose_accuracy: With a hit at an overlap above 0.3.
        found: For the faces of all images in turn.
        counted: False for the faces that `drop_unfound` left out.
        darkness: How many stops each face's median lies under its image's peak.
        curves: By operator and detector, for the detectors that give scores.
        thresholds: By detector.
    """

    images: Sequence[FaceImage]
    operators: list[str]
    detectors: list[str]
    counts: Int[np.ndarray, "images operators detectors 4"]
    loose_accuracy: PerRun
    average_precision: PerRun
    found: Bool[np.ndarray, "faces operators detectors"]
    counted: PerFace
    darkness: Float[np.ndarray, " faces"]
    curves: dict[tuple[str, str], Curve]
    thresholds: dict[str, float | None]

    @property
    def accuracy(self) -> PerRun:
        """The paper's Table 3, from the pooled counts of all images."""
        return scores.accuracy(self.counts.sum(0))

    def by_scene(self) -> dict[str, PerRun]:
        """The paper's Table 2 for every operator: each scene, then `w.ave.` and `balance`."""
        scenes = np.array([image.scene for image in self.images])
        numbers_in_order = sorted(scenes.tolist(), key=lambda x: x.zfill(9) if x.isdigit() else x)
        sizes = Counter(numbers_in_order)
        each = scores.accuracy(np.stack([self.counts[scenes == scene].sum(0) for scene in sizes]))
        weighted, balanced = scores.scene_averages(each, [*sizes.values()])
        named = {f"scene {scene}": own for scene, own in zip(sizes, each, strict=True)}
        return {**named, "w.ave.": weighted, "balance": balanced}

    def by_brightness(self) -> dict[str, tuple[int, PerRun]]:
        """For each band of `darkness`, how many faces it has, and the share of them found."""
        starts, found = self.darkness[self.counted] // BAND * BAND, self.found[self.counted]
        bands = {start: found[starts == start] for start in np.unique(starts)}
        return {
            f"{start:.0f} to {start + BAND:.0f}": (len(own), 100 * own.mean(0))
            for start, own in bands.items()
        }

    def units(self) -> tuple[str, significance.UnitCounts]:
        """What intervals and tests take as independent, "scenes" or "images", and their counts."""
        return significance.units(self.counts, [image.scene for image in self.images])

    def compare(self, *detectors: str) -> significance.Comparison:
        """Test every operator against the best, by its mean over these detectors, or over all."""
        for name in {*detectors} - {*self.detectors}:
            raise unknown("detector", name, self.detectors)
        columns = [self.detectors.index(name) for name in detectors or self.detectors]
        return significance.compare(self.units()[1][:, :, columns])


class _Judged(NamedTuple):
    """One detector on one picture: its counts, the faces found, and each box's score and merit."""

    counts: Int[np.ndarray, " 4"]
    faces: Int[np.ndarray, " hits"]
    ranked: Float[np.ndarray, "2 boxes"] | None


def _judge(
    found: Detections, faces: scores.Boxes, counted: PerFace, detector: Detector, overlap: float
) -> _Judged:
    """A box on a face that is not `counted` is neither right nor wrong."""
    hits = scores.match(found, faces, overlap)
    kept = np.append(counted, True)[hits]
    sure = hits[kept & found.reach(detector.threshold)]
    counts = scores.tally(sure, int(counted.sum()))
    counts[3] *= not len(faces)  # an image that lost its faces is no true negative
    ranked = None if found.scores is None else np.stack([found.scores, hits >= 0])[:, kept]
    return _Judged(counts, sure[sure >= 0], ranked)


def collect(
    work: Work,
    images: Sequence[FaceImage],
    renderings: Sequence[Rendering],
    detectors: Sequence[Detector],
    darkness: Float[np.ndarray, " faces"],
    counted: PerFace | None = None,
) -> Results:
    """Score finished work, a row at a time."""
    shape = len(renderings), len(detectors)
    starts = np.cumsum([0, *(len(image.faces) for image in images)])
    counted = np.ones(starts[-1], bool) if counted is None else counted
    counts, loose = np.zeros((len(images), *shape, 4), np.int32), np.zeros((*shape, 4), int)
    found, precision = np.zeros((starts[-1], *shape), bool), np.full(shape, np.nan)
    curves = {}
    for row, rendering in enumerate(renderings):
        ranked: dict[int, list[np.ndarray]] = {}
        for index, image in enumerate(images):
            record, own = work.read(image, rendering), counted[starts[index] : starts[index + 1]]
            for column, detector in enumerate(detectors):
                case = record.detections(detector), image.faces, own, detector
                judged = _judge(*case, scores.OVERLAP)
                counts[index, row, column] = judged.counts
                loose[row, column] += _judge(*case, LOOSE_OVERLAP).counts
                found[starts[index] + judged.faces, row, column] = True
                if judged.ranked is not None:
                    ranked.setdefault(column, []).append(judged.ranked)
        for column, parts in ranked.items():
            sureness, right = np.hstack(parts)
            curve = scores.curve(sureness, right > 0, int(counted.sum()))
            curves[rendering.name, detectors[column].name] = curve
            precision[row, column] = curve.average_precision if counted.any() else np.nan
    thresholds = {detector.name: detector.threshold for detector in detectors}
    names = [rendering.name for rendering in renderings], [*thresholds]
    scored = counts, scores.accuracy(loose), precision, found
    return Results(images, *names, *scored, counted, darkness, curves, thresholds)
