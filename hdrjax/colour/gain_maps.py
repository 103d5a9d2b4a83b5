"""Gain maps: how much brighter each pixel of a photo is on an HDR screen (ISO 21496-1)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hdrjax.colour import h273
from hdrjax.colour.on_host import (
    Codes,
    Pixels,
    Table,
    as_rgb,
    beside,
    by_rows,
    in_bands,
    look_up,
    per_channel,
    resized,
    white_of,
)
from hdrjax.colour.primaries import Chromaticities

Channels = Float[np.ndarray, " channels"]
"""One value for all channels, or three."""
OFFSET = 1 / 64
"""Ultra HDR's default. It is added to both images, so that the gain of black is defined."""
MOST_STOPS = 32
"""No sound file has more. With this limit, no gain overflows."""
HIGHLIGHT = 1.05
"""Light over this needs an HDR screen."""
LAMP_SHARE = 0.01
"""Lights that cover less of an image are allowed to clip on a screen that cannot reach them."""
TICKS_A_STOP = 2048
"""Until their range is known, gains are kept as 16-bit integers, which so hold 16 stops."""


class Parameters(NamedTuple):
    """How ISO 21496-1, Ultra HDR and Adobe turn a map's codes into gains.

    `low` and `high` are the stops of the first and the last code. `capacity` is the stops of
    headroom at which a screen applies the whole gain.
    """

    low: Channels
    high: Channels
    gamma: Channels
    base_offset: Channels
    hdr_offset: Channels
    capacity: float

    def are_sound(self) -> bool:
        sizes = all(np.size(x) in (1, 3) and (np.abs(x) <= MOST_STOPS).all() for x in self)
        return sizes and bool((self.gamma > 0).all())


class GainMap(NamedTuple):
    """A photo's gain map: HDR = (photo + base_offset) x 2 ** stops[codes] - hdr_offset."""

    codes: Codes
    """Upright, and of any size."""
    stops: Table
    base_offset: Channels
    hdr_offset: Channels
    capacity: float
    primaries: Chromaticities | None = None
    """Those in which the gain applies, if they are not the photo's."""

    def ceiling(self) -> Channels:
        """The most light that the photo and its map can hold."""
        return (1 + self.base_offset) * np.exp2(self.stops.max(0)) - self.hdr_offset

    def apply(self, photo: Pixels) -> Pixels:
        """The HDR image of a photo's linear light."""
        stops = in_bands(lambda codes: look_up(self.stops, codes), self.codes)
        if stops.shape[:2] != photo.shape[:2]:
            stops = resized(stops, *photo.shape[:2])
        below, above = (x.astype(np.float32) for x in (self.base_offset, self.hdr_offset))
        if stops.ndim == 3 or below.size + above.size > 2:
            photo = as_rgb(photo)

        def band(light: Pixels, own: Pixels) -> Pixels:
            return np.maximum((light + below) * beside(np.exp2(own), light) - above, 0)

        return in_bands(band, photo, stops)


def _shared(values: np.ndarray) -> np.ndarray:
    """One channel in place of three equal ones."""
    return values[..., :1] if (values == values[..., :1]).all() else values


def _signal(codes: Codes) -> Table:
    return np.linspace(0, 1, white_of(codes.dtype) + 1)[:, None]


def standard(codes: Codes, parameters: Parameters, space: Chromaticities | None = None) -> GainMap:
    low, high, gamma, below, above, capacity = parameters
    stops = (low + (high - low) * _signal(codes) ** (1 / gamma)).astype(np.float32)
    return GainMap(codes, _shared(stops), _shared(below), _shared(above), capacity, space)


def apple(codes: Codes, headroom: float) -> GainMap:
    """Apple's map is the share of the `headroom` that a pixel gets, on BT.709's curve."""
    stops = np.log2(1 + (headroom - 1) * h273.undo_bt709(_signal(codes))).astype(np.float32)
    return GainMap(codes, stops, np.zeros(1), np.zeros(1), float(np.log2(headroom)))


def apple_headroom(tag_33: float, tag_48: float) -> float:
    """From two tags of the maker note, by Apple's "Applying Apple HDR effect to your photos"."""
    if tag_33 < 1:
        stops = 1.8 - 20 * tag_48 if tag_48 <= 0.01 else 1.601 - 0.101 * tag_48
    else:
        stops = 3.0 - 70 * tag_48 if tag_48 <= 0.01 else 2.303 - 0.303 * tag_48
    return float(2 ** np.clip(stops, 0, MOST_STOPS))


def capacity_for(hdr: Pixels) -> float:
    """The stops of an image's highlights, its small lamps aside. A sample of the image will do.

    A screen with less headroom than this dims every gain, so a lamp must not set it.
    """
    levels = per_channel(np.maximum, hdr)
    highlights = levels[levels > HIGHLIGHT]
    if not highlights.size:
        return float(np.log2(HIGHLIGHT))
    lamps = min(LAMP_SHARE * levels.size / highlights.size, 0.5)
    level = np.quantile(highlights, 1 - lamps, method="lower")
    # Where a lamp is nearly all of the highlights, its faint glow must not set the capacity either.
    return float(np.log2(max(level, min(highlights.max(), 2))))


def measure(
    hdr: Callable[[slice], Pixels], photo: Codes, light: Table, capacity: float
) -> tuple[Codes, Parameters]:
    """The 8-bit map that takes a `photo`, whose codes stand for `light`, to an HDR image.

    `hdr` gives that image's rows, so that it is never whole in memory. It must be within PQ's peak.
    """
    lifted = light + np.float32(OFFSET)

    def ticks_of(rows: slice) -> np.ndarray:
        above, below = hdr(rows) + OFFSET, look_up(lifted, photo[rows])
        gains = beside(above, below) / beside(below, above)
        return (np.log2(gains) * TICKS_A_STOP).astype(np.int16)

    ticks = by_rows(ticks_of, *photo.shape[:2])
    low = min(int(ticks.min()) / TICKS_A_STOP, 0)
    high = max(int(ticks.max()) / TICKS_A_STOP, math.log2(HIGHLIGHT))
    # A whole code stands for no gain, so what is not raised stays exactly as it is.
    zero = min(math.ceil(255 * -low / (high - low) - 0.5), 254)
    step = max(high / (255 - zero), -low / (zero + 0.5))
    slope = np.float32(1 / (step * TICKS_A_STOP))
    codes = in_bands(lambda part: (part * slope + (zero + 0.5)).astype(np.uint8), ticks)
    first, last, gamma, offset = np.array([[-zero * step], [(255 - zero) * step], [1], [OFFSET]])
    return codes, Parameters(first, last, gamma, offset, offset, capacity)
