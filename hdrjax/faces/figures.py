"""The pictures of the face benchmark's report."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import PIL.Image
from PIL import ImageDraw

from hdrjax.faces.dataset import FaceImage
from hdrjax.faces.detectors import Detector
from hdrjax.faces.renderings import EXPOSURE, RECONSTRUCTED, Rendering
from hdrjax.faces.results import Results
from hdrjax.faces.scores import corners
from hdrjax.faces.work import Work
from hdrjax.files.reading import read_rec709
from hdrjax.reports import pages, sheets
from hdrjax.reports.report import Figure

MOST_MISSED, MOST_FRAMES, COLUMNS = 60, 8, 4
"""How many missed faces and whole images the page shows, and how many panels fit across it."""
PANEL, AXES, SMOOTHING = 264, 28, 3
"""A panel's side and its margin for a plot's axes, and how much larger lines are first drawn."""
GREEN, RED, BLUE, GREY = "#00c060", "#ff3030", "#2060ff", "#c8c8c8"


class Stored(NamedTuple):
    """Finished work, with the rows and the columns that `Results` has of it."""

    work: Work
    renderings: Sequence[Rendering]
    detectors: Sequence[Detector]


def _sheet(
    panels: Sequence[tuple[str, sheets.Picture]], columns: int, if_none: str
) -> sheets.Picture:
    panels = panels or [(if_none, np.zeros((1, 1, 3), np.uint8))]
    return sheets.sheet(panels, columns=min(len(panels), columns), narrowest=140)


def _faces(results: Results) -> list[tuple[FaceImage, int]]:
    return [(image, index) for image in results.images for index in range(len(image.faces))]


def one_face(results: Results, stored: Stored) -> sheets.Picture:
    """The paper's Figure 2: the face that divides the operators most, through each of them."""
    panels = []
    if faces := _faces(results):
        image, face = faces[results.found.mean(2).std(1).argmax()]
        for row, name in enumerate(results.operators):
            label = name.replace(RECONSTRUCTED, "8-bit + hdrjax")
            panels.append(
                (label, pages.unembed(stored.work.crop(image, face, stored.renderings[row])))
            )
    return _sheet(panels, 7, "no faces")


def most_missed(results: Results, stored: Stored, row: int) -> list[Figure]:
    """The faces that were missed most often, as that row shows them."""
    faces, misses = _faces(results), results.counted * (~results.found).sum((1, 2))

    def figure(face: int) -> Figure:
        (image, index), never = faces[face], ~results.found[face].any(0)
        caption = f"{image.name}: missed in {misses[face]} of {results.accuracy.size} runs"
        if never.any():
            caption += f", and always by {', '.join(np.compress(never, results.detectors))}"
        return Figure(stored.work.crop(image, index, stored.renderings[row]), caption)

    return [figure(f) for f in np.argsort(-misses, stable=True)[:MOST_MISSED] if misses[f]]


def frames(results: Results, stored: Stored, row: int, column: int) -> sheets.Picture:
    """The paper's Figure 1: whole images from the scenes in turn, with true and found boxes."""
    rendering, detector = stored.renderings[row], stored.detectors[column]

    def frame(image: FaceImage) -> sheets.Picture:
        picture = rendering.render(read_rec709(image.path))
        canvas = PIL.Image.fromarray(sheets.fit(picture, PANEL))
        found = stored.work.read(image, rendering).detections(detector).reaching(detector.threshold)
        for boxes, colour in ((image.faces, GREEN), (found.boxes, RED)):
            for ends in np.hstack(corners(boxes)) * max(canvas.size) / max(picture.shape[:2]):
                ImageDraw.Draw(canvas).rectangle(ends.tolist(), outline=colour, width=2)
        return np.asarray(canvas)

    scenes: dict[str, list[FaceImage]] = {}
    for image in results.images:
        scenes.setdefault(image.scene, []).append(image)
    chosen = [image for turn in zip_longest(*scenes.values()) for image in turn if image]
    return _sheet([(image.name, frame(image)) for image in chosen[:MOST_FRAMES]], COLUMNS, "")


def _plot(results: Results, detector: str, best: str) -> sheets.Picture:
    canvas = PIL.Image.new("RGB", (SMOOTHING * PANEL,) * 2, "white")
    pen, letters, unit = ImageDraw.Draw(canvas), 10 * SMOOTHING, (PANEL - 1.5 * AXES) / 100

    def place(recall: float, precision: float) -> tuple[float, float]:
        return SMOOTHING * (AXES + unit * recall), SMOOTHING * (PANEL - AXES - unit * precision)

    pen.rectangle([place(0, 100), place(100, 0)], outline="black", width=SMOOTHING)
    pen.text(place(50, -9), "recall", "black", anchor="mm", font_size=letters)
    pen.text(place(0, 103), "precision", "black", anchor="mm", font_size=letters)
    for tick in (0, 25, 50, 75, 100):
        pen.text(place(tick, -2), str(tick), "black", anchor="mt", font_size=letters)
        pen.text(place(-2, min(tick, 98)), str(tick), "black", anchor="rm", font_size=letters)
    colours = {EXPOSURE: RED, best: BLUE}
    for name in sorted(results.operators, key=colours.__contains__):
        if (curve := results.curves.get((name, detector))) and curve.recall.size:
            points = [*map(place, curve.recall.tolist(), curve.precision.tolist())]
            pen.line(points, colours.get(name, GREY), SMOOTHING * (1 + (name in colours)))
            threshold = results.thresholds[detector]
            sure = len(points) if threshold is None else np.sum(curve.thresholds >= threshold)
            if name in colours and sure:
                pen.circle(points[sure - 1], 4 * SMOOTHING, colours[name])
    return np.asarray(canvas.reduce(SMOOTHING))


def curves(results: Results, row: int) -> sheets.Picture:
    """Precision over recall: a plot for each detector, with a line for each operator."""
    scoring = dict.fromkeys(detector for _, detector in results.curves)
    plots = [(name, _plot(results, name, results.operators[row])) for name in scoring]
    return _sheet(plots, COLUMNS, "no scores")
