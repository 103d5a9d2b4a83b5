"""The likes of the paper's Figures 2 to 7, for `paper_tables.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import hdrjax
from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.on_host import linearise, luminance_of, with_depth
from hdrjax.core.filters import cubic_kernel
from hdrjax.reconstruction import (
    PaperModel,
    cumulative_histogram,
    expand,
    running_maximum,
    savitzky_golay,
)
from hdrjax.reconstruction.paper.encoding import encode
from hdrjax.reconstruction.paper.expansion import CODES

GREEN = np.s_[..., 1:2]


def _enlarged(codes: np.ndarray, alpha: float) -> np.ndarray:
    """The image four times as large, which `expand` never has to make."""
    for _ in range(2):
        places = (np.arange(4 * len(codes)) + 0.5) / 4 - 0.5
        near = np.floor(places) + np.arange(-1, 3)[:, None]
        rows = codes[near.clip(0, len(codes) - 1).astype(int)]
        codes = (cubic_kernel(near - places, alpha)[..., None, None] * rows).sum(0).swapaxes(0, 1)
    return codes


def _cumulative(codes: np.ndarray) -> np.ndarray:
    return np.asarray(cumulative_histogram(np.round(codes).clip(0, CODES - 1).astype(int)))[0]


def _histograms(columns: dict[str, np.ndarray]) -> Figure:
    figure = Figure((4 * len(columns), 5), layout="constrained")
    grid = figure.subplots(2, len(columns), sharex=True)
    for (above, below), (title, cumulative) in zip(grid.T, columns.items(), strict=True):
        above.plot(np.diff(cumulative, prepend=cumulative[0]), linewidth=0.5)
        below.plot(cumulative)
        above.set(title=title, ylabel="share of pixels")
        above.set_yscale("symlog", linthresh=1e-3)  # clipped pixels would dwarf the rest
        below.set(xlabel="12-bit code, green", ylabel="cumulative")
    return figure


def _pictures(rows: list[dict[str, np.ndarray]]) -> Figure:
    figure = Figure((4 * len(rows[0]), 3 * len(rows)), layout="constrained")
    for line, row in zip(
        figure.subplots(len(rows), len(rows[0]), squeeze=False), rows, strict=True
    ):
        for axes, (title, picture) in zip(line, row.items(), strict=True):
            axes.imshow(picture.clip(0, 1), "gray", clim=(0, 1))
            axes.set(title=title, xticks=[], yticks=[])
    return figure


def draw(
    model: PaperModel,
    pairs: list[tuple[np.ndarray, np.ndarray]],
    operator: str,
    named: str,
    out: Path,
) -> None:
    """Figures 2 to 5 are of the first pair."""
    rows, method = [], model.method
    for photo, truth in pairs:
        stages = [hdrjax.reconstruct(photo, model=each) for each in (model.without_agents(), model)]
        lights = zip(("stage 1", "stage 2", "reference"), (*stages, truth), strict=True)
        mapped = {name: hdrjax.tone_map(light, operator) for name, light in lights}
        rows.append({"photo": with_depth(photo, np.float32), **mapped})

    photo, truth = pairs[0]
    times_16, expanded = 16 * 255 * rows[0]["photo"][GREEN], expand(photo, alpha=method.alpha)
    scene = truth * midtone_gain(rows[0]["photo"], truth, linearise(photo))
    target = (CODES - 1) * np.asarray(encode(scene, method.encoding))[GREEN]
    raw = model.predict_histograms(cumulative_histogram(expanded))[1]
    smooth = savitzky_golay(raw, window=method.smoothing_window, order=method.smoothing_order)
    source = _cumulative(np.asarray(expanded)[GREEN])
    larger = _cumulative(_enlarged(times_16, method.alpha))
    grey = [
        {name: luminance_of(row[name]) for name in ("photo", "stage 2", "reference")}
        for row in rows
    ]
    figures = [
        _histograms({"times 16": _cumulative(times_16), "enlarged": larger, "reduced": source}),
        _histograms({"expanded photo": source, "HDR image": _cumulative(target)}),
        _histograms({"predicted": raw, "smoothed": smooth, "monotonic": running_maximum(smooth)}),
        _pictures([{name: rows[0][name] for name in ("photo", "stage 1", "reference")}]),
        _pictures(rows),
        _pictures(grey),
    ]
    out.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures, 2):
        figure.suptitle(f"Figure {number}. {named}", fontsize="medium", parse_math=False)
        figure.savefig(out / f"figure_{number}.png")
