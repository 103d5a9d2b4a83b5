"""The virtual camera: from a window of an HDR scene to an 8-bit photo and the light behind it.

The numbers inside a draw are the range of one of a camera's habits.
Every effect is computed for every view and then chosen or not, so one program serves a batch.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from hdrjax.colour.primaries import luminance
from hdrjax.colour.transfer import encode_srgb
from hdrjax.core import filters
from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import power
from hdrjax.data import lights, phones
from hdrjax.data.camera_settings import Camera
from hdrjax.data.lights import ColourPlanes, clipping_level
from hdrjax.data.random_draws import RandomDraws
from hdrjax.data.saving import compress, quantise

WINDOW_ANGLE = 0.75 * np.pi
"""The longitude and the latitude that a window of a panorama spans."""
MESH = 8
"""A view's projection is computed at every so many pixels, and is straight between them."""
GLARE, BLEACH, LIFTED_SHADOWS, SHARPENED, DULL_WHITE = 0.7, 0.5, 0.12, 0.7, 0.15
"""The shares of views, of those that are not plain, that get each effect. `Camera` has the rest."""


class Window(NamedTuple):
    """A square part of a scene, in stops. If `spherical`, it is cut from a panorama."""

    stops: Float[Array | np.ndarray, "*batch 3 side side"]
    spherical: Bool[Array | np.bool_, "*batch"]


class Pair(NamedTuple):
    """A photo's codes in [0, 1], and its linear scene in units of the camera's white."""

    photo: Float[Array, "*batch height width 3"]
    scene: Float[Array, "*batch height width 3"]
    is_srgb: Bool[Array, "*batch"] | bool = False
    is_phone: Bool[Array, "*batch"] | bool = False


def _sample(planes: Float[Array, "3 side side"], y: Plane, x: Plane) -> ColourPlanes:
    """Read bilinearly. On a CPU this is twice as fast as `map_coordinates`."""
    side = planes.shape[-1]
    y, x = (jnp.clip(position, 0, side - 1.001) for position in (y, x))
    corner = settle(y.astype(int) * side + x.astype(int))
    places = corner + side**2 * jnp.arange(3)[:, None, None]
    a, b, c, d = (
        filters.take(planes.ravel(), places + offset).astype(jnp.float32)
        for offset in (0, 1, side, side + 1)
    )
    upper, lower = (left + (x - jnp.floor(x)) * (right - left) for left, right in ((a, b), (c, d)))
    return upper + (y - jnp.floor(y)) * (lower - upper)


def view(draws: RandomDraws, window: Window, size: int, camera: Camera) -> ColourPlanes:
    """Take a perspective view, in stops. Any aspect is squeezed to a square, as thumbnails are."""
    axis = (jnp.arange(-1, size // MESH + 1) + 0.5) * MESH / size * 2 - 1
    half_angle = jnp.radians(draws.uniform(*camera.field_of_view)) / 2
    aspect = jnp.exp2(jnp.clip(0.35 + 0.4 * draws.normal(), -0.8, 0.9))
    x = axis * jnp.tan(half_angle) * jnp.minimum(aspect, 1) * jnp.where(draws.chance(0.5), -1, 1)
    y = axis[:, None] * jnp.tan(half_angle) / jnp.maximum(aspect, 1)
    roll = 0.06 * draws.normal()
    x, y = x * jnp.cos(roll) - y * jnp.sin(roll), x * jnp.sin(roll) + y * jnp.cos(roll)

    room = jnp.clip(WINDOW_ANGLE / 2 - 1.2 * half_angle, 0, 0.6)
    pitch = room * draws.uniform(-1, 0.6)
    down, ahead = y * jnp.cos(pitch) + jnp.sin(pitch), jnp.cos(pitch) - y * jnp.sin(pitch)
    angles = jnp.stack([jnp.arctan2(down, jnp.hypot(x, ahead)), jnp.arctan2(x, ahead)])
    flat = jnp.stack([y, x]) / np.tan(np.radians(camera.field_of_view[1]) / 2) / 2
    side = window.stops.shape[-1]
    position = (jnp.where(window.spherical, angles / WINDOW_ANGLE, flat) + 0.5) * side - 0.5
    y, x = (filters.rescale(mesh, MESH)[MESH:-MESH, MESH:-MESH] for mesh in position)
    return _sample(jnp.asarray(window.stops), y, x)


def _grade(draws: RandomDraws, stops: ColourPlanes, strength: Array) -> ColourPlanes:
    """Vary white balance, saturation and contrast; return linear light."""
    stops += strength * 0.15 * jnp.stack([draws.normal() for _ in range(3)])[:, None, None]
    grey = luminance(stops, axis=0)
    saturation = 1 + strength * jnp.where(draws.chance(0.04), -1, draws.uniform(-0.35, 0.45))
    # Panoramas are of open, contrasty places. Without flatter ones, a flat scene passes for sRGB.
    contrast = 1 + strength * draws.chance(0.6) * draws.uniform(-0.35, 0.25)
    return jnp.exp2(contrast * grey + saturation * (stops - grey))


def _expose(draws: RandomDraws, scene: ColourPlanes, camera: Camera) -> ColourPlanes:
    """Set the exposure by the share that clips, or as a light meter does."""
    by_share = clipping_level(scene, draws.log_uniform(*camera.clipped_share))
    log_mean = jnp.exp(jnp.mean(jnp.log(luminance(scene[:, ::4, ::4], axis=0))))
    by_meter = log_mean / (0.08 * jnp.exp2(1.1 * draws.normal()))
    return scene / jnp.where(draws.chance(0.6), by_share, by_meter)


def add_glare(draws: RandomDraws, scene: ColourPlanes) -> ColourPlanes:
    """Spread a little of the light far around, as a lens does."""
    falloff = draws.uniform(0.4, 0.9)
    source = jnp.minimum(scene, 300)
    glare = jax.vmap(partial(filters.spread, levels=5, falloff=falloff))(source) - source
    return scene + draws.log_uniform(0.004, 0.08) * (1 - falloff) * glare


def _add_veil(draws: RandomDraws, scene: ColourPlanes) -> ColourPlanes:
    """Haze or flare over the whole frame. Without it, any photo with no black passes for sRGB."""
    mean = jnp.minimum(scene[:, ::4, ::4], 4).mean((1, 2), keepdims=True)
    return scene + draws.log_uniform(0.01, 0.25) * mean


def bleaching(draws: RandomDraws, scene: ColourPlanes) -> Plane:
    """The light that leaks from clipped channels into all three, which whitens highlights."""
    return draws.uniform(0, 0.25) * jnp.clip(scene - 1, 0, 8).mean(0)


def _lift_shadows(draws: RandomDraws, linear: ColourPlanes) -> ColourPlanes:
    """Brighten dark regions a little, as many cameras can."""
    regions = filters.soften(filters.block_mean(jnp.minimum(linear[1], 1), 16))
    return linear * filters.rescale((regions + 0.01) ** -draws.uniform(0, 0.2), 16)


def respond(linear: Array, contrast: float | Array, knee: float | Array) -> Array:
    """The family of camera curves. Real cameras centre on a contrast of 1 and a knee of 0.15."""
    raised = power(jnp.minimum(linear, 1), contrast)
    return (1 + knee) * raised / (raised + knee)


def develop(
    draws: RandomDraws, linear: ColourPlanes, is_srgb: Array, typical: float
) -> ColourPlanes:
    """Apply a curve between sRGB and a camera's, with a random bend.

    Most real curves are near the median. With an even spread, stage 1 takes scenes for curves.
    """
    spread = jnp.where(draws.chance(typical), 0.35, 1)
    contrast = 1.025 + spread * draws.uniform(-0.175, 0.175)
    camera = respond(linear, contrast, 0.162 * draws.log_uniform(0.49, 2.03) ** spread)
    bend = 0.12 * draws.normal() + 0.25 * draws.normal() * (2 * camera - 1)
    camera += spread * bend * camera * (1 - camera) * 0.7
    srgb = jnp.where(is_srgb, 1, draws.chance(0.12 * (1 - typical)) * draws.uniform(0, 1))
    return srgb * encode_srgb(linear) + (1 - srgb) * camera


def photograph(key: PRNGKeyArray, window: Window, *, size: int, camera: Camera) -> Pair:
    """Make one random training pair. `size` must divide by 32."""
    draws_key, noise_key, phone_key, flood_key = jax.random.split(key, 4)
    draws = RandomDraws.roll(draws_key)
    plain = draws.chance(camera.plain)
    phone_draws, flood_draws = (RandomDraws.roll(k, 24) for k in (phone_key, flood_key))
    phone = phone_draws.chance(camera.phones) & ~plain

    def sometimes(share: float, changed: Array, unchanged: Array | float) -> ColourPlanes:
        return jnp.where(draws.chance(share) & ~plain, changed, unchanged)

    # The light of the scene, which is the truth.
    scene = _expose(draws, _grade(draws, view(draws, window, size, camera), 1.0 - plain), camera)
    night, grain = draws.chance(camera.night), jax.random.uniform(noise_key, (size, size))
    scene = jnp.where(draws.chance(camera.paper), lights.add_paper(draws, scene), scene)
    scene = sometimes(camera.lamps, lights.add_lamps(draws, scene, grain, night=night), scene)
    scene = jnp.where(draws.chance(camera.glow) & ~phone, lights.add_glow(draws, scene), scene)
    flooded = flood_draws.chance(camera.floodlights) & ~plain & ~phone
    scene += flooded * lights.floodlight(flood_draws, size)
    scene = sometimes(GLARE, add_glare(draws, scene), scene)
    scene = sometimes(camera.veil, _add_veil(draws, scene), scene)

    # The sensor, and what the camera does to its linear values.
    noise = draws.log_uniform(3e-4, 0.012) * jnp.sqrt(12 * scene) * (grain - 0.5)
    sensed = scene + noise * ~plain + sometimes(BLEACH, bleaching(draws, scene), 0)
    sensed = sometimes(LIFTED_SHADOWS, _lift_shadows(draws, sensed), sensed)
    kept, bent = phones.roll_off(phone_draws, phones.even_out(phone_draws, scene))
    scene, sensed = jnp.where(phone, kept, scene), jnp.where(phone, bent, sensed)

    # The curve, and what is done to the codes.
    photo = develop(draws, sensed, plain | phone, camera.typical)
    detail = photo - jax.vmap(filters.soften)(photo)
    photo = sometimes(SHARPENED, photo + draws.uniform(-0.6, 0.5) * detail, photo)
    photo = sometimes(DULL_WHITE, jnp.minimum(photo, 1) * draws.uniform(0.965, 1), photo)
    # Renders are saved as JPEG too. Were they not, compression would change the estimated curve.
    compressed = compress(jnp.minimum(photo, 1), draws.log_uniform(1, 6))
    photo = jnp.where(draws.chance(camera.jpeg), compressed, photo)
    return Pair(jnp.moveaxis(quantise(photo), 0, -1), jnp.moveaxis(scene, 0, -1), plain, phone)
