"""Scoring one method on one clip. One gain aligns all its frames, or flicker would be hidden."""

import dataclasses
import math
from collections.abc import Iterator
from itertools import zip_longest

import jax
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.on_host import Codes, Pixels
from hdrjax.colour.transfer import decode_srgb, unit_range
from hdrjax.core.errors import InputError
from hdrjax.evaluation import scoring
from hdrjax.evaluation.clip_pairs import opened, paired_frames
from hdrjax.evaluation.methods import Predictor
from hdrjax.evaluation.protocol import Aligned, Protocol, check_absolute
from hdrjax.evaluation.references import Reference
from hdrjax.evaluation.scoring import Scored
from hdrjax.metrics import cvvdp

USUAL_METRICS = ("cvvdp", "pu21_psnr", "highlight_error")
ScoredFrame = tuple[Codes, Pixels, Pixels]


def for_clips(protocol: Protocol, *, has_own_metrics: bool) -> Protocol:
    """The same protocol, with the usual metrics of clips unless the user chose some."""
    if protocol.alignment not in ("gain", "none"):
        raise InputError(f"clips are aligned by gain or not at all, not by {protocol.alignment}")
    return protocol if has_own_metrics else dataclasses.replace(protocol, metrics=USUAL_METRICS)


def _frames(reference: Reference, method: Predictor) -> Iterator[tuple[ScoredFrame, float | None]]:
    """Each frame's arrays, and the cd/m² of a value of 1 if its prediction states that."""
    with opened(reference.item.photo) as clip:
        predictions = method.frames(reference.item, clip.images)
        for pair, prediction in zip_longest(paired_frames(reference.item), predictions):
            if pair is None or prediction is None:
                raise InputError("the prediction has not as many frames as the clip")
            yield scoring.as_arrays(pair[0], prediction, pair[1]), prediction.white_luminance


@jax.jit
def _levels(codes: Array, test: Array, reference: Array) -> Float[Array, " 4"]:
    """The gains from the reference to the photo and from the test to the reference, how much the
    frame counts, and the test's peak.
    """
    photo = unit_range(codes)
    gains = midtone_gain(photo, reference, decode_srgb(photo)), midtone_gain(photo, test, reference)
    return jax.numpy.stack([*gains, photo.mean(), test.max()])


def _scales(
    reference: Reference, method: Predictor, protocol: Protocol
) -> tuple[float, float, int]:
    """The cd/m² of a value of 1 in the prediction and in the reference; the count of frames."""
    seen = [(np.asarray(_levels(*frame)), own) for frame, own in _frames(reference, method)]
    levels, stated = np.float64([levels for levels, _ in seen]), seen[0][1]
    to_photo, to_reference = np.exp(np.average(np.log(levels[:, :2]), 0, levels[:, 2] + 1e-9))
    scale = reference.scale or REFERENCE_WHITE * float(to_photo)
    if protocol.alignment == "gain":
        return scale * float(to_reference), scale, len(seen)
    check_absolute((stated or scale) * levels[:, 3].max(), "choose an alignment")
    return stated or scale, scale, len(seen)


def score_clip(
    reference: Reference, method: Predictor, protocol: Protocol, *, drawn: bool, with_map: bool
) -> Scored:
    """ColorVideoVDP sees the clip in time; other scores are means. The middle frame is drawn.

    The method runs twice, first to find the gain, so that no clip is ever whole in memory.
    """
    own_scale, scale, count = _scales(reference, method, protocol)
    of_frames = tuple(name for name in protocol.metrics if name != "cvvdp")
    each_frame = dataclasses.replace(protocol, metrics=of_frames)
    rows: list[Scored] = []

    def aligned() -> Iterator[Aligned]:
        for n, ((codes, test, truth), _) in enumerate(_frames(reference, method)):
            images = Aligned(unit_range(codes), *jax.device_put((test * own_scale, truth * scale)))
            shown = drawn and n == count // 2
            rows.append(scoring.score(images, each_frame, drawn=shown, with_map=shown and with_map))
            yield images

    scores = {}
    if "cvvdp" in protocol.metrics:
        with opened(reference.item.photo) as clip:
            fps = float(clip.rate)
        tests, truths = _unzipped(aligned())
        scores["cvvdp"] = float(cvvdp(tests, truths, ppd=protocol.ppd, fps=fps))
    else:
        for _ in aligned():
            pass
    for name in of_frames:
        values = [row.scores[name] for row in rows if not math.isnan(row.scores[name])]
        scores[name] = float(np.mean(values)) if values else math.nan
    return rows[count // 2]._replace(
        scores={name: scores[name] for name in protocol.metrics},
        peak_nits=max(row.peak_nits for row in rows),
    )


def _unzipped(frames: Iterator[Aligned]) -> tuple[Iterator[Array], Iterator[Array]]:
    """The test frames and the references, to be read in turn. `tee` would hold dozens of them."""
    waiting: list[Array] = []

    def tests() -> Iterator[Array]:
        for images in frames:
            waiting.append(images.reference)
            yield images.test

    def references() -> Iterator[Array]:
        while waiting:
            yield waiting.pop()

    return tests(), references()
