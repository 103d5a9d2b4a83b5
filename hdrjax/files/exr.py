"""OpenEXR files: finding the picture among their parts and layers."""

import io
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from hdrjax.colour import primaries
from hdrjax.core.errors import InputError, first_few
from hdrjax.core.threads import cores
from hdrjax.files.formats import check_size

MAIN_LAYERS = ("", "combined", "beauty", "rgba", "rgb", "color", "colour", "image", "left")
"""What renderers call the finished picture, the likeliest first."""
_ATTRIBUTE = re.compile(rb"[^\0]+\0[^\0]+\0(....)", re.DOTALL)


def _openexr() -> Any:
    import OpenEXR

    if not OpenEXR.global_thread_count():
        OpenEXR.set_global_thread_count(min(cores(), 8))
    return OpenEXR


def _check_whole(content: bytes) -> None:
    """Refuse a file that ends before its last chunk does. OpenEXR only prints a warning."""

    def number(at: int, size: int) -> int:
        if at + size > len(content):
            raise InputError("is cut short")
        return int.from_bytes(content[at : at + size], "little")

    tiled, deep, several = (bool(number(4, 4) & flag) for flag in (0x200, 0x800, 0x1000))
    at, tiles = 8, []
    while True:
        tiles.append(False)
        while attribute := _ATTRIBUTE.match(content, at):
            tiles[-1] |= content.startswith(b"tiledimage", attribute.end())
            at = attribute.end() + number(attribute.start(1), 4)
        if number(at, 1):
            raise InputError("is cut short")
        at += 1
        if not several or not number(at, 1):
            break
    at += several
    # The table of chunks ends where the first chunk starts.
    first = last = number(at, 8)
    while (at := at + 8) < first:
        first, last = min(first, number(at, 8)), max(last, number(at, 8))
    if not first:
        raise InputError("is cut short")
    if not deep:
        tiled = tiles[number(last, 4)] if several else tiled
        size_at = last + 4 * several + (16 if tiled else 4)
        number(size_at + 3 + number(size_at, 4), 1)


def _find_picture(parts: list[Any]) -> tuple[int, dict[str, str]]:
    """The part that holds the picture, and its channels by their role."""
    layers: dict[tuple[int, str], dict[str, str]] = {}
    for index, part in enumerate(parts):
        for channel in part.header["channels"]:
            layer, _, role = channel.name.rpartition(".")
            role = {"RED": "R", "GREEN": "G", "BLUE": "B"}.get(role.upper(), role.upper())
            layers.setdefault((index, layer), {})[role] = channel.name

    def rank(key: tuple[int, str]) -> tuple[int, bool]:
        index, layer = key
        name = (layer or parts[index].header.get("name", "")).rpartition(".")[2].lower()
        place = MAIN_LAYERS.index(name) if name in MAIN_LAYERS else len(MAIN_LAYERS) + bool(layer)
        return place, "R" not in layers[key]

    # Y beside X is a coordinate, not luminance.
    pictures = [k for k, r in layers.items() if r.keys() & {*"RGB"} or ("Y" in r and "X" not in r)]
    if not pictures:
        names = [name for roles in layers.values() for name in roles.values()]
        raise InputError(f"has no colour or luminance; its channels are {first_few(names, 12)}")
    best = min(pictures, key=rank)
    if rank(best)[0] > len(MAIN_LAYERS) and sum(rank(key) == rank(best) for key in pictures) > 1:
        names = [layer for _, layer in pictures]
        raise InputError(f"has several layers and no main one: {first_few(names, 12)}")
    return best[0], layers[best]


def read_exr(path: Path) -> tuple[np.ndarray, float | None]:
    """The data window in Rec.709, and the cd/m² of a value of 1 if the file states it."""
    content = path.read_bytes()
    _check_whole(content)
    with _openexr().File(io.BytesIO(content), header_only=True) as file:
        index, names = _find_picture(file.parts)
        count = len(file.parts)
        for part in file.parts:
            low, high = (corner.tolist() for corner in part.header["dataWindow"])
            check_size(high[1] - low[1] + 1, high[0] - low[0] + 1)
        if "deep" in file.parts[index].header["type"].name:
            raise InputError("is a deep image; flatten it first")
    with _openexr().File(io.BytesIO(content), separate_channels=True) as file:
        if len(file.parts) != count:
            raise InputError("is damaged")
        part = file.parts[index]
        header = dict(part.header)
        planes = {role: part.channels[name].pixels for role, name in names.items()}
    space = header.get("chromaticities", primaries.REC709)
    height, width = (header["dataWindow"][1] - header["dataWindow"][0] + 1).tolist()[::-1]

    def plane(role: str) -> np.ndarray:
        values = np.asarray(planes.get(role, np.zeros((1, 1))), np.float32)
        if values.shape == (height, width):
            return values
        return np.asarray(
            Image.fromarray(values).resize((width, height), Image.Resampling.BILINEAR)
        )

    if planes.keys() & {*"RGB"}:
        pixels = primaries.to_rec709(np.dstack([plane(role) for role in "RGB"]), space)
    elif "RY" in planes:
        luminance, weights = plane("Y"), primaries.to_xyz(space)[1].tolist()
        red, blue = ((plane(role) + 1) * luminance for role in ("RY", "BY"))
        green = (luminance - weights[0] * red - weights[2] * blue) / weights[1]
        pixels = primaries.to_rec709(np.dstack([red, np.maximum(green, 0), blue]), space)
    else:
        pixels = plane("Y")
    return pixels, header.get("whiteLuminance")


def write_exr(file: BinaryIO, pixels: np.ndarray) -> None:
    library = _openexr()
    header = {"compression": library.PIZ_COMPRESSION, "type": library.scanlineimage}
    # OpenEXR writes a strided array wrongly, with no error.
    channels = {"RGB" if pixels.ndim == 3 else "Y": np.ascontiguousarray(pixels)}
    encoded = io.BytesIO()  # so that a full disk raises in Python, not in a C++ destructor
    library.File(header, channels).write(encoded)
    file.write(encoded.getbuffer())
