"""From the light network's numbers to the light that a panorama's clipped pixels have lost."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.colour.primaries import luminance
from hdrjax.core import sphere
from hdrjax.core.shapes import Scalar
from hdrjax.core.sphere import Map
from hdrjax.core.statistics import ramp
from hdrjax.reconstruction.panorama.cells import FEW, Cells, tint
from hdrjax.reconstruction.panorama.network import Outputs

SMOOTHING = 0.8
"""In cells: the sigma over which neighbours share their gains."""
SUN_WINDOW = np.radians(12)
"""The sun is put at the mean of its likely places within this angle of the likeliest."""
SURE = (0.3, 0.6)
"""Between these chances a sun fades in. Under the first there is none at all."""
COLOURFUL = 0.02
"""In stops. Lights are tinted less in a photo with less colour than this, so grey stays grey."""
PALE = (0.05, 0.25)
"""The nearly clipped light, in shares of white, between which the pixels beside a white area come
to count as its glow."""
RIM_WIDTH, RIM_DEPTH = np.radians(3), 16.0
"""The sigma within which glow counts as near a white cell, and the stops by which the cell's light
would fall if all that is near were glow. At a straight rim, half is."""
RIM_REACH = np.radians(10)
"""The sigma over which a rim's light is moved inwards."""
NO_LIGHT = -60
"""In stops: too little for float32 to add to any light."""


class Lights(NamedTuple):
    """Light is in the units of stage 1's curve."""

    glow: Float[Array, "rows columns 3"]
    """What clipped samples gain, as a multiple of their own light."""
    lamps: Float[Array, "rows columns 3"]
    """The base-2 logarithm of the light that white pixels gain besides."""
    sun_direction: Float[Array, " 3"]
    sun_light: Float[Array, " 3"]
    """The mean over the sphere of the sun's light, if there is a sun."""
    sun_logit: Scalar
    """Of the chance that there is."""
    sun_presence: Scalar
    """How much of `sun_light` is used, from 0 to 1."""

    def without_sun(self, cells: Cells) -> Map:
        """The restored light of each cell."""
        return cells.light + cells.clipped * self.glow + cells.white * jnp.exp2(self.lamps)


def no_lights(cells: Cells) -> Lights:
    """What a model without stage 2 gives."""
    nothing, zero = jnp.zeros_like(cells.light), jnp.zeros(())
    return Lights(nothing, nothing + NO_LIGHT, jnp.eye(3)[2], jnp.ones(3), zero, zero)


def sun_prior(cells: Cells) -> Map:
    """The sun is among white pixels if there are any, and is seldom under the horizon."""
    heights = sphere.latitudes(len(cells.white))[:, None, None]
    return jnp.log((cells.white + 1e-4) * np.cos(heights)) + 20 * np.minimum(heights, 0)


def _shared(values: Map, weight: Map) -> Map:
    """Average with neighbours by weight. Cells that have none take their neighbours' values, and
    so enlarging the grid neither dims a small lamp nor leaves a pinch at a pole.
    """
    weight += FEW / 16
    blurs = sphere.blur(jnp.dstack([weight * values, weight]), SMOOTHING * np.pi / len(values))
    return blurs[..., :-1] / blurs[..., -1:]


def _sun_direction(cells: Cells, chances: Map) -> tuple[Array, Scalar]:
    """Also how much white there is in that place, in cells."""
    rows, columns, _ = chances.shape
    down, across = jnp.unstack(cells.offset * np.pi / rows, axis=-1)
    centres = sphere.direction(
        sphere.latitudes(rows)[:, None] - down, sphere.longitudes(columns) + across
    )
    likeliest = centres.reshape(-1, 3)[sphere.blur(chances, SUN_WINDOW / 4).argmax()]
    near = (sphere.cosines(centres, likeliest) > np.cos(SUN_WINDOW))[..., None]
    towards = (near * (chances + 1e-9) * centres).sum((0, 1))
    return towards / sphere.length(towards), (near * cells.white).sum()


def with_soft_rims(lights: Lights, cells: Cells) -> Lights:
    """Move the light of white areas away from where they fade into a glow, as a sky's do.

    The network gives such an area one level, which would end in a step. A lamp or a window with
    dark surroundings does end so, and is left as it is. The sum of the light stays the same.
    """
    rest = 1 - cells.white
    beside = (luminance(cells.clipped)[..., None] / cells.ceiling - cells.white) / (rest + FEW)
    stops = -RIM_DEPTH * sphere.blur(rest * ramp(beside, PALE), RIM_WIDTH)
    light = cells.white * jnp.exp2(lights.lamps).mean(-1, keepdims=True)
    # Each cell's light is shared among its neighbours, in proportion to what those have kept.
    rounding = 1e-5 * light.max() + 1e-20
    kept = sphere.blur(light * jnp.exp2(stops), RIM_REACH)
    made_up = sphere.blur((light + rounding) / (kept + rounding), RIM_REACH)
    return lights._replace(lamps=lights.lamps + stops + jnp.log2(jnp.maximum(made_up, 1e-3)))


def interpret(outputs: Outputs, cells: Cells, headroom: float) -> Lights:
    """Give the network's numbers their units. Zeros stand for a typical panorama."""
    colour = sphere.mean(tint(jnp.log2(cells.light + FEW)) ** 2).mean()
    colour = colour / (colour + COLOURFUL**2)

    def stops(numbers: Array) -> Array:
        return 2 * numbers.mean(-1, keepdims=True) + colour * tint(numbers) / 2

    glow = jax.nn.softplus(stops(outputs.cells[..., :3]) - 1)
    glow = _shared(glow, cells.clipped.mean(-1, keepdims=True) / cells.ceiling)
    lamps = headroom - jax.nn.softplus(headroom - 2 * stops(outputs.cells[..., 3:]))
    lamps = _shared(lamps, cells.white) + jnp.log2(cells.ceiling)

    direction, white = _sun_direction(cells, jnp.exp(outputs.place))
    logit, strength, hue = 2 * outputs.sun[0] - 1, outputs.sun[1], outputs.sun[2:]
    light = luminance(sphere.mean(cells.light)) * jnp.exp2(1 + strength + colour * tint(hue))
    presence = ramp(jax.nn.sigmoid(logit), SURE) * ramp(white, (0, FEW))
    return Lights(glow, lamps, direction, light, logit, presence)
