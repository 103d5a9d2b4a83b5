"""What a file's samples mean: their primaries, and the curve from samples to light."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.typing import DTypeLike

from hdrjax.colour import bt2100, srgb
from hdrjax.colour.on_host import (
    Codes,
    Pixels,
    Samples,
    Table,
    beside,
    display,
    in_bands,
    look_up,
    white_of,
    with_depth,
)
from hdrjax.colour.primaries import REC709, Chromaticities, to_xyz

Transfer = Literal["srgb", "linear", "pq", "hlg", "unknown"] | Table
"""A table has the light of evenly spaced samples from black to white."""
Signal = Float[np.ndarray, "*shape"]
RAMP = np.linspace(0, 1, 255 * 16 + 1)
"""The samples that tables are made for. Every 8-bit code is among them."""
_FORMULAS: dict[str, Callable[[Signal], Signal]] = {
    "srgb": srgb.to_linear,
    "unknown": srgb.to_linear,
    "linear": np.asarray,
    "pq": bt2100.pq_light,
    "hlg": bt2100.hlg_scene,
}


class Encoding(NamedTuple):
    primaries: Chromaticities = REC709
    transfer: Transfer = "srgb"

    @property
    def is_hdr(self) -> bool:
        return is_named(self.transfer, "pq", "hlg")


def is_named(transfer: Transfer, *names: str) -> bool:
    return isinstance(transfer, str) and transfer in names


def power_law(exponent: float) -> Table:
    return (RAMP**exponent)[:, None]


def _light_of(signal: Signal, transfer: Transfer) -> Signal:
    """The last axis of `signal` is its channels. Past white, a table goes on as a power law."""
    if isinstance(transfer, str):
        return _FORMULAS[transfer](signal)
    places = np.linspace(0, 1, len(transfer))
    planes = np.moveaxis(np.broadcast_arrays(signal, transfer[0])[0], -1, 0)
    light = []
    for plane, curve in zip(planes, np.resize(transfer.T, (len(planes), len(places))), strict=True):
        exponent = np.log(curve[-1] / np.interp(0.9, places, curve)) / np.log(1 / 0.9)
        light.append(np.interp(plane, places, curve) * np.maximum(plane, 1) ** exponent)
    return np.stack(light, -1)


def table_of(transfer: Transfer, dtype: DTypeLike) -> Table:
    """The light of each code of an unsigned type."""
    signal = np.linspace(0, 1, white_of(dtype) + 1)[:, None]
    return _light_of(signal, transfer).astype(np.float32)


def decode(samples: Samples, encoding: Encoding) -> Pixels:
    """Linear float32 in the same primaries. Floats are mirrored around 0."""
    space, transfer = encoding
    table = table_of(transfer, samples.dtype) if samples.dtype.kind == "u" else None
    weights = to_xyz(space)[1].astype(np.float32)

    def band(part: Samples) -> Pixels:
        if table is not None:
            light = look_up(table, part)
        else:
            size = _light_of(np.abs(np.atleast_3d(part)), transfer).reshape(part.shape)
            light = np.copysign(size, part).astype(np.float32)
        if is_named(transfer, "hlg"):
            luminance = np.abs(light @ weights if light.ndim == 3 else light)
            light *= beside(bt2100.hlg_gain(luminance), light)
        return light

    with np.errstate(over="ignore", invalid="ignore"):  # readers repair such pixels
        return in_bands(band, samples)


def encode(light: Pixels, dtype: DTypeLike) -> Samples:
    """Clip light at 1, and give it sRGB's curve, as codes or as floats."""
    if dtype == np.uint8:
        return in_bands(display, light)
    return in_bands(lambda part: with_depth(srgb.from_linear(part.clip(0, 1)), dtype), light)


def with_srgb_curve(samples: Samples, transfer: Transfer, dtype: DTypeLike) -> Codes:
    """The same colours on sRGB's curve, as `dtype` unless they are on it already."""
    if is_named(transfer, "srgb", "unknown"):
        return samples
    if samples.dtype.kind != "u":
        return encode(decode(samples, Encoding(transfer=transfer)), dtype)
    table = encode(table_of(transfer, samples.dtype), dtype)
    return in_bands(lambda part: look_up(table, part), samples)
