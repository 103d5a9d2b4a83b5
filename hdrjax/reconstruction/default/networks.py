"""The default model's three networks. Each takes one image, or one pixel."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.filters import block_mean, rescale
from hdrjax.reconstruction.agents import Gaussian
from hdrjax.reconstruction.default.samples import Samples, area_mean, code_shares, sample_grid

SLOPES = 24
BRIGHTNESS_BANDS = 10
HISTOGRAM_EDGES = np.r_[0:8:2, 7:240:8, 241:255:2]
"""The codes at which the cumulative histograms are read: closer at the toe and the shoulder."""


def _mirror_blind(x: Array, kernel: Array, *arguments: Any, **options: Any) -> Array:
    return jax.lax.conv_general_dilated(x, (kernel + kernel[:, ::-1]) / 2, *arguments, **options)


def _convolution(width: int, symmetric: bool, **options: Any) -> nn.Conv:
    """With symmetric kernels throughout, a mirrored photo gives exactly the mirrored result."""
    function = _mirror_blind if symmetric else None
    return nn.Conv(width, (3, 3), conv_general_dilated=function, **options)


class HistogramNetwork(nn.Module):
    """From a photo's cumulative histograms and pooled features to its matching curve's slopes."""

    width: int
    view: int
    symmetric: bool

    @nn.compact
    def __call__(self, samples: Samples) -> Float[Array, " slopes"]:
        shares = code_shares(sample_grid(samples, self.view))
        cumulative = jnp.cumsum(shares, -1)[:, HISTOGRAM_EDGES]
        density = jnp.diff(cumulative.mean(0), prepend=0, append=1)
        histograms = [2 * cumulative.ravel() - 1, jnp.log(density + 3e-4) / 2 + 2.2]

        # A curve shows in how contrast and colour vary with brightness, so features are pooled
        # over bands of brightness. Scenes differ too much for the histograms to settle it alone.
        small = area_mean(samples, self.view // 4)
        grey = small.mean(-1, keepdims=True)
        x = jnp.concatenate([4 * grey - 2, 8 * (small - grey)], -1)
        x = nn.silu(_convolution(32, self.symmetric, padding="VALID")(x))
        x = nn.silu(nn.Dense(32)(x))
        x = nn.Dense(12)(x).reshape(-1, 12)
        position = grey[1:-1, 1:-1].reshape(-1, 1) * (BRIGHTNESS_BANDS - 1)
        bands = nn.relu(1 - jnp.abs(position - jnp.arange(BRIGHTNESS_BANDS)))
        pooled = (bands.T @ x / len(x)) / (bands.mean(0)[:, None] + 0.005)

        x = nn.Dense(self.width)(jnp.concatenate([*histograms, 3 * pooled.ravel()]))
        for _ in range(2):
            x += nn.Dense(self.width)(nn.silu(nn.Dense(self.width)(nn.LayerNorm()(x))))
        return nn.Dense(SLOPES, kernel_init=nn.initializers.zeros)(nn.LayerNorm()(x)) / 4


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
        x += nn.Dense(x.shape[-1])(nn.silu(nn.Dense(x.shape[-1])(x.mean((0, 1)))))
        for skip in reversed(skips):
            x = skip + rescale(nn.Dense(skip.shape[-1])(x), 2)
            x += convolve(x, skip.shape[-1])
        return x


class Agent(nn.Module):
    """One pixel's actor and critic: its move in stops, and the return that it expects.

    The move's colour is a mixture of the tints that the pixel observes, so grey stays grey and a
    highlight takes its hue from its rim. To autodiff, the aim is a constant in the sigma and in
    the value, so that neither exploring nor the critic pulls on it.
    """

    exploration: float

    @nn.compact
    def __call__(
        self,
        features: Float[Array, " features"],
        tints: Float[Array, "tints 3"],
        dome: Float[Array, " 3"],
        gain: Float[Array, " 3"],
    ) -> tuple[Gaussian, Float[Array, " 3"]]:
        hidden = nn.silu(features + nn.Dense(len(features))(gain[1:2] / 4))
        out = nn.Dense(len(tints) + 4, kernel_init=nn.initializers.normal(0.01))(hidden)
        colour = sum(out[4 + i] * tint for i, tint in enumerate(tints))
        aim = jax.nn.softplus(2 * out[0] + 1.5 * jax.nn.sigmoid(2 * out[3]) * dome + colour)
        # Exploring in proportion to the aim suits both a barely clipped sky and a lamp.
        sigma = self.exploration * (jax.lax.stop_gradient(aim) + 0.25)
        # The reward is a drop in squared error, so most of the return is the squared distance left.
        value = (1 + out[1]) * jax.lax.stop_gradient(aim - gain) ** 2 + 4 * out[2] * sigma**2
        return Gaussian(aim - gain, sigma), value
