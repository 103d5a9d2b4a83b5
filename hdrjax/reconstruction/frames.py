"""Reconstruction of a clip: a filter on decisions, so that neither highlights nor shadows flicker.

The networks see a few key frames. Between them the gain moves with the picture and drifts towards
the latest decision. Where clipped areas change in a way that motion does not explain, the networks
run at once, and their gain is taken as it is.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.transfer import ResponseCurve, unit_range
from hdrjax.core import executor, motion, programs, shots
from hdrjax.core.motion import Cells, Places, Thumbnail
from hdrjax.core.statistics import power, ramp
from hdrjax.reconstruction.default.full_size import GainDecision
from hdrjax.reconstruction.inputs import Input
from hdrjax.reconstruction.model import Decision, Photo, apply_decision

KEY_INTERVAL = 12
"""The most frames from one key frame to the next."""
GAIN_RATE, CURVE_RATE = 0.15, 0.05
"""The share of the way to the latest decision that each goes in a frame."""
CURVE_STEP = 0.005
"""The most stops that any code moves in a frame. A camera has one curve for all of a shot."""
CELL_SAMPLES = 4
WHITE, BLACK, GAMMA = 0.955, 8 / 255, 2.2
"""For thumbnails: the signals that count as clipped and as black, and the curve to light."""
SPECK = 0.03
"""A smaller clipped share of a cell's surroundings comes and goes with noise."""
NEW_SHARE = (0.35, 0.65)
"""The change in clipping, over both shares together, between which an area comes to be new."""
NEW_REACH = 4.0
"""In cells. A lamp whose outline is new is new this far inside too."""
MARGIN, STILL = 3, 0.25
"""In cells. Within the first of a frame's edge, things come and go once the picture has moved by
the second on average. They wait for a key frame until they are further in."""
IN_PLACE: Any = motion.middles(motion.SIDE, motion.SIDE)
"""The sources of cells that have not moved."""
Gain = Float[Array, "rows columns channels"]


class Track(NamedTuple):
    """What is kept of the latest key frame."""

    decision: GainDecision
    excess: Gain
    """The stops by which the gain that is shown is still above that decision's."""
    curve: ResponseCurve
    """The one that is shown."""
    thumbnail: Thumbnail


@programs.jit
def _thumbnail(samples: Photo) -> Thumbnail:
    signal = motion.cell_means(samples, unit_range).clip(0, 1)
    clipped = motion.cell_means(samples, lambda codes: unit_range(codes) > WHITE)
    return motion.describe(power(signal, GAMMA), black=BLACK**GAMMA, clipped=clipped)


def _thumbnail_of(taken: Input) -> Thumbnail:
    return _thumbnail(motion.cell_samples(taken.codes, CELL_SAMPLES))


def _places_of(decision: GainDecision) -> Places:
    start, stop = decision.picture.T[..., None, None]
    return start + (stop - start) * motion.middles(*decision.gain.shape[:2])


def _shown_gain(track: Track, sources: Places, places: Places) -> Gain:
    """The key frame's gain at `places` of a later frame."""
    places += motion.read(sources - motion.middles(*sources.shape[1:]), places)
    start, stop = track.decision.picture.T[..., None, None]
    planes = jnp.moveaxis(track.decision.gain + track.excess, -1, 0)
    return jnp.moveaxis(motion.read(planes, (places - start) / (stop - start)), 0, -1)


@programs.jit
def _compared(key: Thumbnail, now: Thumbnail) -> tuple[Places, Cells, Array]:
    """Where each cell lay; from 0 to 1, how far its clipping has changed since; and whether that
    calls for a key frame.
    """
    sources = motion.find_sources(key, now)
    old, new = motion.read(key.clipped[None], sources)[0], now.clipped
    novelty = ramp(abs(new - old) / (new + old + SPECK), NEW_SHARE)
    is_marginal = motion.SIDE * np.minimum(IN_PLACE, 1 - IN_PLACE) < MARGIN
    is_moving = motion.SIDE * abs(sources - IN_PLACE).mean((1, 2), keepdims=True) > STILL
    may_wait = (is_marginal & is_moving).any(0)
    return sources, novelty, ((novelty > 0.5) & ~may_wait).any()


@programs.jit
def _rekeyed(
    track: Track, decision: GainDecision, now: Thumbnail, sources: Places, novelty: Cells
) -> Track:
    places = _places_of(decision)
    novelty = jnp.clip(novelty + NEW_REACH * motion.blur(novelty, NEW_REACH), 0, 1)
    kept = 1 - motion.read(novelty[None], places)[0, ..., None]
    excess = kept * (_shown_gain(track, sources, places) - decision.gain)
    return Track(decision, excess, track.curve, now)


@programs.jit
def _advanced(track: Track, sources: Places) -> tuple[Track, GainDecision]:
    """One frame later, and the decision for that frame."""
    shown, wanted = track.curve, track.decision.curve
    stops = abs(wanted - shown) / (np.log(2) * jnp.minimum(wanted, shown) + 1e-9)
    curve = shown + jnp.minimum(CURVE_RATE, CURVE_STEP / (stops.max() + 1e-9)) * (wanted - shown)
    track = track._replace(excess=(1 - GAIN_RATE) * track.excess, curve=curve)
    gain = _shown_gain(track, sources, _places_of(track.decision))
    return track, track.decision.replace(curve=curve, gain=gain)


def steady_decisions(
    frames: Iterable[Input], decide: Callable[[Photo], Any]
) -> Iterator[tuple[Input, Decision]]:
    """Each frame with its decision. Those of the paper's models have no gain, and stay apart."""
    track: Track | None = None
    age = 0
    for (frame, now), opening, is_passing in shots.follow(frames, _thumbnail_of):
        if opening:
            first, track, age = decide(opening.frame.codes), None, 0
            if isinstance(first, GainDecision):
                track = Track(first, jnp.zeros_like(first.gain), first.curve, opening.thumbnail)
            if opening.frame is frame:
                yield frame, first
                continue
        if track is None:
            yield frame, decide(frame.codes)
        elif is_passing:
            yield frame, decide(frame.codes).replace(curve=track.curve)
        else:
            sources, novelty, is_urgent = _compared(track.thumbnail, now)
            if (age := age + 1) >= KEY_INTERVAL or is_urgent:
                track = _rekeyed(track, decide(frame.codes), now, sources, novelty)
                sources, age = IN_PLACE, 0
            track, decision = _advanced(track, sources)
            yield frame, decision


def _applied(decided: tuple[Input, Decision]) -> Any:
    taken, decision = decided
    return taken.finish(apply_decision(taken.codes, decision), decision.curves())


def reconstruct_stream(
    frames: Iterable[Input], decide: Callable[[Photo], Decision]
) -> Iterator[Any]:
    """The light of each frame. The next is decided on while one is applied."""
    return executor.on_this_device(_applied, steady_decisions(frames, decide))
