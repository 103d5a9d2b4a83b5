"""The tone-mapped image quality index (Yeganeh and Wang, 2013)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, ArrayLike

from hdrjax.colour.primaries import luminance
from hdrjax.core.executor import run_whole
from hdrjax.core.filters import block_mean, shrink
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import power
from hdrjax.metrics.codes import check_white, nan_if_codes, with_white_at_1
from hdrjax.metrics.pairs import Scores, as_floats, as_pair, nan_unless_finite
from hdrjax.metrics.structure import WINDOW, local_moments

SCALE_WEIGHTS = {16: 0.0448, 8: 0.2856, 4: 0.3001, 2: 0.2363, 1: 0.1333}
"""By cycles a degree."""
BLOCK = 11
SMALLEST = 16 * (len(WINDOW) - 1) + 1


def _fidelity(codes: Plane, scene: Plane, frequency: int) -> Scalar:
    sensitivity = 260 * (0.0192 + 0.114 * frequency) * np.exp(-((0.114 * frequency) ** 1.1))
    threshold = 128 / (1.4 * sensitivity)
    pairs = jnp.stack([codes, scene, codes]), jnp.stack([codes, scene, scene])
    *variances, covariance = jax.lax.map(lambda pair: local_moments(*pair).covariance, pairs)
    deviations = [power(variance, 0.5) for variance in variances]
    a, b = (ndtr(3 * (deviation / threshold - 1)) for deviation in deviations)
    structure = (covariance + 10) / (deviations[0] * deviations[1] + 10)
    return jnp.mean((2 * a * b + 0.01) / (a**2 + b**2 + 0.01) * structure)


def _naturalness(codes: Plane) -> Scalar:
    """The authors' blocks run past the image, where they count zeros."""
    padding = [(0, -size % BLOCK) for size in codes.shape]
    padded, inside = jnp.pad(codes, padding), jnp.pad(jnp.ones_like(codes), padding)
    variance = block_mean(padded**2, BLOCK) - block_mean(padded, BLOCK) ** 2
    deviation = power(variance * BLOCK**2 / (BLOCK**2 - 1), 0.5)
    contrast = jnp.average(deviation, weights=block_mean(inside, BLOCK)) / 64.29
    brightness = jnp.exp(-0.5 * ((codes.mean() - 115.94) / 27.99) ** 2)
    return brightness * power(contrast / 0.272, 3.4) * power((1 - contrast) / 0.728, 9.1)


def _tmqi(ldr: Array, hdr: Array) -> Scalar:
    codes, scene = 255 * luminance(with_white_at_1(ldr, None)), luminance(as_floats(hdr))
    naturalness, fidelity = _naturalness(codes), jnp.ones(())
    scene = (scene - scene.min()) / jnp.maximum(jnp.ptp(scene), 1e-35) * 2.0**32
    for frequency, weight in SCALE_WEIGHTS.items():
        fidelity *= power(_fidelity(codes, scene, frequency), weight)
        codes, scene = shrink(codes, 2), shrink(scene, 2)
    quality = 0.8012 * power(fidelity, 0.3046) + 0.1988 * power(naturalness, 0.7088)
    # Every pixel has gone into these small planes.
    return nan_if_codes(nan_unless_finite(quality, codes, scene), [ldr])


def tmqi(ldr: ArrayLike, hdr: ArrayLike) -> Scores:
    """How well a tone-mapped picture keeps structure and looks natural, from 0 to 1.

    `ldr` is uint8 or uint16 codes, or floats in [0, 1]; `hdr` is linear, at any scale. A window
    that is quite flat has no derivative, and is given a gradient of 0.

    `TMQI = 0.8012 S^0.3046 + 0.1988 N^0.7088`. `S` compares the two images' local contrast at five
    scales, and `N` says how usual the picture's mean and contrast are among photos.

    Example:
        >>> scene = np.random.default_rng(0).lognormal(0, 0.5, (161, 161))
        >>> round(float(hdrjax.metrics.tmqi(scene / (1 + scene), scene)), 2)
        0.82
    """
    pair = as_pair(ldr, hdr, SMALLEST)
    check_white(pair[:1], None, "give the picture as uint8, or divide it by its white")
    return run_whole(_tmqi, pair)
