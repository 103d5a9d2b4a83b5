"""OpenEXR files: finding the picture among their parts and layers, and what its header says."""

import io
import math
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from hdrjax.colour import interop, primaries
from hdrjax.colour.encodings import Encoding
from hdrjax.colour.image import Image, Metadata
from hdrjax.colour.on_host import Pixels, in_bands, resized
from hdrjax.core.errors import InputError, first_few
from hdrjax.core.threads import MOST_THREADS, cores
from hdrjax.files.disk import decoding
from hdrjax.files.exr_header import is_plain_rgb, made_readable
from hdrjax.files.formats import check_size

MAIN_LAYERS = ["", "composite", "combined", "beauty", "rgba", "rgb", "color", "colour", "image"]
MAIN_LAYERS += ["finalimage", "c", "left"]
"""What renderers call the finished picture, the likeliest first."""
_ROLES = {"RED": "R", "GREEN": "G", "BLUE": "B", "ALPHA": "A"}
_CAMERA = {
    "maker": "cameraMake",
    "camera": "cameraModel",
    "exposure_time": "expTime",
    "f_number": "aperture",
    "iso": "isoSpeed",
}
"""The standard attribute for each field of `Metadata`."""


class Layer(NamedTuple):
    """Channels whose names differ only after the last dot, where their role is, such as R."""

    name: str
    part: int
    channels: dict[str, str]
    """Their names, by their role."""

    def rank(self, part_name: str) -> tuple[int, bool, bool]:
        """The lower it is, the likelier that this is the finished picture."""
        words = self.name.lower().split(".")
        if words[-1] in MAIN_LAYERS:
            place = MAIN_LAYERS.index(words[-1])
        else:  # a part's plain R, G and B come before its passes
            place = len(MAIN_LAYERS) + (self.name != part_name)
        # Blender's Composite.Combined is made of the other layers' Combined.
        return place, not {"composite", "left"} & {*words}, "R" not in self.channels


def _openexr() -> Any:
    import OpenEXR

    if not OpenEXR.global_thread_count():
        OpenEXR.set_global_thread_count(min(cores(), MOST_THREADS))
    return OpenEXR


def _layers(headers: list[dict[str, Any]]) -> list[Layer]:
    """The layers, in all parts, that hold colour or luminance."""
    layers: dict[tuple[str, int], dict[str, str]] = {}
    for index, header in enumerate(headers):
        for channel in header["channels"]:
            name, _, role = channel.name.rpartition(".")
            key = name or str(header.get("name", "")), index
            layers.setdefault(key, {})[_ROLES.get(role.upper(), role.upper())] = channel.name
    # Y beside X is a coordinate, not luminance.
    found = [k for k, r in layers.items() if r.keys() & {*"RGB"} or ("Y" in r and "X" not in r)]
    if not found:
        names = [name for roles in layers.values() for name in roles.values()]
        raise InputError(f"has no colour or luminance; its channels are {first_few(names, 12)}")
    return [Layer(*key, layers[key]) for key in found]


def _choose(headers: list[dict[str, Any]], wanted: str | None) -> Layer:
    every = layers = _layers(headers)
    part_names = [str(header.get("name", "")) for header in headers]
    if wanted is not None:
        within = [
            each for each in every if f".{wanted}." in f".{part_names[each.part]}.{each.name}."
        ]
        layers = [each for each in every if each.name == wanted] or within
    ranks = [layer.rank(part_names[layer.part]) for layer in layers]
    if not layers or ranks.count(min(ranks)) > 1:
        problem = "several layers and no main one" if layers else f"no layer {wanted!r}"
        names = first_few([each.name for each in layers or every], 24)
        raise InputError(f"has {problem}; choose with --layer or layer= among {names}")
    return layers[ranks.index(min(ranks))]


def _encoding(header: dict[str, Any]) -> Encoding:
    """A `colorInteropID` comes before chromaticities, which programs often leave stale."""
    name, space = str(header.get("colorInteropID", "")), header.get("chromaticities")
    if encoding := interop.encoding_of(name):
        return encoding
    if isinstance(space, tuple) and any(space):
        return Encoding(primaries.recognised(space), "linear")
    if name not in interop.NO_COLOUR_SPACE:
        raise InputError(
            f"is in the colour space {name!r}, which is not a standard one; convert it"
        )
    is_aces = header.get("acesImageContainerFlag") == 1
    return Encoding(primaries.ACES_AP0 if is_aces else primaries.REC709, "linear")


def _positive(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 < value < math.inf else None


def _size(window: Any) -> tuple[int, int]:
    (left, top), (right, bottom) = (corner.tolist() for corner in window)
    check_size(bottom - top + 1, right - left + 1)
    return bottom - top + 1, right - left + 1


def _in_display_window(pixels: Pixels, header: dict[str, Any]) -> Pixels:
    offset = header["dataWindow"][0].astype(int) - header["displayWindow"][0]
    (left, top), (height, width) = offset.tolist(), _size(header["displayWindow"])
    if (top, left, height, width) == (0, 0, *pixels.shape[:2]):
        return pixels
    shown = np.zeros((height, width, *pixels.shape[2:]), np.float32)
    part = pixels[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    shown[max(top, 0) :, max(left, 0) :][: len(part), : part.shape[1]] = part
    return shown


def _colours(planes: dict[str, Pixels], size: tuple[int, int], encoding: Encoding) -> Pixels:
    def plane(role: str) -> Pixels:
        values = planes.get(role, np.zeros((1, 1)))
        return values if values.shape == size else resized(values, *size)

    if (rgb := planes.get("RGB")) is not None and rgb.ndim == 3:
        return rgb if rgb.dtype == np.float32 else in_bands(np.float32, rgb)
    if planes.keys() & {*"RGB"}:
        return in_bands(lambda *each: np.stack(each, -1, dtype=np.float32), *map(plane, "RGB"))
    luminance = plane("Y").astype(np.float32, copy=False)
    if "RY" not in planes:
        return luminance
    weights = primaries.to_xyz(encoding.primaries)[1].tolist()
    red, blue = ((plane(role) + np.float32(1)) * luminance for role in ("RY", "BY"))
    green = (luminance - weights[0] * red - weights[2] * blue) / weights[1]
    return np.dstack([red, np.maximum(green, 0), blue])


def read(content: bytes, layer: str | None, *, as_displayed: bool) -> Image:
    """The display window with its alpha, or else the data window's colours alone."""
    content, library = made_readable(content), _openexr()
    with decoding(), library.File(io.BytesIO(content), header_only=True) as file:
        headers = [dict(part.header) for part in file.parts]
    if not headers:
        raise InputError("is damaged")
    sizes, chosen = [_size(header["dataWindow"]) for header in headers], _choose(headers, layer)
    header, size = headers[chosen.part], sizes[chosen.part]
    if "deep" in header["type"].name:
        raise InputError("is a deep image; flatten it first")
    is_plain = is_plain_rgb(content)
    with decoding(), library.File(io.BytesIO(content), separate_channels=not is_plain) as file:
        if len(file.parts) != len(headers):
            raise InputError("is damaged")
        channels, names = (
            file.parts[chosen.part].channels,
            {"RGB": "RGB"} if is_plain else chosen.channels,
        )
        planes = {role: channels[name].pixels for role, name in names.items()}
    encoding = _encoding(headers[0] | header)
    pixels, alpha = _colours(planes, size, encoding), None
    if as_displayed:
        # Compositors leave alpha at 0 all over when they have no use for it.
        if "A" in planes and planes["A"].shape == size and planes["A"].any():
            alpha = _in_display_window(planes["A"].astype(np.float32), header)
        elif not np.array_equal(header["dataWindow"], header["displayWindow"]):
            covered = _in_display_window(np.ones(size, np.float32), header)
            alpha = None if covered.all() else covered
        pixels = _in_display_window(pixels, header)
    camera: dict[str, Any] = {
        field: str(header.get(name, "")) if "camera" in name else _positive(header.get(name))
        for field, name in _CAMERA.items()
    }
    is_panorama = header.get("envmap") == library.ENVMAP_LATLONG
    return Image(
        pixels,
        *encoding,
        alpha=alpha,
        premultiplied=alpha is not None,
        projection="equirectangular" if is_panorama else None,
        white_luminance=_positive(header.get("whiteLuminance")),
        metadata=Metadata(**camera),
    ).decoded()


def write_exr(file: BinaryIO, samples: np.ndarray, image: Image | None = None) -> None:
    """Write half or full floats, with any premultiplied alpha last, and what `image` says."""
    library = _openexr()
    header = {"compression": library.PIZ_COMPRESSION, "type": library.scanlineimage}
    if image:
        told = {name: getattr(image.metadata, field) for field, name in _CAMERA.items()}
        told |= {"whiteLuminance": image.white_luminance and float(image.white_luminance)}
        if image.primaries != primaries.REC709:
            told["chromaticities"] = tuple(map(float, image.primaries))
            told["colorInteropID"] = interop.name_of(image.primaries)
        header |= {name: value for name, value in told.items() if value}
        header |= {"envmap": library.ENVMAP_LATLONG} if image.projection else {}
    count = np.atleast_3d(samples).shape[2]
    if count == 2:
        channels = {"Y": samples[..., 0], "A": samples[..., 1]}
    else:
        channels = {"Y" if count == 1 else "RGBA"[:count]: samples}
    # OpenEXR writes a strided array wrongly, with no error.
    channels = {name: np.ascontiguousarray(values) for name, values in channels.items()}
    encoded = io.BytesIO()  # so that a full disk raises in Python, not in a C++ destructor
    library.File(header, channels).write(encoded)
    file.write(encoded.getbuffer())
