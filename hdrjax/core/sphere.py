"""The geometry of equirectangular panoramas. The top row is up, and z points there.

Angles are in radians. Longitude runs from -π at the left edge to π at the right.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.core.filters import LEAST_EXPONENT

Map = Float[Array, "rows columns channels"]
Directions = Float[Array, "*many 3"]
"""Unit vectors."""


def latitudes(rows: int) -> Float[np.ndarray, " rows"]:
    """Of the middle of each row."""
    return np.float32(np.pi) * (0.5 - (np.arange(rows, dtype=np.float32) + 0.5) / rows)


def longitudes(columns: int) -> Float[np.ndarray, " columns"]:
    """Of the middle of each column."""
    return -2 * latitudes(columns)


def direction(latitude: ArrayLike, longitude: ArrayLike) -> Directions:
    """x points to the middle of the panorama, and y a quarter turn to the right of that."""
    level = jnp.cos(latitude)
    parts = level * jnp.cos(longitude), level * jnp.sin(longitude), jnp.sin(latitude)
    return jnp.stack(jnp.broadcast_arrays(*parts), -1)


def angles(vector: Directions) -> tuple[Array, Array]:
    """The latitude and the longitude that a vector of any length points to."""
    x, y, z = jnp.unstack(vector, axis=-1)
    return jnp.arctan2(z, jnp.hypot(x, y)), jnp.arctan2(y, x)


def directions(rows: int, columns: int) -> Float[Array, "rows columns 3"]:
    """Of the middle of each pixel."""
    return direction(latitudes(rows)[:, None], longitudes(columns))


def cosines(many: Directions, one: Float[Array, " 3"]) -> Float[Array, "*many"]:
    """Of the angles between directions."""
    return (many * one).sum(-1)


def length(vector: Float[Array, " 3"]) -> Float[Array, ""]:
    """It is never quite 0, so it can divide and has a derivative."""
    return jnp.sqrt((vector**2).sum() + 1e-30)


def column_opposite(brightness: Float[np.ndarray | Array, " columns"]) -> Any:
    """The column opposite the brighter half of a panorama, which turns exactly as that does.

    Work that begins there is the same however the panorama is turned. It has no derivative.
    """
    xp: Any = brightness.__array_namespace__()
    width, around = len(brightness), brightness - brightness.mean()
    sine, cosine = ((around * wave(longitudes(width))).sum() for wave in (np.sin, np.cos))
    # A symmetric scene's is at a whole or a half column, where rounding must not be in doubt.
    column = xp.floor(xp.arctan2(sine, cosine) * width / (2 * np.pi) + 0.3)
    return xp.asarray(column % width, np.int32)


def areas(rows: int, columns: int) -> Float[np.ndarray, "rows 1 1"]:
    """The share of the sphere that one pixel of each row covers."""
    widths = np.cos(latitudes(rows))
    return (widths / (widths.sum() * columns))[:, None, None]


def mean(values: Map) -> Float[Array, " channels"]:
    """Over the sphere, in which pixels near the poles count for less."""
    return (values * areas(*values.shape[:2])).sum((0, 1))


def shrink(values: Map, rows: int, columns: int) -> Map:
    """Resample by area, from any size, so that no light is lost however small its source."""

    def overlaps(new: int, old: int) -> Array:
        before = jnp.clip(jnp.arange(new + 1)[:, None] * old / new - jnp.arange(old), 0, 1)
        return jnp.diff(before, axis=0)

    height, width, _ = values.shape
    down = overlaps(rows, height) * np.cos(latitudes(height))
    bands = jnp.tensordot(down / down.sum(1, keepdims=True), values, 1, precision="highest")
    across = overlaps(columns, width) * columns / width
    return jnp.einsum("xj,yjc->yxc", across, bands, precision="highest")


def blur(values: Map, sigma: float) -> Map:
    """A Gaussian of about the same angle everywhere: near a pole it takes in whole rows."""
    rows, columns, _ = values.shape

    def kernel(distances: Array) -> Array:
        return jax.nn.softmax(jnp.maximum(-0.5 * (distances / sigma) ** 2, LEAST_EXPONENT))

    heights = jnp.asarray(latitudes(rows))
    chords = 2 * jnp.cos(heights)[:, None] * jnp.sin(np.pi * jnp.arange(columns) / columns)
    spectrum = jnp.fft.rfft(values.swapaxes(1, 2)) * jnp.fft.rfft(kernel(chords)).real[:, None]
    along = jnp.fft.irfft(spectrum, columns).swapaxes(1, 2)
    return jnp.tensordot(kernel(heights - heights[:, None]), along, 1, precision="highest")


def surround(values: Map) -> Map:
    """Add the pixels beyond each edge: those of the other side, and those across each pole."""
    top, bottom = (jnp.roll(row, values.shape[1] // 2, 1) for row in (values[:1], values[-1:]))
    return jnp.pad(jnp.concatenate([top, values, bottom]), [(0, 0), (1, 1), (0, 0)], "wrap")


def matt_light(light: Map, normals: Directions) -> Float[Array, "*many channels"]:
    """The light that a white matt surface gives back, facing each way in a small panorama."""
    rows, columns, channels = light.shape
    sources = directions(rows, columns).reshape(-1, 3)
    facing = jax.nn.relu(jnp.matmul(normals, sources.T, precision="highest"))
    amounts = (light * areas(rows, columns)).reshape(-1, channels)
    return 4 * jnp.matmul(facing, amounts, precision="highest")
