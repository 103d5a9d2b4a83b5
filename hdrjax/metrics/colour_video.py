"""ColorVideoVDP 0.5.7 (Mantiuk, Hanji, Ashraf, Asano and Chapiro, 2024), for images and clips."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.primaries import mix
from hdrjax.core.batches import run_whole
from hdrjax.core.errors import InputError
from hdrjax.core.shapes import Plane, Scalar, as_array
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.metrics.colour_video_bands import OFFSET, Opponents, frame_error, soft_power
from hdrjax.metrics.pairs import (
    Scores,
    as_absolute_pair,
    as_floats,
    as_pair,
    check_shapes,
    infinite_to_nan,
    run_formula,
)
from hdrjax.metrics.vision import checked_ppd

TO_OPPONENT = np.array(
    [
        [0.23320121, 0.72883079, 0.08899587],
        [0.12762077, -0.08706809, -0.03677739],
        [-0.21482251, -0.62625369, 0.85140333],
    ]
)
"""From Rec.709 to luminance, red-green and yellow-violet (DKL, around D65)."""
BLACK = 0.005
"""The cd/m² at which the authors' display model holds each of R, G and B."""
SUSTAINED = ((5.79336, 1.3314), (14.1255, 1.1196), (6.63661, 0.947901))
TRANSIENT, TRANSIENT_HERTZ = (0.12314, 0.1898), 5
"""Each temporal filter's width and exponent, and the frequency at which the last one peaks."""
MEMORY_SECONDS = 0.25
"""How far back those filters reach."""
STILL_GAIN = 0.57791829
"""What an image's error counts for, beside that of a clip."""
JOD_GAIN, JOD_EXPONENT, JOD_KNEE = 0.04395694, 0.93020427, 0.1
"""Of the power that turns an error into JOD. Under the knee it is a straight line."""
SMALLEST, HIGHEST_FPS = 4, 1000
"""The least side that has a band, and the rate past which too many frames would be held."""


def _opponent_planes(image: Array) -> list[Plane]:
    shown = jnp.maximum(infinite_to_nan(as_floats(image)), BLACK)
    return mix(TO_OPPONENT, jnp.unstack(jnp.broadcast_to(shown, (*image.shape[:2], 3)), axis=-1))


def _opponent(*pair: Array) -> Opponents:
    test, reference = (in_tiles(_opponent_planes, (image,), channels_last=True) for image in pair)
    planes: Array = namespace(*pair).stack([*test, *reference])
    return planes.reshape(2, 3, *planes.shape[1:])


def _jod(error: Array) -> Array:
    kneed: Array = namespace(error).maximum(error, JOD_KNEE)
    return 10 - JOD_GAIN * error * kneed ** (JOD_EXPONENT - 1)


def _of_still(test: Array, reference: Array, *, ppd: float) -> Scalar:
    return _jod(STILL_GAIN * frame_error(_opponent(test, reference), ppd))


def _temporal_taps(fps: float) -> Float[np.ndarray, "frames 4"]:
    reach = math.ceil(MEMORY_SECONDS * fps / 2)
    hertz, (width, exponent) = np.linspace(0, fps / 2, reach + 1), TRANSIENT
    gains = [np.exp(-(hertz**own_exponent) / own_width) for own_width, own_exponent in SUSTAINED]
    gains.append(np.exp(-((hertz**exponent - TRANSIENT_HERTZ**exponent) ** 2) / width))
    return np.fft.fftshift(np.fft.irfft(gains, 2 * reach + 1), 1).T.astype(np.float32)


def _squared_error(
    newest: Opponents, earlier: Sequence[Opponents], *, ppd: float, fps: float
) -> Scalar:
    weighted = list(zip(_temporal_taps(fps)[..., None, None], [*earlier, newest], strict=True))
    sustained = sum(tap[:3] * frame for tap, frame in weighted)
    transient = sum(tap[3] * frame[:, :1] for tap, frame in weighted)
    error = frame_error(jnp.concatenate([sustained, transient], 1), ppd)
    return error * (error + 2 * OFFSET)


def _pooled(total: Array, count: int | Array) -> Scalar:
    return _jod(soft_power(total / count, 0.5))


def _of_clip(test: Array, reference: Array, *, ppd: float, fps: float) -> Scalar:
    """One loop on the device. For a gradient, each frame's pyramid is made again, not kept."""
    if len(test) == 1:
        return _of_still(test[0], reference[0], ppd=ppd)

    @jax.checkpoint
    def step(
        earlier: list[Opponents], frames: tuple[Array, Array]
    ) -> tuple[list[Opponents], Scalar]:
        recent = [*earlier, _opponent(*frames)]
        return recent[1:], _squared_error(recent[-1], earlier, ppd=ppd, fps=fps)

    start = [_opponent(test[0], reference[0])] * (len(_temporal_taps(fps)) - 1)
    return _pooled(jax.lax.scan(step, start, (test, reference))[1].sum(), len(test))


def _paired_frames(test: Iterable[Any], reference: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    shape = None
    for frames in itertools.zip_longest(test, reference):
        if any(frame is None for frame in frames):
            raise InputError("the clips differ in length")
        pair = as_pair(*frames, SMALLEST)
        if pair[0].shape != (shape := shape or pair[0].shape):
            raise InputError(f"a clip's frames differ in shape: {shape}, then {pair[0].shape}")
        yield pair


def _of_stream(pairs: Iterator[tuple[Any, Any]], ppd: float, fps: float) -> Scores:
    """A frame at a time, holding only those that the temporal filters reach."""
    opening = list(itertools.islice(pairs, 2))
    if not opening:
        raise InputError("the clips have no frames")
    if len(opening) == 1:
        return run_formula(_of_still, opening[0], ppd=ppd)
    axes, length = max(opening[0][0].ndim - 3, 0), len(_temporal_taps(fps)) - 1
    earlier: deque[Opponents] = deque(maxlen=length)
    total, count = jnp.zeros(()), 0
    for pair in itertools.chain(opening, pairs):
        newest = run_whole(_opponent, pair)
        earlier.extend([newest] * (length - len(earlier)))
        batched = (newest, tuple(earlier))
        error = run_whole(_squared_error, batched, batch_axes=axes, ppd=ppd, fps=fps)
        # Waiting for the frame before keeps the queue of work, and so its memory, from growing.
        total, count = jax.block_until_ready(total) + error, count + 1
        earlier.append(newest)
    return run_whole(_pooled, (total,), (count,), batch_axes=axes)


def cvvdp(
    test: ArrayLike | Iterable[ArrayLike],
    reference: ArrayLike | Iterable[ArrayLike],
    *,
    ppd: float = 30,
    fps: float | None = None,
) -> Scores:
    """ColorVideoVDP's quality in just objectionable differences: 10 for identical images.

    It judges colour and flicker. Values under 0.005 cd/m² count as that, and have no gradient.

    `JOD = 10 - 0.044 E^0.93`, where `E` pools the visible differences: by their RMS over pixels
    and frames, and by the 4-norm over bands and channels. Under `E = 0.1` it is a straight line.

    Args:
        test: Linear Rec.709 or grey, in cd/m², as it reaches the eye.
        reference: The same.
        ppd: The pixels in a degree of view.
        fps: Frames a second. With it the first axis is time, or the clips are any iterables of
            frames, of which a quarter of a second is held at once.

    Example:
        >>> grey = np.full((4, 4, 3), 100.0)  # in cd/m²
        >>> round(float(hdrjax.metrics.cvvdp(grey * [1.2, 1, 0.8], grey)), 2)
        9.36
    """
    ppd = checked_ppd(ppd)
    if fps is None:
        return run_formula(_of_still, as_absolute_pair(test, reference, SMALLEST), ppd=ppd)
    if not 0 < fps <= HIGHEST_FPS:
        raise InputError(f"fps must be above 0 and at most {HIGHEST_FPS}, not {fps}")
    clips: list[Any] = [test, reference]
    if all(hasattr(clip, "shape") or not isinstance(clip, Iterable) for clip in clips):
        clips = [as_array(clip, "a clip") for clip in clips]
        if clips[0].shape[:1] != clips[1].shape[:1]:
            raise InputError("the clips differ in length")
        check_shapes(clips[0].shape[1:], clips[1].shape[1:], SMALLEST)
        if len(clips[0]) and any(isinstance(clip, jax.Array) for clip in clips):
            axes = max(clips[0].ndim - 4, 0)
            batched = tuple(jnp.moveaxis(clip, 0, axes) if axes else clip for clip in clips)
            return run_whole(_of_clip, batched, batch_axes=axes, ppd=ppd, fps=float(fps))
    return _of_stream(_paired_frames(*clips), ppd, float(fps))
