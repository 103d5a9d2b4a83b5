"""The first page of a TIFF, whether it is a photo or an HDR image."""

from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from hdrjax.core.errors import InputError
from hdrjax.files.formats import check_size, upright

SUFFIXES = (".tif", ".tiff")


class Page(NamedTuple):
    pixels: np.ndarray
    """Upright, without alpha: 2-D for grey, else three channels, or four for CMYK."""
    bits: int
    profile: bytes | None


def read_tiff(path: Path) -> Page:
    with tifffile.TiffFile(path) as file:
        if not file.pages:
            raise InputError("is cut short")
        page: Any = file.pages.first
        check_size(page.imagelength, page.imagewidth)
        # tifffile fills missing strips with black.
        if np.max(np.add(page.dataoffsets, page.databytecounts)) > file.filehandle.size:
            raise InputError("is cut short")
        if "DNGVersion" in page.tags or (page.subifds and page.is_reduced):
            raise InputError("is a camera's raw file; develop it first")
        planes = page.asarray(squeeze=False)[:, 0]
        pixels = np.moveaxis(planes[..., 0], 0, -1) if len(planes) > 1 else planes[0]
        kind, bits = page.photometric, page.bitspersample
        if kind == PHOTOMETRIC.PALETTE:
            pixels, bits = (page.colormap.T[pixels[..., 0]] >> 8).astype(np.uint8), 8
        elif kind == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "ub":
            pixels = (2**bits - 1 - pixels[..., 0]).astype(pixels.dtype)
        elif kind == PHOTOMETRIC.MINISBLACK:
            pixels = pixels[..., 0]
        elif kind == PHOTOMETRIC.SEPARATED:
            pixels = pixels[..., :4]
        elif kind == PHOTOMETRIC.RGB or (kind == PHOTOMETRIC.YCBCR and page.compression == 7):
            pixels = pixels[..., :3]
        else:
            raise InputError(f"holds {PHOTOMETRIC(kind).name} samples, not RGB or grey")
        orientation = page.tags.valueof("Orientation", 1)
        return Page(upright(pixels, orientation), bits, page.tags.valueof("InterColorProfile"))


def write_tiff(file: BinaryIO, pixels: np.ndarray) -> None:
    tifffile.imwrite(file, pixels, photometric="rgb" if pixels.ndim == 3 else "minisblack")
