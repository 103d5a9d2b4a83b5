"""The parts of training that users can replace with their own."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from hdrjax.colour.transfer import unit_range
from hdrjax.core.errors import InputError
from hdrjax.data import camera
from hdrjax.data.camera import Pair, Window
from hdrjax.data.camera_settings import Camera
from hdrjax.data.saving import quantise
from hdrjax.reconstruction import ActionTable, Networks
from hdrjax.reconstruction.agents import Reward, squared_error_drop

Loss = Callable[[Array, Array], Array]
"""From stage 1's prediction for one example, and its target, to values whose mean is minimised."""
OwnCamera = Callable[[PRNGKeyArray, Float[Array, "side side 3"]], Array]
"""From a key and a linear scene, in which 1 is the camera's white, to a photo in [0, 1]."""


class Hooks(NamedTuple):
    """The arguments of `hdrjax.train` with these names."""

    actions: ActionTable | None = None
    reward: Reward = squared_error_drop
    networks: Networks | None = None
    loss: Loss | None = None
    camera: OwnCamera | None = None

    def photograph(self, key: PRNGKeyArray, window: Window, size: int, settings: Camera) -> Pair:
        """A view by the virtual camera, developed by the user's camera if there is one."""
        pair = camera.photograph(key, window, size=size, camera=settings)
        if self.camera is None:
            return pair
        photo = self.camera(jax.random.fold_in(key, 1), pair.scene)
        if getattr(photo, "shape", None) != pair.scene.shape:
            raise InputError(f"the camera must give one array of its scene's shape, not {photo}")
        false = jnp.zeros_like(pair.is_srgb)
        return Pair(quantise(unit_range(photo)), pair.scene, is_srgb=false, is_phone=false)
