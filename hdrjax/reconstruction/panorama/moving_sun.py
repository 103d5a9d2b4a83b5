"""The sun of a 360° clip. It moves with the picture, and never slides or jumps across the sky."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core import motion, sphere
from hdrjax.core.motion import Cells, Places
from hdrjax.reconstruction.panorama.full_size import LightDecision
from hdrjax.reconstruction.panorama.lights import SUN_WINDOW

FADED = 0.02
"""A sun of less strength casts no shadow that could be seen to jump."""
_ANGLES = np.float32([-np.pi, 2 * np.pi])
"""The change in latitude from a frame's top to its bottom, and in longitude from left to right."""


def _at(planes: Float[Array, "planes _ _"], place: Float[Array, " 2"]) -> Float[Array, " planes"]:
    """The values at a latitude and a longitude."""
    return motion.read(planes, (place / _ANGLES + 0.5)[:, None, None], wraps=True)[:, 0, 0]


def moved(decision: LightDecision, old: LightDecision, flow: Places) -> LightDecision:
    """The decision with the sun of `old`, a frame in which each cell lay `flow` away."""
    roughly = old.sun_place - _ANGLES * _at(flow, old.sun_place)
    place = old.sun_place - _ANGLES * _at(flow, roughly)
    return decision.replace(sun_place=place, sun_colour=old.sun_colour, sun=old.sun)


def renewed(shown: LightDecision, wanted: LightDecision, novelty: Cells) -> LightDecision:
    """Where the picture is new, as when the sun goes behind a tree, the wanted sun is taken."""
    share = jnp.maximum(*(_at(novelty[None], each.sun_place)[0] for each in (shown, wanted)))
    return shown.replace(
        sun_place=jnp.where(share > 0.5, wanted.sun_place, shown.sun_place),
        sun=shown.sun + share * (wanted.sun - shown.sun),
    )


def drifted(shown: LightDecision, wanted: LightDecision, rate: float) -> LightDecision:
    """A share of the way to the wanted sun. If that is elsewhere, this one first fades out."""
    here, there = (sphere.direction(*each.sun_place) for each in (shown, wanted))
    here = jnp.where(shown.sun < FADED, there, here)
    is_near = sphere.cosines(here, there) > np.cos(SUN_WINDOW)
    return shown.replace(
        sun_place=jnp.stack(sphere.angles(here + is_near * rate * (there - here))),
        sun_colour=shown.sun_colour + rate * (wanted.sun_colour - shown.sun_colour),
        sun=shown.sun + rate * (is_near * wanted.sun - shown.sun),
    )
