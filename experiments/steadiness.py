"""How far small changes to real photos move a model's highlights, and how it treats graphics."""

import argparse
import io
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from timing import print_header, print_row

import hdrjax
from hdrjax.colour.on_host import luminance_of
from hdrjax.reconstruction import Model

Photo = np.ndarray
CLIPPED = 250
FRAME = 0.03
CORNER = 8
"""The side, in pixels, of the corner that is set to 255."""


def stops(model: Model, photo: Photo) -> np.ndarray:
    return np.log2(luminance_of(hdrjax.reconstruct(photo, model=model)) + 1e-9)


def as_jpeg(photo: Photo) -> Photo:
    Image.fromarray(photo).save(saved := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(saved))


def jpeg_shift(model: Model, photo: Photo) -> float:
    """The mean change of the highlights, in stops, when the photo is saved at quality 75."""
    change = stops(model, as_jpeg(photo)) - stops(model, photo)
    return abs(change[photo.max(-1) >= CLIPPED].mean())


def framed(photo: Photo, code: int) -> tuple[Photo, tuple[slice, ...]]:
    """The photo in a frame, and where it lies in that."""
    widths = [round(FRAME * side) for side in photo.shape[:2]]
    whole = np.pad(photo, [*((width, width) for width in widths), (0, 0)], constant_values=code)
    return whole, tuple(slice(width, -width) for width in widths)


def changes(model: Model, photo: Photo) -> dict[str, float]:
    """In stops, over the clipped pixels."""
    light, clipped = stops(model, photo), photo.max(-1) >= CLIPPED

    def rms(other: np.ndarray, part: tuple[slice, ...] = ()) -> float:
        return np.sqrt(np.mean((other - light[part])[clipped[part]] ** 2))

    found = {
        "Mirror it (RMS)": rms(stops(model, photo[:, ::-1])[:, ::-1]),
        "Crop one pixel (RMS)": rms(stops(model, photo[1:, 1:]), np.s_[1:, 1:]),
    }
    for name, code in {"black": 0, "white": 255}.items():
        whole, inside = framed(photo, code)
        found[f"Add a 3% {name} frame (RMS)"] = rms(stops(model, whole)[inside])
    found["Save as JPEG at quality 75 (shift of the mean)"] = jpeg_shift(model, photo)
    dull, marked = np.minimum(photo, 248), np.minimum(photo, 248)
    marked[:CORNER, :CORNER], clipped[:CORNER, :CORNER] = 255, False
    change = (stops(model, marked) - stops(model, dull))[clipped]
    found["Set a corner to 255, where white is 248 (largest)"] = np.abs(change).max()
    return found


def subtitled(photo: Photo, outline: int) -> tuple[Photo, np.ndarray]:
    """The photo with a white subtitle, and where its letters are."""
    height, width, _ = photo.shape
    canvases = Image.fromarray(photo), Image.new("RGB", (width, height))
    font = ImageFont.load_default(min(height // 16, width // 22))
    for canvas in canvases:
        place, text = (width / 2, 0.92 * height), "Nobody told me that it was so late."
        ImageDraw.Draw(canvas).text(
            place, text, "white", font, "ms", stroke_width=outline, stroke_fill="black"
        )
    return np.asarray(canvases[0]), np.asarray(canvases[1]).min(-1) == 255


def graphics(model: Model, photo: Photo) -> dict[str, float]:
    """The most stops that graphics gain over the curve's white."""

    def gain(photo: Photo, where: np.ndarray) -> float:
        decision = hdrjax.decide(photo, model=model)
        return np.log2(hdrjax.apply(photo, decision)[where].max() / decision.curve[-1])

    whole, inside = framed(photo, 255)
    frame = np.ones(whole.shape[:2], bool)
    frame[inside] = False
    return {
        "The gain of a white frame (largest)": gain(whole, frame),
        "The same, as JPEG": gain(as_jpeg(whole), frame),
        "The gain of a subtitle (largest)": gain(*subtitled(photo, 0)),
        "The same, with a black outline": gain(*subtitled(photo, 2)),
    }


def print_table(model: Model, photos: Iterable[Photo]) -> None:
    usable = [photo for photo in photos if (photo.max(-1) >= CLIPPED).mean() >= 0.001]
    measures: list[Callable[[Model, Photo], dict[str, float]]] = [changes, graphics]
    print_header(f"In stops, over {len(usable)} photos", "Median", "9 of 10 are under", "Most")
    for measure in measures:
        rows = [measure(model, photo) for photo in usable]
        for name in rows[0]:
            values = np.quantile([row[name] for row in rows], [0.5, 0.9, 1])
            print_row([name, *(f"{value:.3f}" for value in values)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="8-bit colour photos")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    print_table(hdrjax.load(options.model), map(hdrjax.read_photo, options.photos))
