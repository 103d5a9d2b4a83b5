"""What every preset does: match the histogram, let the agents refine, and render the result."""

from abc import abstractmethod
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from hdrjax.reconstruction.agents import Episode

Photo = Shaped[Array, "height width channels"]
"""sRGB codes, as unsigned integers or as floats in [0, 1]; one channel or three."""
Linear = Float[Array, "height width channels"]
Response = Literal["estimate", "srgb"]
Params = dict[str, Any]


class Result(NamedTuple):
    """A reconstruction, and the linear value that stage 1 gave each 8-bit grey."""

    hdr: Float[Array | np.ndarray, "*batch height width channels"]
    curve: Float[Array | np.ndarray, "*batch 256"]


class Trace(NamedTuple):
    """Each step of a reconstruction.

    `images` holds stage 1's result and then the result after each of the agents' steps, all in
    linear light. The rest is on the agents' grid, in their units.
    """

    curve: Float[Array, "*batch 256"]
    images: Float[Array, "*batch steps+1 height width channels"]
    states: Float[Array, "*batch steps+1 rows columns _"]
    actions: Shaped[Array, "*batch steps rows columns _"]
    values: Float[Array, "*batch steps rows columns _"]


class Model(struct.PyTreeNode):
    """A pytree of each stage's weights, under `"histogram"` and `"agents"`.

    The methods are pure and take one photo; they work under `jax.jit` and `jax.vmap`.
    """

    params: Params
    method: Any = struct.field(pytree_node=False)

    def __repr__(self) -> str:
        counts = {
            stage: sum(map(np.size, jax.tree.leaves(own))) for stage, own in self.params.items()
        }
        return f"{type(self).__name__}(weights={counts}, {self.method})"

    def __init_subclass__(cls) -> None:
        # A dataclass's own `repr` would print every weight.
        super().__init_subclass__(repr=False)  # type: ignore[no-untyped-call]

    @abstractmethod
    def initial_params(self, stage: str, key: PRNGKeyArray) -> Params:
        """Untrained weights for one stage."""

    @abstractmethod
    def match(self, photo: Photo, response: Response = "estimate") -> Array:
        """Stage 1: the curve that matches the photo's histogram to the predicted one."""

    @abstractmethod
    def refine(self, photo: Photo, curve: Array) -> Episode:
        """Stage 2: what the agents do to the matched photo."""

    @abstractmethod
    def render(self, photo: Photo, curve: Array, state: Array) -> Result:
        """Turn one of the agents' states into linear light at full size."""

    def final_state(self, photo: Photo, curve: Array) -> Array:
        """The last state of `refine`."""
        return self.refine(photo, curve).states[-1]

    @property
    def steps(self) -> int:
        """How many steps the agents take."""
        return self.method.steps if "agents" in self.params else 0

    def with_params(self, stage: str, params: Params) -> Self:
        """The same model with other weights for one stage."""
        return self.replace(params={**self.params, stage: params})

    def without_agents(self) -> Self:
        """The same model with stage 1 alone."""
        return self.replace(params={"histogram": self.params["histogram"]})

    @partial(jax.jit, static_argnames="response")
    def reconstruct(self, photo: Photo, response: Response = "estimate") -> Result:
        """Run both stages."""
        curve = self.match(photo, response)
        return self.render(photo, curve, self.final_state(photo, curve))

    def reconstruct_into(self, out: np.ndarray, photo: np.ndarray, response: Response) -> Array:
        """Run both stages from one NumPy array into another, and return `Result.curve`."""
        out[...], curve = self.reconstruct(photo, response)
        return jnp.asarray(curve)

    @partial(jax.jit, static_argnames="response")
    def trace(self, photo: Photo, response: Response = "estimate") -> Trace:
        """Run both stages and keep every step."""
        curve = self.match(photo, response)
        episode = self.refine(photo, curve)
        images, curves = map(
            jnp.asarray, jax.vmap(partial(self.render, photo, curve))(episode.states)
        )
        return Trace(curves[0], images, episode.states, episode.actions, episode.values)
