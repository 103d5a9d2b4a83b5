"""The two HDR signals of ITU-R BT.2100: PQ and HLG."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

REFERENCE_WHITE = 203.0
"""The cd/m² at which a linear value of 1 is displayed (ITU-R BT.2408)."""
PQ_PEAK = 10_000.0
HLG_PEAK, HLG_GAMMA = 1000.0, 1.2
"""The cd/m² of HLG's reference display, and the system gamma that goes with it."""


class PQ(NamedTuple):
    """The perceptual quantiser of SMPTE ST 2084, between cd/m² and [0, 1], in NumPy or JAX."""

    m: float = 2523 / 32
    n: float = 2610 / 16384
    c1: float = 3424 / 4096
    c2: float = 2413 / 128
    c3: float = 2392 / 128

    def encode(self, nits: Any) -> Any:
        """Through `log1p`, because the plain power of 79 loses two digits of float32."""
        xp, (m, n, c1, c2, c3) = nits.__array_namespace__(), self
        y = (nits / PQ_PEAK) ** n
        return xp.exp(m * xp.log1p(-(1 - c1 + (c3 - c2) * y) / (1 + c3 * y)))

    def decode(self, encoded: Any) -> Any:
        xp, (m, n, c1, c2, c3) = encoded.__array_namespace__(), self
        gap = -xp.expm1(xp.log(encoded) / m)
        return PQ_PEAK * ((1 - c1 - gap) / (c2 - c3 + c3 * gap)) ** (1 / n)


def pq_light(signal: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Displayed light, in which 1 is the reference white."""
    first_lit = 1e-6  # the formula is not real for signals just under it
    light = PQ().decode(signal.clip(first_lit, 1)) / REFERENCE_WHITE
    return np.where(signal > first_lit, light, 0)


def hlg_scene(signal: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Undo HLG's camera curve, to scene light in [0, 1]."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)


def hlg_gain(scene_luminance: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """What the reference display multiplies scene light by, if 1 is the reference white."""
    return HLG_PEAK / REFERENCE_WHITE * scene_luminance ** (HLG_GAMMA - 1)
