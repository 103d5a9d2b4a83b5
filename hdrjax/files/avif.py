"""The items of an AVIF in PQ. The codec writes only pictures, so the rest is added here."""

import struct
from typing import Any

import numpy as np

from hdrjax.colour import h273
from hdrjax.colour.gain_maps import Parameters
from hdrjax.colour.on_host import Codes, Samples, as_rgb, packed, with_depth
from hdrjax.colour.primaries import Chromaticities
from hdrjax.core.threads import cores
from hdrjax.files import gain_map_tags, heif_items
from hdrjax.files.heif_items import Heif, HeifItem, Property

BITS = 10
WHITE = 2**BITS - 1
QUALITY, SPEED = 92, 9
"""The encoder's settings, at which the median error is 0.02 stop."""
_FULL_RANGE = 0x80


def _encoded(codes: Codes, **tags: Any) -> Heif:
    import imagecodecs

    content = imagecodecs.avif_encode(
        packed(codes), QUALITY, speed=SPEED, pixelformat="yuv444", numthreads=cores(), **tags
    )
    return heif_items.parse(bytes(content))


def pq_picture(codes: Codes, light_levels: tuple[float, float], alpha: Samples | None) -> Heif:
    """A file of BT.2020 codes in PQ, with CTA-861.3's MaxCLL and MaxFALL in cd/m²."""
    if alpha is not None:
        codes = np.dstack([codes, with_depth(alpha, np.uint16) >> (16 - BITS)])
    heif = _encoded(
        codes, bitspersample=BITS, primaries=h273.BT2020, transfer=h273.PQ, matrix=h273.BT2020
    )
    levels = struct.pack(">HH", *(max(round(level), 1) for level in light_levels))
    heif.items[heif.main].properties.append(Property(b"clli", levels))
    return heif


def add_gain_map(heif: Heif, codes: Codes, parameters: Parameters, space: Chromaticities) -> None:
    """Add the map that leads down to a photo with these primaries and sRGB's curve."""
    # Chromium passes over a grey map.
    alone = _encoded(as_rgb(codes), primaries=h273.UNSPECIFIED, transfer=h273.UNSPECIFIED)
    gains = alone.items[alone.main]
    gains.is_hidden = True
    primaries = next(code for code, own in h273.PRIMARIES.items() if own == space)
    colour = struct.pack(">4s3HB", b"nclx", primaries, h273.SRGB, h273.UNSPECIFIED, _FULL_RANGE)
    photo = HeifItem(
        b"tmap",
        b"\0" + gain_map_tags.to_iso(parameters, leads_down=True),  # after the item's version
        properties=[Property(b"ispe", gains.property(b"ispe")), Property(b"colr", colour)],
        references={b"dimg": [heif.main, heif.add(gains)]},
    )
    heif.add(photo)


def add_metadata(heif: Heif, exif: bytes, xmp: bytes) -> None:
    """Describe the main image. EXIF follows the offset of its own header, which is 0."""
    about = {b"cdsc": [heif.main]}
    if exif:
        heif.add(HeifItem(b"Exif", bytes(4) + exif, references=about))
    if xmp:
        heif.add(HeifItem(b"mime", xmp, heif_items.XMP_TYPE, references=about))
