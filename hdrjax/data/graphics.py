"""What people lay over photos: subtitles, captions, panels and frames. None of it gives light.

Training on these teaches the agents to leave them white. Sizes are drawn as shares of the frame.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane
from hdrjax.data.random_draws import RandomDraws
from hdrjax.data.saving import quantise

LETTERS = (16, 128)
"""The lines and columns of made-up letters, which repeat beyond that."""
LINE_PITCH = 1.45
"""From one line to the next, in heights of a letter."""


def _text(draws: RandomDraws, key: PRNGKeyArray, size: int) -> tuple[Plane, Plane]:
    """How much of each pixel letters cover, and their outline. A letter is some of six strokes."""
    height = size * draws.log_uniform(0.022, 0.13)
    width = height * draws.uniform(0.3, 0.75)
    is_subtitle = draws.chance(0.6)
    lines = jnp.floor(draws.log_uniform(1, 3) ** jnp.where(is_subtitle, 1, 2.5))
    last_line = size * jnp.where(is_subtitle, draws.uniform(0.8, 0.98), draws.uniform(0.1, 1))
    middle = size * (0.5 + ~is_subtitle * draws.uniform(-0.4, 0.4))
    line, y = jnp.divmod(last_line - jnp.arange(size), LINE_PITCH * height)
    column, x = jnp.divmod(jnp.arange(size) - middle, width)
    # Far from any stroke, for rows and columns that have no text.
    y = jnp.where((line >= 0) & (line < lines), y - LINE_PITCH * height / 2, size)
    x = jnp.where(jnp.abs(column * width) < size * draws.uniform(0.08, 0.46), x - width / 2, size)
    y, x = settle(y)[:, None], settle(x)

    letters = jax.random.randint(key, LETTERS, 0, 2**7)
    bits = settle(letters[:, column.astype(int) % LETTERS[1]][line.astype(int) % LETTERS[0]])
    side, base = 0.27 * width, -0.45 * height
    top = jnp.where(bits >> 6, 0.45, 0.18) * height
    outside = jnp.maximum(jnp.abs(x) - side, jnp.maximum(base - y, y - top))
    slant = x - side * (2 * y - base - top) / (top - base)
    strokes = (x + side, x - side, y - base, y - top, y - (base + top) / 2, slant)
    distances = (jnp.where(bits >> n & 1, jnp.abs(s), size) for n, s in enumerate(strokes))
    distance = settle(jnp.maximum(reduce(jnp.minimum, distances), outside))

    thickness, softness = width * draws.uniform(0.06, 0.2), draws.log_uniform(0.05, 1)
    outline = draws.chance(0.5) * draws.uniform(0.04, 0.12) * height
    ink, edge = (
        jnp.clip((reach - distance) / softness + 0.5, 0, 1)
        for reach in (thickness, thickness + outline)
    )
    return ink, edge


def _panel(draws: RandomDraws, size: int) -> Plane:
    """An upright box, which may run off the picture as a bar, or all but the box: a frame."""
    axis, is_frame = (jnp.arange(size) + 0.5) / size, draws.chance(0.25)

    def within() -> Array:
        middle = jnp.where(is_frame, 0.5, jnp.clip(draws.uniform(-0.2, 1.2), 0, 1))
        half = jnp.where(
            is_frame, 0.5 - draws.log_uniform(0.005, 0.3), draws.log_uniform(0.03, 1.5)
        )
        return settle(1.0 * (jnp.abs(axis - middle) < half))

    return jnp.abs(within()[:, None] * within() - is_frame)


class Overlay(NamedTuple):
    """Graphics as a layer: how much of each pixel they cover, and their colour times that."""

    cover: Plane
    paint: Float[Array, "size size 3"]

    def over(self, photo: Float[Array, "size size 3"]) -> Float[Array, "size size 3"]:
        """The photo with the graphics on it."""
        return settle(quantise(photo * (1 - self.cover[..., None]) + self.paint))


def draw_overlay(key: PRNGKeyArray, size: int, share: float) -> Overlay:
    """Random graphics for `share` of the keys, and none for the rest."""
    draws_key, letters_key, ringing_key = jax.random.split(key, 3)
    draws = RandomDraws.roll(draws_key, 40)
    chosen, has_panel = draws.chance(share), draws.chance(0.35)
    has_text = chosen & (~has_panel | draws.chance(0.6))
    ink, outline = (has_text * plane for plane in _text(draws, letters_key, size))
    panel, is_white = (chosen & has_panel) * _panel(draws, size), draws.chance(0.7)
    noise = jnp.tile(jax.random.uniform(ringing_key, (32, 32)), (size // 32, size // 32))
    ringing = draws.chance(0.4) * draws.uniform(0, 0.08) * noise
    behind = panel * (1 - outline) * jnp.where(is_white, 1, draws.uniform(0, 0.5) ** 2)
    letters = ink * (1 - panel * is_white) * (1 - ringing)
    blue = jnp.where(draws.chance(0.1), draws.uniform(0, 0.5), 1)  # some subtitles are yellow
    paint = settle(behind)[..., None] + settle(letters)[..., None] * jnp.array([1, 1, blue])
    return Overlay(settle(jnp.maximum(panel, outline)), paint)
