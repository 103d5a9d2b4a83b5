"""The methods and pairs of one evaluation, and the work that is left to do on them.

Work is filed by the content of the images and the model, and by the protocol, so a change redoes
just what it affects.
"""

import dataclasses
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from tqdm.auto import tqdm

from hdrjax import __version__
from hdrjax.colour.image import Image
from hdrjax.core.devices import over_devices
from hdrjax.core.errors import InputError
from hdrjax.core.threads import cores
from hdrjax.evaluation import scoring
from hdrjax.evaluation.clip_pairs import is_clip
from hdrjax.evaluation.clip_scoring import score_clip
from hdrjax.evaluation.estimates import Row
from hdrjax.evaluation.methods import Predictor
from hdrjax.evaluation.protocol import METRICS, Protocol
from hdrjax.evaluation.references import Reference, read_photo_and_truth
from hdrjax.evaluation.scoring import Scored
from hdrjax.files import stored_work
from hdrjax.reports.comparison import Panels

VERSION = 1
"""Of the files of work."""
PIXELS_AT_ONCE = 2**24
"""Pairs are scored side by side up to so many pixels in all, which takes about 4 GB."""


class Trial:
    """Scores are kept in the folder `work`, if there is one, as soon as they are known."""

    def __init__(
        self,
        references: Sequence[Reference],
        methods: Mapping[str, Predictor],
        protocol: Protocol,
        work: Path | None,
    ) -> None:
        self.references, self.methods = references, methods
        self.protocol, self.work = protocol, work
        self.keys: dict[tuple[str, str], str] = {}
        settings = VERSION, __version__, dataclasses.asdict(protocol)
        for reference in references if work else ():
            for name, method in methods.items():
                try:
                    fingerprint = method.fingerprint(reference.item)
                except InputError:
                    continue  # predicting will say why
                key = stored_work.name_for(settings, reference.fingerprint, fingerprint)
                self.keys[reference.name, name] = key

    def stored(self, image: str, method: str) -> Scored | None:
        """What is kept of a method's work on an image."""
        key = self.keys.get((image, method))
        return stored_work.recall(self.work / f"{key}.json", Scored) if self.work and key else None

    def _score(
        self,
        reference: Reference,
        name: str,
        read: Callable[[], tuple[Image, Image]],
        with_map: bool,
    ) -> Scored | str:
        """A method's scores, or else its problem."""
        known = self.stored(reference.name, name)
        if known and (Panels(*known.panels).visibility or not with_map):
            return known
        method, drawing = self.methods[name], {"drawn": bool(self.work), "with_map": with_map}
        pair = None if is_clip(reference.item) else read()
        try:
            if pair is None:
                scored = score_clip(reference, method, self.protocol, **drawing)
            else:
                prediction = method.predict(reference.item, pair[0])
                arrays = scoring.as_arrays(pair[0], prediction, pair[1])
                images = self.protocol.align(*arrays, reference.scale, prediction.white_luminance)
                scored = scoring.score(images, self.protocol, **drawing)
        except InputError as error:
            return str(error)
        if self.work and (key := self.keys.get((reference.name, name))):
            stored_work.keep(self.work / f"{key}.json", scored)
        return scored

    def _rows(self, reference: Reference, scene: int, *, is_in_figure: bool) -> list[Row]:
        """Visibility is mapped if HDR-VDP-3 runs anyway, or if the figure shows the image."""
        read = cache(lambda: read_photo_and_truth(reference.item))
        wanted = is_in_figure or "hdrvdp3" in self.protocol.metrics
        with_map = bool(self.work) and wanted and min(reference.size) >= METRICS["hdrvdp3"].smallest
        outcomes = {name: self._score(reference, name, read, with_map) for name in self.methods}
        return [
            Row(reference.name, scene, name, math.nan, {}, outcome)
            if isinstance(outcome, str)
            else Row(reference.name, scene, name, outcome.peak_nits, outcome.scores)
            for name, outcome in outcomes.items()
        ]

    def run(self, scenes: Sequence[int], figure: Collection[str]) -> list[Row]:
        """A row for each pair and method. Only the pairs in hand are in memory."""

        def rows_of(index: int) -> list[Row]:
            reference = self.references[index]
            return self._rows(reference, scenes[index], is_in_figure=reference.name in figure)

        # Images of one size follow each other, so that an accelerator compiles none twice.
        order = sorted(range(len(scenes)), key=lambda index: self.references[index].size)
        largest = max(math.prod(reference.size) for reference in self.references)
        workers = min(max(PIXELS_AT_ONCE // largest, 1), cores())
        has_function = any(method.is_function for method in self.methods.values())
        one_by_one = has_function or is_clip(self.references[0].item)
        done = map(rows_of, order) if one_by_one else over_devices(rows_of, order, workers)
        progress = tqdm(done, total=len(order), unit="image", disable=None)
        rows = dict(zip(order, progress, strict=True))
        return [row for index in sorted(rows) for row in rows[index]]
