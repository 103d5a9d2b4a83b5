"""How well an equirectangular panorama lights a scene, against its reference."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.primaries import luminance
from hdrjax.core import sphere
from hdrjax.core.batches import run_whole
from hdrjax.core.shapes import Scalar
from hdrjax.metrics.pairs import ImageArray, Scores, as_floats, as_pair, nan_unless_finite

SOURCES = (64, 128)
"""The rows and columns that a panorama's light is gathered in. A matt surface sees no finer."""
NORMALS = (16, 32)
"""The rows and columns of the points on the sphere at which the light is compared."""
DARKEST = 1e-6
"""Added to the light, as a share of the reference's mean, so that a black side has a logarithm."""
SUN_SEARCH = (256, 512)
"""The rows and columns on which a sun is looked for: each is a little wider than the sun."""
SUN_REACH = np.radians(2.5)
"""The light within this angle of the brightest point counts as the sun's."""
FAINTEST_SUN = 0.1
"""A brightest point with less than this share of all the light is no sun."""


class Sun(NamedTuple):
    """A panorama's brightest point, and the share of all its light that comes from there."""

    direction: Float[Array, " 3"]
    share: Scalar


def _grey(image: ImageArray) -> Float[Array, "height width 1"]:
    return jnp.maximum(luminance(as_floats(image))[..., None], 0)


def stops_apart(test: sphere.Map, reference: sphere.Map, *, floor: float = 0) -> Scalar:
    """The RMS error between the light on two spheres. `floor` is added to it in quadrature."""
    least = DARKEST * reference.mean() + 1e-30
    stops = jnp.log2((test + least) / (reference + least))
    return jnp.sqrt(sphere.mean(stops**2).mean() + floor**2 + 1e-20)


def _lighting_error(test: ImageArray, reference: ImageArray) -> Scalar:
    both = jnp.dstack([sphere.shrink(_grey(image), *SOURCES) for image in (test, reference)])
    lit = sphere.matt_light(both, sphere.directions(*NORMALS))
    return nan_unless_finite(stops_apart(lit[..., :1], lit[..., 1:]), test, reference)


def lighting_error(test: ArrayLike, reference: ArrayLike) -> Scores:
    """The RMS error, in stops, of the light on a matt sphere in a 360° panorama. Lower is better.

    With `E(n) = ∫ Y(d) max(n·d, 0) dd` for the luminance `Y` from each direction `d`, it is
    `sqrt(mean(log2(E_test(n) / E_reference(n))²))` over all normals `n`. Both images are linear,
    equirectangular and at one scale.

    Example:
        >>> sky = np.ones((8, 16, 3))
        >>> round(float(hdrjax.metrics.lighting_error(2 * sky, sky)), 3)
        1.0
    """
    return run_whole(_lighting_error, as_pair(test, reference))


def find_sun(image: ImageArray) -> Sun:
    """The brightest point of one linear panorama. Only its share tells whether it is a sun."""
    light = sphere.shrink(_grey(image), *SUN_SEARCH)
    directions = sphere.directions(*SUN_SEARCH)
    peak = directions.reshape(-1, 3)[light.argmax()]
    near = light * (sphere.cosines(directions, peak) > np.cos(SUN_REACH))[..., None]
    towards = sphere.mean(near / (light.max() + 1e-30) * directions)
    return Sun(
        towards / sphere.length(towards), sphere.mean(near)[0] / (sphere.mean(light)[0] + 1e-30)
    )


def _sun_direction_error(test: ImageArray, reference: ImageArray) -> Scalar:
    found, true = find_sun(test), find_sun(reference)
    half_chord = jnp.minimum(sphere.length(found.direction - true.direction) / 2, 1)
    degrees = jnp.where(true.share < FAINTEST_SUN, np.nan, jnp.degrees(2 * jnp.arcsin(half_chord)))
    return nan_unless_finite(degrees, test, reference)


def sun_direction_error(test: ArrayLike, reference: ArrayLike) -> Scores:
    """The degrees between the suns of two linear 360° panoramas, at any scales. Lower is better.

    A sun is the light within 2.5° of the brightest point. The score is NaN if that is under a
    tenth of the reference's light. Which point is the brightest has no derivative.

    Example:
        >>> night = np.zeros((256, 512))
        >>> night[128, 0] = 1
        >>> round(float(hdrjax.metrics.sun_direction_error(np.roll(night, 128, 1), night)))
        90
    """
    return run_whole(_sun_direction_error, as_pair(test, reference))


def _sun_share_error(test: ImageArray, reference: ImageArray) -> Scalar:
    return nan_unless_finite(abs(find_sun(test).share - find_sun(reference).share), test, reference)


def sun_share_error(test: ArrayLike, reference: ArrayLike) -> Scores:
    """The difference, from 0 to 1, in the share of all light that two panoramas' suns give.

    The sun is as in `sun_direction_error`. One that the reference lacks counts too.

    Example:
        >>> night = np.zeros((256, 512))
        >>> night[128, 0] = 1
        >>> round(float(hdrjax.metrics.sun_share_error(np.ones_like(night), night)), 2)
        1.0
    """
    return run_whole(_sun_share_error, as_pair(test, reference))
