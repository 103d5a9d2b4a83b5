"""Thumbnails of a clip's frames, and how the picture has moved between two of them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Bool, Float, Shaped

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.filters import block_mean, gaussian_stack
from hdrjax.core.shapes import AnyArray, Scalar

SIDE = 96
"""A frame of any shape is squeezed to so many cells each way."""
SHADOW = 2.0**-5
"""Light under this share of a frame's level is mostly noise."""
DEEPEST = 2.0**-12
"""Towards a frame's level, black counts as this share of a rough mean."""
TEXTURE_SCALES = (1.0, 3.0)
"""In cells. Texture is the detail between these two blurs."""
FAINT = 0.03
"""In stops. Fainter detail is noise, and is not raised to full contrast."""
CLIPPED_WEIGHT = 4.0
"""How much more than texture the outlines of clipped areas steer the flow."""
WINDOW, WHOLE_FRAME = 6.0, 0.1
"""A cell moves with those within this sigma, and by this weight, with all of the frame."""
STIFFNESS = 1e-3
"""Added to squared slopes, so that a blank area stays where it is."""
FARTHEST = SIDE // 4
"""The most cells that a picture is taken to move."""
REFINEMENTS = 2
"""Of the flow. Each moves a cell by one cell at most."""

Cells = Float[Array, "side side"]
Places = Float[Array, "2 rows columns"]
"""Rows, then columns, from 0 to 1 across a frame."""


class Thumbnail(NamedTuple):
    """What is known of a frame, on a grid of cells."""

    stops: Cells
    """The base-2 logarithm of the light."""
    is_lit: Bool[Array, "side side"]
    """Whether the light is above the noise."""
    texture: Cells
    """Detail at one contrast, so that neither a fade nor a lamp changes much of it."""
    clipped: Cells
    """The share of each cell that is clipped, blurred."""
    level: Scalar
    """In stops: the geometric mean of the light, which a lamp does not sway much."""


def cell_samples(frame: AnyArray, count: int) -> AnyArray:
    """`count` x `count` evenly spaced pixels for each cell."""
    for axis, size in enumerate(frame.shape[:2]):
        places: Any = (2 * np.arange(SIDE * count) + 1) * size // (2 * SIDE * count)
        frame = frame.take(places, axis, mode="clip")
    return frame


def cell_means(samples: Shaped[Array, "_ _ *channels"]) -> Cells:
    """The mean of `cell_samples`, or of a function of them, over each cell and all channels."""
    means = block_mean(jnp.atleast_3d(samples).astype(float), len(samples) // SIDE)
    return settle(means.mean(-1))


def blur(cells: Cells, sigma: float) -> Cells:
    """A Gaussian, with its sigma in cells."""
    return gaussian_stack(cells, (sigma,))[0]


def describe(light: Cells, *, black: float = 0, clipped: Cells | None = None) -> Thumbnail:
    """The thumbnail of each cell's linear light. Nothing under `black` can be seen."""
    rough = jnp.sqrt(jnp.sqrt(light)).mean() ** 4
    level = jnp.log2(light + DEEPEST * rough + 1e-36).mean()
    floor = SHADOW * jnp.exp2(level) + black + 1e-36
    stops = jnp.log2(light + floor)
    detail = jnp.subtract(*gaussian_stack(stops - stops.mean(), TEXTURE_SCALES))
    texture = detail / jnp.sqrt(blur(detail**2, TEXTURE_SCALES[1]) + FAINT**2)
    outlines = jnp.zeros_like(light) if clipped is None else blur(clipped, TEXTURE_SCALES[0])
    return Thumbnail(stops, light > floor, texture, outlines, level)


def middles(rows: int, columns: int) -> Float[np.ndarray, "2 rows columns"]:
    """Of the cells of any grid over a frame."""
    sides = np.float32([rows, columns])[:, None, None]
    return (np.indices((rows, columns), np.float32) + 0.5) / sides


def read(
    planes: Float[Array, "planes _ _"], places: Places, *, wraps: bool = False
) -> Float[Array, "planes rows columns"]:
    """Interpolate planes that cover a frame. Beyond it their edges go on, or if it `wraps` as a
    panorama does, the left and the right edge join.
    """
    _, height, width = planes.shape
    rows, columns = places[0] * height - 0.5, places[1] * width - 0.5
    if wraps:
        planes, columns = jnp.dstack([planes, planes[..., :1]]), columns % width
    return jax.vmap(lambda plane: map_coordinates(plane, [rows, columns], 1, "nearest"))(planes)


def _shift(old: Cells, new: Cells) -> Float[Array, " 2"]:
    """The whole cells by which all of the picture has moved, at the peak of the correlation."""
    match = jnp.fft.irfft2(jnp.fft.rfft2(old) * jnp.fft.rfft2(new).conj())
    steps = np.fft.fftfreq(SIDE, 1 / SIDE).astype(np.float32)
    # Of matches that are as good, as along a straight edge, the nearest wins.
    nearness = np.maximum(1 - np.hypot(steps, steps[:, None]) / (2 * FARTHEST), 0)
    best = jnp.argmax(match * nearness * (nearness >= 0.5))
    return jnp.asarray(steps)[jnp.stack([best // SIDE, best % SIDE])]


def find_sources(old: Thumbnail, new: Thumbnail, *, wraps: bool = False) -> Places:
    """Where each cell of `new` lay in `old`: one shift, refined as Lucas and Kanade (1981) do."""
    before, after = (jnp.stack([x.texture, CLIPPED_WEIGHT * x.clipped]) for x in (old, new))

    def refine(_: int, sources: Places) -> Places:
        moved = read(before, sources, wraps=wraps)
        down, across = jnp.gradient((moved + after) / 2, axis=(1, 2))
        error = after - moved
        products = [down**2, across**2, down * across, down * error, across * error]
        yy, xx, xy, ye, xe = jax.vmap(lambda x: blur(x, WINDOW) + WHOLE_FRAME * x.mean())(
            jnp.stack(products).sum(1)
        )
        yy, xx = yy + STIFFNESS, xx + STIFFNESS
        step = jnp.stack([xx * ye - xy * xe, yy * xe - xy * ye]) / (yy * xx - xy**2)
        return sources + step.clip(-1, 1) / SIDE

    start = _shift(old.texture, new.texture)[:, None, None] / SIDE + middles(SIDE, SIDE)
    return jax.lax.fori_loop(0, REFINEMENTS, refine, start)


@programs.jit
def moved_texture(old: Thumbnail, new: Thumbnail) -> Cells:
    """That of `old`, where its parts lie in `new`."""
    return read(old.texture[None], find_sources(old, new))[0]
