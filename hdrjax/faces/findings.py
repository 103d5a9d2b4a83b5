"""What the face benchmark's report holds."""

from itertools import product

import numpy as np

from hdrjax import __version__, tonemap
from hdrjax.faces import csv_tables, figures, published, scores
from hdrjax.faces.csv_tables import COUNTS, Columns
from hdrjax.faces.results import LOOSE_OVERLAP, Results
from hdrjax.reports import pages, tables
from hdrjax.reports.report import Figure, Report, Section
from hdrjax.reports.tables import Cell

PICTURES = ("frames.png", "faces.png", "curves.png")
FILES = (*csv_tables.FILES, *PICTURES)
SHAPES = (
    "Detectors draw boxes of different shapes, which alone can turn a hit into a miss. The last "
    f"column shows how much: it counts a hit at an overlap above {LOOSE_OVERLAP}. Average "
    "precision (AP) needs scores, and does not depend on the threshold."
)
BRIGHTNESS = (
    "The share of faces found, in percent and averaged over the detectors, by how many stops a "
    "face's median lies under its image's peak. False boxes have no face, and do not count here."
)


def _published(results: Results) -> np.ndarray:
    """The paper's Table 3 in the layout of ours, with NaN for runs that it does not have."""
    runs = {
        (tonemap.label(operator), detector): percent
        for operator, row in published.ACCURACY.items()
        for detector, percent in zip(published.DETECTORS, row, strict=True)
    }
    ours = product(results.operators, results.detectors)
    return np.reshape([runs.get(run, np.nan) for run in ours], results.accuracy.shape)


def _agreement(results: Results) -> dict[str, float]:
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
        f"Accuracy in percent, on {len(results.images)} images with {results.counted.sum()} faces. "
        "Bold figures cannot be told from their column's best, by a paired test over the "
        f"{results.units()[0]} at 5%."
    )
    if stated := [f"{name} {x:g}" for name, x in results.thresholds.items() if x is not None]:
        caption += f" Thresholds: {', '.join(stated)}."
    if correlations := _agreement(results):
        listed = ", ".join(f"{name} {value:.2f}" for name, value in correlations.items())
        caption += f" Rank correlation with the paper's Table 3: {listed}."
    return caption


def _verdict(results: Results) -> str:
    """Which operator is best over all detectors, as far as the data can tell."""
    test = results.compare()
    best, *tied = (
        results.operators[row]
        for row in np.argsort(test.behind.round(6), stable=True)
        if test.tied[row]
    )
    if not tied:
        return f"Averaged over the detectors, {best} is better than every other."
    return (
        f"Averaged over the detectors, {best} scores highest, but these cannot be told from it: "
        f"{', '.join(tied)}."
    )


def _shaded(percent: float) -> Cell:
    return Cell("n/a") if np.isnan(percent) else Cell(f"{percent:.1f}", heat=percent / 100)


def _table_3(results: Results, columns: Columns | None = None) -> tables.TextTable:
    """With `columns`, a cell also has its interval and the paper's figure."""
    theirs, accuracy = _published(results), results.accuracy
    values = np.column_stack([accuracy, accuracy.mean(1)])
    tests = [*map(results.compare, results.detectors), results.compare()]

    def cell(row: int, column: int) -> Cell:
        plain = _shaded(values[row, column])._replace(bold=bool(tests[column].tied[row]))
        if not columns or column == len(results.detectors):
            return plain
        low, high = (columns[f"accuracy_{end}"][row, column] for end in ("low", "high"))
        note = "" if np.isnan(theirs[row, column]) else f"{theirs[row, column]:.1f}"
        return plain._replace(note=note, interval=(f"{np.floor(low):.0f}", f"{np.ceil(high):.0f}"))

    body = [
        [Cell(name), *(cell(row, column) for column in range(len(tests)))]
        for row, name in enumerate(results.operators)
    ]
    return [["Operator", *results.detectors, "Mean"], *body]


def summary(results: Results) -> str:
    """Table 3 in Markdown."""
    return tables.markdown(_table_3(results), f"{_caption(results)} {_verdict(results)}")


def _of_operator(results: Results, row: int, columns: Columns) -> tables.TextTable:
    def cell(value: np.generic) -> Cell:
        return Cell(str(value)) if isinstance(value, np.integer) else _shaded(value.item())

    return [["Detector", *columns]] + [
        [name, *(cell(table[row, index]) for table in columns.values())]
        for index, name in enumerate(results.detectors)
    ]


def _by_brightness(results: Results) -> tables.TextTable:
    bands = results.by_brightness()
    head = [Cell(band, f"{faces} faces") for band, (faces, _) in bands.items()]
    body = [
        [Cell(name), *(_shaded(found[row].mean()) for _, found in bands.values())]
        for row, name in enumerate(results.operators)
    ]
    return [[Cell("Operator"), *head], *body]


def report(results: Results, stored: figures.Stored, notes: list[str]) -> Report:
    """`notes` says what did not run, and what was left out."""
    columns, first = csv_tables.score_columns(results), results.compare().best
    operator, keenest = results.operators[first], int(results.accuracy[first].argmax())
    frames = figures.frames(results, stored, first, keenest)
    face, curves = figures.one_face(results, stored), figures.curves(results, first)
    missed, scenes = figures.most_missed(results, stored, first), results.by_scene()
    titled = {name.upper(): columns[name] for name in COUNTS}
    titled |= {"Precision": columns["precision"], "Recall": columns["recall"]}
    titled |= {"AP": results.average_precision, "Accuracy": results.accuracy}
    titled[f"At {LOOSE_OVERLAP}"] = results.loose_accuracy
    method = (
        f"{_caption(results)} Accuracy is (TP + TN) / (TP + FP + FN + TN), with a hit at an "
        "overlap above 0.5, and has its 95% interval. Any figure after that is the WDR FACE "
        f"paper's, on its own database. hdrjax {__version__}."
    )
    lines = f"Blue: {operator}. Red: one 8-bit exposure. Grey: the rest. Dots: the thresholds."
    boxes = f"Through {operator}. Green: true boxes. Red: those of {results.detectors[keenest]}."
    sections = [
        Section("Accuracy (Table 3)", method, _table_3(results, columns), problems=notes),
        Section("Which is best", _verdict(results)),
        Section(f"In detail: {operator}", SHAPES, _of_operator(results, first, titled), level=3),
        Section("By scene (Table 2)", "", _of_operator(results, first, scenes), level=3),
        Section("Precision and recall", figures=[Figure(pages.embed(curves), lines)]),
        Section("By the face's brightness", BRIGHTNESS, _by_brightness(results)),
        Section("Whole frames (Figure 1)", figures=[Figure(pages.embed(frames), boxes)]),
        Section(
            "One face through every operator (Figure 2)",
            figures=[Figure(pages.embed(face), "The face on which they differ most.")],
        ),
        Section(f"The {len(missed)} faces missed most often", figures=missed),
    ]
    pictures = dict(zip(PICTURES, (frames, face, curves), strict=True))
    records = csv_tables.records(results, columns)
    return Report("hdrjax face benchmark", summary(results), sections, records, pictures)
