"""Labelled sheets of pictures, for people to look at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import PIL.Image
from jaxtyping import ArrayLike, Float, UInt8
from PIL import ImageDraw, ImageFont

from hdrjax.colour.alpha import has_alpha
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Pixels, display, linearise, with_depth

Picture = UInt8[np.ndarray, "height width 3"]
EXPOSURES = (0, -2, -4)
"""In stops. Darker pictures show what lies above white."""
GAP = 4
"""The pixels between pictures."""


class Style(NamedTuple):
    paper: tuple[int, int, int]
    ink: tuple[int, int, int]
    letters: int
    """Their size in pixels."""


FOR_SCREEN = Style((28, 28, 28), (235, 235, 235), 14)
FOR_PRINT = Style((255, 255, 255), (0, 0, 0), 26)


def sheet(
    panels: Sequence[tuple[str, Picture]],
    *,
    columns: int,
    narrowest: int = 150,
    style: Style = FOR_SCREEN,
) -> Picture:
    """Lay out pictures in rows, each under its label, for which `narrowest` leaves room."""
    label_height = style.letters * 4 // 3 + 6
    height = max(picture.shape[0] for _, picture in panels) + label_height
    width = max(narrowest, *(picture.shape[1] for _, picture in panels)) + GAP
    rows = -(-len(panels) // columns)
    canvas = PIL.Image.new("RGB", (columns * width + GAP, rows * height + GAP), style.paper)
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(style.letters)
    for index, (label, picture) in enumerate(panels):
        left, top = index % columns * width + GAP, index // columns * height
        line = " ".join(label.encode(errors="replace").decode().split())
        excess = pen.textlength(line, font) / (width - 2 * GAP)
        fitting = font if excess <= 1 else ImageFont.load_default(max(style.letters / excess, 1))
        pen.text((left + 2, top + 4), line, style.ink, fitting)
        canvas.paste(PIL.Image.fromarray(picture), (left, top + label_height))
    return np.asarray(canvas)


def fit(picture: UInt8[np.ndarray, "height width ..."], side: int) -> Picture:
    """Shrink a picture until neither side exceeds `side`, and make it RGB."""
    image = PIL.Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    image.thumbnail((side, side), PIL.Image.Resampling.LANCZOS)
    return np.asarray(image.convert("RGB"))


def exposures(linear: Float[np.ndarray, "height width ..."], side: int) -> list[Picture]:
    """A linear image on an ordinary screen, at each of `EXPOSURES`."""
    stride = max(max(linear.shape[:2]) // (3 * side), 1)
    return [fit(display(linear[::stride, ::stride] * 2.0**stops), side) for stops in EXPOSURES]


def _light_on_black(value: ArrayLike | Image, *, is_photo: bool) -> Pixels:
    if isinstance(value, Image):
        if is_photo and value.is_photo:
            return linearise(value.on_black().srgb())
        return value.decoded().on_black().linear()
    array = np.asarray(value)
    light = linearise(array) if is_photo else array
    return light[..., :3] * with_depth(array[..., 3:], np.float32) if has_alpha(array) else light


def exposure_strip(
    photo: ArrayLike | Image,
    hdr: ArrayLike | Image,
    *,
    side: int = 480,
) -> Picture:
    """The photo above its reconstruction, at 0, -2 and -4 EV. `side` limits each panel's size.

    Example:
        >>> photo = hdrjax.read_photo("docs/rocket.jpg")
        >>> hdrjax.write_photo("strip.png", hdrjax.exposure_strip(photo, hdrjax.reconstruct(photo)))
    """
    rows = {
        "photo": _light_on_black(photo, is_photo=True),
        "hdrjax": _light_on_black(hdr, is_photo=False),
    }
    panels = [
        (f"{name}, {stops} EV", picture)
        for name, linear in rows.items()
        for stops, picture in zip(EXPOSURES, exposures(linear, side), strict=True)
    ]
    return sheet(panels, columns=len(EXPOSURES))
