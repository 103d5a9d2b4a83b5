"""Darknet's layers in JAX, as far as the YOLOv3 family uses them."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.errors import InputError, unknown
from hdrjax.faces.darknet_files import Convolution, Section, Weights

Features = Float[Array, "height width channels"]
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "leaky": functools.partial(jax.nn.leaky_relu, negative_slope=0.1),
    "linear": jnp.asarray,
    "logistic": jax.nn.sigmoid,
    "mish": jax.nn.mish,
    "relu": jax.nn.relu,
    "relu6": jax.nn.relu6,
    "swish": jax.nn.swish,
}
UNSUPPORTED = {
    **dict.fromkeys(("antialiasing", "binary", "cbn", "flipped", "maxpool_depth"), "0"),
    **dict.fromkeys(("rotate", "scale_wh", "stretch", "stretch_sway", "sway", "xnor"), "0"),
    **dict.fromkeys(("share_index", "stride_x", "stride_y"), ""),
    **{"dilation": "1", "scale": "1", "weights_type": "none"},
}
"""Options that would change a layer's result, each with the one value that does not."""


def _windows(padded: Features, size: int, stride: int) -> list[Features]:
    """For each place in a square window, its value at every position of the window."""
    height, width = (side - size + 1 for side in padded.shape[:2])
    return [
        jax.lax.slice(
            padded, (y, x, 0), (y + height, x + width, padded.shape[2]), (stride, stride, 1)
        )
        for y, x in np.ndindex(size, size)
    ]


def _convolve(x: Features, layer: Section, weights: Convolution) -> Features:
    (kernel, bias), stride, groups = weights, layer.whole("stride", 1), layer.whole("groups", 1)
    size = len(kernel)
    rim = [(size // 2 if layer.whole("pad", 0) else layer.whole("padding", 0),) * 2] * 2
    if groups == x.shape[2] == len(bias):  # each channel alone, for which XLA's own is far slower
        windows = _windows(jnp.pad(x, [*rim, (0, 0)]), size, stride)
        return sum(map(jnp.multiply, windows, kernel.reshape(size * size, -1)), jnp.asarray(bias))
    filtered = jax.lax.conv_general_dilated(
        x[None],
        jnp.asarray(kernel),
        (stride, stride),
        rim,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=groups,
        precision="highest",
    )
    return filtered[0] + bias


def _max_pool(x: Features, layer: Section) -> Features:
    stride = layer.whole("stride", 1)
    size = layer.whole("size", stride)
    extra = layer.whole("padding", size - 1)
    rim = [(extra // 2, extra - extra // 2)] * 2
    padded = jnp.pad(x, [*rim, (0, 0)], constant_values=-jnp.inf)
    return functools.reduce(jnp.maximum, _windows(padded, size, stride))


def _run(
    layers: Sequence[Section], x: Features, weights_of: Callable[[Section, int], Convolution]
) -> list[Features]:
    """What reaches each `[yolo]` layer. `weights_of` takes a layer and its input's channels."""
    outputs: list[Features] = []
    for layer in layers:

        def earlier(option: str, layer: Section = layer) -> list[Features]:
            return [outputs[int(index)] for index in layer.numbers(option)]

        match layer.kind:
            case "convolutional":
                x = _convolve(x, layer, weights_of(layer, x.shape[2]))
            case "shortcut":
                x = sum(earlier("from"), x)
            case "scale_channels":
                x = x * earlier("from")[0]
            case "route":
                groups, group = layer.whole("groups", 1), layer.whole("group_id", 0)
                x = jnp.dstack([jnp.split(part, groups, 2)[group] for part in earlier("layers")])
            case "upsample":
                x = x.repeat(layer.whole("stride", 2), 0).repeat(layer.whole("stride", 2), 1)
            case "maxpool":
                x = _max_pool(x, layer)
            case "avgpool":
                x = x.mean((0, 1), keepdims=True)
            case "yolo" | "dropout":
                pass
            case _:
                raise InputError(f"its .cfg has a [{layer.kind}] layer, which is not supported")
        usual = "logistic" if layer.kind == "convolutional" else "linear"
        if (activation := layer.options.get("activation", usual)) not in ACTIVATIONS:
            raise unknown("activation", activation, ACTIVATIONS)
        x = ACTIVATIONS[activation](x)
        outputs.append(x)
    return [x for x, layer in zip(outputs, layers, strict=True) if layer.kind == "yolo"]


def load(
    path: Path, layers: Sequence[Section], shape: tuple[int, int, int]
) -> Callable[[Features | np.ndarray], list[Features]]:
    """A differentiable function from a picture of that shape, in [0, 1], to the raw heads."""
    for layer in layers:
        for name, neutral in UNSUPPORTED.items():
            if (value := layer.options.get(name, neutral)) != neutral:
                raise InputError(f"its .cfg sets {name}={value}, which is not supported")
    file, convolutions = Weights(path), []

    def read(layer: Section, channels: int) -> Convolution:
        convolutions.append(file.convolution(layer, channels))
        return convolutions[-1]

    try:
        jax.eval_shape(lambda x: _run(layers, x, read), jax.ShapeDtypeStruct(shape, np.float32))
    except InputError:
        raise
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"the layers of its .cfg do not fit together: {error}") from None
    file.check_all_taken()

    @jax.jit
    def heads(weights: list[Convolution], picture: Features) -> list[Features]:
        in_order = iter(weights)
        return _run(layers, picture, lambda *_: next(in_order))

    return functools.partial(heads, jax.device_put(convolutions))
