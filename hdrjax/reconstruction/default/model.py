"""The `default` preset: both stages decide on a thumbnail, and one pass applies the result."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float, PRNGKeyArray

from hdrjax.colour.transfer import ResponseCurve, srgb_curve, unit_range
from hdrjax.core.shapes import AnyArray
from hdrjax.reconstruction import agents
from hdrjax.reconstruction.default.full_size import GainDecision
from hdrjax.reconstruction.default.networks import Agent, HistogramNetwork, UNet
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.default.thumbnail import (
    BLOCK,
    RAMP,
    Observation,
    Samples,
    level_inside,
    observe,
    sample_grid,
)
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.reconstruction.model import Model, Params, Photo, Response

Stops = Float[Array, "rows columns 3"]
ANCHOR = 124
"""The mid-tone code that keeps the level which undoing sRGB gives it."""
STEEPEST = 6.0
"""How many times steeper or flatter than sRGB's, in stops a code, a curve may be."""
NEAR_SRGB = (0.1, 0.25)
"""The RMS stops from sRGB under which a curve becomes sRGB's, and over which it is left alone.
The median camera is at 0.5."""


def curve_from_slopes(slopes: Float[Array, " slopes"]) -> ResponseCurve:
    """Build a rising curve from any numbers. Zeros give sRGB's curve.

    Matching to a histogram that is a warp of the photo's own is the same as applying the warp.
    """
    srgb = srgb_curve()
    # The power puts more of the slopes in the shadows, where a code is a large step.
    factors = STEEPEST ** apply_curve(jnp.tanh(slopes), jnp.linspace(0, 1, 254) ** 0.75)
    stops = jnp.cumulative_sum(jnp.diff(jnp.log2(srgb[1:])) * factors, include_initial=True)
    return jnp.pad(srgb[ANCHOR] * jnp.exp2(stops - stops[ANCHOR - 1]), (1, 0))


def _snap_to_srgb(curve: ResponseCurve) -> ResponseCurve:
    """A photo whose curve comes out near sRGB's is nearly always a render, and has it exactly."""
    srgb = srgb_curve()
    stops = jnp.log2(curve[1:] / srgb[1:])
    kept = jnp.clip((stops[7:].std() - NEAR_SRGB[0]) / (NEAR_SRGB[1] - NEAR_SRGB[0]), 0, 1)
    return srgb * jnp.exp2(jnp.pad(kept * stops, (1, 0)))


def _as_samples(pixels: Photo) -> Samples:
    """Some cameras clip a few codes under white. The networks see white there all the same."""
    samples = jnp.clip(unit_range(pixels), 0, 1)
    samples = jnp.where(samples >= jnp.maximum(samples.max(), RAMP[1]), 1, samples)
    return jnp.broadcast_to(samples, (*pixels.shape[:2], 3))


class DefaultModel(Model):
    """The agents' state is the gain, in stops, of each thumbnail pixel's clipped samples."""

    method: DefaultMethod = struct.field(pytree_node=False)

    def initial_params(self, stage: str, key: PRNGKeyArray) -> Params:
        samples = jnp.zeros((32, 32, 3))
        if stage == "histogram":
            return dict(HistogramNetwork(self.method.histogram_width).init(key, samples))
        seen = observe(samples, srgb_curve())
        features, trunk = UNet(self.method.widths).init_with_output(key, seen.features)
        agent = Agent(self.method.exploration).init(
            key, features[0, 0], seen.tints[0, 0], seen.dome[0, 0], samples[0, 0]
        )
        return {"trunk": trunk, "agent": agent}

    def estimate_curve(self, samples: Samples) -> ResponseCurve:
        """Stage 1 on a grid of samples."""
        network = HistogramNetwork(self.method.histogram_width)
        return curve_from_slopes(jnp.asarray(network.apply(self.params["histogram"], samples)))

    def describe_surroundings(self, seen: Observation) -> Float[Array, "rows columns features"]:
        """What each agent knows of its surroundings. It serves for all of an episode's steps."""
        trunk = UNet(self.method.widths)
        features = trunk.apply(self.params["agents"]["trunk"], seen.features)
        return level_inside(jnp.asarray(features), seen.inside)

    def run_agents(
        self, seen: Observation, features: Array, key: PRNGKeyArray | None = None
    ) -> agents.Episode:
        """Run one agent's policy on every pixel of a thumbnail."""
        agent = partial(Agent(self.method.exploration).apply, self.params["agents"]["agent"])

        def policy(gain: Stops, features: Array) -> tuple[agents.Gaussian, Stops, Array]:
            choices: Any = jax.vmap(jax.vmap(agent))(features, seen.tints, seen.dome, gain)
            return choices[0], choices[1], features

        start = jnp.zeros((*features.shape[:2], 3))
        return agents.rollout(policy, jnp.add, start, features, steps=self.steps, key=key)

    def glimpse(self, photo: AnyArray) -> AnyArray:
        return sample_grid(photo, self.method.thumbnail * BLOCK)

    def match(self, photo: Photo, response: Response = "estimate") -> ResponseCurve:
        if response == "srgb":
            return srgb_curve()
        samples = _as_samples(sample_grid(self.glimpse(photo), self.method.view))
        return _snap_to_srgb(self.estimate_curve(samples))

    def refine(self, photo: Photo, curve: ResponseCurve) -> agents.Episode:
        if not self.steps:
            return agents.no_steps(jnp.zeros((self.method.thumbnail, self.method.thumbnail, 3)))
        seen = observe(_as_samples(self.glimpse(photo)), curve)
        return self.run_agents(seen, self.describe_surroundings(seen))

    def decision_at(self, photo: Photo, curve: ResponseCurve, state: Stops) -> GainDecision:
        return GainDecision(curve, jnp.clip(state[..., : photo.shape[-1]], 0, self.method.headroom))
