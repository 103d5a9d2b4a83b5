"""Lischinski's operator: an exposure for each zone of luminance, spread within edges."""

import jax.numpy as jnp
from jaxtyping import Array

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.filters import take
from hdrjax.core.limits import Positive
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import namespace, on_canvas
from hdrjax.core.statistics import sample
from hdrjax.core.tiling import Place
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import EPSILON, Rgb, gamma
from hdrjax.tonemap.scene import Statistics
from hdrjax.tonemap.smoothing import smooth_within_edges
from hdrjax.tonemap.solvers import differences
from hdrjax.tonemap.staging import Source, is_sample, repaired, with_padding

ZONES = 72
"""Each is one stop wide. So many span the range of light that operators see."""
FIDELITY = 0.07
"""How strongly each pixel is held to its zone's exposure."""


def _zone(light: Array, darkest: Scalar) -> Array:
    """Zones count from 1. What lies below the first is in zone 0, whose gain is 1."""
    stops = jnp.log2(light / (darkest + EPSILON))
    return jnp.floor(stops).astype(int).clip(-1, ZONES - 2) + 1


@programs.jit
def _zone_targets(
    scene: Statistics, ordered: Array, real: Array, key: float
) -> tuple[Array, Scalar]:
    """In stops: the exposure for each zone's upper quartile, and that for the geometric mean."""
    zones = jnp.where(real > 0, _zone(ordered, scene.darkest), ZONES)
    counts = jnp.bincount(zones.ravel(), length=ZONES)
    ranks = jnp.cumsum(counts) - counts + jnp.maximum((3 * counts + 2) // 4 - 1, 0)
    unsampled = (scene.darkest + EPSILON) * 2 ** (jnp.arange(ZONES) - 0.25)
    exposure, typical = key / scene.key, jnp.where(counts > 0, ordered.ravel()[ranks], unsampled)
    return jnp.log2(exposure / (1 + exposure * typical)).at[0].set(0), jnp.log2(exposure)


def _spread(
    light: Plane, darkest: Scalar, targets: Array, level: Scalar, smoothness: float, *, place: Place
) -> Plane:
    """Each pixel's exposure in stops. It is solved for as a difference from `level`."""
    (y, height), (x, width) = place.along(light.shape)
    down, across = (smoothness / (abs(d) + EPSILON) for d in differences(jnp.log2(light + EPSILON)))
    links = down * (y[:, None] + 1 < height), across * (x + 1 < width)
    wanted = (take(targets, _zone(light, darkest)) - level) * ((y[:, None] < height) & (x < width))
    return level + smooth_within_edges(wanted, FIDELITY, links)


def _lischinski(rgb: Rgb, stops: Plane) -> Rgb:
    return gamma(rgb * settle(jnp.exp2(stops))[..., None])


@staged_operator(source="Lischinski et al., 2006")
def lischinski(image: Source, *, key: Positive = 0.18, smoothness: Positive = 0.4) -> Rgb:
    """An exposure for each zone, spread within edges.

    A pixel's zone has no derivative. Gradients keep each pixel in its own.

    key: Where the geometric mean is placed.
    smoothness: How strongly neighbours share an exposure; the paper's lambda.
    """
    light, scene = repaired(image.light())
    samples = sample(light)
    ordered = with_padding(namespace(light).sort(samples, None).reshape(samples.shape), light)
    targets = _zone_targets(scene, ordered, is_sample(light), key)
    stops = on_canvas(_spread, light, scene.darkest, *targets, smoothness)
    return image.shown(_lischinski, (stops,))
