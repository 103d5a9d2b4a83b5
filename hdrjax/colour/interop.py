"""The names that the Color Interop Forum gives colour spaces, as in an EXR's `colorInteropID`."""

import re

from hdrjax.colour import primaries
from hdrjax.colour.encodings import Encoding, Transfer, power_law

_GAMUTS: dict[str, primaries.Chromaticities] = {
    "rec709": primaries.REC709,
    "p3d65": primaries.DISPLAY_P3,
    "rec2020": primaries.REC2020,
    "adobergb": primaries.ADOBE_RGB,
    "ap0": primaries.ACES_AP0,
    "ap1": primaries.ACES_AP1,
    "ciexyzd65": primaries.XYZ,
}
_CURVES: dict[str, Transfer] = {"lin": "linear", "srgb": "srgb", "pq": "pq", "hlg": "hlg"}
_NAME = re.compile(
    rf"(?:.*:)?({'|'.join(_CURVES)}|g[12]\d)_({'|'.join(_GAMUTS)})(_scene|_display)?"
)
NO_COLOUR_SPACE = ("", "data", "unknown")


def encoding_of(name: str) -> Encoding | None:
    """The meaning of a name such as `lin_ap1_scene`, if it is known."""
    if not (found := _NAME.fullmatch(name)):
        return None
    curve = _CURVES[found[1]] if found[1] in _CURVES else power_law(int(found[1][1:]) / 10)
    return Encoding(_GAMUTS[found[2]], curve)


def name_of(space: primaries.Chromaticities) -> str | None:
    """The name of scene-linear light in these primaries, if they have one."""
    return next((f"lin_{name}_scene" for name, own in _GAMUTS.items() if own == tuple(space)), None)
