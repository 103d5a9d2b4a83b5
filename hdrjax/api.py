"""The top-level functions. They check what users pass, and load the shipped model."""

from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.config import Config
from hdrjax.errors import InputError, unknown
from hdrjax.io.files import PathLike
from hdrjax.io.weights import read_weights, write_weights
from hdrjax.reconstruction import ActionTable, Model, Response, Result, Trace
from hdrjax.reconstruction.agents import Reward, squared_error_drop
from hdrjax.shapes import as_array, check_codes, is_tracing, over_batch, with_channels

SHIPPED_WEIGHTS = Path(__file__).with_name("default.npz")


@cache
def _shipped_model() -> Model:
    return read_weights(SHIPPED_WEIGHTS)


def load(path: PathLike | None = None, *, actions: ActionTable | None = None) -> Model:
    """Load a model, a pytree, from a run folder or a weights file; with no path, the shipped one.

    A model that was trained with actions of your own needs them again as `actions`.
    """
    return _shipped_model() if path is None else read_weights(path, actions=actions)


def export(model: Model, path: PathLike) -> None:
    """Write a model as one weights file, which `load` opens."""
    write_weights(path, model)


def _checked(photo: ArrayLike, model: Model | None, response: Response) -> tuple[Any, Model]:
    if response not in get_args(Response):
        raise unknown("response", str(response), get_args(Response))
    if not isinstance(model, Model | None):
        raise InputError(f"model must come from hdrjax.load or hdrjax.train, not be {model!r:.60}")
    image = with_channels(as_array(photo, "the photo"), "the photo")
    check_codes(image)
    return image, model or _shipped_model()


def reconstruct_with_curve(
    photo: ArrayLike, *, model: Model | None = None, response: Response = "estimate"
) -> Result:
    """`reconstruct`, and the curve that it assumed."""
    image, model = _checked(photo, model, response)
    batch = image.shape[:-3]
    if isinstance(image, jax.Array) or is_tracing(model):
        hdr, curve = over_batch(partial(model.reconstruct, response=response), len(batch))(image)
        return Result(hdr.reshape(np.shape(photo)), curve)
    out, curves = np.empty(image.shape, np.float32), np.empty((*batch, 256), np.float32)
    for index in np.ndindex(batch):
        curves[index] = model.reconstruct_into(out[index], image[index], response)
    return Result(out.reshape(np.shape(photo)), curves)


def reconstruct(
    photo: ArrayLike, *, model: Model | None = None, response: Response = "estimate"
) -> Float[np.ndarray | Array, "..."]:
    """Turn a photo into a scene-linear HDR image.

    Args:
        photo: sRGB codes as uint8, uint16 or floats in [0, 1]. 2-D is grey; otherwise the last axis
            is 1 or 3 channels, and any axes before height and width are a batch.
        model: From `load` or `train`. By default, the shipped one.
        response: `"estimate"` learns the camera's curve from the photo. `"srgb"` says that it is
            exactly sRGB's, as in a render, and only restores the highlights.

    Returns:
        Linear Rec.709 float32 of the same shape: a JAX array for a JAX array, else a NumPy array.
        Mid-tones keep the level that undoing sRGB gives them, and highlights go above 1.
    """
    return reconstruct_with_curve(photo, model=model, response=response).hdr


def trace(
    photo: ArrayLike, *, model: Model | None = None, response: Response = "estimate"
) -> Trace:
    """Like `reconstruct`, but return the curve and each step's image, actions and values."""
    image, model = _checked(photo, model, response)
    steps = over_batch(partial(model.trace, response=response), image.ndim - 3)(image)
    return steps._replace(images=steps.images[..., 0]) if np.ndim(photo) == 2 else steps


def train(
    config: PathLike | Config[Any],
    data: PathLike,
    out: PathLike,
    *,
    actions: ActionTable | None = None,
    reward: Reward = squared_error_drop,
) -> Model:
    """Train a model, or resume its run, and return the weights that validated best.

    Args:
        config: A TOML file, a preset's name, or the result of `read_config`.
        data: A folder of HDR files or of pairs.
        out: The run folder.
        actions: For the `paper` preset, a table of actions to use instead of the config's.
        reward: From the agents' states before and after a step, and their target, to their rewards.
    """
    from hdrjax.io.configs import read_config
    from hdrjax.training import trainer

    config = config if isinstance(config, Config) else read_config(config)
    return trainer.train(config, Path(data), Path(out), actions=actions, reward=reward)
