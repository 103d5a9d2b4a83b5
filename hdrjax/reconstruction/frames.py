"""Reconstruction of a clip: a filter on decisions, so that neither highlights nor shadows flicker.

The networks see a few key frames. Between them the gain moves with the picture and drifts towards
the latest decision. Where clipped areas change in a way that motion does not explain, the networks
run at once, and their gain is taken as it is.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.transfer import unit_range
from hdrjax.core import motion, programs, shots
from hdrjax.core.devices import on_this_device
from hdrjax.core.motion import Cells, Places, Thumbnail
from hdrjax.core.statistics import power, ramp
from hdrjax.reconstruction.default.full_size import GainDecision
from hdrjax.reconstruction.inputs import Input
from hdrjax.reconstruction.model import Decision, Photo, apply_decision
from hdrjax.reconstruction.panorama import moving_sun
from hdrjax.reconstruction.panorama.full_size import LightDecision

KEY_INTERVAL = 12
"""The most frames from one key frame to the next."""
GAIN_RATE, CURVE_RATE = 0.15, 0.05
"""The share of the way to the latest decision that each goes in a frame."""
CURVE_STEP = 0.005
"""The most stops that any code moves in a frame. A camera has one curve for all of a shot."""
CELL_SAMPLES = 4
"""The pixels along a side of each cell of a thumbnail."""
WHITE, BLACK, GAMMA = 0.955, 8 / 255, 2.2
"""For thumbnails: the signals that count as clipped and as black, and the curve to light."""
SPECK = 0.03
"""A smaller clipped share of a cell's surroundings comes and goes with noise."""
GLINT = 0.16
"""That share around one clipped cell. If no more than this goes out, it waits for a key frame, as
glints on water or leaves would else call for one in every frame."""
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
Gridded = GainDecision | LightDecision
"""The decisions that have a `gain` on a grid, which covers their `picture`."""


class Track(NamedTuple):
    """What is kept of the latest key frame. Both decisions have its places."""

    wanted: Gridded
    """What the networks made of it."""
    shown: Gridded
    """What is applied, on its way to `wanted`."""
    thumbnail: Thumbnail


@programs.jit
def _thumbnail(samples: Photo) -> Thumbnail:
    signal = unit_range(samples)
    light = power(motion.cell_means(signal).clip(0, 1), GAMMA)
    return motion.describe(light, black=BLACK**GAMMA, clipped=motion.cell_means(signal > WHITE))


def _thumbnail_of(taken: Input) -> Thumbnail:
    return _thumbnail(motion.cell_samples(taken.codes, CELL_SAMPLES))


def _with_gain(decision: Gridded, gain: Gain) -> Gridded:
    if isinstance(decision, GainDecision):
        return decision.replace(gain=gain)
    glow, lamps = jnp.split(gain, 2, -1)
    return decision.replace(glow=glow, lamps=lamps)


def _at_cells(planes: Array, decision: Gridded) -> tuple[Places, Array]:
    """The places of a decision's cells, and the values there of planes that cover the frame."""
    start, stop = decision.picture.T[..., None, None]
    places = start + (stop - start) * motion.middles(*decision.gain.shape[:2])
    return places, motion.read(planes, places, wraps=isinstance(decision, LightDecision))


def _moved(old: Gridded, sources: Places, onto: Gridded) -> Gridded:
    """A key frame's decision as it lies in a later frame, on the grid of `onto`."""
    flow, wraps = sources - IN_PLACE, isinstance(old, LightDecision)
    places, shifts = _at_cells(flow, onto)
    start, stop = old.picture.T[..., None, None]
    within = (places + shifts - start) / (stop - start)
    gain = jnp.moveaxis(motion.read(jnp.moveaxis(old.gain, -1, 0), within, wraps=wraps), 0, -1)
    moved = _with_gain(onto, gain).replace(curve=old.curve)
    if isinstance(moved, LightDecision) and isinstance(old, LightDecision):
        return moving_sun.moved(moved, old, flow)
    return moved


@partial(programs.jit, static_argnames="wraps")
def _compared(key: Thumbnail, now: Thumbnail, *, wraps: bool) -> tuple[Places, Cells, Array]:
    """Where each cell lay; from 0 to 1, how far its clipping has changed since; and whether that
    calls for a key frame.
    """
    sources = motion.find_sources(key, now, wraps=wraps)
    old, new = motion.read(key.clipped[None], sources, wraps=wraps)[0], now.clipped
    novelty = ramp(abs(new - old) / (new + old + SPECK), NEW_SHARE)
    is_marginal = motion.SIDE * np.minimum(IN_PLACE, 1 - IN_PLACE) < MARGIN
    is_moving = motion.SIDE * abs(sources - IN_PLACE).mean((1, 2), keepdims=True) > STILL
    may_wait = (is_marginal & is_moving).any(0) | ((new < old) & (old < GLINT))
    return sources, novelty, ((novelty > 0.5) & ~may_wait).any()


@programs.jit
def _rekeyed(
    track: Track, wanted: Gridded, now: Thumbnail, sources: Places, novelty: Cells
) -> Track:
    """The track of a new key frame. What is shown stays as it was, except where it is new."""
    novelty = jnp.clip(novelty + NEW_REACH * motion.blur(novelty, NEW_REACH), 0, 1)
    shown, share = _moved(track.shown, sources, wanted), _at_cells(novelty[None], wanted)[1]
    shown = _with_gain(shown, shown.gain + share[0, ..., None] * (wanted.gain - shown.gain))
    if isinstance(shown, LightDecision) and isinstance(wanted, LightDecision):
        shown = moving_sun.renewed(shown, wanted, novelty)
    return Track(wanted, shown, now)


@programs.jit
def _advanced(track: Track, sources: Places) -> tuple[Gridded, Gridded]:
    """What is shown one frame later: in the key frame's places, and in those of that frame."""
    wanted, shown, _ = track
    change = wanted.curve - shown.curve
    stops = abs(change) / (np.log(2) * jnp.minimum(wanted.curve, shown.curve) + 1e-9)
    curve = shown.curve + jnp.minimum(CURVE_RATE, CURVE_STEP / (stops.max() + 1e-9)) * change
    shown = _with_gain(shown, shown.gain + GAIN_RATE * (wanted.gain - shown.gain))
    shown = shown.replace(curve=curve)
    if isinstance(shown, LightDecision) and isinstance(wanted, LightDecision):
        shown = moving_sun.drifted(shown, wanted, GAIN_RATE)
    return shown, _moved(shown, sources, shown)


def steady_decisions(
    frames: Iterable[Input], decide: Callable[[Input], Any]
) -> Iterator[tuple[Input, Decision]]:
    """Each frame with its decision. The paper's models have no gain, and decide on every frame."""
    track: Track | None = None
    age = 0
    for (frame, now), opening, is_passing in shots.follow(frames, _thumbnail_of):
        if opening:
            first, track, age = decide(opening.frame), None, 0
            channels = opening.frame.codes.shape[-1]
            if isinstance(first, Gridded):
                track = Track(first, first, opening.thumbnail)
            if opening.frame is frame:
                yield frame, first
                continue
        if track is None:
            yield frame, decide(frame)
        elif is_passing or frame.codes.shape[-1] != channels:  # a grey frame may be stored as grey
            yield frame, decide(frame).replace(curve=track.shown.curve)
        else:
            wraps = isinstance(track.shown, LightDecision)
            sources, novelty, is_urgent = _compared(track.thumbnail, now, wraps=wraps)
            if (age := age + 1) >= KEY_INTERVAL or is_urgent:
                track = _rekeyed(track, decide(frame), now, sources, novelty)
                sources, age = IN_PLACE, 0
            shown, decision = _advanced(track, sources)
            track = track._replace(shown=shown)
            yield frame, decision


def _applied(decided: tuple[Input, Decision]) -> Any:
    taken, decision = decided
    return taken.finish(apply_decision(taken.codes, decision), decision.curves())


def reconstruct_stream(
    frames: Iterable[Input], decide: Callable[[Input], Decision]
) -> Iterator[Any]:
    """The light of each frame. The next is decided on while one is applied."""
    return on_this_device(_applied, steady_decisions(frames, decide))
