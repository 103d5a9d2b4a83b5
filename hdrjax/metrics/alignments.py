"""Ways to bring a prediction, whose scale is arbitrary, to its reference before scoring."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.bt2100 import PQ
from hdrjax.colour.primaries import RGB_TO_XYZ, mix
from hdrjax.core.executor import run_whole
from hdrjax.core.shapes import Plane, as_array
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


def _stretch(image: Array) -> Array:
    values, count = image.astype(jnp.float32), max(int(0.001 * image.size + 0.5), 1)
    low, high = order_statistics(values, np.array([count - 1, values.size - count]))
    stretched = 1 + 998 * ((infinite_to_nan(values) - low) / jnp.where(high > low, high - low, 1))
    return jnp.maximum(stretched, 0)


def stretch_percentiles(image: ArrayLike) -> Float[Array, "..."]:
    """Map each image's 0.1 and 99.9 percentiles to 1 and 999 cd/m², as SingleHDR's authors do.

    A pixel that is not finite comes out as NaN.
    """
    images = as_array(image, "the image")
    check_shapes(images.shape, images.shape)
    return run_whole(_stretch, (images,))


def _to_pq_uv(image: ImageArray) -> tuple[Plane, Plane, Plane]:
    rgb = jnp.broadcast_to(jnp.maximum(infinite_to_nan(image), BLACK), (*image.shape[:2], 3))
    x, y, z = (jnp.clip(plane, 1e-4, 1e8) for plane in mix(RGB_TO_XYZ, jnp.unstack(rgb, axis=-1)))
    scale = UV_SCALE / (x + 15 * y + 3 * z)
    return ROUNDED_PQ.encode(y), 4 * x * scale, 9 * y * scale


def _fit(terms: list[Plane], target: Plane, *, ridge: float = 0) -> Plane:
    """The least-squares mixture of `terms` for `target`. A second pass removes rounding."""
    basis = jnp.stack(terms)
    inner = jnp.einsum("iyx,jyx->yij", basis, basis, precision="highest").mean(0) / target.shape[1]
    inverse = jnp.linalg.pinv(inner + ridge * jnp.eye(len(terms)), rtol=1e-6, hermitian=True)
    weights, fitted = jnp.zeros(len(terms)), jnp.zeros_like(target)
    for _ in range(2):
        slope = jnp.mean(basis * (target - fitted), (1, 2)) - ridge * weights
        weights += jnp.sum(inverse * slope, 1)
        fitted = jnp.asarray(sum(w * term for w, term in zip(weights, terms, strict=True)))
    return fitted


def _correct(test: ImageArray, reference: ImageArray) -> ImageArray:
    (pq, u, v), (target_pq, *target_uv) = _to_pq_uv(test), _to_pq_uv(reference)
    z, one = (pq - pq.mean()) / jnp.sqrt(pq.var() + 1e-8), jnp.ones_like(pq)
    pq += _fit([one, z, (z**2 - 1) / 2, (z**3 - 3 * z) / 6], target_pq - pq)
    y = ROUNDED_PQ.decode(
        jnp.clip(pq, ROUNDED_PQ.encode(jnp.array(BLACK)), ROUNDED_PQ.encode(jnp.array(1e8)))
    )
    if test.shape[-1] == 1:
        return y[..., None]
    terms = [u**3, v**3, u**2, v**2, u * v, u, v, one]
    u, v = (
        jnp.maximum(have + _fit(terms, want - have, ridge=0.01 / len(terms)), BLACK) / UV_SCALE
        for have, want in zip((u, v), target_uv, strict=True)
    )
    xyz = [y * 9 * u / (4 * v), y, y * (12 - 3 * u - 20 * v) / (4 * v)]
    rgb = mix(np.linalg.inv(RGB_TO_XYZ), [jnp.clip(plane, 1e-4, 1e8) for plane in xyz])
    return jnp.maximum(jnp.stack(rgb, -1), 0)


def _correct_in_shape(test: Array, reference: Array) -> Array:
    return _correct(as_floats(test), as_floats(reference)).reshape(test.shape)


def correct_response(test: ArrayLike, reference: ArrayLike) -> Float[Array, "..."]:
    """Fit the tone curve and the colours of `test` to `reference` (Hanji et al., 2022).

    Both are in cd/m². Scoring the result leaves out errors in the camera's response. One pixel that
    is not finite makes all of it NaN.
    """
    return run_whole(_correct_in_shape, as_pair(test, reference))
