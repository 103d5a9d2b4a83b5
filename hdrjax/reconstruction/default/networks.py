"""The default model's three networks. Each takes one image, or one pixel."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.filters import block_mean, rescale
from hdrjax.reconstruction.agents import Gaussian
from hdrjax.reconstruction.histograms import cumulative_histogram

SLOPES = 24
BRIGHTNESS_BANDS = 10
HISTOGRAM_EDGES = np.r_[0:8:2, 7:240:8, 241:255:2]
"""The codes at which the cumulative histograms are read: closer at the toe and the shoulder."""


class HistogramNetwork(nn.Module):
    """From a photo's cumulative histograms and pooled features to its matching curve's slopes."""

    width: int

    @nn.compact
    def __call__(self, samples: Float[Array, "height width 3"]) -> Float[Array, " slopes"]:
        codes = jnp.round(samples * 255).astype(jnp.int32)
        cumulative = cumulative_histogram(codes, bins=256)[:, HISTOGRAM_EDGES]
        density = jnp.diff(cumulative.mean(0), prepend=0, append=1)
        histograms = [2 * cumulative.ravel() - 1, jnp.log(density + 3e-4) / 2 + 2.2]

        # A curve shows in how contrast and colour vary with brightness, so features are pooled
        # over bands of brightness. Scenes differ too much for the histograms to settle it alone.
        small = block_mean(samples, 4)
        grey = small.mean(-1, keepdims=True)
        x = jnp.concatenate([4 * grey - 2, 8 * (small - grey)], -1)
        x = nn.silu(nn.Conv(32, (3, 3), padding="VALID")(x))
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

    @nn.compact
    def __call__(self, x: Float[Array, "rows columns inputs"]) -> Float[Array, "rows columns _"]:
        def convolve(x: Array, width: int) -> Array:
            return nn.silu(nn.Conv(width, (3, 3), kernel_init=nn.initializers.he_normal())(x))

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
    highlight takes its hue from its rim.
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
