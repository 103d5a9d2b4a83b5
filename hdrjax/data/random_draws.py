"""Random scalars for the virtual camera, drawn all at once."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from hdrjax.core.shapes import Scalar


@jax.tree_util.register_pytree_node_class
class RandomDraws:
    """Hands out uniform numbers one after another.

    A view takes some two hundred draws. With a key split for each, compiling takes a minute.
    """

    def __init__(self, numbers: Float[Array, "*sets draws"]) -> None:
        self._numbers = numbers
        self._used = 0

    @classmethod
    def roll(cls, key: PRNGKeyArray, draws: int = 320) -> "RandomDraws":
        """Make `draws` numbers. They stop short of 0 and 1, where `normal` would be infinite."""
        return cls(jax.random.uniform(key, (draws,), minval=1e-4, maxval=1 - 1e-4))

    def _take(self, count: int) -> Float[Array, " count"]:
        self._used += count
        return jax.lax.slice(self._numbers, [self._used - count], [self._used])

    def split(self, sets: int, draws: int = 24) -> "RandomDraws":
        """Take so many sets of draws, to map over with `jax.vmap`."""
        return RandomDraws(self._take(sets * draws).reshape(sets, draws))

    def uniform(self, low: float | Array, high: float | Array) -> Scalar:
        return low + (high - low) * self._take(1)[0]

    def log_uniform(self, low: float, high: float) -> Scalar:
        return low * (high / low) ** self.uniform(0, 1)

    def normal(self) -> Scalar:
        return jnp.sqrt(2.0) * jax.lax.erf_inv(self.uniform(-1, 1))

    def chance(self, probability: float) -> Bool[Array, ""]:
        return self.uniform(0, 1) < probability

    def tree_flatten(self) -> tuple[tuple[Array], None]:
        return (self._numbers[..., self._used :],), None

    @classmethod
    def tree_unflatten(cls, _: None, leaves: tuple[Array]) -> "RandomDraws":
        return cls(*leaves)
