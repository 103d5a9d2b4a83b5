"""Tables as CSV and Markdown. Names stay text in each."""

import codecs
import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hdrjax.files.disk import atomic


class Cell(NamedTuple):
    """A table's entry, with what is shown beside it."""

    text: str
    note: str = ""
    interval: tuple[str, str] | None = None
    """Two numbers."""
    bold: bool = False
    heat: float = 0
    """From 0 to 1: how strongly a page shades it."""


TextTable = Sequence[Sequence[str | Cell]]
"""The headings, then the rows."""


def as_cells(table: TextTable) -> list[list[Cell]]:
    """The same table, with no bare text."""
    return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in table]


def _plain(text: str) -> str:
    """On one line, with what Markdown would take for markup escaped."""
    marks = r"[\\|*`>&$~]|<(?! )|(?<!\w)_|_(?!\w)|\](?=[(\[])"
    return " ".join(re.sub(marks, r"\\\g<0>", text).split())


def markdown(table: TextTable, caption: str) -> str:
    """The table, and its caption under it."""

    def entry(cell: Cell) -> str:
        text = f"**{_plain(cell.text)}**" if cell.bold else _plain(cell.text)
        text += " [{}, {}]".format(*cell.interval) if cell.interval else ""
        return f"{text} ({_plain(cell.note)})" if cell.note else text

    head, *body = ([entry(cell) for cell in row] for row in as_cells(table))
    lines = (f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *body])
    return "".join(lines) + f"\n{_plain(caption)}\n"


def _harmless(value: object) -> object:
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return "" if value != value else value  # only NaN differs from itself


def write_spreadsheet(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    """CSV in which text that looks like a formula gets a leading apostrophe, and NaN is empty."""
    with atomic(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace"))
        for index, record in enumerate(records):
            if not index:
                writer.writerow(map(_harmless, record))
            writer.writerow(map(_harmless, record.values()))
