"""A function from linear RGB to 8-bit Y'CbCr as look-up tables: a cube, and a curve for greys."""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from hdrjax.colour.primaries import LUMINANCE_WEIGHTS, mix
from hdrjax.core.cpu import settle
from hdrjax.core.filters import take
from hdrjax.core.shapes import Plane

SIDE = 49
"""The nodes along each axis. From mid-grey to 1000 cd/m², they are a third of a stop apart."""
KNEE, BRIGHTEST = 4.0, 64.0
"""In whites: where the nodes start to thin out, and the last. PQ ends at 49, and a vivid colour's
strongest channel is a little above that."""
_LAST_SHARE = BRIGHTEST / (BRIGHTEST + KNEE)
FINER = 128
"""The curve's entries from one node to the next."""
BITS, STEPS = 10, 4
"""Three codes share one word, so that one look-up fetches them all. Each has so many bits, and so
many steps to a code."""
ToCodes = Callable[[Sequence[Plane]], Sequence[Plane]]
Curve = Float[Array, " entries"]
"""The luma of greys."""
Cube = Int[Array, " nodes"]
"""Each node's chroma, and how far its luma is from the curve's. So greys are as fine as that."""


def _place_of(light: Plane) -> Plane:
    """Along an axis, in nodes."""
    light = jnp.where(light > 0, jnp.where(light < BRIGHTEST, light, BRIGHTEST), 0)
    return jnp.sqrt(jnp.sqrt(light / (light + KNEE))) * ((SIDE - 1) / _LAST_SHARE**0.25)


def _light_at(place: Plane) -> Plane:
    share = _LAST_SHARE * (place / (SIDE - 1)) ** 4
    return KNEE * share / (1 - share)


def _luma_of_grey(curve: Curve, places: Sequence[Plane]) -> Plane:
    (level,) = mix([LUMINANCE_WEIGHTS], places)
    return take(curve, (FINER * level + 0.5).astype(jnp.int32))


def _packed(codes: Sequence[Plane]) -> Array:
    """The first has the two bits that are left over, and so may be negative."""
    luma, blue, red = (jnp.floor(STEPS * plane + 0.5).astype(jnp.int32) for plane in codes)
    return (luma << 2 * BITS) | (blue << BITS) | red


def _unpacked(words: Array) -> list[Plane]:
    fields = words >> 2 * BITS, (words >> BITS) & (2**BITS - 1), words & (2**BITS - 1)
    return [field.astype(jnp.float32) / STEPS for field in fields]


def curve_of(function: ToCodes) -> Curve:
    greys = _light_at(jnp.arange((SIDE - 1) * FINER + 1, dtype=jnp.float32)[None] / FINER)
    return function([greys] * 3)[0][0]


def cube_of(function: ToCodes) -> Cube:
    places = list(jnp.indices((SIDE,) * 3, jnp.float32).reshape(3, SIDE, -1))
    luma, *chroma = function([_light_at(plane) for plane in places])
    return _packed([luma - _luma_of_grey(curve_of(function), places), *chroma]).ravel()


def look_up(curve: Curve, cube: Cube, light: Sequence[Plane]) -> list[Plane]:
    """The cube is interpolated in tetrahedra, with which a grey is made of greys alone."""
    places = [settle(_place_of(plane)) for plane in light]
    below = [jnp.minimum(place.astype(jnp.int32), SIDE - 2) for place in places]
    red, green, blue = (place - node for place, node in zip(places, below, strict=True))
    most = jnp.maximum(jnp.maximum(red, green), blue)
    least = jnp.minimum(jnp.minimum(red, green), blue)
    middle = red + green + blue - most - least

    def stride_of(share: Plane) -> Array:
        return jnp.where(red == share, SIDE**2, jnp.where(green == share, SIDE, 1))

    first, diagonal = (below[0] * SIDE + below[1]) * SIDE + below[2], SIDE**2 + SIDE + 1
    corners = (0, stride_of(most), diagonal - stride_of(least), diagonal)
    weights = (1 - most, most - middle, middle - least, least)
    found = zip(*(_unpacked(take(cube, first + corner)) for corner in corners), strict=True)
    tint, *chroma = (jnp.asarray(sum(map(jnp.multiply, weights, own))) for own in found)
    # As one word, all three come of one pass.
    return _unpacked(settle(_packed([tint + _luma_of_grey(curve, places), *chroma])))
