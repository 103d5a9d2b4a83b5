"""Methods side by side: each one's picture, a crop of it, and maps of its errors."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import PIL.Image
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view
from PIL import ImageDraw

from hdrjax.colour.on_host import Pixels, display, linearise, luminance_of, resized
from hdrjax.reports import pages, sheets
from hdrjax.reports.sheets import Picture

SIDE, ZOOM = 384, 4
"""The width of a panel, and how many crops span the image."""
TALLEST = 3 * SIDE // 2
"""The height of a panel of an upright photo."""
CELLS = 32
"""The side of the grid on which a crop is chosen."""
JPEG_QUALITY = 95
"""High, since panels are put together and compressed again."""
ERROR_STOPS, ERROR_FLOOR = 3, 0.05
"""Where the error map's colours end, and the cd/m² under which an error fades."""
ERROR_COLOURS = np.array([[25, 80, 185], [255, 255, 255], [180, 20, 30]])
VISIBILITY_COLOURS = np.array(
    [[30, 60, 200], [0, 200, 220], [40, 190, 40], [250, 220, 0], [230, 30, 20]]
)
"""From blue for unseen to red for surely seen, as is usual for HDR-VDP."""
FRAME_COLOUR = (255, 140, 0)
Shares = Float[np.ndarray, "height width"]


class Framing(NamedTuple):
    """How every method's result for one image is shown."""

    white: float
    """The cd/m² of the photo's white."""
    crop: tuple[slice, slice]
    crop_stops: int
    """The exposure of the crop, which is lowered until its highlights show."""


class Panels(NamedTuple):
    """One column of a comparison, as `pages.embed` gives pictures. A missing map is empty."""

    view: str
    crop: str
    visibility: str = ""
    error: str = ""


def frame(photo: np.ndarray, reference: Pixels) -> Framing:
    """Crop where the photo lost most light. No method has a say in it."""
    shown, true = (resized(luminance_of(x), CELLS, CELLS) for x in (linearise(photo), reference))
    floor = 1e-3 * float(true.mean()) + 1e-30
    white = float(np.median((true + floor) / (shown + 1e-3)))
    lost = np.maximum(np.log2((true / white + 0.1) / (shown + 0.1)), 0)
    totals = sliding_window_view(lost, (CELLS // ZOOM,) * 2).sum((2, 3))
    cells = np.unravel_index(totals.argmax(), totals.shape)
    rows, columns = (
        slice(start := size * int(cell) // CELLS, start + max(size // ZOOM, 1))
        for size, cell in zip(photo.shape[:2], cells, strict=True)
    )
    brightest = np.percentile(luminance_of(reference[rows, columns]), 98)
    return Framing(white, (rows, columns), -int(np.log2(max(brightest / white, 1)) + 0.5))


def _coloured(shares: Shares, colours: np.ndarray) -> Picture:
    stops = np.linspace(0, 1, len(colours))
    return np.dstack([np.interp(shares, stops, channel) for channel in colours.T]).astype(np.uint8)


def draw(
    light: Pixels, framing: Framing, reference: Pixels | None = None, seen: Shares | None = None
) -> Panels:
    """The panels of an image in cd/m². `seen` is the probability that its errors are visible."""
    factor = min(SIDE / light.shape[1], TALLEST / len(light))
    height, width = (max(round(size * factor), 1) for size in light.shape[:2])
    small = resized(light, height, width)
    view, (rows, columns) = PIL.Image.fromarray(display(small / framing.white)), framing.crop
    box = [edge * factor for edge in (columns.start, rows.start, columns.stop, rows.stop)]
    ImageDraw.Draw(view).rectangle(box, outline=FRAME_COLOUR, width=2)
    crop = resized(light[framing.crop], height, width) * (2.0**framing.crop_stops / framing.white)
    pictures = {"view": np.asarray(view), "crop": display(crop)}
    if seen is not None:
        pictures["visibility"] = _coloured(resized(seen, height, width), VISIBILITY_COLOURS)
    if reference is not None:
        have = luminance_of(small) + ERROR_FLOOR
        want = resized(luminance_of(reference), height, width) + ERROR_FLOOR
        pictures["error"] = _coloured(0.5 + np.log2(have / want) / (2 * ERROR_STOPS), ERROR_COLOURS)
    return Panels(**{name: pages.embed(x, quality=JPEG_QUALITY) for name, x in pictures.items()})


def side_by_side(
    methods: Mapping[str, tuple[Panels, str] | None],
    reference: Panels,
    crop_stops: int,
    *,
    with_errors: bool,
) -> Picture:
    """A column for each method, with a score to print over its crop, and one for the reference.

    A method with no result has None. The reference's column holds the maps' colour scales.
    """
    view = pages.unembed(reference.view)
    blank, ramp = np.full_like(view, 255), np.linspace(0, 1, view.shape[1])
    ramp = np.broadcast_to(ramp, (min(len(view), SIDE // 16), len(ramp)))

    def row(kind: str, label: str, last: tuple[str, Picture]) -> list[tuple[str, Picture]]:
        def panel(name: str, result: tuple[Panels, str] | None) -> tuple[str, Picture]:
            if result and getattr(result[0], kind):
                text = {"view": name, "crop": result[1]}.get(kind, label)
                return text, pages.unembed(getattr(result[0], kind))
            return {"view": name, "crop": "no result"}.get(kind, ""), blank

        return [*(panel(*each) for each in methods.items()), last]

    panels = row("view", "", ("reference", view))
    panels += row("crop", "", (f"crops at {crop_stops} EV", pages.unembed(reference.crop)))
    if any(result and result[0].visibility for result in methods.values()):
        scale = "probability, 0 to 1", _coloured(ramp, VISIBILITY_COLOURS)
        panels += row("visibility", "visible differences", scale)
    if with_errors:
        scale = f"-{ERROR_STOPS} to +{ERROR_STOPS} stops", _coloured(ramp, ERROR_COLOURS)
        panels += row("error", "luminance error", scale)
    return sheets.sheet(panels, columns=len(methods) + 1, narrowest=SIDE, style=sheets.FOR_PRINT)
