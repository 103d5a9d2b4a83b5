"""A matt and a glossy ball on a floor, lit by a panorama, to show what its light is good for."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Pixels, as_rgb, display, linearise, resized, sampled
from hdrjax.colour.primaries import luminance
from hdrjax.core import programs, sphere
from hdrjax.core.sphere import Directions, Map
from hdrjax.files.photos import as_photo, one_image
from hdrjax.reports.sheets import Picture, sheet

HEIGHT, WIDTH = 256, 512
"""Of each panel, and of the copy of the panorama that gives the light."""
LAMPS = (8, 16)
"""The rows and columns of the lamps that stand for the panorama."""
BALLS = np.float32([[0, -1.5, 1], [0, 1.5, 1]])
"""The centres of the matt ball and of the glossy one, whose radius is 1. The floor is at 0."""
FLOOR, MATT, GLOSSY = 0.5, 0.75, (0.3, 0.02, 0.02)
"""The shares of light that they scatter."""
VARNISH, ROUGHNESS = 0.05, np.radians(3)
"""The share that the glossy ball mirrors head-on, and the angle that blurs its reflections."""
TILT, HALF_WIDTH = np.radians(30), 4.4
"""The camera looks down so steeply, along parallel rays, and sees so far to either side."""
KEY_LIGHT = np.radians(115)
"""The scene is turned so that its light comes from this longitude: the right, and behind."""
FLOOR_LEVEL = 0.4
"""The exposure puts the open floor of the brighter picture at this share of white."""
DIMMED = -6
"""The stops at which the panoramas are shown a second time, so that only their lights remain."""


class Lamps(NamedTuple):
    """A few distant lights that stand for a panorama."""

    direction: Directions
    light: Float[Array, "lamps 3"]
    width: Float[Array, " lamps"]
    """In radians. It is small, and shadows sharp, where a cell's light comes from one point."""


def _lamps(light: Map) -> Lamps:
    """One for each cell, at the centre of the cell's light."""
    grey = luminance(light)[..., None] + 1e-12
    cells = sphere.shrink(
        jnp.dstack([light, grey, grey * sphere.directions(HEIGHT, WIDTH)]), *LAMPS
    )
    towards = (cells[..., 4:] / cells[..., 3:4]).reshape(-1, 3)
    length = jnp.sqrt((towards**2).sum(-1))
    amounts = (4 * cells[..., :3] * sphere.areas(*LAMPS)).reshape(-1, 3)
    return Lamps(towards / length[:, None], amounts, 3 * jnp.sqrt(jnp.maximum(1 - length, 1e-5)))


def _shade(point: Float[Array, " 3"], normal: Directions, lamps: Lamps) -> Float[Array, " 3"]:
    """The light that a white matt surface gives back, where the balls may hide lamps."""
    seen = jax.nn.relu(sphere.cosines(lamps.direction, normal))
    for centre in jnp.asarray(BALLS):
        along = sphere.cosines(lamps.direction, centre - point)
        miss = jnp.sqrt(jax.nn.relu(((centre - point) ** 2).sum() - along**2)) - 1
        seen *= jnp.where(along > 0, jnp.clip(0.5 + miss / (along * lamps.width + 0.02), 0, 1), 1)
    return jnp.matmul(seen, lamps.light, precision="highest")


def _reflection(light: Map, towards: Directions) -> Map:
    """What a slightly rough mirror shows in each direction."""
    latitude, longitude = sphere.angles(towards)
    places = [
        (0.5 - latitude / np.pi) * HEIGHT + 0.5,
        (0.5 + longitude / (2 * np.pi)) * WIDTH + 0.5,
    ]
    blurred = sphere.surround(sphere.blur(light, ROUGHNESS))
    return jax.vmap(lambda plane: map_coordinates(plane, places, 1), -1, -1)(blurred)


@programs.jit
def render_balls(light: Map) -> Map:
    """The linear picture, from a panorama of the size of a panel."""
    ray, up = sphere.direction(-TILT, 0.0), sphere.direction(np.pi / 2 - TILT, 0.0)
    down, across = ((jnp.arange(n) - n / 2) * 2 * HALF_WIDTH / WIDTH for n in (HEIGHT, WIDTH))
    start = (0.7 - down)[:, None, None] * up + across[:, None] * np.float32([0, 1, 0])
    floor = start - ray * start[..., 2:] / ray[2]
    is_glossy = start[..., 1:2] > 0
    centre = jnp.where(is_glossy, BALLS[1], BALLS[0])
    offset = start - centre
    offset -= ray * sphere.cosines(offset, ray)[..., None]
    inside = 1 - (offset**2).sum(-1, keepdims=True)
    facing = jnp.sqrt(jax.nn.relu(inside))
    normal = jnp.where(inside > 0, offset - facing * ray, np.float32([0, 0, 1]))
    point = jnp.where(inside > 0, centre + normal, floor)

    lamps, shade_row = _lamps(light), jax.vmap(_shade, (0, 0, None))
    lit = jax.lax.map(lambda row: shade_row(row[0], row[1], lamps), (point, normal))
    mirrored = VARNISH + (1 - VARNISH) * (1 - facing) ** 5  # Schlick's approximation
    glossy = (1 - mirrored) * lit * np.float32(GLOSSY)
    glossy += mirrored * _reflection(light, ray + 2 * facing * normal)
    return jnp.where(inside > 0, jnp.where(is_glossy, glossy, MATT * lit), FLOOR * lit)


def _small_light(image: Image) -> Pixels:
    """An HDR image is resized whole, as sampling it could miss the sun."""
    if image.is_photo:
        few = sampled(image.pixels, 4 * HEIGHT * WIDTH)
        return resized(as_rgb(linearise(Image(few, *image.encoding).srgb())), HEIGHT, WIDTH)
    small = resized(image.decoded().pixels, HEIGHT, WIDTH)
    return np.array(as_rgb(Image(small, image.primaries, "linear").linear()))


def lighting_sheet(photo: ArrayLike | Image, hdr: ArrayLike | Image) -> Picture:
    """A 360° photo above its reconstruction, each beside a matt and a glossy ball that it lights.

    Both rows have one exposure, and the scene is turned so that the shadows fall to the left.

    Example:
        >>> photo = hdrjax.read_image("field.jpg")  # doctest: +SKIP
        >>> sheet = hdrjax.lighting_sheet(photo, hdrjax.reconstruct(photo))  # doctest: +SKIP
    """
    images = {"photo": as_photo(photo), "hdrjax": one_image(hdr, "linear")}
    lights = {name: _small_light(image) for name, image in images.items()}
    around = (lights["hdrjax"] * sphere.areas(HEIGHT, WIDTH)).sum((0, 2))
    heading = np.angle(around @ np.exp(1j * sphere.longitudes(WIDTH)))
    turn = round((KEY_LIGHT - heading) / (2 * np.pi) * WIDTH)
    balls = {name: np.asarray(render_balls(np.roll(x, turn, 1))) for name, x in lights.items()}
    exposure = FLOOR_LEVEL / (max(picture[0, -1].mean() for picture in balls.values()) + 1e-12)
    panels = [
        panel
        for name, light in lights.items()
        for panel in (
            (f"{name}, 0 EV", display(light)),
            (f"{name}, {DIMMED} EV", display(light * 2.0**DIMMED)),
            (f"lit by {name}", display(balls[name] * exposure)),
        )
    ]
    return sheet(panels, columns=3)
