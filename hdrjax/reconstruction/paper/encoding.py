"""How the paper's HDR images, which are whole codes, stand for linear light."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt16

from hdrjax.colour.transfer import decode_mu_law, encode_mu_law
from hdrjax.core.filters import interpolate
from hdrjax.reconstruction.model import Linear
from hdrjax.reconstruction.paper.expansion import CODES

CodeCurves = UInt16[Array, "channels 4096"]
Encoded = Float[Array, "height width channels"]
PEAK = 64.0
"""The top of the μ-law encoding, in units of the camera's white."""


def encode(scene: Linear, encoding: str) -> Encoded:
    """Turn linear light, in units of the camera's white, into 16-bit codes over 65535."""
    if encoding == "linear":
        return scene / jnp.maximum(scene.max(), 1e-30)
    return encode_mu_law(scene / PEAK)


def decode(state: Encoded, encoding: str) -> Linear:
    """Undo `encode`, up to a gain."""
    return state if encoding == "linear" else PEAK * decode_mu_law(state)


def codes_of(curves: Float[Array, "256 ..."], encoding: str, *, channels: int) -> CodeCurves:
    """The HDR image's code for each of the photo's 12-bit ones, if the camera's curve is known."""
    tables = jnp.broadcast_to(curves.reshape(256, -1).T / curves.max(), (3, 256))
    tables = tables if channels == 3 else tables.mean(0, keepdims=True)
    linear = jax.vmap(interpolate, (0, None))(tables, jnp.arange(CODES) / 16)
    return jnp.round(encode(linear, encoding) * (CODES - 1)).astype(jnp.uint16)
