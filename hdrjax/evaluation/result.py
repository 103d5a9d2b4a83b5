"""What an evaluation returns, and its two tables."""

import math
from dataclasses import dataclass

from hdrjax import __version__
from hdrjax.evaluation.estimates import Estimate, Estimates, Row
from hdrjax.evaluation.protocol import METRICS, Protocol
from hdrjax.reports import tables
from hdrjax.reports.latex import latex
from hdrjax.reports.report import Section
from hdrjax.reports.tables import Cell

LEAST_P = 0.001
"""Smaller p-values are printed as under this, since they come from a limited number of draws."""


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The scores of `evaluate`. It prints as its tables.

    Attributes:
        rows: One for each image and method.
        means: `means[method][metric]` is an `Estimate`.
        differences: `differences[method][other][metric]` is one of `method` less `other`, over
            the images that both have.
        baseline: The method that the tables compare the others with.
        protocol: The metrics and the settings that gave the scores.
    """

    rows: list[Row]
    means: dict[str, Estimates]
    differences: dict[str, dict[str, Estimates]]
    baseline: str
    protocol: Protocol

    @property
    def problems(self) -> list[str]:
        """A line for each image that a method has no scores for."""
        return [f"{row.method}, {row.image}: {row.problem}" for row in self.rows if row.problem]

    def latex(self) -> str:
        """The content of `table.tex`."""
        section = means_section(self)
        return latex(section.table, section.text)

    def __repr__(self) -> str:
        if not self.rows:
            return "This shard has no images."
        sections = means_section(self), differences_section(self)
        return "\n".join(tables.markdown(section.table, section.text) for section in sections)

    _repr_markdown_ = __repr__


def missing_images(result: Evaluation, method: str) -> int:
    """How many images a method has no scores for."""
    return sum(bool(row.problem) for row in result.rows if row.method == method)


def _image_count(result: Evaluation) -> int:
    return len(result.rows) // len(result.means)


def _headings(result: Evaluation) -> list[str | Cell]:
    metrics = (METRICS[name] for name in result.protocol.metrics)
    return ["Method", *(Cell(f"{m.title} {'↑' if m.sign > 0 else '↓'}", m.unit) for m in metrics)]


def _name(result: Evaluation, method: str) -> Cell:
    images, missing = _image_count(result), missing_images(result, method)
    return Cell(method, f"only {images - missing} of {images} images" if missing else "")


def _cell(value: Estimate, metric: str, sign: str = "") -> Cell:
    mean, low, high = (f"{x:{sign}.{METRICS[metric].digits}f}" for x in value[:3])
    if math.isnan(value.mean):
        return Cell("none")
    return Cell(mean, interval=(low, high) if math.isfinite(value.high - value.low) else None)


def means_section(result: Evaluation) -> Section:
    """A row a method. A mean over only some of the images is never marked as the best."""
    whole = [method for method in result.means if not missing_images(result, method)]
    images, rows = _image_count(result), {name: [_name(result, name)] for name in result.means}
    scenes = len({row.scene for row in result.rows})
    caption = (
        f"Means over {images} images of {scenes} scenes, with 95% intervals over the scenes; the "
        "best is bold."
    )
    for name in result.protocol.metrics:
        metric = METRICS[name]
        cells = {method: _cell(own[name], name) for method, own in result.means.items()}
        # Means that print alike are equally good.
        shown = {m: metric.sign * float(cells[m].text) for m in whole if cells[m].text != "none"}
        best = max(shown.values(), default=math.nan)
        for method, cell in cells.items():
            rows[method].append(cell._replace(bold=shown.get(method) == best))
        counted = max(own[name].images for own in result.means.values())
        if whole and 0 < counted < images:
            caption += f" {metric.title} applies to {counted} images."
    caption += f" {result.protocol.describe()} hdrjax {__version__}."
    return Section("Means", caption, [_headings(result), *rows.values()], problems=result.problems)


def differences_section(result: Evaluation) -> Section:
    """Each other method less the baseline."""

    def cell(value: Estimate, metric: str) -> Cell:
        p = f"p < {LEAST_P}" if value.p < LEAST_P else f"p = {value.p:.3f}"
        return _cell(value, metric, "+")._replace(note="" if math.isnan(value.p) else p)

    rows = [
        [_name(result, method), *(cell(v, metric) for metric, v in others[result.baseline].items())]
        for method, others in result.differences.items()
        if method != result.baseline
    ]
    caption = (
        f"Each method less {result.baseline}, paired by image, with 95% intervals. The p-values "
        "are two-sided, from flipping whole scenes' signs, and not corrected for their number."
    )
    return Section("Differences", caption, [_headings(result), *rows])
