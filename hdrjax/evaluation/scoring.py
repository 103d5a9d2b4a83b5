"""Scoring methods pair by pair, and summarising the scores."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from tqdm.auto import tqdm

from hdrjax.colour.transfer import unit_range
from hdrjax.core import bootstrap
from hdrjax.core.errors import InputError
from hdrjax.data.layouts import find_items, read_pair
from hdrjax.evaluation.methods import NOTHING, Method, do_nothing
from hdrjax.evaluation.protocol import Aligned, Protocol
from hdrjax.files.disk import blaming
from hdrjax.files.formats import as_rgb


class Row(NamedTuple):
    """One method on one image. With a `problem`, it has no scores."""

    image: str
    method: str
    peak_nits: float
    scores: dict[str, float]
    problem: str = ""


class Estimate(NamedTuple):
    """A mean over `images` images, with its 95% bootstrap interval."""

    mean: float
    low: float
    high: float
    images: int


class Summary(NamedTuple):
    """A method's scores, and its paired differences from each method before it."""

    scores: dict[str, Estimate]
    differences: dict[str, dict[str, Estimate]]
    missing: int


def score_methods(
    data: Path,
    methods: Mapping[str, Method],
    protocol: Protocol,
    observe: Callable[[Row, Aligned], None] = lambda *_: None,
) -> Iterator[Row]:
    """Score doing nothing and each method on every pair. `observe` sees the aligned images."""
    items = find_items(data)
    for item in items:
        if not item.photo:
            raise InputError(f"{item.hdr}: has no photo; put pairs in folders named ldr and hdr")
    for item in tqdm(items, unit="image", disable=None):
        (codes, truth), name = read_pair(item), item.name(data)
        photo, reference = unit_range(codes), jax.device_put(truth.pixels)
        with blaming(item.hdr):
            scale = protocol.scale(photo, reference, truth.white_luminance)
        for method, predict in {NOTHING: do_nothing, **methods}.items():
            try:
                prediction = predict(item, codes)
                test = as_rgb(prediction.pixels)
                if test.shape != codes.shape:
                    sizes = ["{1} x {0}".format(*image.shape) for image in (test, codes)]
                    raise InputError(f"the prediction is {sizes[0]}, but the photo is {sizes[1]}")
                own_scale = prediction.white_luminance or scale
                images = protocol.align(photo, jax.device_put(test), reference * scale, own_scale)
            except InputError as error:
                yield Row(name, method, np.nan, {}, str(error))
                continue
            with blaming(item.hdr):
                row = Row(name, method, float(images.reference.max()), protocol.score(images))
            observe(row, images)
            yield row


def estimate(values: np.ndarray) -> Estimate:
    """NaN stands for an image that has no score."""
    values = values[~np.isnan(values)]
    if not len(values):
        return Estimate(np.nan, np.nan, np.nan, 0)
    with np.errstate(invalid="ignore"):  # a perfect prediction has an infinite PSNR
        low, high = bootstrap.interval(values, lambda total: total / len(values))
        return Estimate(values.mean(), low, high, len(values))


def summarise(rows: list[Row], metrics: tuple[str, ...]) -> dict[str, Summary]:
    """Summarise the rows of `score_methods`, a method at a time."""
    tables: dict[str, np.ndarray] = {}
    summaries = {}

    def estimates(table: np.ndarray) -> dict[str, Estimate]:
        return dict(zip(metrics, map(estimate, table.T), strict=True))

    for method in dict.fromkeys(row.method for row in rows):
        own = [row for row in rows if row.method == method]
        table = np.array([[row.scores.get(metric, np.nan) for metric in metrics] for row in own])
        with np.errstate(invalid="ignore"):
            differences = {other: estimates(table - theirs) for other, theirs in tables.items()}
        missing = sum(bool(row.problem) for row in own)
        tables[method], summaries[method] = table, Summary(estimates(table), differences, missing)
    return summaries
