"""A global operator on video's own planes, from HDR's 10 bits to an ordinary clip's 8.

The operator becomes look-up tables. Four pixels share one colour in such a clip, so their mean is
looked up. Each pixel's luma then differs from that mean's as it would on the curve for greys.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.colour import cubes
from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.image import scale_to_use
from hdrjax.colour.primaries import mix
from hdrjax.colour.video_signals import Coding, Planes, light_of, to_ycbcr
from hdrjax.core import executor, motion, programs, shots
from hdrjax.core.cpu import band_by_band, settle
from hdrjax.core.filters import take
from hdrjax.core.motion import Thumbnail
from hdrjax.core.shapes import Plane
from hdrjax.tonemap import mapping
from hdrjax.tonemap.catalogue import Choice, find
from hdrjax.tonemap.decisions import Decision, show
from hdrjax.tonemap.exposure import Pixels
from hdrjax.tonemap.mapping import Scale
from hdrjax.tonemap.steadying import steady_decisions

REC709_MATRIX = 1
CODES, NEUTRAL = 1024, 512.0
"""Of 10 bits: how many there are, and the chroma of grey."""
BLACK = 0.005 / REFERENCE_WHITE
"""The darkest light that an HDR screen shows."""
DECIDED_ON = executor.SMALL
"""The most pixels from which an operator takes its statistics."""
PROBED = 2**10
"""The most pixels on which two decisions are compared."""
CUBE_INTERVAL = 6
"""Colours are tabulated once in so many frames, in which they adapt by a code at most. Greys are
tabulated for each."""


def _greys(luma: Plane, coding: Coding) -> list[Plane]:
    return light_of([luma, *[jnp.full_like(luma, NEUTRAL)] * 2], coding)


@partial(programs.jit, static_argnames="coding")
def _thumbnail(samples: Array, coding: Coding) -> Thumbnail:
    luma = motion.cell_means(samples, lambda codes: codes)
    return motion.describe(_greys(luma, coding)[1], black=BLACK)


@partial(programs.jit, static_argnames="coding")
def _light(codes: list[Array], coding: Coding) -> Pixels:
    return jnp.stack(light_of([plane.astype(jnp.float32) for plane in codes], coding), -1)


def _reduced(planes: Planes, coding: Coding, most: int) -> np.ndarray:
    """The light of an even grid of pixels."""
    step = int(np.ceil(np.sqrt(planes.luma.size / most)))
    rows, columns = (np.arange(0, side, step) // 2 for side in planes.luma.shape)
    chroma = [plane[rows].take(columns, 1) for plane in planes[1:]]
    return np.asarray(_light([planes.luma[::step, ::step], *chroma], coding))


def _shown_codes(decision: Decision, light: Sequence[Plane]) -> list[Plane]:
    picture = settle(show(settle(jnp.stack(light, -1)), decision))
    matrix, black = to_ycbcr(REC709_MATRIX, 8)
    codes = mix(matrix, jnp.unstack(picture, axis=-1))
    return [plane + zero for plane, zero in zip(codes, black, strict=True)]


@programs.jit
def _cube(decision: Decision) -> cubes.Cube:
    return cubes.cube_of(partial(_shown_codes, decision))


@programs.jit
def _curve(decision: Decision) -> cubes.Curve:
    return cubes.curve_of(partial(_shown_codes, decision))


@partial(programs.jit, static_argnames="coding")
def _mapped(planes: Planes, curve: cubes.Curve, cube: cubes.Cube, *, coding: Coding) -> Planes:
    rows, columns = planes.blue.shape
    look_up = partial(cubes.look_up, curve, cube)
    greys = settle(look_up(_greys(jnp.arange(4 * CODES)[None] / 4, coding))[0][0])

    def of_rows(band: Sequence[Array]) -> list[Array]:
        pairs, blue, red = band[0].astype(jnp.int32) & (CODES - 1), *band[1:]
        both = (pairs[:, 0] + pairs[:, 1]).reshape(-1, columns, 2)
        sums = settle(both[..., 0] + both[..., 1])
        codes = [sums / 4, blue.astype(jnp.float32), red.astype(jnp.float32)]
        luma, *chroma = look_up(light_of(codes, coding))
        tint = settle(jnp.repeat(settle(luma - take(greys, sums)), 2, axis=1))
        luma = (take(greys, 4 * pairs) + tint[:, None]).clip(16, 235)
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

    def decide(planes: Planes) -> Decision:
        light = _reduced(planes, coding, planes.luma.size if needs_neighbours else DECIDED_ON)
        return mapping.decide(light, operator, scale=scale, **options)

    def tabulated() -> Iterator[tuple[Planes, cubes.Curve, cubes.Cube]]:
        steps = shots.follow(frames, lambda x: _thumbnail(motion.cell_samples(x.luma, 2), coding))
        probe = partial(_reduced, coding=coding, most=PROBED)
        for number, (step, decision) in enumerate(steady_decisions(steps, decide, probe)):
            if step.opening or number % CUBE_INTERVAL == 0:
                cube = _cube(decision)
            yield step.seen.frame, _curve(decision), cube

    return executor.on_this_device(
        lambda frame: jax.device_get(_mapped(*frame, coding=coding)), tabulated()
    )
