"""What every preset does: match the histogram, let the agents refine, and render the result."""

from abc import abstractmethod
from functools import partial
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from flax.core import FrozenDict
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from hdrjax.core import executor, programs
from hdrjax.core.tiling import Place, Tiling
from hdrjax.reconstruction.agents import Episode
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.reconstruction.own_networks import Networks
from hdrjax.reconstruction.responses import Response, static_if_named

Photo = Shaped[Array, "height width channels"]
"""sRGB codes, as unsigned integers or as floats in [0, 1]; one channel or three."""
Linear = Float[Array, "height width channels"]
Params = dict[str, Any]


class Result(NamedTuple):
    """A reconstruction, and the linear value that stage 1 gave each 8-bit grey."""

    hdr: Float[Array | np.ndarray, "*batch height width channels"]
    curve: Float[Array | np.ndarray, "*batch 256"]


class Decision(struct.PyTreeNode):
    """All that a model has decided about a photo, as a pytree. `replace` changes a field.

    With the default preset, the fields are `curve`; `gain`, the stops that clipped samples rise
    by, on a coarse grid; `picture`, the part inside any borders that the grid covers; and
    `balance`, a given table over `curve`, or None. It applies to a photo of any size.
    """

    curve: Float[Array, "*batch 256"]
    """The linear value of each 8-bit grey."""

    def given_curves(self) -> Float[Array, "*batch 256 channels"] | None:
        """The one curve or the three that `apply` looks up, if they came from a table."""
        return None

    def curves(self) -> Float[Array, "..."]:
        """What `apply` looks up: those of a table, or else `curve`."""
        given = self.given_curves()
        return self.curve if given is None else given

    def look_up(self, tile: Photo) -> Float[Array, "height samples"]:
        """A tile through `curves`, with its channels folded into the rows."""
        curves = self.given_curves()
        if curves is None or curves.shape[1] == 1:
            return apply_curve(self.curve, tile.reshape(len(tile), -1))
        planes = [apply_curve(curve, tile[..., n]) for n, curve in enumerate(curves.T)]
        return jnp.stack(planes, -1).reshape(len(tile), -1)

    @abstractmethod
    def tiling(self) -> Tiling:
        """How a photo may be cut for `apply`."""

    @abstractmethod
    def apply(self, tile: Photo, place: Place) -> Linear:
        """The linear light of one tile of a photo."""


@programs.jit
def _apply_to_tile(tile: Photo, place: Place, decision: Decision) -> Linear:
    return decision.apply(tile, place)


def apply_decision(photos: executor.Images, decision: Decision) -> executor.Images:
    """Apply a decision to a whole photo, or those of a batch to theirs."""
    return executor.map_tiles(_apply_to_tile, photos, decision, decision.tiling())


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

    A model without stage 1 undoes sRGB.
    The methods are pure and take one photo; they work under `jax.jit` and `jax.vmap`.
    """

    params: Params
    method: Any = struct.field(pytree_node=False)
    networks: Networks = struct.field(pytree_node=False, default=FrozenDict(), kw_only=True)
    """The user's own Flax modules, by stage."""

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
    def decision_at(self, photo: Photo, curve: Array, state: Array) -> Decision:
        """The decision that one of the agents' states stands for."""

    def decide(self, photo: Photo, response: Response = "estimate") -> Decision:
        """Run both stages."""
        return self._decide(photo, static_if_named(response))

    @programs.jit
    def _decide(self, photo: Photo, response: Response) -> Decision:
        curve = self.match(photo, response)
        return self.decision_at(photo, curve, self.final_state(photo, curve))

    def render(self, photo: Photo, curve: Array, state: Array) -> Result:
        """Turn one of the agents' states into linear light at full size."""
        decision = self.decision_at(photo, curve, state)
        return Result(apply_decision(photo, decision), decision.curve)

    def final_state(self, photo: Photo, curve: Array) -> Array:
        """The last state of `refine`."""
        return self.refine(photo, curve).states[-1]

    @property
    def steps(self) -> int:
        """How many steps the agents take."""
        return self.method.steps if "agents" in self.params else 0

    def with_params(self, stage: str, params: Params | None) -> Self:
        """The same model with other weights for one stage, or with None, without that stage."""
        others = {name: own for name, own in self.params.items() if name != stage}
        return self.replace(params=others if params is None else {**others, stage: params})

    def without_agents(self) -> Self:
        """The same model with stage 1 alone."""
        return self.with_params("agents", None)

    def reconstruct(self, photo: Photo, response: Response = "estimate") -> Result:
        """Decide, and apply the decision."""
        decision = self.decide(photo, response)
        return Result(apply_decision(photo, decision), decision.curve)

    def trace(self, photo: Photo, response: Response = "estimate") -> Trace:
        """Run both stages and keep every step."""
        return self._trace(photo, static_if_named(response))

    @jax.jit
    def _trace(self, photo: Photo, response: Response) -> Trace:
        curve = self.match(photo, response)
        episode = self.refine(photo, curve)
        images, curves = map(
            jnp.asarray, jax.vmap(partial(self.render, photo, curve))(episode.states)
        )
        return Trace(curves[0], images, episode.states, episode.actions, episode.values)
