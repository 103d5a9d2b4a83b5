"""Labelled sheets of pictures, for people to look at."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Array, Float, Shaped, UInt8
from PIL import Image, ImageDraw, ImageFont

from hdrjax.colour.on_host import display, linearise

Picture = UInt8[np.ndarray, "height width 3"]
EXPOSURES = (0, -2, -4)
LABEL_HEIGHT, GAP = 24, 4


def sheet(panels: Sequence[tuple[str, Picture]], *, columns: int, narrowest: int = 150) -> Picture:
    """Lay out pictures in rows, each under its label, for which `narrowest` leaves room."""
    height = max(picture.shape[0] for _, picture in panels) + LABEL_HEIGHT
    width = max(narrowest, *(picture.shape[1] for _, picture in panels)) + GAP
    rows = -(-len(panels) // columns)
    canvas = Image.new("RGB", (columns * width + GAP, rows * height + GAP), (28, 28, 28))
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(14)
    for index, (label, picture) in enumerate(panels):
        left, top = index % columns * width + GAP, index // columns * height
        pen.text((left + 2, top + 4), label, (235, 235, 235), font)
        canvas.paste(Image.fromarray(picture), (left, top + LABEL_HEIGHT))
    return np.asarray(canvas)


def fit(picture: UInt8[np.ndarray, "height width ..."], side: int) -> Picture:
    """Shrink a picture until neither side exceeds `side`, and make it RGB."""
    image = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return np.asarray(image.convert("RGB"))


def exposures(linear: Float[np.ndarray, "height width ..."], side: int) -> list[Picture]:
    """A linear image on an ordinary screen, at each of `EXPOSURES`."""
    stride = max(max(linear.shape[:2]) // (3 * side), 1)
    return [fit(display(linear[::stride, ::stride] * 2.0**stops), side) for stops in EXPOSURES]


def exposure_strip(
    photo: Shaped[np.ndarray, "height width ..."],
    hdr: Float[np.ndarray | Array, "height width ..."],
    *,
    side: int = 480,
) -> Picture:
    """The photo above its reconstruction, at 0, -2 and -4 EV. `side` limits each panel's size."""
    rows = {"photo": linearise(np.asarray(photo)), "hdrjax": hdr}
    panels = [
        (f"{name}, {stops} EV", picture)
        for name, linear in rows.items()
        for stops, picture in zip(EXPOSURES, exposures(np.asarray(linear), side), strict=True)
    ]
    return sheet(panels, columns=len(EXPOSURES))
