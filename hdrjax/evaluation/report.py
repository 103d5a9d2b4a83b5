"""An evaluation's output folder: CSV files, tables and a self-contained page."""

import dataclasses
import json
import math
from collections.abc import Mapping
from pathlib import Path

import jax
import numpy as np
from jaxtyping import Array

from hdrjax import __version__
from hdrjax.colour.on_host import to_8_bits
from hdrjax.colour.primaries import luminance
from hdrjax.colour.transfer import REFERENCE_WHITE
from hdrjax.evaluation.methods import NOTHING, Method
from hdrjax.evaluation.protocol import LOWER_IS_BETTER, METRICS, Aligned, Protocol
from hdrjax.evaluation.scoring import Estimate, Row, Summary, score_methods, summarise
from hdrjax.files.disk import write_text
from hdrjax.reports import pages, sheets, tables

FILES = ("scores.csv", "summary.csv", "settings.json", "table.md", "table.tex", "report.html")
PANEL, ERROR_RANGE = 260, 3


@jax.jit
def _error_colours(test: Array, reference: Array) -> Array:
    """White where right, blue where too dark and red where too bright."""
    ratio = (luminance(test) + 0.05) / (luminance(reference) + 0.05)
    error = jax.numpy.clip(jax.numpy.log2(ratio) / ERROR_RANGE, -1, 1)[..., None]
    fade = jax.numpy.where(error > 0, np.array([75, 235, 225]), np.array([230, 175, 70]))
    return (255 - abs(error) * fade).astype(np.uint8)


def _strip(linear: Array, label: str, last: sheets.Picture) -> str:
    """Three exposures and one more picture, as a JPEG in base64."""
    shown = sheets.exposures(np.asarray(linear) / REFERENCE_WHITE, PANEL)
    panels = [
        (f"{stops} EV", picture) for stops, picture in zip(sheets.EXPOSURES, shown, strict=True)
    ]
    return pages.embed(sheets.sheet([*panels, (label, sheets.fit(last, PANEL))], columns=4))


def _worst_first(rows: list[Row], metric: str) -> list[list[Row]]:
    """Each image's rows, ordered by its worst method. Missing predictions come first."""
    by_image: dict[str, list[Row]] = {}
    for row in rows:
        by_image.setdefault(row.image, []).append(row)

    def goodness(row: Row) -> float:
        score = row.scores.get(metric, 0) * (-1 if metric in LOWER_IS_BETTER else 1)
        return -math.inf if row.problem else math.inf if math.isnan(score) else score

    return sorted(by_image.values(), key=lambda own: min(map(goodness, own[1:] or own)))


def _cell(value: Estimate, metric: str, images: int, sign: str = "") -> str:
    mean, low, high = (f"{x:{sign}.{METRICS[metric].digits}f}" for x in value[:3])
    fewer = f" (of {value.images})" if value.images < images else ""
    return f"{mean} [{low}, {high}]{fewer}" if value.images else "none"


def _summary_table(summaries: Mapping[str, Summary], images: int) -> tables.Table:
    """Each method's means, then its paired differences from doing nothing."""
    table = [["Method", *(METRICS[metric].title for metric in summaries[NOTHING].scores)]]
    for method, (scores, differences, missing) in summaries.items():
        name = f"{method} (only {images - missing} of {images} images)" if missing else method
        table.append([name, *(_cell(value, metric, images) for metric, value in scores.items())])
        if gains := differences.get(NOTHING):
            table.append(
                [f"{method}, less {NOTHING}", *(_cell(v, m, images, "+") for m, v in gains.items())]
            )
    return table


def _summary_records(summaries: Mapping[str, Summary]) -> list[dict[str, object]]:
    return [
        {"method": method, "less": other, "metric": metric, **value._asdict(), "missing": missing}
        for method, (scores, differences, missing) in summaries.items()
        for other, values in {"": scores, **differences}.items()
        for metric, value in values.items()
    ]


def evaluate(
    data: Path, methods: Mapping[str, Method], protocol: Protocol, out: Path | None
) -> tuple[str, list[Row]]:
    """Score the methods, write `FILES` into `out`, and return the Markdown table and every row."""
    strips: dict[tuple[str, str | None], str] = {}

    def draw(row: Row, images: Aligned) -> None:
        if out and row.method == NOTHING:
            photo = to_8_bits(np.asarray(images.photo))
            strips[row.image, None] = _strip(images.reference, "the photo", photo)
        if out:
            strips[row.image, row.method] = _strip(
                images.test, "error", np.asarray(_error_colours(*images[1:]))
            )

    rows = list(score_methods(data, methods, protocol, draw))
    summaries, count = summarise(rows, protocol.metrics), len(rows) // (len(methods) + 1)
    table = _summary_table(summaries, count)
    caption = (
        f"Means over {count} images, with 95% bootstrap intervals. {protocol.describe()} "
        f"hdrjax {__version__}."
    )
    text = tables.markdown(table, caption)
    if out:
        settings = {**dataclasses.asdict(protocol), "hdrjax": __version__}
        stamp = {name: value for name, value in settings.items() if name != "metrics"}
        blank = dict.fromkeys(protocol.metrics, math.nan)
        scores = (
            {"image": r.image, "method": r.method, **blank, **r.scores, "problem": r.problem}
            | {"reference_peak_nits": r.peak_nits, **stamp}
            for r in rows
        )
        page = pages.render(
            "evaluation.html",
            table=table,
            caption=caption,
            images=_worst_first(rows, protocol.metrics[0]),
            order=METRICS[protocol.metrics[0]].title,
            metrics=METRICS,
            strips=strips,
            error_range=ERROR_RANGE,
        )
        tables.write_spreadsheet(out / FILES[0], scores)
        tables.write_spreadsheet(out / FILES[1], (r | stamp for r in _summary_records(summaries)))
        contents = (
            json.dumps(settings, indent=2) + "\n",
            text,
            tables.latex(table, caption),
            page,
        )
        for name, content in zip(FILES[2:], contents, strict=True):
            write_text(out / name, content)
    return text, rows
