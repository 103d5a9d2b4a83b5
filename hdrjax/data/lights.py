"""What 1k panoramas lack: small bright lamps, glows in haze, night, and plain white surfaces.

Scenes here are linear, in units of the camera's white. Sizes are shares of the frame.
Channels come first, which a CPU computes several times faster.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import soften
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import power
from hdrjax.data.random_draws import RandomDraws

ColourPlanes = Float[Array, "3 size size"]
LAMPS = 6
"""The most in one view."""


def clipping_level(scene: ColourPlanes, share: float | Array) -> Float[Array, ""]:
    """The value that `share` of the pixels exceed in some channel."""
    stride = max(scene.shape[-1] // 32, 1)
    return jnp.quantile(scene[:, ::stride, ::stride].max(0), 1 - share)


def _offsets(draws: RandomDraws, size: int, stretch: Array) -> tuple[Plane, Plane]:
    """Coordinates about a random point, turned at random and stretched along one axis."""
    axis = (jnp.arange(size) + 0.5) / size
    y, x = axis[:, None] - draws.uniform(0, 1), axis - draws.uniform(0, 1)
    # A CPU would otherwise take the sine again for each pixel.
    cos, sin = settle(jnp.sin(draws.uniform(0, jnp.pi) + jnp.array([jnp.pi / 2, 0])))
    return (cos * x + sin * y) / stretch, cos * y - sin * x


def _light_colour(draws: RandomDraws, warmth: Array) -> Float[Array, "3 1 1"]:
    """A colour from sky blue (`warmth` -0.5) to sodium orange (2), or now and then any at all."""
    tint = jnp.stack([draws.normal() for _ in range(3)]) * jnp.where(draws.chance(0.12), 1.2, 0.08)
    stops = warmth * jnp.array([0.55, 0.0, -0.9]) + tint
    return jnp.exp2(stops - stops.max())[:, None, None]


def _halo(distance2: Plane, steepness: Array) -> Plane:
    """Moffat's profile: a power law at a steepness of 1, nearly a Gaussian at 10."""
    return jnp.exp(-steepness * jnp.log(1 + distance2 / steepness))


def _add_specks(
    draws: RandomDraws, scene: ColourPlanes, grain: Plane, warmth: Array
) -> ColourPlanes:
    """Scatter lights of about a pixel, mostly where the scene is bright already."""
    density = draws.chance(0.5) * draws.log_uniform(0.001, 0.03) * jnp.minimum(scene[1], 0.5)
    rank = grain / (density + 1e-9)
    specks = jnp.where(rank < 1, power(draws.log_uniform(6, 80), rank), 0)
    return scene + _light_colour(draws, warmth) * (specks + 2 * soften(specks)) / 2


def add_lamps(
    draws: RandomDraws, scene: ColourPlanes, grain: Plane, *, night: Array
) -> ColourPlanes:
    """Add bulbs, tubes and panels, with their halos. At night they also light the scene.

    `grain` is uniform noise in [0, 1].
    """
    size = scene.shape[-1]
    warmth = draws.uniform(-0.4, 1.8)
    typical_radius, typical_peak = draws.log_uniform(0.004, 0.03), draws.log_uniform(4, 90)
    count = draws.uniform(1, LAMPS + 2)

    def lamp(index: Array, draws: RandomDraws) -> tuple[Plane, Plane, Array]:
        radius = typical_radius * draws.log_uniform(0.45, 2)
        peak = typical_peak * draws.log_uniform(0.3, 3)
        u, v = _offsets(draws, size, jnp.where(draws.chance(0.3), draws.log_uniform(1.5, 8), 1))
        distance2 = (u**2 + v**2) / radius**2
        outline = jnp.where(draws.chance(0.3), jnp.maximum(u**2, v**2) / radius**2, distance2)
        core = jax.nn.sigmoid((1 - outline) * draws.log_uniform(2, 12))
        reach = draws.log_uniform(0.7, 4)
        halo = draws.log_uniform(0.01, 0.25) * _halo(distance2 / reach, draws.uniform(1.1, 2.2))
        pool = 1 / (1 + distance2 * (radius / draws.log_uniform(0.06, 0.3)) ** 2) ** 2
        colour = _light_colour(draws, warmth + 0.4 * draws.normal())
        return peak * (core + halo), pool, colour.ravel() * (index < count)

    lamps, pools, colours = jax.vmap(lamp)(jnp.arange(LAMPS), draws.split(LAMPS))
    emitted, lighting = (jnp.tensordot(colours, planes, (0, 0)) for planes in (lamps, pools))
    ambient = draws.log_uniform(0.02, 0.4) * _light_colour(draws, warmth * draws.uniform(-0.3, 1))
    lit = scene * jnp.where(night, ambient + draws.log_uniform(0.5, 3) * lighting, 1)
    return _add_specks(draws, lit, grain, warmth) + emitted


def floodlight(draws: RandomDraws, size: int) -> ColourPlanes:
    """One large lamp that shines into the lens. Its glare clips well beyond its edge."""
    u, v = _offsets(draws, size, draws.log_uniform(1, 1.8))
    distance2 = (u**2 + v**2) / draws.log_uniform(0.015, 0.09) ** 2
    core = jax.nn.sigmoid((1 - distance2) * 4)
    glare = draws.log_uniform(0.05, 0.4) * _halo(distance2, draws.uniform(1, 1.8))
    colour = _light_colour(draws, draws.uniform(-0.4, 1.6))
    return colour * draws.log_uniform(30, 500) * (core + glare)


def add_glow(draws: RandomDraws, scene: ColourPlanes) -> ColourPlanes:
    """Veil the scene in haze, up to hiding it, around one wide and smooth light."""
    u, v = _offsets(draws, scene.shape[-1], draws.log_uniform(1, 1.4))
    glow = _halo((u**2 + v**2) / draws.log_uniform(0.07, 0.4) ** 2, draws.log_uniform(1.3, 30))
    colour = jnp.where(draws.chance(0.3), 1, _light_colour(draws, draws.uniform(-0.5, 1.8)))
    clarity = jnp.clip(draws.uniform(-0.5, 1), 0, 1)
    haze = (1 - clarity) * draws.log_uniform(0.003, 0.15)
    return clarity * scene + colour * (haze + draws.log_uniform(2, 30) * glow)


def add_paper(draws: RandomDraws, scene: ColourPlanes) -> ColourPlanes:
    """Lay a matt white sheet or wall over the scene. It may clip, but only just."""
    u, v = _offsets(draws, scene.shape[-1], draws.log_uniform(1, 2))
    half = draws.log_uniform(0.1, 0.6)
    inside = jnp.clip((half - jnp.maximum(jnp.abs(u), jnp.abs(v))) * scene.shape[-1], 0, 1)
    rows, letters = v * draws.uniform(10, 32), 24 * u + 6 * v
    lines = (rows - jnp.floor(rows) < 0.2) & (letters - jnp.floor(letters) < 0.67)
    ink = draws.chance(0.5) & lines & (jnp.maximum(jnp.abs(u), jnp.abs(v)) < 0.8 * half)
    sheet = draws.log_uniform(0.75, 1.5) * jnp.exp2(0.4 * draws.normal() * u) * (1 - 0.9 * ink)
    return scene + inside * (sheet - scene)
