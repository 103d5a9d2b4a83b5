"""Reading CSV as spreadsheets save it: any separator, a title above, empty rows between."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from bs4 import UnicodeDammit

from hdrjax.core.errors import InputError
from hdrjax.files.disk import blaming


class Line(NamedTuple):
    """One row's cells, by the `heading` of their columns."""

    place: str
    cells: dict[str, str]
    separator: str

    def number(self, column: str) -> float:
        """A cell with a decimal point or comma. One that could also mark thousands is refused."""
        text = self.cells[column]
        marks = "[,.]" if self.separator == ";" else ","
        if re.fullmatch(rf"-?[1-9]\d{{0,2}}{marks}\d{{3}}", text):
            raise InputError(
                f"{self.place}: {column} is {text!r}, which may mark thousands or decimals; "
                "save it with no thousands separator, or with another number of decimals"
            )
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise InputError(f"{self.place}: {column} is {text!r}, not a number") from None


def heading(text: str) -> str:
    """A column's name, whatever its case and the spaces around it."""
    return text.strip().casefold()


def split_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not empty."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def read_saved_text(path: Path) -> str:
    """A file's text: by its byte order mark, else as UTF-8, else as Excel saves it on Windows."""
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def read_lines(path: Path, columns: Collection[str]) -> list[Line]:
    """The rows under the first one that names all of `columns`."""
    with blaming(path, csv.Error):
        text = read_saved_text(path)
        for separator in ",;\t|":
            rows = split_rows(text, separator)
            headers = (list(map(heading, row)) for _, row in rows)
            if header := next((names for names in headers if {*columns} <= {*names}), None):
                break
        else:
            raise InputError(f"has no header with the columns {', '.join(columns)}")
        if twice := [name for name in columns if header.count(name) > 1]:
            raise InputError(f"has two columns named {twice[0]}")
        lines = []
        for number, row in rows:
            if any(row[len(header) :]):
                raise InputError(f"line {number} has more cells than the header")
            if list(map(heading, row)) != header:
                cells = dict(zip(header, row + [""] * len(header), strict=False))
                lines.append(Line(f"{path}, line {number}", cells, separator))
    return lines
