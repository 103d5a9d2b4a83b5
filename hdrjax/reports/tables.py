"""Tables as CSV, Markdown and LaTeX. Names stay text in each."""

import codecs
import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from hdrjax.files.disk import atomic

Table = list[list[str]]
_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "²": r"$^2$"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "},
}


def markdown(table: Table, caption: str) -> str:
    def line(cells: list[str]) -> str:
        plain = (re.sub(r"[\\|*`<>&$~]|(?<!\w)_|_(?!\w)|\](?=[(\[])", r"\\\g<0>", c) for c in cells)
        return "| " + " | ".join(" ".join(cell.split()) for cell in plain) + " |\n"

    return "".join(map(line, [table[0], ["---"] * len(table[0]), *table[1:]])) + f"\n{caption}\n"


def latex(table: Table, caption: str) -> str:
    escapes = str.maketrans(_LATEX)
    head, *body = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in table)
    columns = "l" + "r" * (len(table[0]) - 1)
    lines = [
        r"\begin{table}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
    ]
    ending = [
        r"\hline",
        r"\end{tabular}",
        rf"\caption{{{caption.translate(escapes)}}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, *ending]) + "\n"


def _harmless(value: object) -> object:
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return "" if value != value else value


def write_spreadsheet(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    """CSV in which text that looks like a formula gets a leading apostrophe, and NaN is empty."""
    with atomic(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace"))
        for index, record in enumerate(records):
            if not index:
                writer.writerow(map(_harmless, record))
            writer.writerow(map(_harmless, record.values()))
