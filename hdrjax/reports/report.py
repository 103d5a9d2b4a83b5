"""A benchmark's output folder: its settings, tables and figures, and a page that shows them."""

import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hdrjax.core.errors import InputError
from hdrjax.files.disk import blaming, clear_drafts, refuse_existing, write_text
from hdrjax.files.photos import write_photo
from hdrjax.reports import pages, tables
from hdrjax.reports.latex import latex
from hdrjax.reports.sheets import Picture

SETTINGS = "settings.json"
COMMON_FILES = (SETTINGS, "table.md", "table.tex", "report.html")


class Figure(NamedTuple):
    """A picture on the page, as `pages.embed` gives it."""

    jpeg: str
    caption: str


class Section(NamedTuple):
    """A part of the page. Its `text` is the caption of its table, if it has one."""

    title: str
    text: str = ""
    table: tables.TextTable = ()
    figures: Sequence[Figure] = ()
    problems: Sequence[str] = ()
    level: int = 2


class Report(NamedTuple):
    """What a benchmark found. The first section's table is the one for a paper."""

    title: str
    markdown: str
    sections: Sequence[Section]
    spreadsheets: Mapping[str, Iterable[Mapping[str, object]]]
    pictures: Mapping[str, Picture]


def check_folder(out: Path, files: Iterable[str], *, may_replace: bool) -> None:
    """Refuse, before any work, a folder that the report and its own `files` cannot go into."""
    paths = [out / name for name in (*files, *COMMON_FILES)]
    if not may_replace:
        refuse_existing(paths)
    for path in filter(Path.is_dir, paths):
        raise InputError(f"{path}: is a folder, where a file must go")
    with blaming(out):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    clear_drafts(out)


def settings_text(settings: Mapping[str, object]) -> str:
    """The content of `SETTINGS`."""
    return json.dumps(settings, indent=2) + "\n"


def publish(
    out: Path, report: Report, settings: Mapping[str, object], files: Iterable[str]
) -> None:
    """Write a report. `files` are all that its benchmark may write, besides the common ones."""
    for name in (*files, *COMMON_FILES[1:]):  # a kill must not leave old tables beside new settings
        with blaming(out / name):
            (out / name).unlink(missing_ok=True)
    write_text(out / SETTINGS, settings_text(settings))
    for name, records in report.spreadsheets.items():
        tables.write_spreadsheet(out / name, records)
    for name, picture in report.pictures.items():
        write_photo(out / name, picture)
    write_text(out / "table.md", report.markdown)
    write_text(out / "table.tex", latex(report.sections[0].table, report.sections[0].text))
    page = pages.render("report.html", report=report, as_cells=tables.as_cells)
    write_text(out / "report.html", page)
