"""The `default` preset: both stages decide on a thumbnail, and one pass applies the result."""

from functools import partial
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, PRNGKeyArray

from hdrjax.colour.camera_curves import ANCHOR
from hdrjax.colour.transfer import ResponseCurve, srgb_curve
from hdrjax.core import programs
from hdrjax.core.statistics import ramp
from hdrjax.reconstruction import agents
from hdrjax.reconstruction.default.borders import Box, find_picture
from hdrjax.reconstruction.default.full_size import GainDecision
from hdrjax.reconstruction.default.networks import Agent, HistogramNetwork, UNet
from hdrjax.reconstruction.default.samples import Samples, as_samples, sample_grid
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.default.thumbnail import (
    Cells,
    Observation,
    level_inside,
    observe,
    smooth_gain,
)
from hdrjax.reconstruction.histograms import apply_curve
from hdrjax.reconstruction.model import Model, Params, Photo
from hdrjax.reconstruction.own_networks import call, check_output, initialise
from hdrjax.reconstruction.responses import Response, known_curves, static_if_named

Stops = Float[Array, "rows columns 3"]
Curves = Float[Array, "256 ..."]
NOISY_CODES = 8
"""Under this code, curves are too uncertain to count in how near one is to sRGB's."""


def curve_from_slopes(slopes: Float[Array, " slopes"], steepest: float) -> ResponseCurve:
    """Build a rising curve from any numbers. Zeros give sRGB's curve.

    Matching to a histogram that is a warp of the photo's own is the same as applying the warp.
    """
    srgb = srgb_curve()
    # The power puts more of the slopes in the shadows, where a code is a large step.
    factors = steepest ** apply_curve(jnp.tanh(slopes), jnp.linspace(0, 1, 254) ** 0.75)
    stops = jnp.cumulative_sum(jnp.diff(jnp.log2(srgb[1:])) * factors, include_initial=True)
    return jnp.pad(srgb[ANCHOR] * jnp.exp2(stops - stops[ANCHOR - 1]), (1, 0))


def fade_to_srgb(curve: ResponseCurve, near: tuple[float, ...]) -> ResponseCurve:
    """A photo whose curve comes out near sRGB's is nearly always a render or a phone's."""
    srgb = srgb_curve()
    stops = jnp.log2(curve[1:] / srgb[1:])
    kept = ramp(jnp.sqrt(stops[NOISY_CODES - 1 :].var() + 1e-12), near)
    return srgb * jnp.exp2(jnp.pad(kept * stops, (1, 0)))


def grey_curve(curves: Curves) -> ResponseCurve:
    """One curve as it is, or the mean of a curve for each channel."""
    return curves.reshape(256, -1).mean(1)


class DefaultModel(Model):
    """The agents' state is the gain, in stops, of the clipped samples in each cell of a grid.

    The result has true derivatives in the weights and in a photo of floats, but for the step that
    finds borders. Only sampled pixels affect the decision.
    """

    method: DefaultMethod = struct.field(pytree_node=False)

    @property
    def _histogram_network(self) -> nn.Module:
        method = self.method
        built_in = HistogramNetwork(method.histogram_width, method.view, method.symmetric)
        return self.networks.get("histogram", built_in)

    @property
    def _trunk(self) -> nn.Module:
        return self.networks.get("agents", UNet(self.method.widths, self.method.symmetric))

    def initial_params(self, stage: str, key: PRNGKeyArray) -> Params:
        samples = jnp.zeros((self.method.thumbnail, self.method.thumbnail, 3))
        if stage == "histogram":
            slopes, params = initialise(self._histogram_network, key, samples)
            check_output(self._histogram_network, slopes, (None,))
            return params
        seen = observe(samples, srgb_curve(), self.method)
        features, trunk = initialise(self._trunk, key, seen.features)
        check_output(self._trunk, features, (*seen.features.shape[:2], None))
        agent = Agent(self.method.exploration).init(key, features, seen, jnp.zeros_like(seen.dome))
        return {"trunk": trunk, "agent": agent}

    def predict_curve(self, samples: Samples) -> ResponseCurve:
        """The curve that stage 1's network gives."""
        if "histogram" not in self.params:
            return srgb_curve()
        slopes = call(self._histogram_network, self.params["histogram"], samples)
        return curve_from_slopes(jnp.asarray(slopes), self.method.steepest)

    def estimate_curve(self, samples: Samples) -> ResponseCurve:
        """Stage 1."""
        return fade_to_srgb(self.predict_curve(samples), self.method.near_srgb)

    def describe_surroundings(self, seen: Observation) -> Cells:
        """What each agent knows of its surroundings. It serves for all of an episode's steps."""
        features = call(self._trunk, self.params["agents"]["trunk"], seen.features)
        return level_inside(jnp.asarray(features), seen.inside)

    def run_agents(
        self, seen: Observation, features: Cells, key: PRNGKeyArray | None = None
    ) -> agents.Episode:
        """Run one agent's policy in every cell."""
        agent = partial(Agent(self.method.exploration).apply, self.params["agents"]["agent"])

        def policy(gain: Stops, features: Cells) -> tuple[agents.Gaussian, Stops, Array]:
            outputs: Any = agent(features, seen, jnp.moveaxis(gain, -1, 0))
            aim, sigma, value = outputs
            aim = seen.has_rim * smooth_gain(aim, seen.clipped, self.method.smoothing)
            aim, sigma, value = (jnp.moveaxis(planes, 0, -1) for planes in (aim, sigma, value))
            return agents.Gaussian(aim - gain, sigma), value, features

        start = jnp.zeros((*features.shape[:2], 3))
        return agents.rollout(policy, jnp.add, start, features, steps=self.steps, key=key)

    def _glimpse(self, photo: Photo) -> tuple[Photo, Float[np.ndarray | Array, "2 2"]]:
        """Pixels of one shape, so that the stages compile once, and where the picture lies."""
        box: Box = find_picture(photo)
        pixels = sample_grid(photo, self.method.thumbnail * self.method.cell_samples, box)
        return pixels, box.astype(np.float32) / np.float32(photo.shape[:2])[:, None]

    def _samples(self, photo: Photo) -> Samples:
        return as_samples(self._glimpse(photo)[0], self.method.view)

    def _curves(self, samples: Samples, response: Response) -> Curves:
        known = known_curves(response)
        return self.estimate_curve(samples) if known is None else known

    def _episode(self, samples: Samples, curves: Curves) -> agents.Episode:
        if not self.steps:
            return agents.no_steps(jnp.zeros((self.method.thumbnail, self.method.thumbnail, 3)))
        seen = observe(samples, grey_curve(curves), self.method)
        return self.run_agents(seen, self.describe_surroundings(seen))

    def _decision(self, curves: Curves, state: Stops, picture: Any, channels: int) -> GainDecision:
        grey, gain = grey_curve(curves), jnp.clip(state[..., :channels], 0, self.method.headroom)
        balance = None
        if curves.ndim == 2:
            own = curves if channels == 3 else grey[:, None]
            balance = own / jnp.where(grey > 0, grey, 1)[:, None]
        return GainDecision(grey, gain, picture, balance, self.method.clipped_codes)

    def match(self, photo: Photo, response: Response = "estimate") -> Curves:
        return self._curves(self._samples(photo), response)

    def refine(self, photo: Photo, curve: Curves) -> agents.Episode:
        return self._episode(self._samples(photo), curve)

    def decision_at(self, photo: Photo, curve: Curves, state: Stops) -> GainDecision:
        return self._decision(curve, state, self._glimpse(photo)[1], photo.shape[-1])

    def decide(self, photo: Photo, response: Response = "estimate") -> GainDecision:
        return self._decide_on(*self._glimpse(photo), static_if_named(response))

    @partial(programs.jit, is_long=True)
    def _decide_on(self, pixels: Photo, picture: Any, response: Response) -> GainDecision:
        samples = as_samples(pixels, self.method.view)
        curves = self._curves(samples, response)
        state = self._episode(samples, curves).states[-1]
        return self._decision(curves, state, picture, pixels.shape[-1])
