"""A table for a paper. It needs only the package booktabs, and compiles whatever its names hold."""

import re
import unicodedata

from hdrjax.reports.tables import Cell, TextTable, as_cells

MOST_NARROW_COLUMNS = 5
"""A table with more columns than this spans a two-column page."""
_ESCAPES = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "²": r"$^2$"},
    **{"↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"$^\dagger$", "ß": r"\ss{}", "ø": r"\o{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", '"': "''"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK = r"GREEK SMALL LETTER ((?!OMICRON)[A-Z]+)"


def _character(character: str) -> str:
    """pdfLaTeX stops at a letter that its fonts lack, so such a one is given by its number."""
    if character in _ESCAPES or " " <= character <= "~":
        return _ESCAPES.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{letter}}}"
    if greek := re.fullmatch(_GREEK, unicodedata.name(character, "")):
        return "$\\" + greek[1].lower().replace("lamda", "lambda") + "$"
    return " " if character.isspace() else f"(U+{ord(character):04X})"


def escape(text: str) -> str:
    """Text that stays text, with true minus signs."""
    plain = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", plain)


def _body(cell: Cell) -> str:
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.bold else escape(cell.text)
    if cell.interval:
        text += r"\,$_{{{}}}^{{{}}}$".format(*cell.interval)
    return rf"{text} {{\scriptsize ({escape(cell.note)})}}" if cell.note else text


def latex(table: TextTable, caption: str) -> str:
    """The notes of the headings, such as units, get a row of their own."""
    head, *body = as_cells(table)
    headings = [[escape(cell.text) for cell in head]]
    if any(cell.note for cell in head):
        headings.append([cell.note and f"({escape(cell.note)})" for cell in head])
    if any(cell.interval for row in body for cell in row):
        caption += " Small figures are the ends of the intervals."
    kind = "table*" if len(head) > MOST_NARROW_COLUMNS else "table"
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{{kind}}}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.25}",
        r"\setlength{\belowcaptionskip}{4pt}",
        rf"\caption{{{escape(caption)}}}",
        rf"\begin{{tabular}}{{l{'c' * (len(head) - 1)}}}",
        r"\toprule",
        *(" & ".join(row) + r" \\" for row in headings),
        r"\midrule",
        # The braces keep a name's first parenthesis from being read as an option of the line above.
        *(
            "{}" * row[0].text.startswith("(") + " & ".join(map(_body, row)) + r" \\"
            for row in body
        ),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"
