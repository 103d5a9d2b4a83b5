"""Moving colours between spaces. One that does not fit keeps its hue and its luminance."""

from functools import cache

import numpy as np
from jaxtyping import Float

from hdrjax.colour import primaries, srgb
from hdrjax.colour.encodings import Encoding, decode, encode, table_of, with_srgb_curve
from hdrjax.colour.on_host import Pixels, Samples, in_bands, look_up, per_channel
from hdrjax.colour.primaries import REC709, Chromaticities

Colours = Float[np.ndarray, "*pixels 3"]
DARKEST_COLOUR = 0.2
"""No real colour has under this share of the luminance of its positive channels. Cameras record
some blue lights as darker, even as negative, and those must not turn black."""
UNCLIPPED = float(srgb.to_linear(np.array(245 / 255)))
"""The most light that does not pass for a clipped highlight."""
TINY = np.finfo(np.float32).tiny


@cache
def _matrix(source: tuple[float, ...], target: tuple[float, ...]) -> primaries.Matrix:
    return np.ascontiguousarray(primaries.conversion(source, target).T, np.float32)


@cache
def _weights(space: tuple[float, ...]) -> Float[np.ndarray, " 3"]:
    return primaries.to_xyz(space)[1].astype(np.float32)


def luminance_in(space: Chromaticities, rgb: Colours) -> Float[np.ndarray, "*pixels"]:
    return rgb @ _weights(tuple(space))


def transformed(rgb: Colours, source: Chromaticities, target: Chromaticities) -> Colours:
    """The same colours. Those outside the target have negative values."""
    return rgb if tuple(source) == tuple(target) else rgb @ _matrix(tuple(source), tuple(target))


def _grey_of(rgb: Colours, space: Chromaticities) -> Float[np.ndarray, "*pixels"]:
    grey, lit = (luminance_in(space, each) for each in (rgb, np.maximum(rgb, 0)))
    return np.maximum(grey, DARKEST_COLOUR * np.maximum(lit, 0))


def saturation_kept(rgb: Colours, space: Chromaticities) -> Float[np.ndarray, "*pixels"]:
    """The share of the way from its grey to each colour at which a channel turns negative."""
    grey = _grey_of(rgb, space) + TINY
    return grey / (grey - np.minimum(per_channel(np.minimum, rgb), 0))


def fit(rgb: Colours, space: Chromaticities, ceiling: np.ndarray | float | None = None) -> Colours:
    """Move an image's colours towards the grey of their own luminance, until no channel is negative
    or over the `ceiling`, which may be one for each pixel.
    """
    outside = per_channel(np.minimum, rgb) < 0
    if ceiling is not None:
        outside |= per_channel(np.maximum, rgb) > ceiling
    places = np.flatnonzero(outside)
    if not places.size:
        return rgb
    colours = rgb.reshape(1, -1, 3).take(places, 1)
    grey, kept = _grey_of(colours, space), saturation_kept(colours, space)
    if ceiling is not None:
        room = np.maximum(np.broadcast_to(ceiling, outside.shape).take(places) - grey, 0)
        rise = per_channel(np.maximum, colours) - grey
        kept = np.minimum(kept, room / np.maximum(rise, room + TINY))
    fitted, grey, kept = rgb.copy(), grey[..., None], kept[..., None]
    fitted.reshape(-1, 3)[places] = np.maximum(grey + kept * (colours - grey), 0)[0]
    return fitted


def convert(light: Pixels, source: Chromaticities, target: Chromaticities = REC709) -> Pixels:
    """Linear light in other primaries, with no negative value. Grey is the same in all."""
    if light.ndim == 2 or (tuple(source) == tuple(target) and light.min() >= 0):
        return light
    return in_bands(lambda part: fit(transformed(part, source, target), target), light)


def to_srgb(samples: Samples, encoding: Encoding) -> Samples:
    """A photo in sRGB, at its own depth. A vivid colour that the camera did not clip, but sRGB
    would, gives up saturation until it does not pass for a clipped highlight.
    """
    space, transfer = encoding
    if samples.ndim == 2 or tuple(space) == REC709:
        return with_srgb_curve(samples, transfer, samples.dtype)
    table = table_of(transfer, samples.dtype) if samples.dtype.kind == "u" else None

    def band(part: Samples) -> Samples:
        light = decode(part, encoding) if table is None else look_up(table, part)
        own = per_channel(np.maximum, light)
        # Most of the way up to UNCLIPPED, so that brighter colours stay brighter.
        ceiling = np.maximum(own, 0.3 * own + 0.7 * UNCLIPPED) * 1.0001
        return encode(fit(transformed(light, space, REC709), REC709, ceiling), samples.dtype)

    return in_bands(band, samples)
