"""A benchmark's tables, its sheet of faces and its page."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hdrjax import __version__, tonemap
from hdrjax.faces import published, scores
from hdrjax.faces.dataset import FaceImage
from hdrjax.faces.renderings import EXPOSURE, RECONSTRUCTED
from hdrjax.faces.results import LOOSE_OVERLAP, Results
from hdrjax.files.disk import write_text
from hdrjax.files.photos import write_photo
from hdrjax.reports import pages, sheets, tables

FILES = ("accuracy.csv", "scores.csv", "scenes.csv", "counts.csv", "faces.png", "report.html")
COUNTS = ("tp", "fp", "fn", "tn")
MOST_MISSED = 60
Crops = Callable[[FaceImage, int], list[str]]
"""From an image and a row of the tables to its faces, as `pages.embed` gives them."""


def _runs(results: Results, columns: dict[str, np.ndarray]) -> Iterator[dict[str, object]]:
    for row, column in np.ndindex(results.accuracy.shape):
        values = {name: round(table[row, column].item(), 2) for name, table in columns.items()}
        yield {"operator": results.operators[row], "detector": results.detectors[column], **values}


def _scores(results: Results) -> dict[str, np.ndarray]:
    tp, fp, fn, _ = pooled = np.moveaxis(results.counts.sum(0), -1, 0)
    low, high = scores.interval(results.counts)
    return {
        **dict(zip(COUNTS, pooled, strict=True)),
        **{"accuracy": results.accuracy, "accuracy_low": low, "accuracy_high": high},
        **{"precision": scores.percent(tp, tp + fp), "recall": scores.percent(tp, tp + fn)},
        "average_precision": results.average_precision,
        f"accuracy_at_iou_{LOOSE_OVERLAP}": results.loose_accuracy,
    }


def _published(results: Results) -> np.ndarray:
    """The paper's Table 3 in the layout of ours, with NaN for runs that it does not have."""
    rows = {
        tonemap.label(name): dict(zip(published.DETECTORS, row, strict=True))
        for name, row in published.ACCURACY.items()
    }
    return np.array(
        [
            [rows.get(row, {}).get(name, np.nan) for name in results.detectors]
            for row in results.operators
        ]
    )


def agreement(results: Results) -> dict[str, float]:
    """Spearman's correlation between our ranking of the operators and the paper's."""
    theirs = _published(results)
    rows, columns = (np.flatnonzero(np.isfinite(theirs).any(axis)) for axis in (1, 0))
    groups = {results.detectors[column]: [column] for column in columns}
    groups |= {"their mean": list(columns)} if len(columns) > 1 else {}
    correlations = {
        name: scores.rank_correlation(
            *(t[np.ix_(rows, group)].mean(1) for t in (results.accuracy, theirs))
        )
        for name, group in groups.items()
    }
    return {name: value for name, value in correlations.items() if np.isfinite(value)}


def summary(results: Results) -> str:
    """Table 3 in Markdown."""
    rows = zip(results.operators, results.accuracy, strict=True)
    table = [
        ["Operator", *results.detectors],
        *([n, *(f"{x:.1f}" for x in row)] for n, row in rows),
    ]
    caption = (
        f"Accuracy in percent, on {len(results.images)} images with {len(results.found)} faces."
    )
    if correlations := agreement(results):
        listed = ", ".join(f"{name} {value:.2f}" for name, value in correlations.items())
        caption += f" Rank correlation with the paper's Table 3: {listed}."
    return tables.markdown(table, caption)


def _faces(results: Results, crops: Crops, best: int) -> tuple[Any, list[dict[str, Any]]]:
    """The sheet of the face that divides the operators most, and the faces missed most often."""
    faces = [(image, index) for image in results.images for index in range(len(image.faces))]
    if not faces:
        return sheets.sheet([("no faces", np.zeros((1, 1, 3), np.uint8))], columns=1), []
    image, index = faces[results.found.mean(2).std(1).argmax()]
    panels = [
        (name.replace(RECONSTRUCTED, "8-bit + hdrjax"), pages.unembed(crops(image, row)[index]))
        for row, name in enumerate(results.operators)
    ]
    misses = np.count_nonzero(~results.found, axis=(1, 2))
    missed = [
        {
            "name": faces[face][0].name,
            "crop": crops(faces[face][0], best)[faces[face][1]],
            "runs": misses[face],
            "never": np.compress(~results.found[face].any(0), results.detectors),
        }
        for face in np.argsort(-misses, stable=True)[:MOST_MISSED]
        if misses[face]
    ]
    return sheets.sheet(panels, columns=min(len(panels), 7), narrowest=140), missed


def write(out: Path, results: Results, crops: Crops, notes: list[str]) -> None:
    """Write `FILES`. `notes` says what did not run."""
    columns, scenes = _scores(results), results.by_scene()
    means = np.where(
        np.isin(results.operators, [EXPOSURE, RECONSTRUCTED]), -1, results.accuracy.mean(1)
    )
    best = int(means.argmax())
    sheet, missed = _faces(results, crops, best)
    accuracy = (
        {"operator": name, **dict(zip(results.detectors, row.round(2).tolist(), strict=True))}
        for name, row in zip(results.operators, results.accuracy, strict=True)
    )
    counts = (
        {"file": image.name, "scene": image.scene, **run}
        for image, own in zip(results.images, results.counts, strict=True)
        for run in _runs(results, dict(zip(COUNTS, np.moveaxis(own, -1, 0), strict=True)))
    )
    sheets = accuracy, _runs(results, columns), _runs(results, scenes), counts
    for name, records in zip(FILES, sheets, strict=False):
        tables.write_spreadsheet(out / name, records)
    write_photo(out / "faces.png", sheet)
    page = pages.render(
        "faces.html",
        results=results,
        scores=columns,
        published=_published(results),
        agreement=agreement(results),
        scenes=scenes,
        best=best,
        loose_overlap=LOOSE_OVERLAP,
        sheet=pages.embed(sheet),
        missed=missed,
        notes=notes,
        version=__version__,
    )
    write_text(out / "report.html", page)
