"""Reading a camera's curve from a CSV, a text or a `.npy` file."""

import csv
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from jaxtyping import Float

from hdrjax.colour.camera_curves import check_curves
from hdrjax.core.errors import InputError
from hdrjax.files.disk import PathLike, blaming, decoding
from hdrjax.files.spreadsheets import heading, read_saved_text, split_rows

Numbers = Float[np.ndarray, "rows columns"]
LARGEST = 2**20
"""In bytes. A table takes a few thousand, so a larger file was given by mistake."""
CHANNELS = (("r", "red"), ("g", "green"), ("b", "blue"))


def _number(cell: str) -> float | None:
    # Were a comma to mark thousands, the table would fall there, and be refused.
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _counts_codes(column: Float[np.ndarray, " 256"]) -> bool:
    """Whether a column only counts: from 0 to 255, from 1 to 256, or from 0 to 1."""
    codes = np.arange(256)
    return any(np.allclose(column, each, 0, 1e-3) for each in (codes, codes + 1, codes / 255))


def _values(cells: Numbers, header: list[str]) -> Numbers:
    """Turn rows into columns if need be, drop columns of codes, and put red first."""
    if len(cells) != 256 and cells.shape[1] == 256:
        cells, header = cells.T, []
    if len(cells) != 256:
        raise InputError(
            f"has {len(cells)} rows of numbers; a response has one for each of 256 codes"
        )
    while cells.shape[1] > 1 and _counts_codes(cells[:, 0]):
        if cells.shape[1] == 3 and np.allclose(cells, cells[:, :1]):
            break  # a linear camera
        cells = cells[:, 1:]
    if cells.shape[1] not in (1, 3):
        raise InputError(f"has {cells.shape[1]} columns of values; a response has 1, or R, G and B")
    names = [heading(name) for name in header[-cells.shape[1] :]]
    order = [n for spellings in CHANNELS for n, name in enumerate(names) if name in spellings]
    return cells[:, order] if len(order) == 3 else cells


def _parse(text: str, separator: str) -> Numbers:
    rows = [(line, [cell for cell in row if cell]) for line, row in split_rows(text, separator)]
    header: list[str] = []
    while rows and None in map(_number, rows[0][1]):
        header = rows.pop(0)[1]
    rows = [(line, cells) for line, cells in rows if not cells[0].startswith(("#", "%"))]
    if not rows:
        raise InputError("holds no rows of numbers")
    first, width = rows[0][1], len(rows[-1][1])
    if len(rows) == 257 and first in (["0"], ["0", "1", "2"]) and width > 1:
        del rows[0]  # how pandas heads the columns of an array
    for line, cells in rows:
        if len(cells) != width or None in map(_number, cells):
            raise InputError(f"line {line} is not a row of {width} numbers")
    return _values(np.array([list(map(_number, cells)) for _, cells in rows]), header)


def _read_text(path: Path) -> Numbers:
    """Split by the separator of the last row of numbers, unless that comma marks decimals."""
    text = read_saved_text(path)
    last = "".join(re.findall(r"^\W*\d.*", text, re.MULTILINE)[-1:]).strip()
    separator = next((mark for mark in ";\t|, " if mark in last), " ")
    try:
        return _parse(text, separator)
    except InputError:
        with suppress(InputError):
            return _parse(text, " ")
        raise


def read_response(path: PathLike) -> Float[np.ndarray, "256 ..."]:
    """Read the linear value of each 8-bit code, for `reconstruct(photo, response=...)`.

    The file has one column or three (R, G, B), or as many rows. A header, comments and a first
    column of codes may be there too.

    Example:
        >>> np.savetxt("camera.csv", np.linspace(0, 1, 256) ** 2.2)
        >>> hdrjax.read_response("camera.csv").shape
        (256,)
    """
    with blaming(path, csv.Error):
        file = Path(path)
        if file.stat().st_size > LARGEST:
            raise InputError("is too large to be a response of 256 codes")
        if file.suffix.lower() == ".npy":
            with decoding():
                array = np.load(file, allow_pickle=False).astype(float)
            if array.ndim not in (1, 2):
                raise InputError(
                    f"has shape {array.shape}; a response is (256,) or (256, 3), as RGB"
                )
            table = _values(array[:, None] if array.ndim == 1 else array, [])
        else:
            table = _read_text(file)
        check_curves(table)
    return table if table.shape[1] == 3 else table[:, 0]
