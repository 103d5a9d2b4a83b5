"""Files for HDR screens: JPEG with a gain map, and AVIF in PQ. A value of 1 is 203 cd/m²."""

import struct
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt16

from hdrjax.colour import encodings, gain_maps, gamut, h273, primaries, rendition
from hdrjax.colour.alpha import cleared
from hdrjax.colour.bt2100 import PQ, PQ_PEAK, REFERENCE_WHITE
from hdrjax.colour.image import Image
from hdrjax.colour.levels import roll_off
from hdrjax.colour.on_host import Pixels, as_rgb, per_channel, sampled, to_8_bits, with_depth
from hdrjax.core import executor, programs
from hdrjax.core.threads import both_at_once, cores
from hdrjax.files import heif_items, jpeg, metadata
from hdrjax.files.formats import JPEG_SUFFIXES
from hdrjax.files.heif_items import HeifItem, Property

SUFFIXES = (*JPEG_SUFFIXES, ".avif")
MOST_HEADROOM = float(np.log2(PQ_PEAK / REFERENCE_WHITE))
"""The stops above white that either format holds."""
AVIF_QUALITY, AVIF_SPEED = 92, 9
Tile = Float[Array, "rows columns channels"]


@programs.jit
def _rolled_off(tile: Tile, peak_and_limit: tuple[float, float]) -> Tile:
    return roll_off(tile, *peak_and_limit)


def _with_look(image: Image) -> Image:
    return image.replace(pixels=rendition.with_look_of_base(image))


def _as_shown(image: Image, space: primaries.Chromaticities, headroom: float | None) -> Pixels:
    """A linear image's light on a screen, in `space`, and black where it is hidden."""
    light = gamut.convert(image.pixels, image.primaries, space)
    light = cleared(image, light if light.ndim == 3 else np.maximum(light, 0))
    if image.white_luminance and image.white_luminance != REFERENCE_WHITE:
        light = light * np.float32(image.white_luminance / REFERENCE_WHITE)
    peak = float(light.max())
    limit = 2 ** min(MOST_HEADROOM, np.inf if headroom is None else headroom)
    if peak <= limit:
        return light
    return executor.map_pixels(_rolled_off, np.atleast_3d(light), (peak, limit)).reshape(
        light.shape
    )


def _display_space(image: Image) -> primaries.Chromaticities:
    """Primaries for 8-bit codes that phones and browsers all know."""
    return image.primaries if image.primaries == primaries.REC709 else primaries.DISPLAY_P3


def _for_compressing(photo: Image, space: primaries.Chromaticities) -> Image:
    """A photo over black, as 8-bit codes on sRGB's curve."""
    photo = photo.on_black()
    if photo.primaries == space:
        codes = to_8_bits(encodings.with_srgb_curve(photo.pixels, photo.transfer, np.uint8))
    else:
        light = encodings.decode(photo.pixels, photo.encoding)
        codes = encodings.encode(gamut.convert(light, photo.primaries, space), np.uint8)
    return Image(codes, space)


def gain_map_jpeg(image: Image, headroom: float | None, *, keep_location: bool) -> bytes:
    """With no `base`, the photo is the image, clipped."""
    image, base = image.straight(), image.base
    original, image = both_at_once(
        lambda: jpeg.original_of(base, image.metadata) if base and image.alpha is None else None,
        lambda: _with_look(image),
    )
    space = base.primaries if base and original else _display_space(base or image)
    hdr = image.replace(pixels=_as_shown(image, space, headroom)).on_black().pixels
    if base is None:
        photo = Image(encodings.encode(hdr, np.uint8), space)
    else:
        photo = base if original else _for_compressing(base.replace(alpha=image.alpha), space)
    if base and base.gain_map and base.gain_map.capacity > 0 and headroom is None:
        capacity = base.gain_map.capacity  # so the photo looks as it did on every screen
    else:
        capacity = gain_maps.capacity_for(hdr)
    light = encodings.table_of(photo.transfer, np.uint8)
    codes, parameters = gain_maps.measure(hdr, photo.pixels, light, capacity)
    photo = photo.replace(metadata=image.metadata, projection=image.projection)
    return jpeg.with_gain_map(photo, original, codes, parameters, keep_location)


@programs.jit
def _pq_codes(light: Tile, to_nits: Float[Array, "3 3"]) -> UInt16[Array, "rows columns 3"]:
    nits = sum(light[..., min(at, light.shape[-1] - 1), None] * to_nits[:, at] for at in range(3))
    return jnp.round(1023 * PQ().encode(jnp.clip(nits, 0, PQ_PEAK))).astype(jnp.uint16)


def _light_levels(light: Pixels, to_nits: primaries.Matrix, peak_code: int) -> Property:
    """The cd/m² of the brightest channel, at its most and on average (CTA-861.3)."""
    most = float(PQ().decode(np.array(max(peak_code, 1) / 1023)))
    mean = per_channel(np.maximum, as_rgb(sampled(light, 2**18)) @ to_nits.T).mean()
    levels = (max(round(level), 1) for level in (most, min(float(mean), most)))
    return Property(b"clli", struct.pack(">HH", *levels))


def pq_avif(image: Image, headroom: float | None, *, keep_location: bool) -> bytes:
    import imagecodecs

    image = image.straight()
    is_inside = image.primaries in (primaries.REC709, primaries.DISPLAY_P3)
    space = image.primaries if is_inside and image.pixels.min() >= 0 else primaries.REC2020
    light = _as_shown(_with_look(image), space, headroom)
    to_nits = REFERENCE_WHITE * primaries.conversion(space, primaries.REC2020).astype(np.float32)
    codes = executor.map_pixels(_pq_codes, np.atleast_3d(light), to_nits)
    levels = _light_levels(light, to_nits, int(codes.max()))
    if image.alpha is not None:
        codes = np.dstack([codes, with_depth(image.alpha, np.uint16) >> 6])
    tags: dict[str, Any] = {"primaries": h273.BT2020, "transfer": h273.PQ, "matrix": h273.BT2020}
    encoded = imagecodecs.avif_encode(
        codes,
        AVIF_QUALITY,
        speed=AVIF_SPEED,
        bitspersample=10,
        pixelformat="yuv444",
        numthreads=cores(),
        **tags,
    )
    heif = heif_items.parse(bytes(encoded))
    heif.items[heif.main].properties.append(levels)
    exif = metadata.exif_for(image, keep_location=keep_location)
    xmp = metadata.xmp_for(image, keep_location=keep_location).packet()
    for item in (
        HeifItem(b"Exif", exif and bytes(4) + exif),
        HeifItem(b"mime", xmp, heif_items.XMP_TYPE),
    ):
        if item.data:
            item.references[b"cdsc"] = [heif.main]
            heif.items[max(heif.items) + 1] = item
    return heif_items.assemble(heif)
