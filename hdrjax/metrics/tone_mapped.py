"""The tone-mapped image quality index (Yeganeh and Wang, 2013)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, ArrayLike

from hdrjax.colour.primaries import luminance
from hdrjax.core import programs
from hdrjax.core.filters import block_mean
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.core.statistics import TINY, power
from hdrjax.metrics.codes import check_white, nan_if_codes, with_white_at_1
from hdrjax.metrics.pairs import Scores, as_floats, as_pair, nan_unless_finite, run_formula
from hdrjax.metrics.structure import REACH, local_moments

SCALE_WEIGHTS = {16: 0.0448, 8: 0.2856, 4: 0.3001, 2: 0.2363, 1: 0.1333}
"""By cycles a degree."""
SCENE_RANGE = 2.0**32
"""The authors stretch the scene's luminance from 0 to this."""
BLOCK = 11
"""The side of the blocks in which a picture's contrast is measured."""
USUAL_MEAN, USUAL_SPREAD = 115.94, 27.99
"""Of the mean codes of the authors' photos."""
MOST_CONTRAST, USUAL_CONTRAST = 64.29, 0.272
"""The range of those photos' contrasts, in codes, and the commonest as a share of it."""
SMALLEST = 2 ** (len(SCALE_WEIGHTS) - 1) * 2 * REACH + 1
"""The least side whose coarsest scale holds a window."""


def _luminances(ldr: Array, hdr: Array) -> tuple[Plane, Plane]:
    return 255 * luminance(with_white_at_1(ldr)), luminance(as_floats(hdr))


def _threshold(frequency: int) -> float:
    """The least visible deviation, in codes, by Mannos and Sakrison's contrast sensitivity."""
    sensitivity = 260 * (0.0192 + 0.114 * frequency) * np.exp(-((0.114 * frequency) ** 1.1))
    return float(128 / (1.4 * sensitivity))


def _fidelity_map(codes: Plane, scene: Plane, threshold: float) -> Plane:
    pairs = jnp.stack([codes, scene, codes]), jnp.stack([codes, scene, scene])
    *variances, covariance = jax.lax.map(lambda pair: local_moments(*pair).covariance, pairs)
    deviations = [power(variance, 0.5) for variance in variances]
    a, b = (ndtr(3 * (deviation / threshold - 1)) for deviation in deviations)
    structure = (covariance + 10) / (deviations[0] * deviations[1] + 10)
    return (2 * a * b + 0.01) / (a**2 + b**2 + 0.01) * structure


def _halved(plane: Plane) -> Plane:
    even = namespace(plane).pad(plane, [(0, size % 2) for size in plane.shape], "edge")
    rows = even[::2] + even[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4


def _contrast(codes: Plane) -> Scalar:
    """The blocks' mean deviation. The authors' blocks run past the image, and count zeros there."""
    xp = namespace(codes)
    padded = xp.pad(codes, [(0, -size % BLOCK) for size in codes.shape])
    variance = block_mean(padded**2, BLOCK) - block_mean(padded, BLOCK) ** 2
    deviation = xp.sqrt(xp.maximum(variance * BLOCK**2 / (BLOCK**2 - 1), TINY))
    inside = np.outer(*(np.minimum(np.arange(size, 0, -BLOCK), BLOCK) for size in codes.shape))
    return xp.average(deviation, weights=inside.astype(np.float32))


@programs.jit
def _quality(fidelities: list[Scalar], mean: Scalar, contrast: Scalar) -> Scalar:
    fidelity = power(jnp.stack(fidelities), jnp.array([*SCALE_WEIGHTS.values()])).prod()
    # Each likelihood is over its greatest: a Gaussian for the mean, and a beta for the contrast.
    naturalness = jnp.exp(-0.5 * ((mean - USUAL_MEAN) / USUAL_SPREAD) ** 2)
    share = contrast / MOST_CONTRAST
    naturalness *= power(share / USUAL_CONTRAST, 3.4) * power(
        (1 - share) / (1 - USUAL_CONTRAST), 9.1
    )
    return 0.8012 * power(fidelity, 0.3046) + 0.1988 * power(naturalness, 0.7088)


def _tmqi(ldr: Array, hdr: Array) -> Scalar:
    xp = namespace(ldr)
    codes, scene = in_tiles(_luminances, (*map(xp.atleast_3d, (ldr, hdr)),), channels_last=True)
    scene = (scene - scene.min()) / xp.maximum(xp.ptp(scene), 1e-35) * SCENE_RANGE
    mean, contrast, fidelities = codes.mean(), _contrast(codes), []
    for threshold in map(_threshold, SCALE_WEIGHTS):
        fidelities.append(in_tiles(_fidelity_map, (codes, scene), (threshold,), reach=REACH).mean())
        codes, scene = _halved(codes), _halved(scene)
    quality = xp.asarray(_quality(fidelities, mean, contrast))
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
    return run_formula(_tmqi, pair)
