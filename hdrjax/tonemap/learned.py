"""An operator for face detectors, not for eyes. experiments/learn_tone_mapper.py fits it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.core import programs
from hdrjax.core.cpu import settle
from hdrjax.core.limits import Weight
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles
from hdrjax.core.tiling import Place
from hdrjax.tonemap.bilateral import Bilateral, Grid
from hdrjax.tonemap.blurs import gaussian, tiles_for
from hdrjax.tonemap.operator import staged_operator
from hdrjax.tonemap.parts import DARKEST, TRACE, Rgb, light_of, recolour
from hdrjax.tonemap.scene import Range, is_present
from hdrjax.tonemap.staging import Source, repaired, sampled

BLURS, GRAIN_BLUR = (1.0, 2.5), 6.0
"""In pixels: the sigmas that split off the two finest layers, and over which grain is measured."""
SURROUNDS = (0.03, 0.1)
"""As shares of the longer side: about a feature of a face, and about a face."""
EDGE, FURTHEST = 1.5, 18.0
"""In stops: the step that a surround does not cross, and the furthest from the mean that counts."""


class Mixture(NamedTuple):
    """How the layers, finest first, add up to the logit of the picture.

    Each gives `gain * exp(-damping * grain) * limit * tanh(layer / limit)`.
    """

    gains: Float[ArrayLike, " 5"]
    limits: Float[ArrayLike, " 5"]
    dampings: Float[ArrayLike, " 5"]
    lift: Float[ArrayLike, ""]


LEARNED = Mixture(
    gains=np.float32([0.409, 0.665, 0.866, 0.848, 0.155]),
    limits=np.float32([1.507, 3.808, 3.116, 5.153, 12.971]),
    dampings=np.float32([1.151, 0.957, -1.18, -0.876, 0.353]),
    lift=np.float32(0.191),
)


class Blurred(NamedTuple):
    """The stops from the mean, both of their `BLURS`, and the local size of the finest detail."""

    stops: Plane
    fine: Plane
    soft: Plane
    grain: Plane


def _blurred(light: Plane, log_mean: Scalar) -> Blurred:
    stops = settle(jnp.clip((jnp.log(light) - log_mean) / np.log(2), -FURTHEST, FURTHEST))
    fine, soft = (gaussian(stops, sigma) for sigma in BLURS)
    return Blurred(stops, fine, soft, jnp.sqrt(gaussian((stops - fine) ** 2, GRAIN_BLUR) + TRACE))


@programs.jit
def _surround(samples: Array, grid: Grid) -> Bilateral:
    levels = int(2 * FURTHEST / EDGE) + 2
    return Bilateral.of(samples, grid, low=-FURTHEST, sigma=EDGE, levels=levels)


def analyse(light: Plane, log_mean: Scalar) -> tuple[Blurred, list[Bilateral]]:
    """The blurs of a repaired plane, and its `SURROUNDS`."""
    blurred = in_tiles(_blurred, (light,), (log_mean,), **tiles_for(BLURS, [GRAIN_BLUR]))

    def surround(share: float) -> Bilateral:
        grid = Grid.over(light, share * max(light.shape), room=int(1 / share) + 2)
        return _surround(sampled(blurred.soft), grid)

    return blurred, [*map(surround, SURROUNDS)]


def layers_of(blurred: Blurred, surrounds: Sequence[Bilateral], place: Place) -> list[Plane]:
    """Five layers that add up to the stops."""
    levels = [*blurred[:3], *(settle(each.at(blurred.soft, place)) for each in surrounds)]
    return [*(finer - coarser for finer, coarser in pairwise(levels)), levels[-1]]


def mix(layers: Sequence[Plane], grain: Plane, mixture: Mixture) -> Plane:
    """The picture's grey, display-encoded."""
    parts = (
        gain * jnp.exp(-damping * grain) * limit * jnp.tanh(layer / limit)
        for layer, gain, limit, damping in zip(layers, *map(jnp.asarray, mixture[:3]), strict=True)
    )
    return jax.nn.sigmoid(sum(parts, jnp.asarray(mixture.lift)))


def _picture(
    rgb: Rgb,
    light: Plane,
    blurred: Blurred,
    surrounds: Sequence[Bilateral],
    ends: Range,
    saturation: float,
    *,
    place: Place,
) -> Rgb:
    display = settle(mix(layers_of(blurred, surrounds, place), blurred.grain, LEARNED))
    # Noise leaves black specks in a dark face. They are filled in, unless all is black.
    filling = jnp.where(ends[1] > DARKEST, light, 0)[..., None]
    filled = jnp.where(is_present(light_of(rgb), *ends)[..., None], rgb, filling)
    return recolour(filled, light, display, saturation)


@staged_operator(source="hdrjax, 2027")
def for_detection(image: Source, *, saturation: Weight = 0.45) -> Rgb:
    """Even out the light and quieten the noise, as learned from face detectors.

    It is for dark, noisy faces. On well-lit ones, plain curves do better.

    saturation: The power of the colour ratios.
    """
    light, scene = repaired(image.light())
    blurred, surrounds = analyse(light, scene.log_mean)
    ends = scene.darkest, scene.brightest
    return image.shown(_picture, (light, blurred), surrounds, ends, saturation, placed=True)
