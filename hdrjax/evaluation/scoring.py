"""Scoring one method on one pair."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes, Pixels, as_rgb, per_channel
from hdrjax.core.errors import InputError
from hdrjax.evaluation.protocol import MAY_NOT_APPLY, Aligned, Protocol
from hdrjax.reports import comparison


class Scored(NamedTuple):
    """One method's scores on one image, and the fields of its and the reference's `Panels`."""

    scores: dict[str, float]
    peak_nits: float
    panels: Sequence[str] = ()
    reference_panels: Sequence[str] = ()
    crop_stops: int = 0


def _checked_light(prediction: Image, size: tuple[int, ...]) -> Pixels:
    """A prediction as linear Rec.709 RGB, unless it has diverged or is of another size."""
    if prediction.pixels.shape[:2] != size:
        sizes = ["{1} x {0}".format(*shape) for shape in (prediction.pixels.shape, size)]
        raise InputError(f"the prediction is {sizes[0]}, but the photo is {sizes[1]}")
    finite = per_channel(np.logical_and, np.isfinite(prediction.pixels))
    if count := prediction.non_finite or np.count_nonzero(~finite):
        raise InputError(f"the prediction has NaN or infinite pixels ({count})")
    return as_rgb(np.maximum(prediction.linear(), 0))


def as_arrays(photo: Image, prediction: Image, truth: Image) -> tuple[Codes, Pixels, Pixels]:
    """All three as RGB, ready to be aligned. `truth` is linear Rec.709 already."""
    test = _checked_light(prediction, truth.pixels.shape[:2])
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
