"""Bringing a photo from its ICC profile to sRGB."""

from functools import reduce

import numpy as np
from jaxtyping import UInt
from PIL import Image

from hdrjax.colour.primaries import Chromaticities
from hdrjax.colour.transfer import decode_srgb

UNCLIPPED = 245 / 255
Codes = UInt[np.ndarray, "height width *channels"]
_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}


def profile_of(space: Chromaticities) -> bytes:
    """An ICC profile with these primaries and sRGB's curve."""
    import imagecodecs

    curve = np.asarray(decode_srgb(np.linspace(0, 1, 1024)))
    return bytes(
        imagecodecs.cms_profile(
            "rgb", whitepoint=space[6:], primaries=space[:6], transferfunction=curve
        )
    )


def _transform(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    import imagecodecs

    converted = imagecodecs.cms_transform(
        np.ascontiguousarray(pixels),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=profile[16:20].decode().strip().lower(),
        outcolorspace="rgb",
        intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
        flags=imagecodecs.CMS.FLAGS.BLACKPOINTCOMPENSATION,
    )
    return np.asarray(converted[..., 1] if pixels.ndim == 2 else converted)


def _is_srgb(profile: bytes, channels: int) -> bool:
    """Most photos carry one of many sRGB profiles, which would only add rounding and time."""
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    probe: Codes = np.stack(np.meshgrid(*[levels] * 3), -1).reshape(64, 64, 3)
    probe = probe[..., 0] if channels == 1 else probe
    return channels < 4 and bool(np.abs(_transform(probe, profile) - probe.astype(int)).max() <= 2)


def _without_false_highlights(pixels: Codes, profile: bytes) -> Codes:
    """Convert RGB. A vivid colour that sRGB would clip, but the camera did not, is darkened."""
    converted, white = _transform(pixels, profile), np.iinfo(pixels.dtype).max
    ramp = np.repeat(np.arange(white + 1, dtype=pixels.dtype), 3).reshape(1, -1, 3)
    greys = _transform(ramp, profile)[0, :, 1] / white
    ceilings = greys + 0.7 * np.maximum(UNCLIPPED - greys, 0)
    # No ceiling is lower than black's, so most pixels need no more than this one comparison.
    places = np.flatnonzero(int(white * ceilings.min()) < reduce(np.maximum, converted.T).T)
    sources, results = (image.reshape(-1, 3)[places] for image in (pixels, converted))
    ceiling = ceilings[reduce(np.maximum, sources.T)]
    over = reduce(np.maximum, results.T) > white * ceiling + 1
    if over.any():
        exact = _transform(sources[None, over] / np.float32(white), profile)[0].clip(0)
        exact *= np.minimum(ceiling[over] / exact.max(1), 1)[:, None]
        converted.reshape(-1, 3)[places[over]] = np.round(white * exact)
    return converted


def to_srgb(pixels: Codes, profile: bytes | None) -> Codes:
    """Convert grey, RGB or CMYK codes. With no profile for their kind, they are taken as sRGB."""
    channels = np.atleast_3d(pixels).shape[-1]
    if profile and profile[16:20] == _SPACES[channels] and not _is_srgb(profile, channels):
        return (_without_false_highlights if channels == 3 else _transform)(pixels, profile)
    if channels == 4:
        inks = (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
        return np.asarray(Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes()).convert("RGB"))
    return pixels
