"""ICC profiles. Little CMS evaluates them, and most turn out to be primaries and a curve."""

import io
import re
from functools import cache, lru_cache
from typing import Any

import numpy as np
import PIL.Image

from hdrjax.colour import h273, primaries, srgb
from hdrjax.colour.encodings import RAMP, Encoding, Transfer, decode, power_law
from hdrjax.colour.on_host import Samples, packed, to_8_bits

_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_CICP = re.compile(rb"cicp\0\0\0\0(.)(.)\0[\0\1]", re.DOTALL)
SAME_CURVE = 1 / 255
"""Curves that differ by less, once encoded, are one curve that was stored in two ways."""


@cache
def profile_of(space: tuple[float, ...], *, is_linear: bool = False) -> bytes:
    """A profile with these primaries, and sRGB's curve or none."""
    import imagecodecs

    table = srgb.to_linear(np.linspace(0, 1, 1024, dtype=np.float32))
    curve: dict[str, Any] = {"gamma": 1.0} if is_linear else {"transferfunction": table}
    profile = imagecodecs.cms_profile("rgb", whitepoint=space[6:], primaries=space[:6], **curve)
    return _dated(bytes(profile))


def adobe_rgb_profile() -> bytes:
    import imagecodecs

    return _dated(bytes(imagecodecs.cms_profile("adobergb")))


def _dated(profile: bytes) -> bytes:
    """With a fixed date, the same image always makes the same file."""
    return profile[:24] + np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes() + profile[36:]


def _transform(samples: Samples, profile: bytes, target: bytes) -> Samples:
    import imagecodecs

    return np.asarray(
        imagecodecs.cms_transform(
            packed(samples),
            profile,
            target,
            colorspace=profile[16:20].decode().strip().lower(),
            outcolorspace="rgb",
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
            flags=imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION,
        )
    )


@lru_cache(16)
def hdr_encoding(profile: bytes) -> Encoding | None:
    """PQ or HLG, by a profile's `cicp` tag or, as before ICC 4.4, by its name. Its curves are only
    a rendering for ordinary screens.
    """
    from PIL import ImageCms

    if found := _CICP.search(profile):
        encoding = h273.encoding_of(ord(found[1]), ord(found[2]))
        return encoding if encoding.is_hdr else None
    try:
        name = ImageCms.getProfileDescription(io.BytesIO(profile))
    except ImageCms.PyCMSError:
        return None
    if not (found_name := re.search(r"(?<![A-Za-z])(PQ|ST.?2084|HLG)(?![a-z])", name)):
        return None
    gamut = 12 if "P3" in name else 1 if re.search("709|sRGB", name) else h273.BT2020
    return h273.encoding_of(gamut, h273.HLG if found_name[1] == "HLG" else h273.PQ)


def _named(curves: np.ndarray) -> Transfer:
    encoded = srgb.from_linear(curves)
    if np.abs(encoded - RAMP[:, None]).max() < SAME_CURVE:
        return "srgb"
    if np.abs(curves - power_law(1)).max() < 1e-3:
        return "linear"
    return curves[:, :1] if np.ptp(encoded, axis=1).max() < 1e-3 else curves


@lru_cache(16)
def _measured(profile: bytes) -> Encoding | None:
    """The primaries and curves that a grey or RGB profile amounts to, if it does."""
    linear, ramp = profile_of(primaries.REC709, is_linear=True), RAMP.astype(np.float32)[None]
    if profile[16:20] == b"GRAY":
        return Encoding(transfer=_named(_transform(ramp, profile, linear)[0, :, 1:2].clip(0)))
    matrix = _transform(np.eye(3, dtype=np.float32)[None], profile, linear)[0].T
    if not np.isfinite(matrix).all() or np.linalg.cond(matrix) > 100:
        return None
    greys = _transform(np.dstack([ramp] * 3), profile, linear)[0]
    curves = np.linalg.solve(matrix, greys.T).T.clip(0)
    probe = np.random.default_rng(0).random((1, 64, 3), np.float32)
    expected = decode(probe, Encoding(transfer=curves)) @ matrix.T
    if not np.allclose(_transform(probe, profile, linear), expected, atol=3e-3):
        return None
    xyz = primaries.to_xyz(primaries.REC709) @ np.column_stack([matrix, np.ones(3)])
    return Encoding(primaries.recognised((xyz[:2] / xyz.sum(0)).T.ravel().tolist()), _named(curves))


def interpret(samples: Samples, profile: bytes | None) -> tuple[Samples, Encoding | None]:
    """What grey, RGB or CMYK samples mean, or None if no sound profile is for their kind.

    The samples change only if no primaries and curves can describe them: those under a profile of
    look-up tables become Display P3, and CMYK becomes sRGB.
    """
    channels = np.atleast_3d(samples).shape[-1]
    if profile and channels < 4 and (encoding := hdr_encoding(profile)):
        return samples, encoding
    if profile and profile[16:20] == _SPACES[channels]:
        import imagecodecs

        try:
            if channels < 4 and (encoding := _measured(profile)):
                return samples, encoding
            space = primaries.DISPLAY_P3 if channels == 3 else primaries.REC709
            return _transform(samples, profile, profile_of(space)), Encoding(space)
        except imagecodecs.CmsError:
            pass  # viewers, too, show a picture whose profile is damaged as if it had none
    if channels == 4:
        inks = PIL.Image.frombytes("CMYK", samples.shape[1::-1], to_8_bits(samples).tobytes())
        return np.array(inks.convert("RGB")), Encoding()
    return samples, None


def encoding_of(profile: bytes) -> Encoding | None:
    """What a sound RGB profile means."""
    return interpret(np.zeros((1, 1, 3), np.uint8), profile)[1]
