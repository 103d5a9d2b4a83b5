"""A global operator on video's own planes, from HDR's 10 bits to an ordinary clip's 8.

Four pixels share one colour in such a clip, so the operator runs once for them, on their mean.
Each pixel's luma then differs from that mean's as it would on the operator's curve for greys.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.primaries import mix
from hdrjax.colour.video_signals import Coding, Planes, light_of, to_ycbcr
from hdrjax.core import executor, motion, shots
from hdrjax.core.cpu import settle
from hdrjax.core.filters import take
from hdrjax.core.motion import Thumbnail
from hdrjax.core.shapes import Plane
from hdrjax.core.shots import Step
from hdrjax.tonemap import mapping
from hdrjax.tonemap.catalogue import Choice
from hdrjax.tonemap.decisions import Decision, show
from hdrjax.tonemap.exposure import Pixels
from hdrjax.tonemap.mapping import Scale
from hdrjax.tonemap.steadying import steady_decisions

REC709_MATRIX = 1
CODES, NEUTRAL = 1024, 512.0
"""Of 10 bits: how many there are, and the chroma of grey."""
BLACK = 0.005 / REFERENCE_WHITE
"""The darkest light that an HDR screen shows."""
PROBED = 2**10
"""The most pixels on which two decisions are compared."""


def _greys(luma: Plane, coding: Coding) -> list[Plane]:
    return light_of([luma, *[jnp.full_like(luma, NEUTRAL)] * 2], coding)


@partial(jax.jit, static_argnames="coding")
def _thumbnail(samples: Array, coding: Coding) -> Thumbnail:
    luma = motion.cell_means(samples, lambda codes: codes)
    return motion.describe(_greys(luma, coding)[1], black=BLACK)


@partial(jax.jit, static_argnames="coding")
def _light(codes: list[Array], coding: Coding) -> Pixels:
    return jnp.stack(light_of([plane.astype(jnp.float32) for plane in codes], coding), -1)


def _reduced(planes: Planes, coding: Coding, most: int) -> np.ndarray:
    """The light of an even grid of pixels."""
    step = int(np.ceil(np.sqrt(planes.blue.size / most)))
    luma, *chroma = planes.luma[::2, ::2], planes.blue, planes.red
    return np.asarray(_light([plane[::step, ::step] for plane in (luma, *chroma)], coding))


def _shown_codes(light: list[Plane], decision: Decision) -> list[Plane]:
    picture = show(jnp.stack([settle(plane) for plane in light], -1), decision)
    matrix, black = to_ycbcr(REC709_MATRIX, 8)
    codes = mix(matrix, [settle(plane) for plane in jnp.unstack(picture, axis=-1)])
    return [plane + zero for plane, zero in zip(codes, black, strict=True)]


@partial(jax.jit, static_argnames="coding")
def _mapped(planes: Planes, decision: Decision, coding: Coding) -> Planes:
    rows, columns = planes.blue.shape
    pairs = planes.luma.astype(jnp.int32).reshape(rows, 2, 2 * columns)
    both = (pairs[:, 0] + pairs[:, 1]).reshape(rows, columns, 2)
    sums = settle(both[..., 0] + both[..., 1])
    codes = [sums / 4, planes.blue.astype(jnp.float32), planes.red.astype(jnp.float32)]
    luma, *chroma = _shown_codes(light_of(codes, coding), decision)
    curve = settle(_shown_codes(_greys(jnp.arange(4 * CODES)[None] / 4, coding), decision)[0][0])
    tint = settle(luma - take(curve, sums % (4 * CODES)))
    luma = take(curve, 4 * (pairs % CODES)) + settle(jnp.repeat(tint, 2, axis=1))[:, None]
    results = luma.reshape(planes.luma.shape).clip(16, 235), *chroma
    return Planes(*((plane + 0.5).astype(jnp.uint8) for plane in results))


def tone_map_planes(
    frames: Iterable[Planes], coding: Coding, operator: Choice, *, scale: Scale, **options: Any
) -> Iterator[Planes]:
    """Like `tone_map_frames`. The results are in Rec.709, with its matrix."""
    scale = REFERENCE_WHITE if scale is None else scale

    def decide(planes: Planes) -> Decision:
        light = _reduced(planes, coding, executor.SMALL)
        return mapping.decide(light, operator, scale=scale, **options)

    def applied(decided: tuple[Step[Planes], Decision]) -> Planes:
        return jax.device_get(_mapped(decided[0].seen.frame, decided[1], coding))

    steps = shots.follow(frames, lambda x: _thumbnail(motion.cell_samples(x.luma, 2), coding))
    probe = partial(_reduced, coding=coding, most=PROBED)
    return executor.on_this_device(applied, steady_decisions(steps, decide, probe))
