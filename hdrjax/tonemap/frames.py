"""Tone mapping of a stream of frames."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hdrjax.colour import alpha
from hdrjax.colour.image import Image, scale_to_use
from hdrjax.core import executor, motion, programs, shots
from hdrjax.core.motion import Thumbnail
from hdrjax.core.shapes import with_channels
from hdrjax.core.shots import Step
from hdrjax.tonemap import decisions, mapping
from hdrjax.tonemap.catalogue import Choice, checked_options, find
from hdrjax.tonemap.decisions import Decision
from hdrjax.tonemap.exposure import Pixels, own_light
from hdrjax.tonemap.inputs import unpack
from hdrjax.tonemap.mapping import Scale
from hdrjax.tonemap.steadying import ToneCurve, held_to, steady_decisions

CELL_SAMPLES = 2
PROBE_STRIDE = 6


class Frame(NamedTuple):
    light: Any
    """Linear Rec.709, with an axis of channels."""
    samples: Any
    finish: Callable[[Any], Any]
    white_luminance: float | None
    is_panorama: bool


def _unpacked(frame: Any) -> Frame:
    taken = unpack(frame if isinstance(frame, Image) else shots.kept_frame(frame))
    light = with_channels(taken.light, "a frame")
    light = np.ascontiguousarray(light, np.float32) if isinstance(light, np.ndarray) else light

    def finish(picture: Any) -> Any:
        picture = picture.reshape(taken.light.shape)
        if not isinstance(frame, Image):
            return taken.finish(picture)
        # Always in sRGB, since a clip cannot change its primaries as vivid colours come and go.
        shown = Image(picture, alpha=frame.alpha, projection=frame.projection)
        return shown.replace(pixels=alpha.cleared(shown, shown.pixels), metadata=frame.metadata)

    samples = motion.cell_samples(light, CELL_SAMPLES)
    return Frame(light, samples, finish, taken.white_luminance, taken.is_panorama)


@programs.jit
def _thumbnail(samples: Pixels) -> Thumbnail:
    return motion.describe(motion.cell_means(own_light(samples), lambda light: light))


def _applied(decided: tuple[Step[Frame], Decision]) -> Any:
    step, decision = decided
    return step.seen.frame.finish(decisions.apply(step.seen.frame.light, decision))


def _applied_and_held(decided: Iterable[tuple[Step[Frame], Decision]]) -> Iterator[Any]:
    for step, decision in decided:
        if step.opening:
            (frame, thumbnail), curve = step.opening, ToneCurve.unknown()
            level, picture = thumbnail.level, decisions.apply(frame.light, decision)
            curve, _ = held_to(curve, frame.light, picture, level)
        if not (step.opening and step.opening.frame is step.seen.frame):
            frame = step.seen.frame
            later, picture = held_to(
                curve, frame.light, decisions.apply(frame.light, decision), level
            )
            curve = curve if step.is_passing else later
        yield frame.finish(picture)


def tone_map_frames(
    frames: Iterable[Any],
    operator: Choice = "mantiuk08",
    *,
    scale: Scale = None,
    panorama: bool | None = None,
    **options: Any,
) -> Iterator[Any]:
    """Tone-map a clip, with an exposure that adapts slowly and starts afresh at each cut.

    Args:
        frames: Any iterable of single images that `tone_map` takes. Only a few are held at once.
        operator: Any that `tone_map` takes. `scale`, `panorama` and `options` are as there too.

    Returns:
        An iterator of as many pictures. An `Image` gives an `Image` in sRGB.
    """
    shots.check_stream(frames)
    record, bound = find(operator)
    checked_options(record, bound | options)

    def decide(frame: Frame) -> Decision:
        own = scale_to_use(scale, frame.white_luminance)
        wraps = frame.is_panorama if panorama is None else panorama
        return mapping.decide(frame.light, operator, scale=own, panorama=wraps, **options)

    steps = shots.follow(map(_unpacked, frames), lambda frame: _thumbnail(frame.samples))
    decided = steady_decisions(steps, decide, lambda x: x.samples[::PROBE_STRIDE, ::PROBE_STRIDE])
    return (partial(executor.on_this_device, _applied) if record.decide else _applied_and_held)(
        decided
    )
