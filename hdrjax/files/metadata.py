"""What EXIF and XMP say of an image that is read, and what they may say of one that is written."""

import dataclasses
import re
from typing import Literal

from hdrjax.colour import primaries, profiles
from hdrjax.colour.encodings import Encoding, power_law
from hdrjax.colour.image import Image, Metadata
from hdrjax.colour.on_host import Samples
from hdrjax.files import exif as tags
from hdrjax.files import xmp as names
from hdrjax.files.exif import Exif
from hdrjax.files.formats import upright
from hdrjax.files.xmp import Xmp

ADOBE_RGB = Encoding(primaries.ADOBE_RGB, power_law(563 / 256))
_UNCALIBRATED = 0xFFFF
_LOCATION = re.compile(r"^gps|latitude|longt?itude|(absolute|relative)altitude", re.IGNORECASE)
_LEFT_BEHIND = re.compile(
    r"hdr-gain-map|HDRGainMap|photos/1\.0/container|/camera/ (Motion|MicroVideo)|HasExtendedXMP"
)
"""The properties that describe what followed the picture in its file, by namespace and name."""


def orientation_of(metadata: Metadata) -> int:
    """How the stored pixels are turned, from 1 to 8: by EXIF, or else by XMP."""
    exif = Exif(metadata.exif)
    if stated := exif.pointer(exif.main, tags.ORIENTATION):
        return stated
    packets = (packet for packet in metadata.xmp[:1] if b"Orientation" in packet)
    stated_in_xmp = "".join(Xmp(packets).values(names.TIFF, "Orientation"))
    return int(stated_in_xmp) if re.fullmatch("[1-8]", stated_in_xmp) else 1


def read_metadata(block: bytes, packets: tuple[bytes, ...], jpeg: bytes = b"") -> Metadata:
    """The record of an EXIF block and XMP packets. A shutter speed is in APEX's stops."""
    exif = Exif(block)
    time, f_number, iso, shutter_speed = (
        exif.number(exif.details, tag) or exif.number(exif.main, tag)
        for tag in (tags.EXPOSURE_TIME, tags.F_NUMBER, tags.ISO, tags.SHUTTER_SPEED)
    )
    if not time and shutter_speed is not None and abs(shutter_speed) < 32:
        time = 2**-shutter_speed
    maker, camera = (exif.text(exif.main, tag) for tag in (tags.MAKE, tags.MODEL))
    kept = tuple(packet for packet in packets if packet)
    return Metadata(maker, camera, time, f_number, iso, bytes(exif.block), kept, jpeg)


def is_adobe_rgb(metadata: Metadata) -> bool:
    """A camera set to Adobe RGB says so by DCF's "option file" mark, and embeds no profile."""
    exif = Exif(metadata.exif)
    space = exif.number(exif.details, tags.COLOUR_SPACE)
    index = exif.text(exif.pointer(exif.details, tags.INTEROPERABILITY), tags.INDEX)
    return space == 2 or (index == "R03" and space != 1)


def projection_of(metadata: Metadata) -> Literal["equirectangular"] | None:
    """What Google's photo sphere properties say. A part of a sphere does not count."""
    xmp = Xmp(packet for packet in metadata.xmp[:1] if names.PANORAMA.encode() in packet)
    kind, is_whole = xmp.values(names.PANORAMA, "ProjectionType"), True
    for side in ("Width", "Height"):
        part, whole = (
            xmp.values(names.PANORAMA, f"{area}{side}Pixels")
            for area in ("CroppedAreaImage", "FullPano")
        )
        is_whole &= not part or not whole or part == whole
    return "equirectangular" if kind == ["equirectangular"] and is_whole else None


def _is_of_panorama(namespace: str, _: str) -> bool:
    return namespace == names.PANORAMA


def without_projection(image: Image) -> Image:
    """The image as an ordinary picture, which its XMP no longer calls a whole panorama."""
    metadata = image.metadata
    if projection_of(metadata):
        xmp = Xmp(metadata.xmp)
        xmp.remove(_is_of_panorama)
        metadata = dataclasses.replace(metadata, xmp=(xmp.packet(),))
    return image.replace(projection=None, metadata=metadata)


def tagged_image(
    samples: Samples,
    alpha: Samples | None,
    metadata: Metadata,
    *,
    profile: bytes | None,
    orientation: int | None = None,
    stated: Encoding | None = None,
    usual: Encoding | None = None,
) -> Image:
    """An upright `Image` of a file's samples. The `orientation` is by default the metadata's.

    Its encoding is the first that there is of: the `stated` one, the `profile`'s, EXIF's Adobe RGB,
    the format's `usual` one, and sRGB.
    """
    orientation = orientation_of(metadata) if orientation is None else orientation
    samples, encoding = (samples, stated) if stated else profiles.interpret(samples, profile)
    encoding = encoding or (ADOBE_RGB if is_adobe_rgb(metadata) else usual or Encoding())
    return Image(
        upright(samples, orientation),
        *encoding,
        alpha=None if alpha is None else upright(alpha, orientation),
        projection=projection_of(metadata),
        metadata=metadata,
    )


def _make_upright(exif: Exif, height: int, width: int, *, is_srgb: bool) -> None:
    """Make EXIF true of a picture that has been turned, and given a profile unless it is sRGB."""
    is_turned = exif.pointer(exif.main, tags.ORIENTATION) > 1
    if is_turned or exif.pointer(exif.details, tags.PIXEL_WIDTH) not in (0, width):
        exif.remove_thumbnail()
    for directory, tag, value in (
        (exif.main, tags.ORIENTATION, 1),
        (exif.main, tags.WIDTH, width),
        (exif.main, tags.HEIGHT, height),
        (exif.details, tags.PIXEL_WIDTH, width),
        (exif.details, tags.PIXEL_HEIGHT, height),
        (exif.details, tags.COLOUR_SPACE, 1 if is_srgb else _UNCALIBRATED),
    ):
        if value:
            exif.change(directory, tag, value)
    exif.change(exif.pointer(exif.details, tags.INTEROPERABILITY), tags.INDEX, b"R98")


def upright_exif(metadata: Metadata) -> bytes:
    """EXIF for a photo in sRGB whose pixels are not at hand, so that its own size tags turn."""
    exif = Exif(metadata.exif)
    height, width = (
        exif.pointer(exif.details, detail) or exif.pointer(exif.main, tag)
        for detail, tag in ((tags.PIXEL_HEIGHT, tags.HEIGHT), (tags.PIXEL_WIDTH, tags.WIDTH))
    )
    size = (width, height) if orientation_of(metadata) in (5, 6, 7, 8) else (height, width)
    _make_upright(exif, *size, is_srgb=True)
    return tags.PREFIX + exif.block if exif.block else b""


def exif_for(image: Image, *, keep_location: bool, is_untouched: bool = False) -> bytes:
    """An image's EXIF, true of a file that holds its pixels upright, or else `is_untouched`."""
    exif, (height, width) = Exif(image.metadata.exif), image.pixels.shape[:2]
    if not keep_location:
        exif.remove_location()
    if not is_untouched:
        is_srgb = image.primaries == primaries.REC709 and image.is_photo
        _make_upright(exif, height, width, is_srgb=is_srgb)
    return bytes(exif.block)


def xmp_for(image: Image, *, keep_location: bool, is_untouched: bool = False) -> Xmp:
    """An image's XMP, true of a file that holds its pixels upright, or else `is_untouched`."""
    xmp, (height, width) = Xmp(image.metadata.xmp), image.pixels.shape[:2]
    xmp.remove(lambda namespace, name: _LEFT_BEHIND.search(f"{namespace} {name}"))
    if not keep_location:
        xmp.remove(lambda _, name: _LOCATION.search(name))
    if not is_untouched:
        for namespace, name, value in (
            (names.TIFF, "Orientation", 1),
            (names.TIFF, "ImageWidth", width),
            (names.TIFF, "ImageLength", height),
            (names.EXIF, "PixelXDimension", width),
            (names.EXIF, "PixelYDimension", height),
        ):
            xmp.change(namespace, name, value)
    if image.projection and not projection_of(image.metadata):
        xmp.remove(_is_of_panorama)
        sizes = {"ImageWidth": width, "ImageHeight": height, "Left": 0, "Top": 0}
        whole = {"FullPanoWidthPixels": width, "FullPanoHeightPixels": height}
        area = {f"CroppedArea{name}Pixels": size for name, size in sizes.items()}
        xmp.add("GPano", names.PANORAMA, {"ProjectionType": image.projection, **whole, **area})
    return xmp
