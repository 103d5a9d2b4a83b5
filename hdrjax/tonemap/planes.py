"""A global operator on video's own planes, from HDR's 10 bits to an ordinary clip's 8.

In such a clip each block of four pixels has one colour, so the operator is applied to the block's
mean. Each pixel's luma then differs from that of the mean as it would if the block were grey.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.image import scale_to_use
from hdrjax.colour.primaries import LUMINANCE_WEIGHTS, mix
from hdrjax.colour.video_signals import (
    BT709_MATRIX,
    NARROW_BLACK,
    NARROW_LUMA,
    Coding,
    Planes,
    light_of,
    to_ycbcr,
)
from hdrjax.core import motion, programs, shots
from hdrjax.core.cpu import band_by_band, settle
from hdrjax.core.devices import on_this_device
from hdrjax.core.filters import take
from hdrjax.core.motion import Thumbnail
from hdrjax.core.shapes import Plane
from hdrjax.core.shots import Step
from hdrjax.tonemap import mapping
from hdrjax.tonemap.catalogue import Choice, find
from hdrjax.tonemap.decisions import Decision, show
from hdrjax.tonemap.exposure import Pixels
from hdrjax.tonemap.mapping import Scale
from hdrjax.tonemap.steadying import CELL_SAMPLES, steady_decisions

CODES, NEUTRAL = 1024, 512.0
"""Of 10 bits: how many there are, and the chroma of grey."""
BLACK = 0.005 / REFERENCE_WHITE
"""The darkest light that an HDR screen shows."""
DECIDED_ON = 2**16
"""The most pixels from which an operator takes its statistics."""
PROBED = 2**10
"""The most pixels on which two decisions are compared."""


def _as_grey(luma: Plane) -> list[Plane]:
    return [luma, *[jnp.full_like(luma, NEUTRAL)] * 2]


@partial(programs.jit, static_argnames="coding")
def _thumbnail(samples: Array, coding: Coding) -> Thumbnail:
    _, green, _ = light_of(_as_grey(motion.cell_means(samples)), coding)
    return motion.describe(green, black=BLACK)


@partial(programs.jit, static_argnames=("coding", "most"))
def _sampled_light(planes: Planes, coding: Coding, most: int | None) -> Pixels:
    """The light of an even grid of about `most` pixels, or with None, the luminance of all."""
    step = 1 if most is None else math.ceil(math.sqrt(planes.luma.size / most))

    def light(codes: list[Array]) -> Pixels:
        rgb = light_of([plane.astype(jnp.float32) for plane in codes], coding)
        return jnp.stack(rgb if most else mix([LUMINANCE_WEIGHTS], rgb), -1)

    whole = [planes.luma, *(plane.repeat(2, 0).repeat(2, 1) for plane in planes[1:])]
    return band_by_band(light, [plane[::step, ::step] for plane in whole])


def _shown_codes(codes: list[Plane], coding: Coding, decision: Decision) -> list[Plane]:
    """From the Y', Cb and Cr of HDR to those of its picture, not yet rounded."""
    # Mapping over pixels keeps each channel in a plane of its own, which lets a CPU vectorise.
    each_pixel: Any = jax.vmap(lambda rgb: show(rgb[None, None], decision)[0, 0], 1, 1)
    picture = settle(each_pixel(settle(jnp.stack(light_of(codes, coding)).reshape(3, -1))))
    matrix, black = to_ycbcr(BT709_MATRIX, 8)
    shown = mix(matrix, list(picture.reshape(3, *codes[0].shape)))
    return [plane + zero for plane, zero in zip(shown, black, strict=True)]


@partial(programs.jit, static_argnames="coding")
def _mapped(planes: Planes, decision: Decision, coding: Coding) -> Planes:
    rows, columns = planes.blue.shape
    shown = partial(_shown_codes, coding=coding, decision=decision)
    # The picture's luma for each sum that the lumas of a grey block can have.
    greys = settle(shown(_as_grey(jnp.arange(4 * CODES)[None] / 4))[0][0])

    def of_rows(band: Sequence[Array]) -> list[Array]:
        pairs, blue, red = band[0].astype(jnp.int32) & (CODES - 1), *band[1:]
        both = (pairs[:, 0] + pairs[:, 1]).reshape(-1, columns, 2)
        sums = settle(both[..., 0] + both[..., 1])
        luma, *chroma = shown([sums / 4, blue.astype(jnp.float32), red.astype(jnp.float32)])
        over_grey = settle(jnp.repeat(settle(luma - take(greys, sums)), 2, axis=1))
        luma = take(greys, 4 * pairs) + over_grey[:, None]
        luma = luma.clip(NARROW_BLACK, NARROW_BLACK + NARROW_LUMA)
        return [(plane + 0.5).astype(jnp.uint8) for plane in (luma, *chroma)]

    luma, *chroma = band_by_band(of_rows, [planes.luma.reshape(rows, 2, -1), *planes[1:]])
    return Planes(luma.reshape(planes.luma.shape), *chroma)


def tone_map_planes(
    frames: Iterable[Planes], coding: Coding, operator: Choice, *, scale: Scale, **options: Any
) -> Iterator[Planes]:
    """Like `tone_map_frames`. The results are in Rec.709, with its matrix."""
    scale = scale_to_use(scale, REFERENCE_WHITE)
    # Contrasts between neighbours depend on the pixels' size, so they need the whole frame.
    needs_neighbours = find(operator)[0].surroundings is not None

    def thumbnail(planes: Planes) -> Thumbnail:
        return _thumbnail(motion.cell_samples(planes.luma, CELL_SAMPLES), coding)

    def decide(planes: Planes) -> Decision:
        light = _sampled_light(planes, coding, None if needs_neighbours else DECIDED_ON)
        return mapping.decide(np.asarray(light), operator, scale=scale, **options)

    def mapped(decided: tuple[Step[Planes], Decision]) -> Planes:
        step, decision = decided
        return Planes._make(jax.device_get(_mapped(step.seen.frame, decision, coding)))

    probe = partial(_sampled_light, coding=coding, most=PROBED)
    decided = steady_decisions(shots.follow(frames, thumbnail), decide, probe)
    return on_this_device(mapped, decided)
