"""A gain map's parameters as files store them: in ISO 21496-1's bytes, in XMP, and Apple's."""

import numpy as np

from hdrjax.colour import gain_maps
from hdrjax.colour.gain_maps import GainMap, Parameters
from hdrjax.colour.on_host import Codes
from hdrjax.core.errors import InputError
from hdrjax.files.exif import Exif
from hdrjax.files.xmp import Xmp

ADOBE = "http://ns.adobe.com/hdr-gain-map/1.0/"
APPLE = "http://ns.apple.com/HDRGainMap/1.0/"
APPLE_NAME = b"urn:com:apple:photo:2020:aux:hdrgainmap"
ISO_VERSIONS = bytes(4)
"""The least version that can read the parameters, and the version that wrote them."""
_THREE_CHANNELS, _IN_BASE_SPACE = 0x80, 0x40
_ONE_DENOMINATOR, _BACKWARDS = 0x08, 0x04
"""Flags of the standard's drafts, which early files of libultrahdr have."""
_DENOMINATOR = 2**20
_XMP_DEFAULTS = {
    "GainMapMin": 0.0,
    "GainMapMax": np.nan,
    "Gamma": 1.0,
    "OffsetSDR": gain_maps.OFFSET,
    "OffsetHDR": gain_maps.OFFSET,
    "HDRCapacityMax": 0.0,
}
"""In the order of `Parameters`."""
_CONTAINER = "http://ns.google.com/photos/1.0/container/"


class UnusableGainMap(InputError):
    """A map's parameters cannot be used. The standards then have a reader show the photo alone."""


def _checked(parameters: Parameters) -> Parameters:
    if not parameters.are_sound():
        raise UnusableGainMap("its gain map's parameters are faulty")
    return parameters


def from_iso(content: bytes) -> tuple[Parameters, bool] | None:
    """The parameters, and whether they apply in the photo's own primaries. None if the map leads
    from an HDR image down to a photo.
    """
    if len(content) < 5 or any(content[:2]):
        raise UnusableGainMap("its gain map is of an unknown version")
    flags, words = content[4], np.frombuffer(content, ">i4", (len(content) - 5) // 4, 5)
    count = 2 + 5 * (3 if flags & _THREE_CHANNELS else 1)
    if flags & _ONE_DENOMINATOR:
        words = np.stack([words[1:], np.resize(words[:1], len(words[1:]))], 1).ravel()
    if len(words) < 2 * count:
        raise UnusableGainMap("its gain map's parameters are cut short")
    above, below = words[: 2 * count].astype(np.int64).reshape(-1, 2).T
    is_signed = [False, False, *[True, True, False, True, True] * 3][:count]
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.where(is_signed, above, above % 2**32) / (below % 2**32)
    if flags & _BACKWARDS or values[0] > values[1]:
        return None
    low, high, gamma, base_offset, hdr_offset = values[2:].reshape(-1, 5).T
    parameters = Parameters(low, high, gamma, base_offset, hdr_offset, float(values[1]))
    return _checked(parameters), bool(flags & _IN_BASE_SPACE)


def _numbers(xmp: Xmp, namespace: str, name: str, default: float) -> np.ndarray:
    try:
        return np.array(xmp.values(namespace, name) or [str(default)], float)
    except ValueError:
        raise UnusableGainMap(f"its gain map's {name} is not a number") from None


def _from_xmp(xmp: Xmp) -> Parameters | None:
    """From Adobe's properties, which Ultra HDR shares. None if the map leads down to a photo."""
    if "".join(xmp.values(ADOBE, "BaseRenditionIsHDR")).lower() == "true":
        return None
    low, high, gamma, below, above, capacity = (
        _numbers(xmp, ADOBE, *each) for each in _XMP_DEFAULTS.items()
    )
    return _checked(Parameters(low, high, gamma, below, above, float(capacity[0] or high.max())))


def _apple_headroom(xmp: Xmp, exif: bytes) -> float:
    """From the map's own XMP or, before iOS 18, from the photo's maker note."""
    (headroom, *_), note = _numbers(xmp, APPLE, "HDRGainMapHeadroom", 0), Exif(exif).apple_note()
    if 1 <= headroom <= 2**gain_maps.MOST_STOPS:
        return float(headroom)
    if (tag_33 := note.number(note.main, 33)) is None:
        raise UnusableGainMap("the maker note that says how strong its gain map is has been lost")
    return gain_maps.apple_headroom(tag_33, note.number(note.main, 48) or 0)


def by_xmp(codes: Codes, xmp: Xmp, exif: bytes, *, is_apples: bool) -> GainMap | None:
    """A map that has no ISO parameters, from its own XMP and its photo's EXIF."""
    if is_apples and not xmp.values(ADOBE, "Version"):
        return gain_maps.apple(codes, _apple_headroom(xmp, exif))
    parameters = _from_xmp(xmp)
    return gain_maps.standard(codes, parameters) if parameters else None


def _in_order(parameters: Parameters) -> list[float]:
    return [float(np.ravel(value)[0]) for value in parameters]


def to_iso(parameters: Parameters, *, leads_down: bool = False) -> bytes:
    """ISO 21496-1's bytes, for parameters that all channels share.

    A map that `leads_down` goes with the HDR image, and a viewer divides by it to get the photo.
    Either way, it applies in the photo's primaries.
    """
    *channel, capacity = _in_order(parameters)
    headrooms, flags = ((capacity, 0), 0) if leads_down else ((0, capacity), _IN_BASE_SPACE)
    words = [(round(value * _DENOMINATOR), _DENOMINATOR) for value in (*headrooms, *channel)]
    return ISO_VERSIONS + bytes([flags]) + np.array(words, ">i4").tobytes()


def to_xmp(parameters: Parameters) -> Xmp:
    """Ultra HDR's properties, for parameters that all channels share."""
    values = dict(zip(_XMP_DEFAULTS, (f"{x:.6f}" for x in _in_order(parameters)), strict=True))
    fixed = {"Version": "1.0", "HDRCapacityMin": 0, "BaseRenditionIsHDR": "False"}
    (xmp := Xmp()).add("hdrgm", ADOBE, {**fixed, **values})
    return xmp


def announce(xmp: Xmp, size: int) -> None:
    """Say in a photo's XMP, as Ultra HDR asks, that a gain map of `size` bytes follows it."""
    items = "".join(
        f'<rdf:li rdf:parseType="Resource"><Container:Item {item} Item:Mime="image/jpeg"/></rdf:li>'
        for item in ('Item:Semantic="Primary"', f'Item:Semantic="GainMap" Item:Length="{size}"')
    )
    namespaces = f' xmlns:Container="{_CONTAINER}" xmlns:Item="{_CONTAINER}item/"'
    directory = f"<Container:Directory><rdf:Seq>{items}</rdf:Seq></Container:Directory>"
    xmp.add("hdrgm", ADOBE, {"Version": "1.0"}, rest=f"{namespaces}>{directory}")
