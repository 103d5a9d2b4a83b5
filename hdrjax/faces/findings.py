"""What the face benchmark's report holds."""

from collections.abc import Callable, Iterator

import numpy as np

from hdrjax import __version__, tonemap
from hdrjax.faces import published, scores
from hdrjax.faces.dataset import FaceImage
from hdrjax.faces.renderings import EXPOSURE, RECONSTRUCTED
from hdrjax.faces.results import LOOSE_OVERLAP, Results
from hdrjax.reports import pages, sheets, tables
from hdrjax.reports.report import Figure, Report, Section
from hdrjax.reports.tables import Cell

FILES = ("accuracy.csv", "scores.csv", "scenes.csv", "counts.csv", "faces.png")
COUNTS = ("tp", "fp", "fn", "tn")
MOST_MISSED = 60
SHAPES = (
    "Detectors draw boxes of different shapes, which alone can turn a hit into a miss. The last "
    f"column shows how much: it counts a hit at an overlap above {LOOSE_OVERLAP}. Average "
    "precision (AP) needs scores."
)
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


def _caption(results: Results) -> str:
    caption = (
        f"Accuracy in percent, on {len(results.images)} images with {len(results.found)} faces."
    )
    if correlations := agreement(results):
        listed = ", ".join(f"{name} {value:.2f}" for name, value in correlations.items())
        caption += f" Rank correlation with the paper's Table 3: {listed}."
    return caption


def summary(results: Results) -> str:
    """Table 3 in Markdown."""
    rows = zip(results.operators, results.accuracy, strict=True)
    body = ([Cell(name), *map(_shaded, row)] for name, row in rows)
    return tables.markdown([["Operator", *results.detectors], *body], _caption(results))


def _shaded(percent: float) -> Cell:
    return Cell("n/a") if np.isnan(percent) else Cell(f"{percent:.1f}", heat=percent / 100)


def _accuracy(results: Results, columns: dict[str, np.ndarray], notes: list[str]) -> Section:
    theirs, accuracy = _published(results), results.accuracy

    def cell(run: tuple[int, int]) -> Cell:
        return _shaded(accuracy[run])._replace(
            note="" if np.isnan(theirs[run]) else f"{theirs[run]:.1f}",
            interval=(
                f"{columns['accuracy_low'][run]:.0f}",
                f"{columns['accuracy_high'][run]:.0f}",
            ),
            bold=accuracy[run] == accuracy[:, run[1]].max(),
        )

    rows = [
        [
            Cell(name),
            *(cell((row, i)) for i in range(accuracy.shape[1])),
            _shaded(accuracy[row].mean()),
        ]
        for row, name in enumerate(results.operators)
    ]
    text = (
        f"{_caption(results)} It is (TP + TN) / (TP + FP + FN + TN), with a hit at an overlap "
        "above 0.5, and has its 95% bootstrap interval over the images. Any figure after that is "
        f"the WDR FACE paper's, on its own database. hdrjax {__version__}."
    )
    head = ["Operator", *results.detectors, "Mean"]
    return Section("Accuracy (Table 3)", text, [head, *rows], problems=notes)


def _of_operator(results: Results, row: int, columns: dict[str, np.ndarray]) -> tables.TextTable:
    def cell(value: np.generic) -> Cell:
        return Cell(str(value)) if isinstance(value, np.integer) else _shaded(value.item())

    return [["Detector", *columns]] + [
        [name, *(cell(table[row, index]) for table in columns.values())]
        for index, name in enumerate(results.detectors)
    ]


def _faces(results: Results, crops: Crops, best: int) -> tuple[sheets.Picture, list[Figure]]:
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

    def figure(face: int) -> Figure:
        (image, index), never = faces[face], ~results.found[face].any(0)
        caption = f"{image.name}: missed in {misses[face]} of {results.accuracy.size} runs"
        if never.any():
            caption += f", and always by {', '.join(np.compress(never, results.detectors))}"
        return Figure(crops(image, best)[index], caption)

    missed = [figure(f) for f in np.argsort(-misses, stable=True)[:MOST_MISSED] if misses[f]]
    return sheets.sheet(panels, columns=min(len(panels), 7), narrowest=140), missed


def report(results: Results, crops: Crops, notes: list[str]) -> Report:
    """`notes` says what did not run."""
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
    records = accuracy, _runs(results, columns), _runs(results, scenes), counts
    titled = {name.upper(): columns[name] for name in COUNTS}
    titled |= {"Precision": columns["precision"], "Recall": columns["recall"]}
    titled |= {"AP": results.average_precision, "Accuracy": results.accuracy}
    titled[f"At {LOOSE_OVERLAP}"] = results.loose_accuracy
    sections = [
        _accuracy(results, columns, notes),
        Section(
            f"The best operator, {results.operators[best]}",
            SHAPES,
            _of_operator(results, best, titled),
        ),
        Section("By scene (Table 2)", table=_of_operator(results, best, scenes), level=3),
        Section(
            "One face through every operator (Figure 2)",
            figures=[Figure(pages.embed(sheet), "The face on which they differ most.")],
        ),
        Section(f"The {len(missed)} faces missed most often", figures=missed),
    ]
    spreadsheets = dict(zip(FILES, records, strict=False))
    return Report(
        "hdrjax face benchmark", summary(results), sections, spreadsheets, {"faces.png": sheet}
    )
