"""Radiance pictures and portable float maps, whose headers no library reads in full."""

import math
import re
from typing import BinaryIO

import numpy as np

from hdrjax.colour import gamut, primaries
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import as_rgb, packed
from hdrjax.core.errors import InputError
from hdrjax.files.formats import check_size

_RESOLUTION = re.compile(rb"([-+])([XY]) +(\d{1,10}) +([-+])(?!\2)[XY] +(\d{1,10}) *\r?\n")
_PFM_HEADER = re.compile(rb"P([Ff])\s+(\d{1,10})\s+(\d{1,10})\s+(\S{1,40})[ \r]*\n")


def _number(word: bytes) -> float:
    try:
        return float(word)
    except ValueError:
        raise InputError(f"has {word.decode('latin-1')!r} for a number in its header") from None


def _numbers(header: bytes, name: bytes) -> list[list[float]]:
    """Each line that sets `name`. Indented lines are the history of earlier files."""
    lines = re.findall(rb"^" + name + rb"=(.*)", header, re.MULTILINE)
    return [[_number(word) for word in line.split()] for line in lines]


def read_radiance(content: bytes) -> Image:
    import imagecodecs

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
        if len(factor) not in (1, 3) or not all(0 < value < math.inf for value in factor):
            raise InputError("has an EXPOSURE or COLORCORR that is not a positive number")
        pixels /= np.array(factor, np.float32)
    # Some programs write eight zeros for "unknown".
    spaces = [space for space in _numbers(header, b"PRIMARIES") if any(space)]
    space = primaries.recognised(spaces[-1]) if spaces else primaries.REC709
    is_xyz = re.search(rb"^FORMAT=32-bit_rle_xyze", header, re.MULTILINE)
    return Image(pixels, primaries.XYZ if is_xyz else space, "linear")


def write_radiance(file: BinaryIO, image: Image) -> None:
    import imagecodecs

    # The format has no sign, and its largest exponent is just short of float32's.
    light = gamut.convert(image.on_black().pixels, image.primaries, image.primaries)
    pixels = packed(as_rgb(light).clip(0, 1e38))
    encoded = bytes(imagecodecs.rgbe_encode(pixels))
    second_line = encoded.index(b"\n") + 1
    file.write(encoded[:second_line])
    if image.primaries != primaries.REC709:
        file.write(b"PRIMARIES=%s\n" % b" ".join(b"%.5f" % value for value in image.primaries))
    file.write(memoryview(encoded)[second_line:])


def read_pfm(content: bytes) -> Image:
    header = _PFM_HEADER.match(content)
    if not header:
        raise InputError("has no valid PFM header")
    kind, width, height, scale = header.groups()
    check_size(int(height), int(width))
    shape = (int(height), int(width), 3)[: 3 if kind == b"F" else 2]
    if len(content) - header.end() < 4 * math.prod(shape):
        raise InputError("is cut short")
    dtype = "<f4" if _number(scale) < 0 else ">f4"
    pixels = np.frombuffer(content, dtype, math.prod(shape), header.end())
    return Image(pixels.reshape(shape)[::-1].astype(np.float32), transfer="linear")


def write_pfm(file: BinaryIO, image: Image) -> None:
    """The format has no colour tag, so it holds Rec.709."""
    image = image.on_black()
    pixels = image.pixels if image.primaries == primaries.REC709 else image.linear()
    height, width = pixels.shape[:2]
    file.write(b"%s\n%d %d\n-1.0\n" % (b"PF" if pixels.ndim == 3 else b"Pf", width, height))
    file.write(np.ascontiguousarray(pixels[::-1], "<f4").data)
