"""The whole experiment: check the data, do the work that is left, and report."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float

from hdrjax.core.errors import InputError
from hdrjax.core.shards import Shard, share_of
from hdrjax.core.threads import cores
from hdrjax.faces import detectors as known_detectors
from hdrjax.faces import figures, findings, renderings
from hdrjax.faces.dataset import FaceImage, load_dataset
from hdrjax.faces.detectors import Detector
from hdrjax.faces.inspection import darkness, inspect
from hdrjax.faces.results import Results, collect
from hdrjax.faces.work import Work, key_of, run
from hdrjax.files.checking import check_all
from hdrjax.files.disk import PathLike
from hdrjax.files.reading import read_rec709
from hdrjax.reports import report


class _Measures(NamedTuple):
    shape: tuple[int, ...]
    darkness: Float[np.ndarray, " faces"]


def _checked(images: Sequence[FaceImage], least_range: float, workers: int) -> dict[str, _Measures]:
    """Measure the images that are wide enough, by name."""

    def measure(image: FaceImage) -> _Measures | None:
        pixels = read_rec709(image.path).pixels
        image.check_fits(*pixels.shape[:2])
        if least_range and inspect(pixels).dynamic_range < least_range:
            return None
        return _Measures(pixels.shape, darkness(pixels, image.faces))

    measures = zip(images, check_all(measure, images, workers), strict=True)
    return {image.name: own for image, own in measures if own}


def benchmark(
    data: PathLike | Sequence[FaceImage],
    out: PathLike,
    *,
    operators: renderings.Operators | None = None,
    detectors: str | Detector | Iterable[str | Detector] | None = None,
    thresholds: Mapping[str, float] | None = None,
    scale: float | Literal["auto"] | None = None,
    least_range: float = 0,
    drop_unfound: bool = False,
    shard: Shard | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Results | None:
    """Run every detector on every operator's rendering of every image, or finish doing so.

    Args:
        data: A folder, or the result of `load_dataset`.
        out: The folder for the work, the tables and the report.
        operators: Names, `"paper"` for the paper's, or a mapping from a row's name to any operator.
            By default, `"all"`.
        detectors: `"NAME"`, `"NAME=WEIGHTS"` or a `Detector`, or several. By default, all that
            need no weights.
        thresholds: By detector, the least score of a box that counts. A change redoes no work.
        scale: As in `tone_map`. By default an EXR's `whiteLuminance`, else `"auto"`.
        least_range: Leave out images of a lower dynamic range. The paper uses 32768.
        drop_unfound: Leave out the faces that no detector finds in any row, as the paper does.
        shard: `(index, count)`, from 0: do that share of the images, and return nothing.
        workers: Threads. By default, one for each core.
        overwrite: Whether tables of other data or settings may be replaced. Work is never lost.

    Example:
        >>> results = hdrjax.faces.benchmark("data", "out", operators="paper")  # doctest: +SKIP
        >>> results.operators[results.compare().best]  # doctest: +SKIP
        'mai'
    """
    out, workers = Path(out), cores() if workers is None else workers
    if workers < 1:
        raise InputError("workers must be at least 1")
    images = load_dataset(data) if isinstance(data, str | os.PathLike) else list(data)
    rows = renderings.choose(operators, scale)
    columns, absent = known_detectors.choose(detectors, thresholds)
    notes = [f"not run: {problem}" for problem in absent]

    work, mine = Work(out / "work"), share_of(images, shard)
    if not shard:
        stated = [(i.name, i.scene, i.faces.tolist(), work.content_of(i.path)) for i in images]
        settings = {
            "version": 1,
            "data": hashlib.sha256(json.dumps(stated).encode()).hexdigest(),
            "least_range": least_range,
            "drop_unfound": drop_unfound,
            "scale": scale,
            "operators": {row.name: key_of(row) for row in rows},
            "detectors": {column.name: column.settings for column in columns},
            "thresholds": {c.name: float(c.threshold) for c in columns if c.threshold is not None},
        }
        record, text = out / report.SETTINGS, report.settings_text(settings)
        is_same = record.is_file() and record.read_bytes() == text.encode()
        report.check_folder(out, findings.FILES, may_replace=overwrite or is_same)
    measures = _checked(mine, least_range, workers)
    kept = [image for image in mine if image.name in measures]
    if len(kept) < len(mine):
        narrow = len(mine) - len(kept)
        notes.append(f"left out: {narrow} images of a range under {least_range:,.0f}:1")
    if not (kept or shard):
        raise InputError("; ".join(["no image to run", *notes[len(absent) :]]))
    for note in notes:
        warnings.warn(note, stacklevel=2)

    # Images of one size follow each other, so that no compilation is needed twice.
    run(work, sorted(kept, key=lambda image: measures[image.name].shape), rows, columns, workers)
    if shard:
        return None
    stops = np.concatenate([measures[image.name].darkness for image in kept])
    results = collect(work, kept, rows, columns, stops)
    if drop_unfound and not (ever_found := results.found.any((1, 2))).all():
        results = collect(work, kept, rows, columns, stops, ever_found)
        notes.append(f"left out: {np.count_nonzero(~ever_found)} faces that no detector found")
        warnings.warn(notes[-1], stacklevel=2)
    contents = findings.report(results, figures.Stored(work, rows, columns), notes)
    report.publish(out, contents, settings, findings.FILES)
    return results
