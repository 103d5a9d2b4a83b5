"""The light network: a U-Net on the sphere, and a head that finds the sun. It takes one image."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.core import sphere
from hdrjax.core.filters import block_mean, rescale
from hdrjax.core.sphere import Map
from hdrjax.reconstruction.layers import Conv, Dense

CELL_OUTPUTS, SUN_OUTPUTS = 6, 5
"""A cell has a glow and a lamp in three channels. The sun has a chance, a strength and a colour."""


class Outputs(NamedTuple):
    """The network's raw numbers, which start near 0. `lights.interpret` gives them their units."""

    cells: Float[Array, "rows columns 6"]
    place: Float[Array, "rows columns 1"]
    """The logarithm of the chance that the sun is in each cell, if there is one."""
    sun: Float[Array, " 5"]


class LightNetwork(nn.Module):
    """Its convolutions run on across the left and right edges, and over the poles."""

    widths: tuple[int, ...]
    dropout: float

    @nn.compact
    def __call__(self, x: Map, prior: Map, training: bool = False) -> Outputs:
        """`prior` is added to the logits of the sun's place."""

        def convolve(x: Map, width: int) -> Map:
            layer = Conv(width, (3, 3), padding="VALID", kernel_init=nn.initializers.he_normal())
            return nn.silu(layer(sphere.surround(x)))

        def drop(x: Array) -> Array:
            whole_planes = tuple(range(x.ndim - 1))
            return nn.Dropout(self.dropout, whole_planes, deterministic=not training)(x)

        def head(count: int, x: Array) -> Array:
            return Dense(count, kernel_init=nn.initializers.normal(0.01))(x)

        if training:
            x += self.dropout * jax.random.normal(self.make_rng("dropout"), x.shape[-1:])
        skips = [nn.silu(Dense(self.widths[0])(x))]
        for width in self.widths[1:]:
            x = convolve(block_mean(skips[-1], 2), width)
            skips.append(x + convolve(drop(x), width))
        x = skips.pop()
        sky, ground = (half.mean((0, 1)) for half in jnp.array_split(x, 2))
        scene = nn.silu(Dense(x.shape[-1])(drop(jnp.r_[sky, ground, x.max((0, 1))])))
        x += Dense(x.shape[-1])(scene)
        while skips:
            width = skips[-1].shape[-1]
            coarse = sphere.surround(Dense(width)(drop(x)))
            x = skips.pop() + rescale(coarse, 2)[2:-2, 2:-2]
            # Convolutions on the finest grid would take half of the training's time.
            x += convolve(x, width) if skips else nn.silu(Dense(width)(x))

        place = jax.nn.log_softmax(2 * head(1, x) + prior, (0, 1))
        there = (jnp.exp(place) * x).sum((0, 1))
        hidden = nn.silu(Dense(len(scene))(drop(jnp.r_[there, scene])))
        return Outputs(head(CELL_OUTPUTS, x), place, head(SUN_OUTPUTS, hidden))
