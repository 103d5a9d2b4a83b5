"""Radiance pictures and portable float maps, whose headers no library reads in full."""

import math
import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hdrjax.colour import primaries
from hdrjax.core.errors import InputError
from hdrjax.files.formats import as_rgb, check_size

_RESOLUTION = re.compile(rb"([-+])([XY]) +(\d{1,10}) +([-+])(?!\2)[XY] +(\d{1,10}) *\r?\n")
_PFM_HEADER = re.compile(rb"P([Ff])\s+(\d{1,10})\s+(\d{1,10})\s+(\S{1,40})[ \r]*\n")


def _numbers(header: bytes, name: bytes) -> list[list[float]]:
    """Each line that sets `name`. Indented lines are the history of earlier files."""
    lines = re.findall(rb"^" + name + rb"=(.*)", header, re.MULTILINE)
    return [[float(word) for word in line.split()] for line in lines]


def read_radiance(path: Path) -> np.ndarray:
    import imagecodecs

    content = path.read_bytes()
    blank_line = re.search(rb"\n\r?\n", content)
    size = _RESOLUTION.match(content, blank_line.end()) if blank_line else None
    if not size:
        raise InputError("has no valid Radiance resolution line")
    header = content[: size.start()]
    major_sign, major_axis, lines, minor_sign, length = size.groups()
    check_size(int(lines), int(length))
    pixels = np.empty((int(lines), int(length), 3), np.float32)
    try:
        # Left to guess from the length, the decoder misreads some encoded files as flat ones.
        imagecodecs.rgbe_decode(
            memoryview(content)[size.end() :], header=False, rle=True, out=pixels
        )
    except (imagecodecs.RgbeError, ValueError) as error:
        raise InputError("is cut short or damaged") from error

    # Radiance's y runs upwards, so -Y +X is the usual order.
    y_sign, x_sign = major_sign, minor_sign
    if major_axis == b"X":
        pixels, y_sign, x_sign = pixels.swapaxes(0, 1), minor_sign, major_sign
    pixels = pixels[:: 1 if y_sign == b"-" else -1, :: 1 if x_sign == b"+" else -1]

    for factor in _numbers(header, b"EXPOSURE") + _numbers(header, b"COLORCORR"):
        if not all(0 < value < math.inf for value in factor):
            raise InputError("has an EXPOSURE or COLORCORR that is not a positive number")
        pixels /= np.array(factor, np.float32)
    # Some programs write eight zeros for "unknown".
    spaces = [space for space in _numbers(header, b"PRIMARIES") if any(space)]
    if re.search(rb"^FORMAT=32-bit_rle_xyze", header, re.MULTILINE):
        return primaries.to_rec709(pixels, primaries.XYZ)
    return primaries.to_rec709(pixels, spaces[-1]) if spaces else pixels


def write_radiance(file: BinaryIO, pixels: np.ndarray) -> None:
    import imagecodecs

    # The format has no sign, and its largest exponent is just short of float32's.
    file.write(
        imagecodecs.rgbe_encode(np.ascontiguousarray(as_rgb(pixels).clip(0, 1e38), np.float32))
    )


def read_pfm(path: Path) -> np.ndarray:
    content = path.read_bytes()
    header = _PFM_HEADER.match(content)
    if not header:
        raise InputError("has no valid PFM header")
    kind, width, height, scale = header.groups()
    check_size(int(height), int(width))
    shape = (int(height), int(width), 3)[: 3 if kind == b"F" else 2]
    if len(content) - header.end() < 4 * math.prod(shape):
        raise InputError("is cut short")
    dtype = "<f4" if float(scale) < 0 else ">f4"
    pixels = np.frombuffer(content, dtype, math.prod(shape), header.end())
    return pixels.reshape(shape)[::-1].astype(np.float32)


def write_pfm(file: BinaryIO, pixels: np.ndarray) -> None:
    height, width = pixels.shape[:2]
    file.write(b"%s\n%d %d\n-1.0\n" % (b"PF" if pixels.ndim == 3 else b"Pf", width, height))
    file.write(np.ascontiguousarray(pixels[::-1], "<f4").data)
