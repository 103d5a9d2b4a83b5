"""Stage 2: an actor-critic with one agent for each sample of an image (Furuta et al., PixelRL).

States, actions, values and rewards all have the shape of the image that the agents work on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, Shaped

from hdrjax.core.shapes import loop_start

State = Float[Array, "*image"]
Steps = Float[Array, "steps *image"]


class Distribution(Protocol):
    """What the agents might do next, each independently of the others."""

    def sample(self, key: PRNGKeyArray) -> Array: ...
    def mode(self) -> Array: ...
    def log_prob(self, action: Array) -> Array: ...
    def entropy(self) -> Array: ...


class Gaussian(NamedTuple):
    """Continuous moves."""

    mean: State
    sigma: State | float

    def sample(self, key: PRNGKeyArray) -> State:
        return self.mean + self.sigma * jax.random.normal(key, self.mean.shape)

    def mode(self) -> State:
        return self.mean

    def log_prob(self, action: State) -> State:
        return 0.5 - 0.5 * ((action - self.mean) / self.sigma) ** 2 - self.entropy()

    def entropy(self) -> State:
        return jnp.zeros_like(self.mean) + 0.5 * jnp.log(2 * jnp.pi * jnp.e * self.sigma**2)


class Categorical(NamedTuple):
    """A choice from a table of actions."""

    logits: Float[Array, "*image actions"]

    def sample(self, key: PRNGKeyArray) -> Int[Array, "*image"]:
        bounds = jnp.cumsum(jax.nn.softmax(self.logits), -1)[..., :-1]
        return jnp.sum(bounds < jax.random.uniform(key, (*bounds.shape[:-1], 1)), -1)

    def mode(self) -> Int[Array, "*image"]:
        return jnp.argmax(self.logits, -1)

    def log_prob(self, action: Int[Array, "*image"]) -> State:
        chosen = jax.nn.one_hot(action, self.logits.shape[-1])
        return jnp.sum(chosen * jax.nn.log_softmax(self.logits), -1)

    def entropy(self) -> State:
        log_probs = jax.nn.log_softmax(self.logits)
        return -jnp.sum(jnp.exp(log_probs) * log_probs, -1)


class Episode(NamedTuple):
    """Everything that the agents did. `states` starts with the state that they were given."""

    states: Float[Array, "steps+1 *image"]
    actions: Shaped[Array, "steps *image"]
    values: Steps
    log_probs: Steps
    entropies: Steps


Policy = Callable[[Array, Array], tuple[Distribution, Array, Array]]
"""From a state and a memory to the agents' distribution, their values and the next memory."""

Reward = Callable[[Array, Array, Array], Array]
"""From the states before and after a step, and the target, to each agent's reward."""


def rollout(
    policy: Policy,
    act: Callable[[Array, Array], Array],
    state: State,
    memory: Array,
    *,
    steps: int,
    key: PRNGKeyArray | None = None,
) -> Episode:
    """Let the agents act `steps` times: by sampling if given a key, else as they think best.

    A sample is a constant to autodiff, as policy gradients need. The best move is not, so with no
    key the states have their true derivatives.
    """

    def step(carry: tuple[Array, Array], key: Any) -> tuple[tuple[Array, Array], Episode]:
        state, memory = carry
        choices, value, memory = policy(state, memory)
        action = choices.mode() if key is None else jax.lax.stop_gradient(choices.sample(key))
        state = act(state, action)
        return (state, memory), Episode(
            state, action, value, choices.log_prob(action), choices.entropy()
        )

    keys: Any = None if key is None else jax.random.split(key, steps)
    start = loop_start((state, memory))
    taken: Episode = jax.lax.scan(step, start, keys, steps, unroll=steps <= 2)[1]
    return taken._replace(states=jnp.concatenate([state[None], taken.states]))


def no_steps(state: State) -> Episode:
    """The episode of a model that has no agents."""
    nothing = jnp.zeros((0, *state.shape))
    return Episode(state[None], nothing, nothing, nothing, nothing)


def squared_error_drop(before: Array, after: Array, target: Array) -> Array:
    """The paper's reward (its equation 3): how much a step lowered the squared error.

    It is `(target - before) ** 2 - (target - after) ** 2`.

    Example:
        >>> hdrjax.reconstruction.squared_error_drop(before=0, after=2, target=3)
        8
    """
    return (target - before) ** 2 - (target - after) ** 2


def rewards(episode: Episode, target: State, reward: Reward = squared_error_drop) -> Steps:
    """What each step of an episode earned each agent."""
    return jax.vmap(reward, (0, 0, None))(episode.states[:-1], episode.states[1:], target)


def discounted_returns(
    rewards: Steps, *, discount: float, share: Callable[[Array], Array] = lambda later: later
) -> Steps:
    """Sum each step's reward with the later ones, which `share` may spread over neighbours."""

    def earlier(later: Array, reward: Array) -> tuple[Array, Array]:
        total = reward + discount * share(later)
        return total, total

    return jax.lax.scan(earlier, jnp.zeros_like(rewards[0]), rewards, reverse=True)[1]


def actor_critic_loss(
    episode: Episode, returns: Steps, *, value_weight: float, entropy_weight: float
) -> State:
    """The advantage actor-critic loss of each agent (Mnih et al., 2016), averaged over steps."""
    advantages = returns - episode.values
    actor = -episode.log_probs * jax.lax.stop_gradient(advantages)
    critic = value_weight * advantages**2 / 2
    return jnp.mean(actor + critic - entropy_weight * episode.entropies, axis=0)
