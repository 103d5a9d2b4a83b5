"""Transfer functions on JAX arrays, for the models, the operators and the metrics."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour import srgb

ResponseCurve = Float[Array, " 256"]
"""The linear value of each 8-bit code."""
MU = 5000.0
"""How strongly the μ-law compresses, as in the papers that score with it."""


def unit_range(codes: ArrayLike) -> Float[Array, "..."]:
    """Scale unsigned integer codes to [0, 1]. Floats are taken to be in that range already."""
    codes = jnp.asarray(codes)
    if jnp.issubdtype(codes.dtype, jnp.integer):
        return codes.astype(jnp.float32) / np.iinfo(codes.dtype).max
    return codes.astype(jnp.float32)


def decode_srgb(encoded: ArrayLike) -> Float[Array, "..."]:
    """Turn sRGB values in [0, 1] into linear light (IEC 61966-2-1)."""
    return srgb.to_linear(jnp.asarray(encoded))


def srgb_curve() -> ResponseCurve:
    """The curve of an 8-bit photo that is exactly sRGB."""
    return jnp.asarray(srgb.to_linear(np.arange(256) / 255), jnp.float32)


def encode_srgb(linear: ArrayLike) -> Float[Array, "..."]:
    """Turn linear light into sRGB values, clipping it to [0, 1] first."""
    return srgb.from_linear(jnp.clip(jnp.asarray(linear), 0, 1))


def encode_pu21(nits: ArrayLike) -> Float[Array, "..."]:
    """Map cd/m² to perceptually uniform units, in which 100 cd/m² is about 256.

    This is the "banding with glare" fit of Mantiuk and Azimi (2021), valid from 0.005 to 10,000.
    """
    # A CPU vectorises `exp` and `log`, but not `**`, and `where` is faster than `clip`.
    nits = jnp.asarray(nits)
    clamped = jnp.where(nits < 0.005, 0.005, jnp.where(nits > 1e4, 1e4, nits))
    power = jnp.exp(0.9062562627 * jnp.log(clamped))
    ratio = (0.353487901 + 0.3734658629 * power) / (1 + 8.277049286e-05 * power)
    return 596.3148142 * (jnp.exp(0.09150303166 * jnp.log(ratio)) - 0.9099517204)


def encode_mu_law(linear: Array) -> Array:
    """Compress linear values in [0, 1] as Kalantari and Ramamoorthi (2017) do."""
    return jnp.log1p(MU * jnp.clip(linear, 0, 1)) / np.log1p(MU)


def decode_mu_law(encoded: Array) -> Array:
    """Undo `encode_mu_law`."""
    return jnp.expm1(encoded * np.log1p(MU)) / MU
