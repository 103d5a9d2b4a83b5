"""The first page of a TIFF, whether it is a photo or an HDR image."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
import tifffile
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from hdrjax.colour import encodings, primaries
from hdrjax.colour.encodings import Encoding
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Samples, with_depth
from hdrjax.core.errors import InputError
from hdrjax.files import formats, metadata
from hdrjax.files.disk import decoding
from hdrjax.files.exif import EMBEDDED_XMP

SUFFIXES = (".tif", ".tiff")
_DESCRIPTIVE_TAGS = {
    Base[name]
    for names in (
        "Make Model Software HostComputer DateTime Orientation ExifOffset GPSInfo",
        "ImageDescription Artist Copyright Rating XResolution YResolution ResolutionUnit",
        "XPTitle XPComment XPAuthor XPKeywords XPSubject",
    )
    for name in names.split()
}
"""The first directory's tags that do not describe how pixels are stored."""
_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
    PHOTOMETRIC.LOGL: 1,
    PHOTOMETRIC.LOGLUV: 3,
}
_LOGARITHMIC = (PHOTOMETRIC.LOGL, PHOTOMETRIC.LOGLUV)

# With no handler, Python would print tifffile's notes on a damaged file beside our one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def _bytes_of(page: Any, name: str) -> bytes:
    value = page.tags.valueof(name)
    return value.encode() if isinstance(value, str) else value if isinstance(value, bytes) else b""


def read_exif(path: Path) -> bytes:
    """The descriptive tags, as a block of their own."""
    exif, block = PIL.Image.Exif(), b""
    with path.open("rb") as file, suppress(InputError), decoding():  # faulty EXIF is left out
        exif.load_from_fp(file)
        for tag in exif.keys() - _DESCRIPTIVE_TAGS:
            del exif[tag]
        block = exif.tobytes() if exif else b""
    return block


def _samples(path: Path, file: Any, page: Any) -> Samples:
    """All of a page's channels, last."""
    with decoding():
        size = int(page.imagelength), int(page.imagewidth)
        end = int(np.max(np.add(page.dataoffsets, page.databytecounts)))
        channels = int(page.samplesperpixel) * int(page.imagedepth)
    formats.check_size(*size)
    formats.check_size(size[0], size[1] * max(channels // 4, 1))  # many channels count as pixels
    if end > file.filehandle.size:  # tifffile fills missing strips with black
        raise InputError("is cut short")
    if "DNGVersion" in page.tags or (page.subifds and page.is_reduced):
        raise InputError("is a camera's raw file; develop it first")
    kind = page.photometric
    if kind not in _CHANNELS or (
        kind == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    ):
        raise InputError(f"holds {getattr(kind, 'name', 'unknown')} samples, not RGB or grey")
    with decoding():
        if kind in _LOGARITHMIC:
            import imagecodecs

            samples = np.atleast_3d(imagecodecs.tiff_decode(path.read_bytes()))
        else:
            planes = page.asarray(squeeze=False)[:, 0]
            samples = np.moveaxis(planes[..., 0], 0, -1) if len(planes) > 1 else planes[0]
    if samples.ndim != 3 or samples.shape[2] < _CHANNELS[kind] or samples.dtype.kind not in "buif":
        raise InputError("is damaged: its samples are not those that its tags describe")
    return samples


def _read_page(path: Path, file: Any, page: Any) -> Image:
    samples, kind, bits = _samples(path, file, page), page.photometric, page.bitspersample
    are_codes = samples.dtype.kind in "bu" and samples.itemsize <= 2
    bits = bits if isinstance(bits, int) and are_codes else 8 * samples.itemsize
    extra = page.extrasamples[0] if page.extrasamples and samples.shape[2] > _CHANNELS[kind] else 0
    if kind == PHOTOMETRIC.PALETTE:
        with decoding():
            samples = (page.colormap.T[samples[..., 0].astype(int)] >> 8).astype(np.uint8)
        kind, bits, extra = PHOTOMETRIC.RGB, 8, 0
    elif are_codes:
        samples = formats.over_whole_range(samples, bits)
    alpha = samples[..., _CHANNELS[kind]] if extra else None
    colours = samples[..., 0] if _CHANNELS[kind] == 1 else samples[..., : _CHANNELS[kind]]
    is_multiplied = extra == EXTRASAMPLE.ASSOCALPHA
    if are_codes:
        colours = ~colours if kind == PHOTOMETRIC.MINISWHITE else colours
        if alpha is not None and is_multiplied:
            colours = formats.unmultiplied(colours, alpha)
        usual = Encoding(transfer="unknown" if bits > 8 else "srgb")
    elif kind == PHOTOMETRIC.SEPARATED:
        raise InputError("holds CMYK in floats or counts, which is neither a photo nor light")
    else:
        colours = colours.astype(np.float32, copy=False)
        alpha = None if alpha is None else with_depth(alpha, np.float32)
        usual = Encoding(primaries.XYZ if kind in _LOGARITHMIC else primaries.REC709, "linear")
    profile = _bytes_of(page, "InterColorProfile")
    image = metadata.tagged_image(
        colours,
        alpha,
        metadata.read_metadata(read_exif(path), (_bytes_of(page, "XMP"),)),
        orientation=page.tags.valueof("Orientation", 1),
        profile=profile,
        stated=None if profile or are_codes else usual,
        usual=usual,
    )
    if are_codes:
        return image.replace(bits=bits if 8 < bits < 16 else None)
    image = image.replace(premultiplied=is_multiplied)
    is_linear = encodings.is_named(image.transfer, "linear")
    return image if is_linear else image.decoded()


def read(path: Path) -> Image:
    with decoding():
        file = tifffile.TiffFile(path)
    with file:
        with decoding():
            page = file.pages.first if file.pages else None
        if page is None:
            raise InputError("is cut short")
        return _read_page(path, file, page)


def write_tiff(
    file: BinaryIO,
    samples: Samples,
    *,
    xmp: bytes = b"",
    profile: bytes = b"",
    premultiplied: bool = False,
) -> None:
    """Write grey or RGB, with alpha last if there is one."""
    channels = np.atleast_3d(samples).shape[2]
    tifffile.imwrite(
        file,
        samples,
        photometric="rgb" if channels > 2 else "minisblack",
        extrasamples=None if channels % 2 else ["assocalpha" if premultiplied else "unassalpha"],
        iccprofile=profile or None,
        extratags=[(EMBEDDED_XMP, "B", len(xmp), xmp, True)] if xmp else None,
    )
