"""Lightness by anchoring: each framework of similar luminance gets its own white."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from hdrjax.core.limits import Fraction
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import histogram, order_statistics, sample
from hdrjax.tonemap.bilateral import bilateral
from hdrjax.tonemap.operator import local_operator
from hdrjax.tonemap.parts import Rgb, gamma, light_of, recolour, span

MOST = 20
"""Frameworks: one for each decade that the light can span, and its top."""
UNUSED = 1e3
"""The centroid of an unused framework, which sorts last and is nearest to nothing."""
Centroids = Float[Array, " frameworks"]


def _nearest(values: Array, centroids: Centroids) -> Bool[Array, "frameworks ..."]:
    nearest = jnp.argmin(abs(values[..., None] - centroids), -1)
    return jnp.arange(MOST).reshape(-1, *[1] * values.ndim) == nearest


def _widest_gap(centroids: Centroids) -> Scalar:
    return jnp.max(jnp.diff(centroids), where=centroids[1:] < UNUSED, initial=1)


def _centroids(logs: Plane) -> Centroids:
    """K-means on the histogram, then merging of frameworks that are too close or too weak."""
    low, high = logs.min(), logs.max()
    levels = low + span(low, high) * jnp.arange(256) / 255
    shares = histogram((sample(logs) - low) * 255 / span(low, high), 256)
    start = low + jnp.arange(MOST)
    start = jnp.where(start < high + 1, jnp.minimum(start, high), UNUSED)

    def improve(_: int, state: tuple[Centroids, Array]) -> tuple[Centroids, Array]:
        centroids, falling = state
        held = _nearest(levels, centroids) * shares
        means = jnp.where(held.any(1), (held * levels).sum(1) / (held.sum(1) + 1e-12), centroids)
        return jnp.where(falling, means, centroids), falling & (jnp.sum(means - centroids) < 0)

    def merge_first(wrong: Array, state: tuple[Centroids, Array]) -> tuple[Centroids, Array]:
        centroids, sizes = state
        wrong &= centroids[1:] < UNUSED
        index = jnp.argmax(wrong)
        pair = jnp.stack([index, index + 1])
        merged = jnp.average(centroids[pair], weights=sizes[pair] + 1e-12)
        new = (
            centroids.at[pair].set(jnp.stack([merged, UNUSED])),
            sizes.at[index].add(sizes[index + 1]),
        )
        order = jnp.argsort(new[0])
        return jax.tree.map(lambda a, b: jnp.where(wrong.any(), a[order], b), new, state)

    def merge_close(_: int, state: tuple[Centroids, Array]) -> tuple[Centroids, Array]:
        return merge_first(jnp.diff(state[0]) < 1, state)

    def merge_weak(_: int, state: tuple[Centroids, Array]) -> tuple[Centroids, Array]:
        centroids = state[0][:, None]
        belonging = jax.nn.softmax(-0.5 * ((levels - centroids) / _widest_gap(state[0])) ** 2, 0)
        strong = (belonging > 0.6) & _nearest(levels, state[0]) & (shares > 0)
        return merge_first(~strong.any(1)[:-1], state)

    centroids, _ = jax.lax.fori_loop(0, 30, improve, (start, jnp.array(True)))
    state = centroids, jnp.sum(_nearest(levels, centroids) * shares, 1)
    for merge in (merge_close, merge_weak):
        state = jax.lax.fori_loop(0, MOST, merge, state)
    return state[0]


@local_operator(source="Krawczyk, Myszkowski and Seidel, 2005")
def krawczyk(rgb: Rgb, *, anchor: Fraction = 0.95) -> Rgb:
    """Lightness perception by anchoring.

    anchor: The quantile of each framework that is seen as white.
    """
    light = light_of(rgb)
    logs = jnp.log10(light + 1e-6)
    centroids = _centroids(jax.lax.stop_gradient(logs))
    values = sample(logs).ravel()
    members = _nearest(values, centroids)
    counts = members.sum(1)
    ranks = jnp.cumsum(counts) - counts + jnp.maximum(jnp.floor(anchor * counts + 0.5) - 1, 0)
    whites = jnp.where(counts > 0, order_statistics(values, ranks.astype(int)), centroids)
    ranges = jnp.max(members * (values + 7), 1) - jnp.min(jnp.where(members, values + 7, 99), 1)
    articulation = 1 + 1e-6 - jnp.exp(-0.5 * (ranges / 0.33) ** 2)

    def add(sums: tuple[Plane, Plane], index: Array) -> tuple[Plane, Plane]:
        membership = jnp.exp(-0.5 * ((logs - centroids[index]) / _widest_gap(centroids)) ** 2)
        smooth = bilateral(membership, sigma_space=min(logs.shape) / 2, sigma_range=0.4, levels=4)
        weight = articulation[index] * smooth + 1e-12
        return sums[0] + weight * whites[index], sums[1] + weight

    def add_if_used(sums: tuple[Plane, Plane], index: Array) -> tuple[tuple[Plane, Plane], None]:
        return jax.lax.cond(centroids[index] < UNUSED, add, lambda s, _: s, sums, index), None

    (total, weight), _ = jax.lax.scan(add_if_used, (0 * logs, 0 * logs), jnp.arange(MOST))
    return gamma(recolour(rgb, light, jnp.exp(np.log(10) * jnp.clip(logs - total / weight, -2, 0))))
