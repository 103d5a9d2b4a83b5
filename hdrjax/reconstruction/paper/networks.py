"""The paper's two networks. Each takes one colour channel."""

from functools import partial

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.core.cpu import dilated_convolution
from hdrjax.reconstruction.layers import Conv, Dense

Features = Float[Array, "height width features"]
REACH = 17
"""How many pixels away one step of the actor can see: its dilations, and two in the GRU."""


class CumulativeHistogramNetwork(nn.Module):
    """From a 12-bit image's cumulative histogram to its HDR image's (the paper's section 3.2)."""

    widths: tuple[int, ...]
    dropout: float

    @nn.compact
    def __call__(
        self, cumulative: Float[Array, " bins"], *, training: bool = False
    ) -> Float[Array, " bins"]:
        x = cumulative
        for index, width in enumerate(self.widths):
            x = nn.relu(Dense(width)(x))
            if index >= len(self.widths) - 2:
                x = nn.Dropout(self.dropout, deterministic=not training)(x)
        return Dense(len(cumulative))(x)


class PixelRL(nn.Module):
    """The fully convolutional actor-critic of Furuta et al., with a GRU in the actor."""

    width: int
    actions: int

    @nn.compact
    def __call__(
        self, state: Float[Array, "height width"], memory: Features
    ) -> tuple[Float[Array, "height width actions"], Float[Array, "height width"], Features]:
        convolution = partial(Conv, kernel_size=(3, 3), conv_general_dilated=dilated_convolution)

        def layers(x: Features, *dilations: int) -> Features:
            init = nn.initializers.he_normal()
            for dilation in dilations:
                x = nn.relu(convolution(self.width, kernel_dilation=dilation, kernel_init=init)(x))
            return x

        def gate(outputs: int, *inputs: Features) -> Features:
            return convolution(outputs, use_bias=False)(jnp.concatenate(inputs, -1))

        trunk = layers(state[..., None], 1, 2, 3, 4)
        x = layers(trunk, 3, 2)
        update, reset = jnp.split(nn.sigmoid(gate(2 * self.width, x, memory)), 2, -1)
        memory += update * (nn.tanh(gate(self.width, x, reset * memory)) - memory)
        value = convolution(1)(layers(trunk, 3, 2))
        return convolution(self.actions)(memory), value[..., 0], memory
