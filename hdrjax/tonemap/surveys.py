"""Global operators: they fit a curve to a survey of the image, then treat each pixel alone.

A survey has one shape whatever the image's, so in `tiled` they compile once for all sizes.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from hdrjax.shapes import Plane, Scalar
from hdrjax.statistics import sample
from hdrjax.tonemap.parts import Rgb, key_of, light_of

Curve = Callable[[Rgb], Rgb]
Look = Callable[[Plane], Float[Array, "height width planes"]]


class Survey(NamedTuple):
    """Luminance at an even grid of pixels, and its extremes over all of them.

    Samples that are not `present` are padding, and black.
    """

    light: Plane
    present: Bool[Array, "height width"]
    darkest: Scalar
    brightest: Scalar
    surroundings: Float[Array, "height width planes"] | None
    """What the operator's `look` gives at those pixels."""

    @property
    def key(self) -> Scalar:
        return key_of(self.light)


class GlobalOperator:
    """An operator, from a function that takes a `Survey` and options and returns a `Curve`.

    `look` filters the luminance for the survey, with mirrored edges and within `reach` pixels.
    """

    __name__: str

    def __init__(self, fit: Callable[..., Curve], look: Look | None = None, reach: int = 0) -> None:
        functools.update_wrapper(self, fit)
        self.fit, self.look, self.reach = fit, look, reach

    def __call__(self, rgb: Rgb, **options: Any) -> Rgb:
        light = light_of(rgb)
        around = sample(self.look(jax.lax.stop_gradient(light))) if self.look else None
        grid = sample(light)
        survey = Survey(grid, jnp.ones(grid.shape, bool), light.min(), light.max(), around)
        return self.fit(survey, **options)(rgb)
