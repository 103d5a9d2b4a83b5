"""Transfer functions and luminance. Linear values are Rec.709 RGB, channels last."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

ResponseCurve = Float[Array, " 256"]
"""The linear value of each 8-bit code."""
MU = 5000.0
REFERENCE_WHITE = 203.0
"""The cd/m² at which a linear value of 1 is displayed (ITU-R BT.2408)."""


def unit_range(codes: ArrayLike) -> Float[Array, "..."]:
    """Scale unsigned integer codes to [0, 1]. Floats are taken to be in that range already."""
    codes = jnp.asarray(codes)
    if jnp.issubdtype(codes.dtype, jnp.integer):
        return codes.astype(jnp.float32) / np.iinfo(codes.dtype).max
    return codes.astype(jnp.float32)


def decode_srgb(encoded: ArrayLike) -> Float[Array, "..."]:
    """Turn sRGB values in [0, 1] into linear light (IEC 61966-2-1)."""
    encoded = jnp.asarray(encoded)
    power = ((jnp.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return jnp.where(encoded <= 0.04045, encoded / 12.92, power)


def srgb_curve() -> ResponseCurve:
    """The curve of an 8-bit photo that is exactly sRGB."""
    return decode_srgb(jnp.arange(256) / 255)


def encode_srgb(linear: ArrayLike) -> Float[Array, "..."]:
    """Turn linear light into sRGB values, clipping it to [0, 1] first."""
    linear = jnp.clip(jnp.asarray(linear), 0, 1)
    power = 1.055 * jnp.exp(jnp.log(jnp.maximum(linear, 0.0031308)) / 2.4) - 0.055
    return jnp.where(linear <= 0.0031308, linear * 12.92, power)


def encode_pu21(nits: ArrayLike) -> Float[Array, "..."]:
    """Map cd/m² to perceptually uniform units, in which 100 cd/m² is about 256.

    This is the "banding with glare" fit of Mantiuk and Azimi (2021), valid from 0.005 to 10,000.
    """
    # A CPU vectorises `exp` and `log`, but not `**`.
    power = jnp.exp(0.9062562627 * jnp.log(jnp.clip(jnp.asarray(nits), 0.005, 1e4)))
    ratio = (0.353487901 + 0.3734658629 * power) / (1 + 8.277049286e-05 * power)
    return 596.3148142 * (jnp.exp(0.09150303166 * jnp.log(ratio)) - 0.9099517204)


class PQ(NamedTuple):
    """The perceptual quantiser of SMPTE ST 2084, between cd/m² and [0, 1]."""

    m: float = 2523 / 32
    n: float = 2610 / 16384
    c1: float = 3424 / 4096
    c2: float = 2413 / 128
    c3: float = 2392 / 128

    def encode(self, nits: Float[Array, "..."]) -> Float[Array, "..."]:
        """Through `log1p`, because the plain power of 79 loses two digits of float32."""
        m, n, c1, c2, c3 = self
        y = (nits / 1e4) ** n
        return jnp.exp(m * jnp.log1p(-(1 - c1 + (c3 - c2) * y) / (1 + c3 * y)))

    def decode(self, encoded: Float[Array, "..."]) -> Float[Array, "..."]:
        m, n, c1, c2, c3 = self
        gap = -jnp.expm1(jnp.log(encoded) / m)
        return 1e4 * ((1 - c1 - gap) / (c2 - c3 + c3 * gap)) ** (1 / n)


def encode_mu_law(linear: Array) -> Array:
    """Compress linear values in [0, 1] as Kalantari and Ramamoorthi (2017) do."""
    return jnp.log1p(MU * jnp.clip(linear, 0, 1)) / np.log1p(MU)


def decode_mu_law(encoded: Array) -> Array:
    """Undo `encode_mu_law`."""
    return jnp.expm1(encoded * np.log1p(MU)) / MU
