"""The virtual camera on its own, for users' own training loops and test sets."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from hdrjax.colour.on_host import as_rgb
from hdrjax.core.errors import InputError
from hdrjax.core.limits import Side, build
from hdrjax.core.shapes import as_array, with_channels
from hdrjax.data import camera
from hdrjax.files.disk import PathLike
from hdrjax.training.config import Config
from hdrjax.training.config_files import read_config
from hdrjax.training.dataset import cut_window, in_stops

_photograph = jax.jit(camera.photograph, static_argnames=("size", "camera"))


def photograph(
    key: PRNGKeyArray,
    hdr: ArrayLike,
    *,
    size: int = 256,
    config: PathLike | Config[Any] = "default",
) -> tuple[Float[Array, "*batch size size 3"], Float[Array, "*batch size size 3"]]:
    """Take a random view of an HDR image with the virtual camera, as training does.

    Args:
        key: From `jax.random.key`. An array of keys gives as many views.
        hdr: One linear image. If it is twice as wide as high, it is a panorama.
        size: The view's side, a multiple of 32.
        config: Whose `[camera]` and `data.resolution` to use.

    Returns:
        The photo, as 8-bit codes over 255, and the light behind it, in which 1 is the camera's
        white. `hdr` is resized and cut by NumPy, so this cannot be traced, and has no derivative.

    Example:
        >>> hdr = hdrjax.read_hdr("hall.exr")  # doctest: +SKIP
        >>> photo, scene = hdrjax.photograph(jax.random.key(0), hdr)  # doctest: +SKIP
    """
    if not isinstance(key, jax.Array):
        raise InputError(f"the key must come from jax.random.key, not be {key!r:.60}")
    config = config if isinstance(config, Config) else read_config(config)
    scene = np.asarray(with_channels(as_array(hdr, "the HDR image"), "the HDR image"))
    if scene.ndim > 3:
        raise InputError(f"the HDR image must be one image, not a batch of shape {scene.shape}")
    if not (np.isfinite(scene).all() and scene.min() >= 0 and scene.any()):
        raise InputError("the HDR image must be finite, not negative, and not black all over")
    stops = in_stops(as_rgb(scene), config.data.resolution)
    keys = key if jnp.issubdtype(key.dtype, jax.dtypes.prng_key) else jax.random.wrap_key_data(key)
    shoot = partial(_photograph, size=build(Side, size, "size"), camera=config.camera)
    pairs = [
        shoot(each, cut_window(stops, np.random.default_rng(jax.random.key_data(each).tolist())))
        for each in keys.ravel()
    ]
    photos, scenes = (
        jnp.stack([pair[part] for pair in pairs]).reshape(*keys.shape, size, size, 3)
        for part in (0, 1)
    )
    return photos, scenes
