"""sRGB's curve (IEC 61966-2-1), on NumPy or JAX arrays. It continues past 0 and 1."""

from typing import Any


def to_linear(encoded: Any) -> Any:
    xp = encoded.__array_namespace__()
    power = ((xp.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return xp.where(encoded <= 0.04045, encoded / 12.92, power)


def from_linear(linear: Any) -> Any:
    xp = linear.__array_namespace__()
    power = 1.055 * xp.exp(xp.log(xp.maximum(linear, 0.0031308)) / 2.4) - 0.055
    return xp.where(linear <= 0.0031308, linear * 12.92, power)
