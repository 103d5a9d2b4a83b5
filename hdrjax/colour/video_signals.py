"""The signals of HDR video (ITU-R BT.2100): from light to their codes, and from Y'CbCr to light."""

from functools import cache, partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt, UInt16

from hdrjax.colour import bt2100, gamut, primaries, rendition
from hdrjax.colour.encodings import table_of
from hdrjax.colour.image import Image
from hdrjax.colour.levels import roll_off
from hdrjax.colour.primaries import REC709, REC2020, Chromaticities, mix
from hdrjax.core import programs
from hdrjax.core.cpu import band_by_band, settle
from hdrjax.core.filters import take
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import power

HdrTransfer = Literal["pq", "hlg"]
TOP = 2**16 - 1
"""Tables have an entry for each 16-bit code."""
WHITE = 255 * 256
"""The white of 16-bit R'G'B' in FFmpeg's conversions to and from Y'CbCr."""
BT709_MATRIX = 1
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 5: (0.299, 0.114), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
"""Of red and of blue, for the usual matrices, by their numbers in ITU-T H.273."""
NARROW_BLACK, NARROW_LUMA, NARROW_CHROMA = 16, 219, 224
"""At 8 bits: the code of black, and the codes that luma and chroma span."""
_HLG_PEAK = bt2100.HLG_PEAK / bt2100.REFERENCE_WHITE
Signal = list[UInt16[Any, "height width"]]
"""R', G' and B' in BT.2020, from 0 to `WHITE`."""
Levels = Float[Any, " 2"]
"""The cd/m² of the brightest channel, at its most and on average (CTA-861.3)."""


class Planes(NamedTuple):
    """Narrow-range codes with chroma at half the size each way (4:2:0)."""

    luma: UInt[Any, "height width"]
    blue: UInt[Any, "height/2 width/2"]
    red: UInt[Any, "height/2 width/2"]


class Coding(NamedTuple):
    """What 10-bit `Planes` mean."""

    space: Chromaticities
    transfer: HdrTransfer
    matrix: int


def to_ycbcr(matrix: int, bits: int) -> tuple[primaries.Matrix, Float[np.ndarray, " 3"]]:
    """The matrix from R'G'B' in [0, 1] to narrow-range codes, and the codes of black."""
    red, blue = LUMA_WEIGHTS[matrix]
    luma = np.array([red, 1 - red - blue, blue])
    chroma = (np.eye(3)[[2, 0]] - luma) / (2 - 2 * np.array([[blue], [red]]))
    rows = np.vstack([NARROW_LUMA * luma, NARROW_CHROMA * chroma])
    return rows * 2 ** (bits - 8), np.array([NARROW_BLACK, 128, 128]) * 2.0 ** (bits - 8)


@cache
def _light_table(transfer: HdrTransfer) -> Float[np.ndarray, " codes"]:
    return table_of(transfer, np.uint16)[:, 0]


@cache
def _code_table(transfer: HdrTransfer) -> Int[np.ndarray, " entries"]:
    """Its entries are evenly spaced in the fourth root of the light, as codes nearly are."""
    light = _light_table(transfer)
    codes = np.searchsorted(light, light[-1] * np.linspace(0, 1, TOP + 1) ** 4)
    codes = np.round(codes.clip(max=TOP) * (WHITE / TOP))
    return codes.astype(np.int32)  # a CPU cannot fetch several narrower values at once


def _entry(share: Array) -> Array:
    """The index into a table for a value from 0 to 1."""
    return (share.clip(0, 1) * TOP + 0.5).astype(jnp.int32)


def light_of(codes: list[Plane], coding: Coding) -> list[Plane]:
    """From Y', Cb and Cr to linear Rec.709, in which 1 is the reference white.

    A colour outside Rec.709 keeps its hue and its luminance, as in `gamut.fit`.
    """
    (space, transfer, _), (matrix, black) = coding, to_ycbcr(coding.matrix, 10)
    signals = mix(np.linalg.inv(matrix), [x - zero for x, zero in zip(codes, black, strict=True)])
    light = [settle(take(jnp.asarray(_light_table(transfer)), _entry(x))) for x in signals]
    if transfer == "hlg":
        (scene,) = mix(primaries.to_xyz(space)[1:2], light)
        light = [_HLG_PEAK * power(scene, bt2100.HLG_GAMMA - 1) * plane for plane in light]
    light = mix(primaries.conversion(space, REC709), light)
    (grey,), lowest = mix([primaries.LUMINANCE_WEIGHTS], light), jnp.minimum(*light[:2])
    grey = jnp.maximum(grey, gamut.TINY)
    kept = grey / (grey - jnp.minimum(jnp.minimum(lowest, light[2]), 0))
    return [grey + kept * (plane - grey) for plane in light]


def _with_look(light: Array, codes: Array, ratios: Array) -> Array:
    """`rendition.with_look_of_base` for some rows of an image."""
    # Channels are folded into the rows, which lets a CPU vectorise.
    index = codes.reshape(len(codes), -1).astype(jnp.int32)
    if ratios.shape[1] > 1:
        index = 3 * index + np.arange(index.shape[1]) % 3
    shown = rendition.with_look(light.reshape(index.shape), take(ratios.ravel(), index))
    return settle(shown).reshape(light.shape)


def _encoded(
    light: Array, limit: float, space: Chromaticities, transfer: HdrTransfer
) -> tuple[Signal, Plane]:
    """The codes, and the light of each pixel's brightest channel."""
    colours = jnp.unstack(jnp.broadcast_to(light, (*light.shape[:2], 3)), axis=-1)
    planes = [settle(x) for x in mix(primaries.conversion(space, REC2020), colours)]
    brightest = jnp.maximum(jnp.maximum(*planes[:2]), jnp.maximum(planes[2], gamut.TINY))
    rolled = settle(roll_off(brightest[..., None], np.inf, limit)[..., 0])
    gain = rolled / brightest
    if transfer == "hlg":
        shown = gain * mix(primaries.to_xyz(REC2020)[1:2], planes)[0] / _HLG_PEAK
        gain *= power(shown, 1 / bt2100.HLG_GAMMA - 1) / _HLG_PEAK
    gain /= _light_table(transfer)[-1]
    roots = (jnp.sqrt(jnp.sqrt(jnp.maximum(gain * plane, 0))) for plane in planes)
    table = jnp.asarray(_code_table(transfer))
    return [take(table, _entry(root)).astype(jnp.uint16) for root in roots], rolled


@partial(programs.jit, static_argnames=("space", "transfer"))
def _hdr_codes(
    light: Float[Array, "height width channels"],
    look: tuple[Array, Array] | tuple[None, None],
    limit: float,
    *,
    space: Chromaticities,
    transfer: HdrTransfer,
) -> tuple[Signal, Levels]:
    """`look` is the photo's codes, and the ratio for each."""

    def of_rows(rows: tuple[Array, Array]) -> tuple[Signal, Array, Array]:
        shown = rows[0] if look[1] is None else _with_look(*rows, look[1])
        codes, brightest = _encoded(shown, limit, space, transfer)
        return codes, brightest.max(1), brightest.mean(1)

    codes, peaks, means = band_by_band(of_rows, (light, look[0]))
    return codes, bt2100.REFERENCE_WHITE * jnp.stack([peaks.max(), means.mean()])


def hdr_codes(image: Image, peak: float, transfer: HdrTransfer) -> tuple[Signal, Levels]:
    """A linear image as a screen should show it, with highlights rolled off under `peak` cd/m².

    The roll-off is the same for every frame, or a lamp would dim all other highlights as it enters.
    """
    light: Any = image.pixels
    look: Any = None, None
    if image.alpha is not None:
        light = image.replace(pixels=rendition.with_look_of_base(image)).on_black().pixels
    elif image.base is not None and image.response is not None:
        look = image.base.pixels, rendition.look_of(image.base, image.response)
    limit, space = peak / bt2100.REFERENCE_WHITE, tuple(image.primaries)
    done = _hdr_codes(
        light.reshape(*light.shape[:2], -1), look, limit, space=space, transfer=transfer
    )
    return jax.device_get(done)
