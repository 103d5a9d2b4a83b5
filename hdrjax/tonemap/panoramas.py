"""Showing a 360° panorama through an operator that was made for flat images.

The sphere is cut open at a longitude that its content sets, so that turning it changes nothing.
The operator sees the strip around the cut at both ends, and the two pictures of it are blended.
Towards each pole, where a whole row is one place, what it did there differently is faded out.

NumPy images are worked on by NumPy, so that no size needs compiling.
"""

from typing import Any

import numpy as np

from hdrjax.core.shapes import AnyArray
from hdrjax.core.sphere import column_opposite
from hdrjax.core.stages import namespace
from hdrjax.core.statistics import smoothstep
from hdrjax.tonemap.exposure import FURTHEST
from hdrjax.tonemap.parts import GAMMA, LARGEST, TRACE

PROBED_ROWS = 64
"""About how many rows choose the cut."""
MARGIN = 1 / 16
"""The share of the width that is repeated at each end. The blend then spans 45°."""
CAP = 1 / 10
"""The share of the height, at each pole, over which the pinch is faded out: 18°."""
DARK = 0.02
"""Added to a displayed value before its logarithm, so that black has one."""


def _logs_around_rows(image: AnyArray) -> AnyArray:
    """Logarithms, less the mean of their row. Black is 0, and no stray value is far from it."""
    xp, lit = namespace(image), image > 1 / LARGEST
    logs = xp.log(xp.where(lit, xp.minimum(image, LARGEST), 1))
    count = xp.maximum(lit.sum(1, logs.dtype, keepdims=True), 1)
    around = xp.clip(logs - logs.sum(1, keepdims=True) / count, -FURTHEST, FURTHEST)
    centred: AnyArray = xp.where(lit, around, 0)
    return centred


def cut_of(image: AnyArray) -> Any:
    """The column opposite the brighter half of the panorama. It has no derivative."""
    rows = image[:: max(len(image) // PROBED_ROWS, 1)].astype(np.float32)
    return column_opposite(_logs_around_rows(rows).sum((0, 2)))


def opened(image: AnyArray, cut: Any, margin: int = 0) -> AnyArray:
    """The panorama from its cut round to it again, with `margin` more columns at each end."""
    width = image.shape[1]
    return image.take((np.arange(-margin, width + margin) + cut) % width, axis=1, mode="clip")


def margin_of(image: AnyArray) -> int:
    """How many columns `closed` expects at each end."""
    return min(int(np.ceil(MARGIN * image.shape[1])), image.shape[1] // 2)


def _without_pinch(picture: AnyArray, image: AnyArray) -> AnyArray:
    """Fade out the pinch in the rows of a cap, of which the first is at the pole.

    At the pole, a pixel is left to depend on its own light alone. Each row of the picture is
    fitted, in logarithms, by a line through that of the image, no steeper than the scene's own
    contrast. What the line leaves out comes from the surroundings, and is the pinch.
    """
    xp, light = namespace(picture), _logs_around_rows(image.astype(np.float32))
    light, shown = light - light.mean(1, keepdims=True), xp.log(picture + DARK)
    shown -= shown.mean(1, keepdims=True)
    slope = (light * shown).mean(1, keepdims=True) / ((light**2).mean(1, keepdims=True) + TRACE)
    pinch = shown - xp.clip(slope, 0, 1 / GAMMA) * light
    faded = smoothstep(1 - np.arange(len(picture), dtype=np.float32) / len(picture))[:, None, None]
    even = xp.clip((picture + DARK) * xp.exp(-faded * pinch) - DARK, 0, 1)
    black_kept: AnyArray = xp.where(image > 0, even, picture)
    return black_kept


def closed(picture: AnyArray, image: AnyArray, cut: Any) -> AnyArray:
    """From the picture of `opened(image, cut, margin_of(image))` to that of the panorama."""
    xp, (height, width, _), margin = namespace(picture), image.shape, margin_of(image)
    later = smoothstep((np.arange(2 * margin, dtype=np.float32) + 0.5) / max(2 * margin, 1))[
        :, None
    ]
    strip = later * picture[:, : 2 * margin] + (1 - later) * picture[:, width:]
    picture = xp.concatenate([strip, picture[:, 2 * margin : width]], 1)
    picture = opened(picture, margin - cut)
    if not (cap := int(CAP * height)):
        return picture
    north = _without_pinch(picture[:cap], image[:cap])
    south = _without_pinch(picture[::-1][:cap], image[::-1][:cap])[::-1]
    whole: AnyArray = xp.concatenate([north, picture[cap:-cap], south])
    return whole
