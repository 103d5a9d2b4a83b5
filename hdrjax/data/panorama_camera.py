"""The virtual 360° camera: from a whole HDR panorama to an 8-bit photo and the light behind it."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from hdrjax.colour.primaries import luminance
from hdrjax.data.camera import Pair, add_glare, bleaching, develop
from hdrjax.data.camera_settings import Camera
from hdrjax.data.random_draws import RandomDraws

METERED, METERING_ERROR = 0.12, 0.9
"""The scene's log mean, as a share of white, and the sigma in stops by which exposures vary."""
DIFFUSE = 4
"""In stops from the log mean. Contrast is varied only within these: a sun keeps its strength."""
GLARE, BLEACH = 0.15, 0.3
"""The shares of photos with more glare than the panorama's own lens had, and in which a clipped
channel's excess leaks into the others."""


def photograph_panorama(
    key: PRNGKeyArray, stops: Float[Array, "3 height width"], camera: Camera
) -> Pair:
    """Vary a scene's colour, contrast and exposure, and develop it. Codes are not yet rounded."""
    draws = RandomDraws.roll(key, 32)
    plain = draws.chance(camera.plain)
    balance = 0.12 * jnp.stack([draws.normal() for _ in range(3)])[:, None, None]
    grey = luminance(stops, axis=0)
    graded = grey + draws.uniform(0.8, 1.25) * (stops - grey) + balance
    graded += draws.uniform(-0.12, 0.12) * jnp.clip(grey, -DIFFUSE, DIFFUSE)
    scene = METERED * jnp.exp2(graded + METERING_ERROR * draws.normal())
    sensed = jax.lax.cond(
        draws.chance(GLARE) & ~plain, partial(add_glare, draws), jnp.asarray, scene
    )
    sensed += (draws.chance(BLEACH) & ~plain) * bleaching(draws, sensed)
    photo = jnp.clip(develop(draws, sensed, plain, camera.typical), 0, 1)
    return Pair(jnp.moveaxis(photo, 0, -1), jnp.moveaxis(scene, 0, -1), plain)
