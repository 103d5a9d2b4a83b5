"""Ways to bring a prediction, whose scale is arbitrary, to its reference before scoring."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.bt2100 import PQ
from hdrjax.colour.primaries import RGB_TO_XYZ, mix
from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane, as_array
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.core.statistics import order_statistics
from hdrjax.metrics.pairs import (
    ImageArray,
    as_absolute_pair,
    as_floats,
    check_shapes,
    infinite_to_nan,
    run_formula,
)

TAIL, LOW, HIGH = 0.001, 1, 999
"""The share of values that a stretch leaves out at each end, and the cd/m² of the ends."""
ROUNDED_PQ = PQ(78.8438, 0.1593, 0.8359, 18.8516, 18.6875)
"""As the authors of the correction round it."""
BLACK, XYZ_RANGE, UV_SCALE = 0.005, (1e-4, 1e8), 410 / 255
"""Their least value of R, G, B, u' and v', their limits on X, Y and Z, and their unit of u'v'."""
UV_RIDGE = 0.01
"""How strongly they hold the colours' polynomials to no change."""
Planes = Float[Array, "planes height width"]


def _stretch(values: Array, low: Array, high: Array) -> Array:
    shares = (infinite_to_nan(values) - low) / jnp.where(high > low, high - low, 1)
    return jnp.maximum(LOW + (HIGH - LOW) * shares, 0)


def stretched(image: Array) -> Array:
    """`stretch_percentiles` of one image, in stages."""
    values, count = image.astype(np.float32, copy=False), max(int(TAIL * image.size + 0.5), 1)
    ranks = np.array([count - 1, values.size - count])
    on_host = isinstance(values, np.ndarray)
    ends = np.partition(values, ranks, None)[ranks] if on_host else order_statistics(values, ranks)
    return in_tiles(_stretch, (values.reshape(len(values), -1),), (*ends,)).reshape(image.shape)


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
    return run_formula(stretched, (images,))


def _to_pq_uv(image: ImageArray) -> tuple[Plane, Plane, Plane]:
    rgb = jnp.broadcast_to(jnp.maximum(infinite_to_nan(image), BLACK), (*image.shape[:2], 3))
    x, y, z = (jnp.clip(plane, *XYZ_RANGE) for plane in mix(RGB_TO_XYZ, jnp.unstack(rgb, axis=-1)))
    scale = UV_SCALE / (x + 15 * y + 3 * z)
    return ROUNDED_PQ.encode(y), 4 * x * scale, 9 * y * scale


def _fit(terms: Planes, targets: Planes, *, ridge: float = 0) -> Planes:
    """The least-squares mixture of `terms` for each target. A second pass removes rounding."""
    xp = namespace(targets)

    def mean_products(planes: Planes) -> Float[Array, "planes terms"]:
        # Row by row, since one long sum would lose float32's digits.
        return (planes.swapaxes(0, 1) @ terms.transpose(1, 2, 0)).mean(0) / terms.shape[2]

    with jax.default_matmul_precision("highest"):
        inner = mean_products(terms) + ridge * xp.eye(len(terms), dtype=np.float32)
        # Unlike NumPy's, this passes NaN on.
        inverse = xp.asarray(jnp.linalg.pinv(inner, rtol=1e-6, hermitian=True))
        weights = mean_products(targets) @ inverse
        residuals = targets - xp.tensordot(weights, terms, 1)
        weights += (mean_products(residuals) - ridge * weights) @ inverse
        fitted: Planes = xp.tensordot(weights, terms, 1)
    return fitted


def _cubic_terms(pq: Plane, mean: Array, variance: Array) -> Planes:
    """Hermite's polynomials, which are nearly independent, so that the fit is well conditioned."""
    z = (pq - mean) / jnp.sqrt(variance + 1e-8)
    return jnp.stack([jnp.ones_like(z), z, (z**2 - 1) / 2, z * (z**2 - 3) / 6])


def _colour_terms(u: Plane, v: Plane) -> Planes:
    return jnp.stack([u**2 * u, v**2 * v, u**2, v**2, u * v, u, v, jnp.ones_like(u)])


def _from_pq_uv(pq: Plane, *uv: Plane) -> ImageArray:
    """With no `uv`, the image is grey."""
    y = ROUNDED_PQ.decode(jnp.clip(pq, *ROUNDED_PQ.encode(jnp.array([BLACK, XYZ_RANGE[1]]))))
    if not uv:
        return y[..., None]
    y, (u, v) = settle(y), (jnp.maximum(plane, BLACK) / UV_SCALE for plane in uv)
    xyz = [y * 9 * u / (4 * v), y, y * (12 - 3 * u - 20 * v) / (4 * v)]
    rgb = mix(np.linalg.inv(RGB_TO_XYZ), [jnp.clip(plane, *XYZ_RANGE) for plane in xyz])
    return jnp.stack([settle(jnp.maximum(plane, 0)) for plane in rgb], -1)


def corrected(test: ImageArray, reference: ImageArray) -> ImageArray:
    """`correct_response` of one pair of float32 images, in stages."""
    (pq, u, v), (true_pq, true_u, true_v) = (
        in_tiles(_to_pq_uv, (image,), channels_last=True) for image in (test, reference)
    )
    terms = in_tiles(_cubic_terms, (pq,), (pq.mean(), pq.var()))
    planes = [pq + _fit(terms, (true_pq - pq)[None])[0]]
    if test.shape[-1] == 3:
        terms = in_tiles(_colour_terms, (u, v))
        errors = namespace(u).stack([true_u - u, true_v - v])
        shifts = _fit(terms, errors, ridge=UV_RIDGE / len(terms))
        planes += [u + shifts[0], v + shifts[1]]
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
    return run_formula(_correct_in_shape, as_absolute_pair(test, reference))
