"""The face benchmark's CSV files."""

from collections.abc import Iterator, Mapping

import numpy as np

from hdrjax.faces import scores, significance
from hdrjax.faces.results import LOOSE_OVERLAP, Results

Records = Iterator[dict[str, object]]
Columns = Mapping[str, np.ndarray]
"""By heading, a value for each operator and detector."""
FILES = tuple(
    f"{name}.csv"
    for name in ("accuracy", "scores", "scenes", "counts", "comparisons", "brightness", "curves")
)
COUNTS = ("tp", "fp", "fn", "tn")


def score_columns(results: Results) -> Columns:
    """The columns of `scores.csv`."""
    tp, fp, fn, _ = pooled = np.moveaxis(results.counts.sum(0), -1, 0)
    low, high = significance.interval(results.units()[1])
    return {
        **dict(zip(COUNTS, pooled, strict=True)),
        **{"accuracy": results.accuracy, "accuracy_low": low, "accuracy_high": high},
        **{"precision": scores.percent(tp, tp + fp), "recall": scores.percent(tp, tp + fn)},
        "average_precision": results.average_precision,
        f"accuracy_at_iou_{LOOSE_OVERLAP}": results.loose_accuracy,
    }


def _runs(results: Results, columns: Columns) -> Records:
    for row, column in np.ndindex(len(results.operators), len(results.detectors)):
        values = {name: round(table[row, column].item(), 2) for name, table in columns.items()}
        yield {"operator": results.operators[row], "detector": results.detectors[column], **values}


def _comparisons(results: Results) -> Records:
    for detector, group in [*((name, [name]) for name in results.detectors), ("their mean", [])]:
        test = results.compare(*group)
        for row, operator in enumerate(results.operators):
            yield {
                "operator": operator,
                "detector": detector,
                "best": results.operators[test.best],
                "behind": round(abs(test.behind[row]), 2),
                "p_value": round(test.p_values[row], 5),
                "tied": test.tied[row],
            }


def _curves(results: Results) -> Records:
    for (operator, detector), curve in results.curves.items():
        for threshold, precision, recall in zip(*(part.tolist() for part in curve), strict=True):
            run = {"operator": operator, "detector": detector, "threshold": threshold}
            yield {**run, "precision": round(precision, 2), "recall": round(recall, 2)}


def records(results: Results, columns: Columns) -> dict[str, Records]:
    """The records of each of `FILES`, given the `score_columns`."""
    accuracy: Records = (
        {"operator": name, **dict(zip(results.detectors, row.round(2).tolist(), strict=True))}
        for name, row in zip(results.operators, results.accuracy, strict=True)
    )
    counts: Records = (
        {"file": image.name, "scene": image.scene, **run}
        for image, own in zip(results.images, results.counts, strict=True)
        for run in _runs(results, dict(zip(COUNTS, np.moveaxis(own, -1, 0), strict=True)))
    )
    brightness: Records = (
        {"stops_under_peak": band, "faces": faces, **run}
        for band, (faces, found) in results.by_brightness().items()
        for run in _runs(results, {"found": found})
    )
    totals = accuracy, _runs(results, columns), _runs(results, results.by_scene())
    details = counts, _comparisons(results), brightness, _curves(results)
    return dict(zip(FILES, (*totals, *details), strict=True))
