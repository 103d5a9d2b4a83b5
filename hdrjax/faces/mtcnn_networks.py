"""MTCNN's three networks (Zhang, Zhang, Li and Qiao, 2016)."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.errors import InputError


def _overlapping_pool(x: Float[Array, "n h w c"]) -> Float[Array, "n rows columns c"]:
    """Caffe's 3 x 3 pooling, which rounds the size up. Slices are faster than `nn.max_pool`."""
    for axis in (1, 2):
        count, is_even = x.shape[axis] // 2, 1 - x.shape[axis] % 2
        x = jnp.pad(x, [(0, is_even * (a == axis)) for a in range(4)], constant_values=-jnp.inf)
        parts = (jax.lax.slice_in_dim(x, i, i + 2 * count - 1, 2, axis) for i in range(3))
        x = reduce(jnp.maximum, parts)
    return x


def _four_places(kernel: np.ndarray, bias: np.ndarray, slope: np.ndarray) -> list[np.ndarray]:
    """A layer's arrays, for a convolution that gives a block of 2 x 2 results as its channels.

    Pooling is then over those channels. With so few features, that is three times as fast.
    """
    shifted = [
        np.pad(kernel, [(y, 1 - y), (x, 1 - x), (0, 0), (0, 0)]) for y, x in np.ndindex(2, 2)
    ]
    return [np.concatenate(shifted, -1), np.tile(bias, 4), np.tile(slope, 4)]


class CascadeNetwork(nn.Module):
    """From pictures in [-1, 1] to each window's four offsets and its chance of being a face.

    `layers` holds each convolution's width, its kernel and its pooling window. With `dense`, a
    picture is one window. Without, there is one of 12 x 12 pixels at every second pixel.
    """

    layers: tuple[tuple[int, int, int], ...]
    dense: int = 0

    @nn.compact
    def __call__(self, x: Float[Array, "n height width channels"]) -> Float[Array, "n *windows 5"]:
        def activate(x: Array, index: int) -> Array:
            slope = self.param(f"slope{index}", nn.initializers.ones, x.shape[-1:])
            return jnp.where(x > 0, x, slope * x)

        for index, (width, kernel, pool) in enumerate(self.layers):
            convolution = partial(
                nn.Conv, padding="VALID", name=f"layer{index}", precision="highest"
            )
            if pool == 2:  # see `_four_places`
                blocks = activate(convolution(4 * width, (kernel + 1,) * 2, 2)(x), index)
                x = reduce(jnp.maximum, jnp.split(blocks, 4, -1))
            else:
                x = activate(convolution(width, (kernel,) * 2)(x), index)
                x = _overlapping_pool(x) if pool else x
        if self.dense:
            columns_first = x.swapaxes(1, 2).reshape(len(x), -1)
            dense = nn.Dense(self.dense, name=f"layer{len(self.layers)}", precision="highest")
            x = activate(dense(columns_first), len(self.layers))
        out = nn.Dense(6, name="head", precision="highest")(x)
        return jnp.concatenate([out[..., :4], nn.sigmoid(out[..., 5:] - out[..., 4:5])], -1)


STAGES = {
    "pnet": (CascadeNetwork(((10, 3, 2), (16, 3, 0), (32, 3, 0))), 12),
    "rnet": (CascadeNetwork(((28, 3, 3), (48, 3, 3), (64, 2, 0)), 128), 24),
    "onet": (CascadeNetwork(((32, 3, 3), (64, 3, 3), (64, 3, 2), (128, 2, 0)), 256), 48),
}
"""Each network, and the side of its window."""


def parameters(name: str, arrays: Sequence[np.ndarray]) -> dict[str, Any]:
    """Arrange a network's arrays: each layer's kernel, bias and slopes, then the heads.

    The offsets' head comes first and the classes' last. Landmarks, between them, are not used.
    """
    network, side = STAGES[name]
    wanted = jax.eval_shape(network.init, jax.random.key(0), jnp.zeros((1, side, side, 3)))
    count = len(network.layers) + bool(network.dense)
    if len(arrays) not in (3 * count + 4, 3 * count + 6):
        raise InputError(f"{name} has {len(arrays)} arrays, which MTCNN's does not")
    params: dict[str, Any] = {}
    for index in range(count):
        kernel, bias, slope = arrays[3 * index : 3 * index + 3]
        if index < len(network.layers) and network.layers[index][2] == 2:
            kernel, bias, slope = _four_places(kernel, bias, slope)
        params[f"layer{index}"] = {"kernel": kernel, "bias": bias}
        params[f"slope{index}"] = slope.ravel()
    kernel, bias = (np.concatenate([arrays[3 * count + i], arrays[i - 2]], -1) for i in range(2))
    params["head"] = {"kernel": kernel.reshape(kernel.shape[-2:]), "bias": bias}
    if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, wanted["params"]):
        raise InputError(
            f"{name} does not have MTCNN's shapes, with kernels as height, width, in, out"
        )
    return params
