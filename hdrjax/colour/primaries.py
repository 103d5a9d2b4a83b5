"""Linear RGB spaces, the matrices between them, and luminance.

Reading a file needs this module, so JAX is imported only where it is used.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float

from hdrjax.core.errors import InputError

if TYPE_CHECKING:
    from jaxtyping import Array, ArrayLike

Chromaticities = Sequence[float]
"""The x and y of red, green, blue and white."""
Matrix = Float[np.ndarray, "3 3"]

REC709 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, 0.3127, 0.3290)
DISPLAY_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.3290)
REC2020 = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, 0.3127, 0.3290)
ADOBE_RGB = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, 0.3127, 0.3290)
PROPHOTO = (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001, 0.3457, 0.3585)
ACES_AP0 = (0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, 0.32168, 0.33767)
ACES_AP1 = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
XYZ = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3)
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def to_xyz(space: Chromaticities) -> Matrix:
    """The matrix from a space's RGB to CIE XYZ, with white at a luminance of 1."""
    x, y = np.reshape(space, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3]))


def conversion(source: Chromaticities, target: Chromaticities = REC709) -> Matrix:
    """The matrix between two spaces that keeps white white (Bradford's adaptation).

    CIE XYZ is absolute: it has no white of its own to adapt from.
    """
    if tuple(source) == XYZ:
        return conversion(REC709, target) @ np.linalg.inv(to_xyz(REC709))
    into, out_of = (_BRADFORD @ to_xyz(space) for space in (source, target))
    return np.linalg.solve(out_of / out_of.sum(1)[:, None], into / into.sum(1)[:, None])


def recognised(space: Chromaticities) -> Chromaticities:
    """A file's chromaticities, or the standard ones of which they are a rounding."""
    try:
        with np.errstate(all="raise"):
            is_sound = len(space) == 8 and np.linalg.cond(conversion(space)) < 1e4
    except (ArithmeticError, ValueError):
        is_sound = False
    if not is_sound:
        raise InputError("has chromaticities that are not those of a colour space")
    if np.allclose(space, XYZ, atol=1e-3):
        return XYZ
    for known in (REC709, DISPLAY_P3, REC2020, ADOBE_RGB, PROPHOTO, ACES_AP0, ACES_AP1):
        if np.allclose(conversion(space, known), np.eye(3), atol=3e-3):
            return known
    return tuple(map(float, space))


LUMINANCE_WEIGHTS = (0.2126, 0.7152, 0.0722)
"""Of Rec.709's red, green and blue."""
RGB_TO_XYZ = np.array(
    [[0.412424, 0.357579, 0.180464], [0.212656, 0.715158, 0.072186], [0.019332, 0.119193, 0.950444]]
)
"""The rounding of Rec.709's matrix that the reference code of metrics and operators uses."""


def luminance(
    image: Float[ArrayLike, ...], *, axis: int = -1, weights: Sequence[float] = LUMINANCE_WEIGHTS
) -> Float[Array, ...]:
    """Weigh three channels, by default as Rec.709 does. One channel is luminance already."""
    import jax.numpy as jnp

    channels = jnp.unstack(jnp.asarray(image), axis=axis)
    if len(channels) == 1:
        return channels[0]
    return weights[0] * channels[0] + weights[1] * channels[1] + weights[2] * channels[2]


def mix(matrix: Sequence[Sequence[float]] | np.ndarray, planes: Sequence[Array]) -> list[Array]:
    """Multiply colour planes by a matrix, in full precision on any device."""
    import jax.numpy as jnp

    rows = np.asarray(matrix).tolist()
    return [
        jnp.asarray(sum(m * plane for m, plane in zip(row, planes, strict=True))) for row in rows
    ]
