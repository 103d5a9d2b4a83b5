"""What local operators share to run in stages (see `core.stages`), and so at any size.

Between its stages an operator only hands arrays on. Arithmetic that mixed a NumPy plane with a JAX
number there would compile for the plane's size.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from hdrjax.colour.primaries import LUMINANCE_WEIGHTS, luminance
from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.executor import of_one_shape
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.core.statistics import Mask, quantiles, sample
from hdrjax.tonemap.exposure import Pixels, as_picture, in_nits
from hdrjax.tonemap.parts import Rgb
from hdrjax.tonemap.scene import Statistics, extremes, is_present, within


class Source(NamedTuple):
    """An image in its own units. Each stage converts its own tile, which spares a whole copy."""

    pixels: Pixels
    scale: float | Scalar = 1.0

    @property
    def rgb(self) -> Rgb:
        """In cd/m²."""
        return in_nits(self.pixels, self.scale)

    def sampled(self) -> "Source":
        """An even grid of its pixels."""
        return self._replace(pixels=sampled(self.pixels))

    def light(self, weights: Sequence[float] | Array = LUMINANCE_WEIGHTS) -> Plane:
        """A weighted sum of the channels, in cd/m²."""
        light: Plane = self.mapped(_weighed, (), namespace(weights).asarray(weights, np.float32))
        return light

    def mapped(
        self, formula: Callable[..., Any], planes: tuple[Any, ...], *shared: Any, **how: Any
    ) -> Any:
        """`formula(rgb, *planes, *shared)`, which treats each pixel alone."""
        tiled, whole = (self.pixels, planes), (self.scale, shared)
        return in_tiles(_on_tile, tiled, whole, channels_last=True, formula=formula, **how)

    def shown(
        self, formula: Callable[..., Rgb], planes: tuple[Any, ...], *shared: Any, **how: Any
    ) -> Pixels:
        """`mapped`, for the last stage, whose result is the picture."""
        picture: Pixels = self.mapped(formula, planes, *shared, is_last=True, **how)
        return picture


def _weighed(rgb: Rgb, weights: Any) -> Plane:
    return settle(luminance(rgb, weights=weights))


def _on_tile(
    pixels: Pixels,
    planes: tuple[Any, ...],
    scale: Scalar,
    shared: tuple[Any, ...],
    *,
    formula: Callable[..., Any],
    is_last: bool = False,
    **place: Any,
) -> Any:
    result = formula(in_nits(pixels, scale), *planes, *shared, **place)
    return as_picture(result, pixels.shape[-1]) if is_last else result


def sampled(values: Any) -> Array:
    """An even grid of a plane's or an image's pixels. From NumPy, it is padded with zeros."""
    return with_padding(sample(values), values)


def with_padding(samples: Any, values: Any) -> Array:
    """Lay out an array of the size of `sample(values)` as `sampled(values)` is."""
    xp = namespace(values)
    padded = of_one_shape(xp.atleast_3d(samples), xp.atleast_3d(values))
    return padded if samples.ndim == 3 else _without_channels(padded)


@programs.jit
def _without_channels(samples: Array) -> Plane:
    return samples[..., 0]


def is_sample(values: Any) -> Array:
    """1 where `sampled(values)` is no padding, else 0."""
    return with_padding(np.ones(sample(values).shape, np.float32), values)


@partial(programs.jit, static_argnames="shares")
def _quantiles(samples: Array, real: Mask, shares: tuple[float, ...]) -> list[Scalar]:
    return quantiles(samples, *shares, where=real > 0)


def quantiles_of(values: Any, *shares: float) -> list[Scalar]:
    """`quantiles` of a whole plane, or of all of an image's channels together."""
    return _quantiles(sampled(values), is_sample(values), shares)


def statistics_of(light: Plane) -> Statistics:
    """A plane's statistics. Its extremes come from all pixels, and the rest from `sampled` ones."""
    return within(sampled(light), *extremes(light))


def _mended(light: Plane, before: Plane, darkest: Scalar, brightest: Scalar) -> Plane:
    return jnp.where(is_present(light, darkest, brightest), light, before).clip(darkest, brightest)


def repaired(light: Plane) -> tuple[Plane, Statistics]:
    """The plane within its extremes, and its statistics.

    A black or stray pixel takes the value of the one before it, so that no filter spreads it. It
    then gets that pixel's gain, and is still black or white in the picture.
    """
    scene, before = statistics_of(light), namespace(light).roll(light, 1)
    light = in_tiles(_mended, (light, before), (scene.darkest, scene.brightest))
    return light, scene._replace(light=sampled(light))
