"""Telling a 360° panorama from an ordinary picture by its pixels."""

import numpy as np
from jaxtyping import Float

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Samples, resized

SMALLEST = 32
"""Under this height there is too little to judge by."""
POINTS = 128
"""Lines are compared at so many points, which evens out noise and compression."""
APART = 1 / 16
"""As a share of the width: columns so far to either side of the edge show different things."""
LEAST_CHANGE = 0.02
"""Such columns differ, and each edge varies, by at least this logarithm. A frame or a plain
backdrop joins too, but that tells nothing."""
MOST_SEAM, MOST_SEAM_AND_POLES = 0.65, 0.95
"""The limits of the seam, and of its sum with the poles. Both are near 0 in a panorama and near 1
otherwise. The seam is how much the edges differ, over how much columns that are apart do. The poles
are the detail in the top or bottom row, each one point of a sphere, over that in other rows."""
FLAT_POLES, DOUBTFUL_POLES = 0.002, 0.6
"""Poles under the first may as well be a letterbox's bars, and so count as the second."""


def _logs(line: Samples, floor: float) -> Float[np.ndarray, " points"]:
    """The logarithm of a row's or a column's grey. `floor` is added, so that black has one."""
    grey = line.reshape(len(line), -1).mean(1, np.float32, keepdims=True)
    return np.log(np.maximum(resized(grey, POINTS, 1)[:, 0], 0) + floor)


def looks_like_panorama(image: Image) -> bool:
    """Whether it is twice as wide as high, with edges that join, and a pole above and below."""
    pixels = image.pixels
    height, width = pixels.shape[:2]
    if abs(width - 2 * height) > 1 or height < SMALLEST:
        return False
    rows = pixels[height // 4 : 3 * height // 4 : height // 16]
    typical = rows.mean(dtype=np.float64) if image.is_photo else np.median(np.abs(rows))
    floor, step = float(typical) / 4 + 1e-30, round(APART * width)
    left, right, after, before = (_logs(pixels[:, x], floor) for x in (0, -1, step, -1 - step))
    change = np.abs(after - before).mean()
    top, bottom, *others = (
        np.abs(np.diff(_logs(row, floor))).mean() for row in (pixels[0], pixels[-1], *rows)
    )
    seam = np.abs(left - right).mean() / (change + 1e-9)
    poles = max(top, bottom) / (np.mean(others) + 1e-9)
    poles = DOUBTFUL_POLES if poles < FLAT_POLES else poles
    is_telling = min(change, left.std(), right.std()) > LEAST_CHANGE
    return bool(is_telling and seam < MOST_SEAM and seam + poles < MOST_SEAM_AND_POLES)


def recognised(image: Image) -> Image:
    """The image, tagged as a panorama if it looks like one."""
    return image.replace(projection="equirectangular") if looks_like_panorama(image) else image
