"""Following a stream of frames through its cuts, flashes and fades."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np

from hdrjax.core.cpu import aligned_empty
from hdrjax.core.errors import InputError
from hdrjax.core.motion import Thumbnail, moved_texture
from hdrjax.core.shapes import as_array

F = TypeVar("F")
CHANGE, MUCH = 0.2, 0.4
"""Only a frame that changes by the first, in stops, over the second share of it may be a cut."""
ALIKE = 0.5
"""The least correlation of two textures of one shot, as they are or once one has been moved."""
JUMP, NEARLY_ALL = 2.0, 0.8
"""The same view is another shot too, if it jumps by so many stops over this share, and stays."""
LONGEST_FLASH = 6
"""A picture that comes back within so many frames was only interrupted."""
FADING, STILL_FADING = 0.2, 0.02
"""The stops a frame by which the level moves at the dark end of a fade, and at its bright end."""
FARTHEST_AHEAD = 32
"""The most frames that are held, to see where a fade from black leads."""


class Seen(NamedTuple, Generic[F]):
    """A frame of any kind, with its thumbnail on the host."""

    frame: F
    thumbnail: Thumbnail


class Step(NamedTuple, Generic[F]):
    """One frame, and its place in its shot."""

    seen: Seen[F]
    opening: Seen[F] | None = None
    """At a cut, the frame to decide afresh from: this one, or the end of a fade from black."""
    is_passing: bool = False
    """Whether it is a flash, black, or fading in, and so tells nothing of its shot."""


def check_stream(frames: Any) -> None:
    """Refuse what is plainly not a series of frames."""
    if isinstance(frames, str | os.PathLike) or not isinstance(frames, Iterable):
        raise InputError(f"frames must be an iterable of images, not {frames!r:.60}")
    shape = tuple(getattr(frames, "shape", (0, 0, 0, 0)))
    if len(shape) < 3 or (len(shape) == 3 and shape[-1] in (1, 3, 4)):
        raise InputError(f"frames has shape {shape}, which is one image; time is the first axis")


def kept_frame(frame: Any) -> Any:
    """One frame as an array that stays as it is, though its source may fill one buffer anew."""
    array = as_array(frame, "a frame")
    if array.ndim > 3:
        raise InputError(f"a frame is one image, not an array of shape {array.shape}")
    if not isinstance(array, np.ndarray) or array.dtype.hasobject:
        return array
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def _share_changed(old: Thumbnail, new: Thumbnail, stops: float) -> float:
    is_lit = old.is_lit | new.is_lit
    changed = is_lit & (abs(new.stops - old.stops) > stops)
    return int(changed.sum()) / max(int(is_lit.sum()), 1)


def _are_alike(*textures: Any) -> bool:
    old, new = map(np.asarray, textures)
    return bool(np.mean(old * new) > ALIKE * np.sqrt(np.mean(old**2) * np.mean(new**2) + 1e-8))


def _continues(old: Thumbnail, new: Thumbnail, *, is_fading: bool = False) -> bool:
    """Whether two frames are of one shot."""
    if _share_changed(old, new, CHANGE) < MUCH:
        return True
    if not is_fading and _share_changed(old, new, JUMP) > NEARLY_ALL:
        return False
    return _are_alike(old.texture, new.texture) or _are_alike(moved_texture(old, new), new.texture)


class _Window(Generic[F]):
    """The present frame and those after it, which are drawn only when they are looked at."""

    def __init__(self, frames: Iterator[Seen[F]]) -> None:
        self._rest = frames
        self.held: deque[Seen[F]] = deque()

    def reaches(self, ahead: int) -> bool:
        """Whether the stream has a frame so far ahead. If it has, that frame is now held."""
        self.held.extend(islice(self._rest, max(ahead + 1 - len(self.held), 0)))
        return ahead < len(self.held)

    def rises_to(self, ahead: int, stops: float) -> bool:
        """Whether that frame shows the one before it again, but brighter by more than `stops`."""
        if not self.reaches(ahead):
            return False
        old, new = (self.held[at].thumbnail for at in (ahead - 1, ahead))
        return bool(new.level - old.level > stops) and _continues(old, new, is_fading=True)

    def length_of_fade_in(self) -> int:
        """How many frames on the rise ends, or 0. A lamp or a flash rises for one frame only."""
        if not (self.rises_to(1, FADING) and self.rises_to(2, FADING / 2)):
            return 0
        ends = (n for n in range(2, FARTHEST_AHEAD) if not self.rises_to(n + 1, STILL_FADING))
        return next(ends, FARTHEST_AHEAD)

    def returns_to(self, picture: Thumbnail) -> bool:
        """Whether a picture comes back so soon that the present frame is only a flash."""
        later = range(1, LONGEST_FLASH + 1)
        return any(self.reaches(n) and _continues(picture, self.held[n].thumbnail) for n in later)


def follow(frames: Iterable[F], thumbnail_of: Callable[[F], Thumbnail]) -> Iterator[Step[F]]:
    """A step for each frame."""
    window = _Window(Seen(frame, jax.device_get(thumbnail_of(frame))) for frame in frames)
    last: Thumbnail | None = None  # of the latest frame that was not passing
    trend = 0.0  # the stops by which that frame's level rose
    fade_in, was_black = 0, False  # the first counts the frames to the end of a fade from black
    while window.reaches(0):
        seen, opening = window.held[0], None
        now, is_black = seen.thumbnail, not seen.thumbnail.is_lit.any()
        is_passing = is_black
        if fade_in:
            if fade_in == FARTHEST_AHEAD and window.rises_to(fade_in, STILL_FADING):
                opening = window.held[fade_in]  # the fade is longer than could be seen
            else:
                fade_in -= 1
        elif last is None:
            opening = seen
        elif not is_black:
            # The last frames of a fade to black hold little but noise.
            is_dying = trend < -FADING and now.level < last.level
            if not (is_dying or _continues(last, now, is_fading=abs(trend) > FADING)):
                is_passing = window.returns_to(last)
                opening = None if is_passing else seen
        if opening is seen and not is_black:
            fade_in = window.length_of_fade_in()
            opening = window.held[fade_in]
        is_passing = is_passing or fade_in > 0
        if not is_passing:
            trend = 0.0 if opening or last is None else float(now.level - last.level)
            last = now
        if is_black or was_black:
            trend = np.inf  # what comes next may be fading in
        was_black = is_black
        window.held.popleft()
        yield Step(seen, opening, is_passing)
