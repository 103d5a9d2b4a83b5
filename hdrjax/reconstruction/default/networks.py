"""The default model's three networks, each for one image.

The plain numbers in them bring inputs and outputs to about ±1. Trained weights depend on them.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import block_mean, enlarge
from hdrjax.reconstruction.default.samples import Samples, area_mean, sample_grid, shares_up_to
from hdrjax.reconstruction.default.thumbnail import Cells, Observation, Planes
from hdrjax.reconstruction.layers import Conv, Dense

SLOPES = 24
"""At how many codes stage 1 sets the curve's slope. Cameras' curves are smooth."""
BRIGHTNESS_BANDS = 10
"""Stage 1 pools its features over so many ranges of brightness, to see how they change with it."""
LEAST_EXPLORED = 0.25
"""An agent that aims at no gain explores as if it aimed at so many stops."""
HISTOGRAM_EDGES = np.r_[0:8:2, 7:240:8, 241:255:2]
"""The codes at which the cumulative histograms are read: closer at the toe and the shoulder."""


def _mirror_blind(x: Array, kernel: Array, *arguments: Any, **options: Any) -> Array:
    return jax.lax.conv_general_dilated(x, (kernel + kernel[:, ::-1]) / 2, *arguments, **options)


def _convolution(width: int, symmetric: bool, **options: Any) -> Conv:
    """With symmetric kernels throughout, a mirrored photo gives exactly the mirrored result."""
    function = _mirror_blind if symmetric else None
    return Conv(width, (3, 3), conv_general_dilated=function, **options)


class HistogramNetwork(nn.Module):
    """From a photo's cumulative histograms and pooled features to its matching curve's slopes."""

    width: int
    view: int
    symmetric: bool

    @nn.compact
    def __call__(self, samples: Samples) -> Float[Array, " slopes"]:
        cumulative = shares_up_to(sample_grid(samples, self.view), HISTOGRAM_EDGES)
        density = jnp.diff(cumulative.mean(0), prepend=0, append=1)
        histograms = [2 * cumulative.ravel() - 1, jnp.log(density + 3e-4) / 2 + 2.2]

        # A curve shows in how contrast and colour vary with brightness, so features are pooled
        # over bands of brightness. Scenes differ too much for the histograms to settle it alone.
        small = settle(area_mean(samples, self.view // 4))
        grey = small.mean(-1, keepdims=True)
        x = jnp.concatenate([4 * grey - 2, 8 * (small - grey)], -1)
        x = nn.silu(_convolution(32, self.symmetric, padding="VALID")(x))
        x = nn.silu(Dense(32)(x))
        x = Dense(12)(x).reshape(-1, 12)
        position = grey[1:-1, 1:-1].reshape(-1, 1) * (BRIGHTNESS_BANDS - 1)
        bands = nn.relu(1 - jnp.abs(position - jnp.arange(BRIGHTNESS_BANDS)))
        pooled = (bands.T @ x / len(x)) / (bands.mean(0)[:, None] + 0.005)

        x = Dense(self.width)(jnp.concatenate([*histograms, 3 * pooled.ravel()]))
        for _ in range(2):
            x += Dense(self.width)(nn.silu(Dense(self.width)(nn.LayerNorm()(x))))
        return Dense(SLOPES, kernel_init=nn.initializers.zeros)(nn.LayerNorm()(x)) / 4


class UNet(nn.Module):
    """From a thumbnail to what each of its pixels' agents knows about its surroundings."""

    widths: tuple[int, ...]
    symmetric: bool

    @nn.compact
    def __call__(self, x: Float[Array, "rows columns inputs"]) -> Float[Array, "rows columns _"]:
        def convolve(x: Array, width: int) -> Array:
            initialiser = nn.initializers.he_normal()
            return nn.silu(_convolution(width, self.symmetric, kernel_init=initialiser)(x))

        skips = [convolve(x, self.widths[0])]
        for width in self.widths[1:]:
            x = convolve(block_mean(skips[-1], 2), width)
            skips.append(x + convolve(x, width))
        x = skips.pop()
        x += Dense(x.shape[-1])(nn.silu(Dense(x.shape[-1])(x.mean((0, 1)))))
        for skip in reversed(skips):
            x = skip + enlarge(Dense(skip.shape[-1])(x), 2)
            x += convolve(x, skip.shape[-1])
        return x


class Agent(nn.Module):
    """The actor and the critic that each cell runs by itself. The actor gives the gain that it
    aims at and how widely it explores, both in stops. The critic gives the return that it expects.

    The aim's colour is a mixture of the tints that the cell observes, so grey stays grey and a
    highlight takes its hue from its rim. To autodiff, the aim is a constant in the sigma and in
    the value, so that neither exploring nor the critic pulls on it.
    """

    exploration: float

    @nn.compact
    def __call__(
        self, features: Cells, seen: Observation, gain: Planes
    ) -> tuple[Planes, Planes, Planes]:
        hidden = nn.silu(features + Dense(features.shape[-1])(gain[1, ..., None] / 4))
        outputs = Dense(len(seen.tints) + 4, kernel_init=nn.initializers.normal(0.01))(hidden)
        level, of_distance, of_noise, doming, *mixture = settle(jnp.moveaxis(outputs, -1, 0))
        colour = sum(share * tint for share, tint in zip(mixture, seen.tints, strict=True))
        aim = jax.nn.softplus(2 * level + 1.5 * jax.nn.sigmoid(2 * doming) * seen.dome + colour)
        # Exploring in proportion to the aim suits both a barely clipped sky and a lamp.
        sigma = self.exploration * (jax.lax.stop_gradient(aim) + LEAST_EXPLORED)
        # The reward is a drop in squared error, so most of the return is the squared distance left.
        distance = jax.lax.stop_gradient(aim - gain)
        return aim, sigma, (1 + of_distance) * distance**2 + 4 * of_noise * sigma**2
