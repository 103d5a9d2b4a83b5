"""Figures for notebooks. They need the `plots` extra, and return Matplotlib figures."""

import os
from collections.abc import Sequence

import numpy as np
from jaxtyping import ArrayLike
from matplotlib import pyplot
from matplotlib.figure import Figure

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import linearise
from hdrjax.core.errors import InputError
from hdrjax.files.disk import PathLike
from hdrjax.reconstruction import STAGES, Trace
from hdrjax.reports.sheets import exposure_strip
from hdrjax.training import sweeps

WIDTH = 11
"""Of every figure, in inches: that of a notebook's page."""


def exposures(photo: ArrayLike | Image, hdr: ArrayLike | Image) -> Figure:
    """The photo above its reconstruction, at 0, -2 and -4 EV.

    Example:
        >>> hdrjax.plots.exposures(photo, hdrjax.reconstruct(photo))  # doctest: +SKIP
    """
    strip = exposure_strip(photo, hdr)
    figure = pyplot.figure(figsize=(WIDTH, WIDTH * strip.shape[0] / strip.shape[1]))
    figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[]).imshow(strip)
    return figure


def histograms(photo: ArrayLike | Image, steps: Trace) -> Figure:
    """Stage 1's curve, and the histogram in stops before and after each stage.

    Example:
        >>> hdrjax.plots.histograms(photo, hdrjax.trace(photo))  # doctest: +SKIP
    """
    figure, (curve, counts) = pyplot.subplots(1, 2, figsize=(WIDTH, 3.5), layout="constrained")
    curve.semilogy(linearise(np.arange(256, dtype=np.uint8)), label="sRGB", base=2)
    curve.semilogy(steps.curve, label="stage 1", base=2)
    curve.set(xlabel="code", ylabel="linear value")
    images: dict[str, ArrayLike] = {
        "photo": linearise(np.asarray(photo)),
        "stage 1": steps.images[0],
        "stage 2": steps.images[-1],
    }
    for name, image in images.items():
        stops = np.log2(np.maximum(np.ravel(image), 2.0**-10))
        counts.hist(stops, 64, (-10, 6), histtype="step", log=True, label=name)
    counts.set(xlabel="stops from white", ylabel="samples")
    for axes in (curve, counts):
        axes.legend()
    return figure


def actions(steps: Trace, names: Sequence[str] | None = None, *, most: int = 4) -> Figure:
    """What the agents did in the green channel, above what they expected, in their first steps.

    `names` labels the paper preset's actions, and is `model.method.actions`.

    Example:
        >>> hdrjax.plots.actions(hdrjax.trace(photo))  # doctest: +SKIP
    """
    if steps.images.ndim > 4:
        raise InputError("this is the trace of a batch; trace one photo")
    count, green = min(len(steps.actions), most), steps.actions.shape[-1] // 2
    if not count:
        raise InputError("the model has no agents, so there are no actions to show")
    figure, grid = pyplot.subplots(
        2, count, squeeze=False, figsize=(WIDTH, 6), layout="constrained"
    )
    cell_height, cell_width = np.divide(steps.images.shape[1:3], steps.actions.shape[1:3])
    aspect, shows = cell_height / cell_width, {"action": steps.actions, "value": steps.values}
    for row, (title, maps) in zip(grid, shows.items(), strict=True):
        planes, labels = np.asarray(maps)[:count, ..., green], names if title == "action" else None
        colours = pyplot.get_cmap("turbo", len(labels)) if labels else "magma"
        limits = (-0.5, len(labels) - 0.5) if labels else (planes.min(), planes.max())
        for step, (axes, plane) in enumerate(zip(row, planes, strict=True), 1):
            shown = axes.imshow(plane, colours, clim=limits, aspect=aspect, interpolation="nearest")
            axes.set(title=f"{title}, step {step}", xticks=[], yticks=[])
        bar = figure.colorbar(shown, ax=row)
        if labels:
            bar.set_ticks(range(len(labels)), labels=labels)
    return figure


def training(*runs: PathLike | Sequence[PathLike]) -> Figure:
    """Each stage's validation error, and dashed, the error with that stage left out.

    It takes one run folder or several, a list of them, or a folder that holds them.

    Example:
        >>> hdrjax.plots.training("runs/sweep").savefig("sweep.png")  # doctest: +SKIP
    """
    paths = [p for run in runs for p in ([run] if isinstance(run, str | os.PathLike) else run)]
    named = sweeps.find_runs(paths)
    figure, row = pyplot.subplots(1, 2, figsize=(WIDTH, 3), layout="constrained")
    for axes, stage in zip(row, STAGES, strict=True):
        lines = []
        for run in named.values():
            records = sweeps.validations(run, stage)
            steps, errors, baselines = (
                [r[k] for r in records] for k in ("step", "error", "baseline")
            )
            lines += axes.plot(steps, errors, "o-")
            axes.plot(steps, baselines, "--", color=lines[-1].get_color())
        axes.set(title=stage, xlabel="step", ylabel="validation error")
        axes.legend(lines, [name.replace("$", r"\$") for name in named])
    return figure
