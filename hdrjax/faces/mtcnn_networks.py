"""MTCNN's three networks (Zhang, Zhang, Li and Qiao, 2016)."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.errors import InputError


def _pool(x: Float[Array, "n h w c"], window: int) -> Float[Array, "n rows columns c"]:
    """Caffe's pooling, which rounds the size up. Slices are faster on a CPU than `nn.max_pool`."""
    for axis in (1, 2):
        count = -(-(x.shape[axis] - window) // 2) + 1
        short = 2 * (count - 1) + window - x.shape[axis]
        x = jnp.pad(x, [(0, short * (a == axis)) for a in range(4)], constant_values=-jnp.inf)
        parts = [jax.lax.slice_in_dim(x, i, i + 2 * count - 1, 2, axis) for i in range(window)]
        x = jnp.maximum(jnp.maximum(parts[0], parts[1]), parts[-1])
    return x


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
            layer = nn.Conv(
                width, (kernel, kernel), padding="VALID", name=f"layer{index}", precision="highest"
            )
            x = activate(layer(x), index)
            x = _pool(x, pool) if pool else x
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
        params |= {
            f"layer{index}": {"kernel": kernel, "bias": bias},
            f"slope{index}": slope.ravel(),
        }
    kernel, bias = (np.concatenate([arrays[3 * count + i], arrays[i - 2]], -1) for i in range(2))
    params["head"] = {"kernel": kernel.reshape(kernel.shape[-2:]), "bias": bias}
    if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, wanted["params"]):
        raise InputError(
            f"{name} does not have MTCNN's shapes, with kernels as height, width, in, out"
        )
    return params
