"""Tone mapping of a stream of frames."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hdrjax.colour import alpha
from hdrjax.colour.image import Image, scale_to_use
from hdrjax.core import motion, programs, shots
from hdrjax.core.devices import on_this_device
from hdrjax.core.motion import Thumbnail
from hdrjax.core.shapes import with_channels
from hdrjax.core.shots import Step
from hdrjax.tonemap import decisions, mapping
from hdrjax.tonemap.catalogue import Choice, checked_options, find
from hdrjax.tonemap.decisions import Decision
from hdrjax.tonemap.exposure import Pixels, own_light
from hdrjax.tonemap.inputs import unpack
from hdrjax.tonemap.mapping import Scale
from hdrjax.tonemap.steadying import CELL_SAMPLES, ToneCurve, held_to, steady_decisions

PROBE_STRIDE = 6
"""Two decisions are compared on every so many of a frame's samples, each way."""


class Frame(NamedTuple):
    """A frame that is ready for an operator."""

    light: Any
    """Linear Rec.709, with an axis of channels."""
    samples: Any
    """Those of its thumbnail."""
    finish: Callable[[Any], Any]
    """From its picture to what the user gets."""
    white_luminance: float | None
    is_panorama: bool


def _unpacked(frame: Any, panorama: bool | None) -> Frame:
    taken = unpack(frame if isinstance(frame, Image) else shots.kept_frame(frame), panorama)
    light = with_channels(taken.light, "a frame")
    light = np.ascontiguousarray(light, np.float32) if isinstance(light, np.ndarray) else light

    def finish(picture: Any) -> Any:
        picture = picture.reshape(taken.light.shape)
        if not isinstance(frame, Image):
            return taken.finish(picture)
        # Always in sRGB, since a clip cannot change its primaries as vivid colours come and go.
        projection: Any = "equirectangular" if taken.is_panorama else None
        shown = Image(picture, alpha=frame.alpha, projection=projection)
        return shown.replace(pixels=alpha.cleared(shown, shown.pixels), metadata=frame.metadata)

    samples = motion.cell_samples(light, CELL_SAMPLES)
    return Frame(light, samples, finish, taken.white_luminance, taken.is_panorama)


@programs.jit
def _thumbnail(samples: Pixels) -> Thumbnail:
    return motion.describe(motion.cell_means(own_light(samples)))


def _applied(decided: tuple[Step[Frame], Decision]) -> Any:
    step, decision = decided
    return step.seen.frame.finish(decisions.apply(step.seen.frame.light, decision))


def _applied_and_held(decided: Iterable[tuple[Step[Frame], Decision]]) -> Iterator[Any]:
    """A local operator's pictures, each held to the tone curve of those before it in its shot."""
    for (seen, opening, is_passing), decision in decided:
        light = seen.frame.light
        picture = decisions.apply(light, decision)
        if opening:
            level, first = opening.thumbnail.level, opening.frame.light
            shown = picture if first is light else decisions.apply(first, decision)
            curve, _ = held_to(ToneCurve.unknown(), first, shown, level)
        if opening is not seen:
            later, picture = held_to(curve, light, picture, level)
            curve = curve if is_passing else later
        yield seen.frame.finish(picture)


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

    Example:
        >>> hdr = np.float32([[1, 10], [100, 10_000]])
        >>> [picture.shape for picture in hdrjax.tone_map_frames([hdr, 2 * hdr], "reinhard")]
        [(2, 2), (2, 2)]
    """
    shots.check_stream(frames)
    record, bound = find(operator)
    checked_options(record, bound | options)

    def decide(frame: Frame) -> Decision:
        own = scale_to_use(scale, frame.white_luminance)
        wraps = frame.is_panorama
        return mapping.decide(frame.light, operator, scale=own, panorama=wraps, **options)

    unpacked = (_unpacked(frame, panorama) for frame in frames)
    steps = shots.follow(unpacked, lambda frame: _thumbnail(frame.samples))
    decided = steady_decisions(steps, decide, lambda x: x.samples[::PROBE_STRIDE, ::PROBE_STRIDE])
    if record.decide is None:
        return _applied_and_held(decided)
    return on_this_device(_applied, decided)
