"""Ways to bring a prediction, whose scale is arbitrary, to its reference before scoring."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.bt2100 import PQ
from hdrjax.colour.primaries import RGB_TO_XYZ, mix
from hdrjax.core.executor import run_whole
from hdrjax.core.shapes import Plane, as_array
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.core.statistics import order_statistics
from hdrjax.metrics.pairs import (
    ImageArray,
    as_floats,
    as_pair,
    check_shapes,
    infinite_to_nan,
)

ROUNDED_PQ = PQ(78.8438, 0.1593, 0.8359, 18.8516, 18.6875)
"""As the authors of the correction round it."""
BLACK, UV_SCALE = 0.005, 410 / 255


def stretched(image: Array) -> Array:
    """`stretch_percentiles` of one image, in stages."""
    values, count = image.astype(np.float32), max(int(0.001 * image.size + 0.5), 1)
    xp, ranks = namespace(values), np.array([count - 1, values.size - count])
    low, high = (
        np.partition(values, ranks, None)[ranks] if xp is np else order_statistics(values, ranks)
    )
    shares = (infinite_to_nan(values) - low) / xp.where(high > low, high - low, 1)
    result: Array = xp.maximum(1 + 998 * shares, 0)
    return result


def stretch_percentiles(image: ArrayLike) -> Float[Array, "..."]:
    """Map each image's 0.1 and 99.9 percentiles to 1 and 999 cd/m², as SingleHDR's authors do.

    A pixel that is not finite comes out as NaN.

    With those percentiles `low` and `high`, `x` becomes `max(1 + 998 (x - low) / (high - low), 0)`.

    Example:
        >>> np.asarray(hdrjax.metrics.stretch_percentiles([[2, 3, 4]])).tolist()
        [[1.0, 500.0, 999.0]]
    """
    images = as_array(image, "the image")
    check_shapes(images.shape, images.shape)
    return run_whole(stretched, (images,))


def _to_pq_uv(image: ImageArray) -> tuple[Plane, Plane, Plane]:
    rgb = jnp.broadcast_to(jnp.maximum(infinite_to_nan(image), BLACK), (*image.shape[:2], 3))
    x, y, z = (jnp.clip(plane, 1e-4, 1e8) for plane in mix(RGB_TO_XYZ, jnp.unstack(rgb, axis=-1)))
    scale = UV_SCALE / (x + 15 * y + 3 * z)
    return ROUNDED_PQ.encode(y), 4 * x * scale, 9 * y * scale


def _fit(terms: list[Plane], target: Plane, *, ridge: float = 0) -> Plane:
    """The least-squares mixture of `terms` for `target`. A second pass removes rounding."""
    xp = namespace(target)
    basis = xp.stack(terms)
    with jax.default_matmul_precision("highest"):
        inner = (basis.swapaxes(0, 1) @ basis.transpose(1, 2, 0)).mean(0) / target.shape[1]
    inner += ridge * xp.eye(len(terms), dtype=np.float32)
    # Unlike NumPy's, this passes NaN on.
    inverse = xp.asarray(jnp.linalg.pinv(inner, rtol=1e-6, hermitian=True))
    weights = xp.zeros(len(terms), np.float32)
    fitted: Plane = xp.zeros_like(target)
    for _ in range(2):
        slope = (basis * (target - fitted)).mean((1, 2)) - ridge * weights
        weights += (inverse * slope).sum(1)
        fitted = xp.asarray(sum(w * term for w, term in zip(weights, terms, strict=True)))
    return fitted


def _from_pq_uv(pq: Plane, *uv: Plane) -> ImageArray:
    """With no `uv`, the image is grey."""
    y = ROUNDED_PQ.decode(
        jnp.clip(pq, ROUNDED_PQ.encode(jnp.array(BLACK)), ROUNDED_PQ.encode(jnp.array(1e8)))
    )
    if not uv:
        return y[..., None]
    u, v = (jnp.maximum(plane, BLACK) / UV_SCALE for plane in uv)
    xyz = [y * 9 * u / (4 * v), y, y * (12 - 3 * u - 20 * v) / (4 * v)]
    rgb = mix(np.linalg.inv(RGB_TO_XYZ), [jnp.clip(plane, 1e-4, 1e8) for plane in xyz])
    return jnp.maximum(jnp.stack(rgb, -1), 0)


def corrected(test: ImageArray, reference: ImageArray) -> ImageArray:
    """`correct_response` of one pair of float32 images, in stages."""
    (pq, u, v), (target_pq, *target_uv) = (
        in_tiles(_to_pq_uv, (image,), channels_last=True) for image in (test, reference)
    )
    z, one = (pq - pq.mean()) / (pq.var() + 1e-8) ** 0.5, namespace(pq).ones_like(pq)
    planes = [pq + _fit([one, z, (z**2 - 1) / 2, z * (z**2 - 3) / 6], target_pq - pq)]
    if test.shape[-1] == 3:
        terms = [u**2 * u, v**2 * v, u**2, v**2, u * v, u, v, one]
        for have, want in zip((u, v), target_uv, strict=True):
            planes.append(have + _fit(terms, want - have, ridge=0.01 / len(terms)))
    return in_tiles(_from_pq_uv, tuple(planes), channels_last=True)


def _correct_in_shape(test: Array, reference: Array) -> Array:
    return corrected(as_floats(test), as_floats(reference)).reshape(test.shape)


def correct_response(test: ArrayLike, reference: ArrayLike) -> Float[Array, "..."]:
    """Fit the tone curve and the colours of `test` to `reference` (Hanji et al., 2022).

    Both are in cd/m². Scoring the result leaves out errors in the camera's response. One pixel that
    is not finite makes all of it NaN.

    The luminance `Y` becomes `PQ⁻¹(f(PQ(Y)))`, where `f` is the cubic that fits best by least
    squares. The chromaticities u'v' are fitted likewise, by polynomials in both.

    Example:
        >>> scene = np.geomspace(1, 1000, 400).reshape(20, 20)  # in cd/m²
        >>> fitted = hdrjax.metrics.correct_response(5 * scene**0.7, scene)
        >>> bool(abs(np.asarray(fitted) / scene - 1).max() < 0.02)
        True
    """
    return run_whole(_correct_in_shape, as_pair(test, reference))
