"""What an evaluation's report holds."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from hdrjax.evaluation.estimates import Row
from hdrjax.evaluation.methods import NOTHING
from hdrjax.evaluation.protocol import METRICS
from hdrjax.evaluation.result import Evaluation, differences_section, means_section, missing_images
from hdrjax.evaluation.scoring import Scored
from hdrjax.reports import comparison, pages
from hdrjax.reports.report import Figure, Report, Section
from hdrjax.reports.sheets import Picture

FILES = ("scores.csv", "summary.csv", "figure.png")
MOST_SHOWN = 100
"""How many images the page shows, so that a browser can open it."""
LEGEND = (
    "The crop is where the photo lost most light. Visible differences are HDR-VDP-3's probability "
    "of detection. The luminance error is blue where too dark, and red where too bright."
)
Stored = Callable[[str, str], Scored | None]
"""From the names of an image and a method to what is kept of them."""


def _summary(result: Evaluation) -> Iterator[dict[str, object]]:
    """Each method's means, and its differences from the baseline and from those before it."""
    order = list(dict.fromkeys([result.baseline, *result.means]))
    for method, means in result.means.items():
        less = {other: result.differences[method][other] for other in order[: order.index(method)]}
        missing = missing_images(result, method)
        for other, values in {"": means, **less}.items():
            for metric, value in values.items():
                names = {"method": method, "less": other, "metric": metric}
                yield {**names, **value._asdict(), "missing": missing}


def _sheet(rows: Sequence[Row], stored: Stored, *, with_errors: bool) -> Picture | None:
    def column(row: Row, scored: Scored) -> tuple[comparison.Panels, str]:
        name, score = next(iter(row.scores.items()))
        metric = METRICS[name]
        label = "" if math.isnan(score) else f"{score:.{metric.digits}f} {metric.unit}"
        return comparison.Panels(*scored.panels), label

    results = [(row, None if row.problem else stored(row.image, row.method)) for row in rows]
    if not (first := next((scored for _, scored in results if scored), None)):
        return None
    methods = {row.method: column(row, scored) if scored else None for row, scored in results}
    reference = comparison.Panels(*first.reference_panels)
    return comparison.side_by_side(methods, reference, first.crop_stops, with_errors=with_errors)


def _badness(rows: Sequence[Row], metric: str) -> float:
    """That of an image's worst method. A missing prediction is worst of all."""
    scores = [-METRICS[metric].sign * r.scores.get(metric, 0) for r in rows if r.method != NOTHING]
    known = [score for score in scores if not math.isnan(score)]
    return math.inf if any(row.problem for row in rows) else max(known, default=-math.inf)


def _image_section(rows: Sequence[Row], stored: Stored) -> Section:
    metrics = [(name, METRICS[name]) for name in max((row.scores for row in rows), key=len)]
    table = [["Method", *(metric.title for _, metric in metrics)]] + [
        [row.method, *(f"{row.scores[n]:.{m.digits}f}".replace("nan", "none") for n, m in metrics)]
        for row in rows
        if not row.problem
    ]
    figures = []
    if (sheet := _sheet(rows, stored, with_errors=True)) is not None:
        peak = max(row.peak_nits for row in rows if not row.problem)
        figures.append(Figure(pages.embed(sheet), f"The reference peaks at {peak:.0f} cd/m²."))
    problems = [f"{row.method}: {row.problem}" for row in rows if row.problem]
    return Section(rows[0].image, "", table, figures, problems, level=3)


def _stacked(sheets: Sequence[Picture]) -> Picture:
    width = max(sheet.shape[1] for sheet in sheets)
    widened = [
        np.pad(sheet, [(0, 0), (0, width - sheet.shape[1]), (0, 0)], constant_values=255)
        for sheet in sheets
    ]
    return np.vstack(widened)


def report(
    result: Evaluation, stored: Stored, figure: Sequence[str], stamp: Mapping[str, object]
) -> Report:
    """`figure` names the images of `figure.png`, and `stamp` goes into each CSV row."""
    by_image: dict[str, list[Row]] = {}
    for row in result.rows:
        by_image.setdefault(row.image, []).append(row)
    first = result.protocol.metrics[0]
    worst = sorted(by_image.values(), key=lambda rows: -_badness(rows, first))[:MOST_SHOWN]
    title = f"{len(worst)} of {len(by_image)} images, worst first by {METRICS[first].title}"
    sections = [means_section(result), differences_section(result), Section(title, LEGEND)]
    sections += [_image_section(rows, stored) for rows in worst]
    drawn = (_sheet(by_image[name], stored, with_errors=False) for name in figure)
    sheets = [sheet for sheet in drawn if sheet is not None]
    blank = dict.fromkeys(result.protocol.metrics, math.nan)
    scores = (
        {"image": r.image, "method": r.method, **blank, **r.scores, "problem": r.problem}
        | {"scene": r.scene, "reference_peak_nits": r.peak_nits, **stamp}
        for r in result.rows
    )
    spreadsheets = {"scores.csv": scores, "summary.csv": ({**r, **stamp} for r in _summary(result))}
    pictures = {"figure.png": _stacked(sheets)} if sheets else {}
    return Report("hdrjax evaluation", str(result), sections, spreadsheets, pictures)
