"""The whole experiment: check the data, do the work that is left, and report."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from tqdm.auto import tqdm

from hdrjax.core.errors import InputError, first_few
from hdrjax.core.threads import cores, in_threads
from hdrjax.faces import detectors as known_detectors
from hdrjax.faces import findings, renderings
from hdrjax.faces.dataset import FaceImage, load_dataset
from hdrjax.faces.detectors import Detector
from hdrjax.faces.inspection import inspect
from hdrjax.faces.results import Results, collect
from hdrjax.faces.work import Work, key_of, run
from hdrjax.files.disk import PathLike
from hdrjax.files.reading import read_rec709
from hdrjax.reports import report


def _checked(
    images: Sequence[FaceImage], least_range: float, workers: int
) -> dict[str, tuple[int, ...]]:
    """The shapes of the images that are wide enough. All bad files are refused together."""
    shapes, problems = {}, []

    def check(image: FaceImage) -> None:
        try:
            pixels = read_rec709(image.path).pixels
            image.check_fits(*pixels.shape[:2])
            if not least_range or inspect(pixels).dynamic_range >= least_range:
                shapes[image.name] = pixels.shape
        except InputError as error:
            problems.append(str(error))

    checks = in_threads(check, images, workers)
    list(tqdm(checks, "checking", len(images), leave=False, disable=None))
    if problems:
        raise InputError(first_few(sorted(problems)))
    return shapes


def benchmark(
    data: PathLike | Sequence[FaceImage],
    out: PathLike,
    *,
    operators: renderings.Operators | None = None,
    detectors: Iterable[str | Detector] | None = None,
    scale: float | Literal["auto"] | None = None,
    least_range: float = 0,
    shard: tuple[int, int] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Results | None:
    """Run every detector on every operator's rendering of every image, or finish doing so.

    Args:
        data: A folder, or the result of `load_dataset`.
        out: The folder for the work, the tables and the report.
        operators: Names, or a mapping from a row's name to any operator. By default, all.
        detectors: `"NAME"`, `"NAME=WEIGHTS"` or a `Detector`. By default, all that are available.
        scale: As in `tone_map`. By default an EXR's `whiteLuminance`, else `"auto"`.
        least_range: Leave out images of a lower dynamic range. The paper uses 32768.
        shard: `(index, count)`, from 0: do that share of the images, and return nothing.
        workers: Threads. By default, one for each core.
        overwrite: Whether tables of other data or settings may be replaced. Work is never lost.
    """
    out, workers = Path(out), cores() if workers is None else workers
    index, shards = shard or (0, 1)
    if workers < 1 or not 0 <= index < shards:
        raise InputError(
            "workers must be at least 1, and a shard's index from 0 to under its count"
        )
    images = list(
        data if isinstance(data, Sequence) and not isinstance(data, str) else load_dataset(data)
    )
    rows, (columns, absent) = renderings.choose(operators, scale), known_detectors.choose(detectors)
    notes = [f"not run: {problem}" for problem in absent]

    work, mine = Work(out / "work"), images[index::shards]
    if not shard:
        stated = [(i.name, i.scene, i.faces.tolist(), work.content_of(i.path)) for i in images]
        settings = {
            "version": 1,
            "data": hashlib.sha256(json.dumps(stated).encode()).hexdigest(),
            "least_range": least_range,
            "scale": scale,
            "operators": {row.name: key_of(row) for row in rows},
            "detectors": {column.name: column.settings for column in columns},
        }
        record, text = out / report.SETTINGS, report.settings_text(settings)
        is_same = record.is_file() and record.read_bytes() == text.encode()
        report.check_folder(out, findings.FILES, may_replace=overwrite or is_same)
    shapes = _checked(mine, least_range, workers)
    kept = [image for image in mine if image.name in shapes]
    if len(kept) < len(mine):
        notes.append(
            f"left out: {len(mine) - len(kept)} images of a range under {least_range:,.0f}:1"
        )
    if not (kept or shard):
        raise InputError("; ".join(["no image to run", *notes[len(absent) :]]))
    for note in notes:
        warnings.warn(note, stacklevel=2)

    # Images of one size follow each other, so that no compilation is needed twice.
    run(work, sorted(kept, key=lambda image: shapes[image.name]), rows, columns, workers)
    if shard:
        return None
    results = collect(work, kept, rows, columns)
    contents = findings.report(results, lambda image, row: work.read(image, rows[row]).crops, notes)
    report.publish(out, contents, settings, findings.FILES)
    return results
