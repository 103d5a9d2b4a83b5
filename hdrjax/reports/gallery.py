"""One image through every tone mapper, side by side."""

from typing import Literal

import numpy as np

from hdrjax import tonemap
from hdrjax.colour.on_host import Pixels, as_rgb, resized, to_8_bits
from hdrjax.core.threads import in_threads
from hdrjax.metrics.tone_mapped import SMALLEST, tmqi
from hdrjax.reports.sheets import Picture, fit, sheet

WORKING_SIDE, PANEL = 640, 320
"""The longer side of the copy that is tone-mapped, and of each picture on the sheet."""
COMPILERS = 4
"""Threads. Nearly all of the time is compilation, which leaves the interpreter free."""


def compare(
    hdr: Pixels, *, scale: float | Literal["auto"] = "auto", panorama: bool = False
) -> Picture:
    """A labelled sheet of all operators with their TMQI, on a copy of at most 640 pixels a side.

    A copy that is too small for TMQI is enlarged until it is not.
    """
    factor = max(min(WORKING_SIDE / max(hdr.shape[:2]), 1), SMALLEST / min(hdr.shape[:2]))
    height, width = (
        int(np.clip(round(size * factor), SMALLEST, 4 * WORKING_SIDE)) for size in hdr.shape[:2]
    )
    small = resized(as_rgb(hdr), height, width)

    def panel(name: str) -> tuple[str, Picture]:
        codes = to_8_bits(np.asarray(tonemap.tone_map(small, name, scale=scale, panorama=panorama)))
        return f"{tonemap.label(name)}  TMQI {tmqi(codes, small):.3f}", fit(codes, PANEL)

    return sheet(list(in_threads(panel, tonemap.OPERATORS, COMPILERS)), columns=5, narrowest=240)
