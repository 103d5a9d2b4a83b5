"""Scoring one method on one pair, and keeping the result.

Work is filed by the content of the images and the model, and by the protocol, so a change redoes
just what it affects.
"""

import dataclasses
import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hdrjax import __version__
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes, Pixels, as_rgb
from hdrjax.core.errors import InputError
from hdrjax.evaluation.protocol import MAY_NOT_APPLY, Aligned, Protocol
from hdrjax.evaluation.references import Reference
from hdrjax.files.disk import read_text, write_text
from hdrjax.reports import comparison

VERSION = 1


class Scored(NamedTuple):
    """One method's scores on one image, and the fields of its and the reference's `Panels`."""

    scores: dict[str, float]
    peak_nits: float
    panels: Sequence[str] = ()
    reference_panels: Sequence[str] = ()
    crop_stops: int = 0


def key_of(reference: Reference, prediction: str, protocol: Protocol) -> str:
    """The name of the work on a pair, for a prediction with this fingerprint."""
    stated = [VERSION, __version__, dataclasses.asdict(protocol), reference.fingerprint, prediction]
    return hashlib.sha256(json.dumps(stated).encode()).hexdigest()[:32]


def recall(work: Path, key: str) -> Scored | None:
    """Work that is absent or damaged is simply done again."""
    try:
        return Scored(**json.loads(read_text(work / f"{key}.json")))
    except (InputError, json.JSONDecodeError):
        return None


def keep(work: Path, key: str, scored: Scored) -> None:
    """Store what `recall` gives back."""
    write_text(work / f"{key}.json", json.dumps(scored._asdict()))


def checked_light(prediction: Image, size: tuple[int, ...]) -> Pixels:
    """A prediction as linear Rec.709 RGB, unless it has diverged or is of another size."""
    if prediction.pixels.shape[:2] != size:
        sizes = ["{1} x {0}".format(*shape) for shape in (prediction.pixels.shape, size)]
        raise InputError(f"the prediction is {sizes[0]}, but the photo is {sizes[1]}")
    finite = np.isfinite(prediction.pixels)
    if count := prediction.non_finite or (not finite.all() and np.sum(~as_rgb(finite).all(-1))):
        raise InputError(f"the prediction has NaN or infinite pixels ({count})")
    return as_rgb(np.maximum(prediction.linear(), 0))


def as_arrays(photo: Image, prediction: Image, truth: Image) -> tuple[Codes, Pixels, Pixels]:
    """All three as RGB, ready to be aligned. `truth` is linear Rec.709 already."""
    test = checked_light(prediction, truth.pixels.shape[:2])
    return as_rgb(photo.srgb()), test, as_rgb(truth.pixels)


def score(images: Aligned, protocol: Protocol, *, drawn: bool, with_map: bool) -> Scored:
    """Score aligned images and, if they are to be `drawn`, draw them."""
    scores, seen = protocol.score(images, with_map=with_map)
    if any(math.isnan(x) for name, x in scores.items() if name not in MAY_NOT_APPLY):
        raise InputError("the prediction's values are too large to score")
    if not drawn:
        return Scored(scores, float(images.reference.max()))
    photo, test, reference = map(np.asarray, images)
    framing = comparison.frame(photo, reference)
    panels = comparison.draw(test, framing, reference, seen), comparison.draw(reference, framing)
    return Scored(scores, float(reference.max()), *panels, framing.crop_stops)
