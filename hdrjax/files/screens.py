"""Files for HDR screens: JPEG with a gain map, and AVIF in PQ. A value of 1 is 203 cd/m².

Both hold the same gain map. The JPEG's leads up from the photo, and the AVIF's down to it.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt16

from hdrjax.colour import encodings, gain_maps, gamut, primaries, rendition
from hdrjax.colour.bt2100 import PQ, PQ_PEAK, REFERENCE_WHITE
from hdrjax.colour.gain_maps import Parameters
from hdrjax.colour.image import Image
from hdrjax.colour.levels import roll_off
from hdrjax.colour.on_host import (
    Codes,
    Pixels,
    as_rgb,
    beside,
    by_rows,
    display,
    even_grid,
    extremes,
    look_up,
    per_channel,
    sampled,
    to_8_bits,
    with_depth,
)
from hdrjax.colour.primaries import DISPLAY_P3, REC709, REC2020, Chromaticities
from hdrjax.core import executor, programs
from hdrjax.core.threads import both_at_once
from hdrjax.files import avif, heif_items, jpeg, metadata
from hdrjax.files.formats import JPEG_SUFFIXES

SUFFIXES = (*JPEG_SUFFIXES, ".avif")
MOST_HEADROOM = float(np.log2(PQ_PEAK / REFERENCE_WHITE))
"""The stops above white that either format holds."""
SAMPLE = 2**18
"""So many pixels give an image's mean, and the level of its highlights."""
Shown = Callable[[Any], Pixels]
"""From a NumPy index of an image's pixels to their light. It saves making a whole image of that."""


def _as_shown(image: Image, space: Chromaticities, headroom: float | None) -> Shown:
    """A linear image's light on a screen: with its photo's look, in `space`, within the `headroom`,
    and black where it is hidden.
    """
    base, response = image.base, image.response
    look = None if base is None or response is None else rendition.look_of(base, response)
    scale = (image.white_luminance or REFERENCE_WHITE) / REFERENCE_WHITE
    limit = 2 ** min(MOST_HEADROOM, np.inf if headroom is None else headroom)
    lowest, highest = extremes(image.pixels)

    def unlimited(part: Any) -> Pixels:
        light = image.pixels[part]
        if base and look is not None:
            light = rendition.with_look(light, look_up(look, base.pixels[part]))
        if lowest < 0 or space != image.primaries:
            light = gamut.convert(light, image.primaries, space).clip(0, np.inf)
        if image.alpha is not None:
            light = light * beside(image.alpha[part] > 0, light)
        return light if scale == 1 else light * np.float32(scale)

    # Finding the peak takes a pass of its own, which a bound on it usually saves.
    most_gain = np.abs(primaries.conversion(image.primaries, space)).sum(1).max() * scale
    most_gain *= 1 if look is None else look.max()
    if most_gain * (max(highest, -lowest) + rendition.BLACK) <= limit:
        return unlimited
    axes = tuple(range(1, image.pixels.ndim))
    peaks = by_rows(lambda rows: unlimited(rows).max(axes), *image.pixels.shape[:2])
    if (peak := float(peaks.max())) <= limit:
        return unlimited

    def rolled_off(part: Any) -> Pixels:
        light = unlimited(part)
        return roll_off(np.atleast_3d(light), peak, limit).reshape(light.shape)

    return rolled_off


def _over_black(image: Image, shown: Shown) -> Shown:
    if (alpha := image.alpha) is None:
        return shown
    return lambda part: (light := shown(part)) * beside(with_depth(alpha[part], np.float32), light)


def _photo_for(image: Image, headroom: float | None) -> Image:
    """What an ordinary screen shows: the `base`, or else the image, clipped. It is laid over black,
    as 8-bit codes on sRGB's curve, in primaries that phones and browsers all know.
    """
    space = REC709 if (image.base or image).primaries == REC709 else DISPLAY_P3
    if image.base is None:
        shown = _over_black(image, _as_shown(image, space, headroom))
        return Image(by_rows(lambda rows: display(shown(rows)), *image.pixels.shape[:2]), space)
    photo = image.base.replace(alpha=image.alpha).on_black()
    if photo.primaries == space:
        codes = to_8_bits(encodings.with_srgb_curve(photo.pixels, photo.transfer, np.uint8))
    else:
        light = encodings.decode(photo.pixels, photo.encoding)
        codes = encodings.encode(gamut.convert(light, photo.primaries, space), np.uint8)
    return Image(codes, space)


def _gain_map(image: Image, photo: Image, headroom: float | None) -> tuple[Codes, Parameters]:
    """The map from a photo to the image as it is shown."""
    shown = _over_black(image, _as_shown(image, photo.primaries, headroom))
    own = image.base.gain_map if image.base else None
    if own and own.capacity > 0 and headroom is None:
        capacity = own.capacity  # so the photo looks as it did on every screen
    else:
        capacity = gain_maps.capacity_for(shown(even_grid(image.pixels, SAMPLE)))
    light = encodings.table_of(photo.transfer, photo.pixels.dtype)
    return gain_maps.measure(shown, photo.pixels, light, capacity)


def gain_map_jpeg(image: Image, headroom: float | None, *, keep_location: bool) -> bytes:
    """A JPEG of a linear image. If its `base` is still the picture of a JPEG, that is kept."""
    image, base, original = image.straight(), image.base, None
    if base and base.metadata.jpeg and image.alpha is None:
        photo = base
        original, gain_map = both_at_once(
            lambda: jpeg.original_of(base, image.metadata), lambda: _gain_map(image, base, headroom)
        )
    if not original:
        photo = _photo_for(image, headroom)
        gain_map = _gain_map(image, photo, headroom)
    photo = photo.replace(metadata=image.metadata, projection=image.projection)
    return jpeg.with_gain_map(photo, original, *gain_map, keep_location)


@programs.jit
def _pq_codes(
    light: Float[Array, "rows columns channels"], to_nits: Float[Array, "3 3"]
) -> UInt16[Array, "rows columns 3"]:
    nits = sum(light[..., min(at, light.shape[-1] - 1), None] * to_nits[:, at] for at in range(3))
    return jnp.round(avif.WHITE * PQ().encode(jnp.clip(nits, 0, PQ_PEAK))).astype(jnp.uint16)


def _in_pq(image: Image, headroom: float | None) -> tuple[Codes, tuple[float, float]]:
    """BT.2020 codes, and the cd/m² of each pixel's brightest channel at its most and on average."""
    is_inside = image.primaries in (REC709, DISPLAY_P3) and extremes(image.pixels)[0] >= 0
    space = image.primaries if is_inside else REC2020
    light = by_rows(_as_shown(image, space, headroom), *image.pixels.shape[:2])
    to_nits = REFERENCE_WHITE * primaries.conversion(space, REC2020).astype(np.float32)
    codes = executor.map_pixels(_pq_codes, np.atleast_3d(light), to_nits)
    most = float(PQ().decode(np.array(max(codes.max(), 1) / avif.WHITE)))
    mean = float(per_channel(np.maximum, as_rgb(sampled(light, SAMPLE)) @ to_nits.T).mean())
    return codes, (most, min(mean, most))


def pq_avif(image: Image, headroom: float | None, *, keep_location: bool) -> bytes:
    """An AVIF of a linear image. Without its gain map, viewers would dim white to fit a lamp."""
    image = image.straight()
    heif = avif.pq_picture(*_in_pq(image, headroom), image.alpha)
    photo = _photo_for(image, headroom)
    avif.add_gain_map(heif, *_gain_map(image, photo, headroom), photo.primaries)
    xmp = metadata.xmp_for(image, keep_location=keep_location).packet()
    avif.add_metadata(heif, metadata.exif_for(image, keep_location=keep_location), xmp)
    return heif_items.assemble(heif)
