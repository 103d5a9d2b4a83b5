"""How wide an image's range is, and where its light sources are: the paper's Figures 3 and 4."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from hdrjax.colour.on_host import luminance_of
from hdrjax.core.errors import InputError
from hdrjax.faces.scores import Boxes, corners
from hdrjax.reports import sheets

WIDE = 32_768
"""The least dynamic range that the paper keeps."""
BLACK_SHARE = 0.001
"""The black level is the light under which this share lies, so that no dead pixel sets it."""
BINS, PANEL = 256, 384
"""The bins of the histogram, and the side of a picture of the figure."""
DARKEST_STOPS = 31
"""A face that is black counts as so far under the peak."""


class Inspection(NamedTuple):
    """An image's dynamic range, its light sources, and its histogram from 0 to its peak."""

    dynamic_range: int
    light_sources: Bool[np.ndarray, "height width"]
    histogram: Int[np.ndarray, " 256"]
    peak: float


def inspect(image: Float[np.ndarray, "height width *channels"]) -> Inspection:
    """Measure a linear image. Light sources are 32,768 times its black level or more.

    The range is the peak over the black level, which is the 0.1th percentile, so that a dead pixel
    does not set it. That is at least one count, or in floats the least value above 0.

    Example:
        >>> hdrjax.faces.inspect(np.array([[0, 0], [40, 65535]])).dynamic_range
        65535
    """
    image = np.asarray(image, np.float32)
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)) or not image.size:
        raise InputError(f"the image has shape {image.shape}; it must be one grey or RGB image")
    if not np.isfinite(image).all():
        raise InputError("the image has NaN or infinite pixels, and so has no dynamic range")
    light = np.maximum(luminance_of(image), 0)
    peak = float(light.max())
    least = 1 if np.array_equal(image, image.round()) else light.min(where=light > 0, initial=peak)
    black = float(max(np.quantile(light, BLACK_SHARE), least)) or 1
    histogram, _ = np.histogram(light, BINS, (0, peak or 1))
    sources = light >= np.float64((WIDE - 0.5) * black)  # the range is rounded, and so is this
    return Inspection(round(peak / black), sources, histogram, peak)


def darkness(
    image: Float[np.ndarray, "height width *channels"], faces: Boxes
) -> Float[np.ndarray, " faces"]:
    """How many stops the median of each box lies under the image's peak."""
    light, (near, far) = luminance_of(image), corners(faces)
    near = near.astype(int).clip(0, np.subtract(light.shape[::-1], 1))
    ends = np.hstack([near, np.maximum(np.ceil(far).astype(int), near + 1)])
    medians = np.array([np.median(light[y:bottom, x:right]) for x, y, right, bottom in ends], float)
    return 0 - np.log2(np.maximum(medians / (light.max() or 1), 2.0**-DARKEST_STOPS))


def shares(ranges: Sequence[int]) -> str:
    """How many images pass the paper's filter, and the two shares that it reports."""
    kept = [each for each in ranges if each >= WIDE]
    lines = [f"{len(kept)} of {len(ranges)} images reach {WIDE:,}:1"]
    for limit in (60_000, 65_000):
        above = sum(each > limit for each in ranges)
        of_kept = f", and {above / len(kept):.1%} of those that reach {WIDE:,}:1" if kept else ""
        lines.append(f"{above} are above {limit:,}:1: {above / len(ranges):.1%} of all{of_kept}")
    return "\n".join(lines)


def figure(image: Float[np.ndarray, "height width *channels"], seen: Inspection) -> sheets.Picture:
    """The image in log luminance, its mask and its histogram."""
    ratio = luminance_of(image) / (seen.peak or 1)
    shown = np.round(np.log2(1 + 65535 * ratio) * (255 / 16)).astype(np.uint8)
    heights = np.log1p(seen.histogram) / np.log1p(seen.histogram.max())
    bars = np.linspace(1, 0, PANEL // 2, endpoint=False)[:, None] <= heights
    panels = {
        f"{seen.dynamic_range:,}:1, in log luminance": shown,
        f"Light sources: {WIDE:,}:1 or more": seen.light_sources * np.uint8(255),
        f"Log count, from 0 to {seen.peak:.6g}": np.where(bars, 230, 50).astype(np.uint8),
    }
    fitted = [(label, sheets.fit(picture, PANEL)) for label, picture in panels.items()]
    return sheets.sheet(fitted, columns=len(fitted), narrowest=BINS)
