"""JPEG photos and their gain maps, read and written."""

import math
import re
from contextlib import suppress
from itertools import islice
from typing import Any, Literal

import numpy as np
import PIL.Image

from hdrjax.colour import gain_maps, primaries, profiles
from hdrjax.colour.encodings import is_named
from hdrjax.colour.gain_maps import GainMap, Parameters
from hdrjax.colour.image import Image, Metadata
from hdrjax.colour.on_host import Codes, as_rgb, packed
from hdrjax.core.errors import InputError
from hdrjax.core.threads import on_all_cores
from hdrjax.files import bitmaps, gain_map_tags, metadata
from hdrjax.files import jpeg_segments as parts
from hdrjax.files.formats import QUALITY, as_stored, split_alpha, upright
from hdrjax.files.jpeg_segments import Jpeg
from hdrjax.files.xmp import Xmp

STRIP = 2**20
"""The pixels that one core compresses at a time. It holds 16 rows of the widest JPEG."""
MOST_IMAGES = 16
"""Phones add up to about six after the photo: depth, mattes and the gain map."""
_CREDENTIALS = (0xEB, b"JP")
"""A C2PA signature, which no longer holds once the file has changed."""
_REWRITTEN = (parts.EXIF, parts.XMP, parts.EXTENDED_XMP, parts.ISO_GAIN_MAP, parts.INDEX)
_LOCATED = re.compile(rb"GPS(Lat|[59])|8BIM\x04[\x22\x24]")
"""A position in a maker's own segment, or Photoshop's copy of the EXIF or the XMP."""


def _decode(jpeg: Jpeg) -> Codes:
    """The decoder gets no metadata, so that no fault in it can stop the picture."""
    needed = (s for s in jpeg.segments if s.marker <= parts.JFIF or s.marker == parts.ADOBE)
    with bitmaps.opened(jpeg.with_segments(needed)) as file:
        if file.mode == "RGB":
            # NumPy's memory comes in huge pages. A third of the time would go on Pillow's own.
            memory: Any = np.empty(4 * file.width * file.height, np.uint8)
            file.im = PIL.Image.frombuffer("RGBX", file.size, memory).im
        return bitmaps.samples_of(file)


def read_metadata(content: bytes) -> Metadata:
    jpeg = parts.parse(content)
    return metadata.read_metadata(jpeg.exif(), jpeg.xmp())


def read(content: bytes) -> Image:
    jpeg = parts.parse(content)
    told = metadata.read_metadata(jpeg.exif(), jpeg.xmp(), content)
    return metadata.tagged_image(_decode(jpeg), None, told, profile=jpeg.profile())


def _find_gain_map(content: bytes, photo: Jpeg) -> Jpeg | None:
    """Find it by its own tags, since editors often leave the index of images with stale offsets."""
    names = (gain_map_tags.ADOBE.encode(), gain_map_tags.APPLE_NAME, parts.ISO_GAIN_MAP[1])
    starts = re.compile(parts.START + rb"\xff[\xdb\xe0-\xef\xfe]").finditer(content, photo.end)
    for start in islice(starts, MOST_IMAGES):
        with suppress(InputError):  # a motion photo's video may only look like the start of one
            found = parts.parse(content, start.start())
            if any(name in each.body for each in found.segments for name in names):
                return found
    return None


def holds_hdr(content: bytes) -> bool:
    photo = parts.parse(content)
    is_hdr = photo.profile() and profiles.hdr_encoding(photo.profile())
    return bool(is_hdr or _find_gain_map(content, photo))


def read_gain_map(content: bytes, image: Image) -> GainMap | None:
    photo = parts.parse(content)
    if not (found := _find_gain_map(content, photo)):
        if photo.contents(parts.ISO_GAIN_MAP) or b'"GainMap"' in photo.xmp()[0]:
            raise gain_map_tags.UnusableGainMap("the gain map that it announces is missing")
        return None
    xmp, codes = Xmp(found.xmp()), upright(_decode(found), metadata.orientation_of(image.metadata))
    codes = split_alpha(codes)[0]
    if iso := found.contents(parts.ISO_GAIN_MAP):
        if not (stated := gain_map_tags.from_iso(iso[0])):
            return None
        other = None if stated[1] else profiles.encoding_of(found.profile())
        return gain_maps.standard(codes, stated[0], other.primaries if other else None)
    is_apples = gain_map_tags.APPLE_NAME in found.xmp()[0]
    return gain_map_tags.by_xmp(codes, xmp, image.metadata.exif, is_apples=is_apples)


def _compress(codes: Codes, subsampling: Literal["420", "444"]) -> Jpeg:
    """Compress strips on all cores. They decode to the same pixels as the whole would."""
    import imagecodecs

    (height, width), sampling = codes.shape[:2], subsampling if codes.ndim == 3 else None
    unit = 16 if sampling == "420" else 8  # the side of the squares that are coded together
    rows = unit * (STRIP // (unit * width))

    def strip(top: int) -> Jpeg:
        part = packed(codes[top : top + rows])
        return parts.parse(bytes(imagecodecs.jpeg8_encode(part, QUALITY, subsampling=sampling)))

    strips = on_all_cores(strip, range(0, height, rows))
    return parts.stacked(strips, height, rows // unit * math.ceil(width / unit))


def _described(photo: Image, jpeg: Jpeg, xmp: Xmp, keep_location: bool) -> list[parts.Segment]:
    is_srgb = photo.primaries == primaries.REC709 or photo.pixels.ndim == 2
    profile = b"" if is_srgb else profiles.profile_of(photo.primaries)
    exif = metadata.exif_for(photo, keep_location=keep_location)
    return parts.inserted(parts.describing(exif, xmp, profile), jpeg.segments)


def encode(photo: Image, *, keep_location: bool) -> bytes:
    """A file of 8-bit codes on sRGB's curve."""
    jpeg, xmp = _compress(photo.pixels, "420"), metadata.xmp_for(photo, keep_location=keep_location)
    return jpeg.with_segments(_described(photo, jpeg, xmp, keep_location))


def original_of(photo: Image, told: Metadata) -> Jpeg | None:
    """The JPEG that a photo was read from, if it still shows that under the metadata `told`."""
    jpeg = parts.parse(photo.metadata.jpeg)
    samples = _decode(jpeg)
    shown = metadata.tagged_image(samples, None, told, profile=jpeg.profile())
    is_converted = not np.may_share_memory(shown.pixels, samples)  # as CMYK is
    pairs = zip((shown.pixels, *shown.encoding), (photo.pixels, *photo.encoding), strict=True)
    if is_converted or not all(np.array_equal(*pair) for pair in pairs):
        return None
    if samples.ndim == 2:
        return parts.in_colour(jpeg) if is_named(photo.transfer, "srgb") else None
    return jpeg


def with_gain_map(
    photo: Image, original: Jpeg | None, codes: Codes, parameters: Parameters, keep_location: bool
) -> bytes:
    """A photo, as its `original` if there is one, followed by an upright map's `codes`."""
    xmp = metadata.xmp_for(photo, keep_location=keep_location, is_untouched=bool(original))
    turn = metadata.orientation_of(photo.metadata) if original else 1
    gain_map = _compress(as_stored(codes, turn), "444")
    tags = parts.describing(b"", gain_map_tags.to_xmp(parameters))
    tags.append(parts.segment(parts.ISO_GAIN_MAP, gain_map_tags.to_iso(parameters)))
    second = gain_map.with_segments(parts.inserted(tags, gain_map.segments))
    gain_map_tags.announce(xmp, len(second))

    if first := original:
        exif = metadata.exif_for(photo, keep_location=keep_location, is_untouched=True)
        # Browsers know Adobe RGB only by a profile.
        needs_profile = not first.profile() and photo.primaries == primaries.ADOBE_RGB
        added = parts.describing(exif, xmp, profiles.adobe_rgb_profile() if needs_profile else b"")
        kept = [each for each in first.segments if not each.is_a(*_REWRITTEN, _CREDENTIALS)]
        kept = [each for each in kept if keep_location or not _LOCATED.search(each.body)]
        segments = parts.inserted(added, kept)
    else:
        first = _compress(as_rgb(photo.pixels), "444")
        segments = _described(photo, first, xmp, keep_location)
    segments.append(parts.segment(parts.ISO_GAIN_MAP, gain_map_tags.ISO_VERSIONS))
    return parts.with_second_image(first, segments, second)
