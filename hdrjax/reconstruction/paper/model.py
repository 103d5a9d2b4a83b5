"""The `paper` preset: histogram learning on 12-bit codes, then PixelRL on 16-bit ones."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, PRNGKeyArray, UInt16

from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.transfer import decode_srgb, encode_srgb, srgb_curve, unit_range
from hdrjax.core import executor
from hdrjax.core.shapes import Plane
from hdrjax.core.tiling import Place, Tiling
from hdrjax.reconstruction import agents, histograms
from hdrjax.reconstruction.model import Decision, Linear, Model, Params, Photo
from hdrjax.reconstruction.own_networks import call, check_output, initialise
from hdrjax.reconstruction.paper.actions import WHITE, Action, act
from hdrjax.reconstruction.paper.encoding import CodeCurves, Encoded, codes_of, decode
from hdrjax.reconstruction.paper.expansion import CODES, expand
from hdrjax.reconstruction.paper.networks import REACH, CumulativeHistogramNetwork, PixelRL
from hdrjax.reconstruction.paper.settings import PaperMethod
from hdrjax.reconstruction.responses import Response, known_curves

T = TypeVar("T")
Histograms = Float[Array, "channels 4096"]
TILE_SIDE = 1024
"""The side of the part of a photo that the agents take at once, which bounds their memory."""


def _in_full_precision(*arguments: Any, **options: Any) -> Any:
    """Call a network. An accelerator's usual products keep 8 or 11 bits, and an action may move a
    pixel by one code in 65,535.
    """
    with jax.default_matmul_precision("highest"):
        return call(*arguments, **options)


class StateDecision(Decision):
    """The paper's agents work at full size, so their decision holds a value for every sample."""

    linear: Linear

    def tiling(self) -> Tiling:
        height, width, _ = self.linear.shape[-3:]
        return Tiling((height, width))

    def apply(self, tile: Photo, place: Place) -> Linear:
        return self.linear


class PaperModel(Model):
    """The published method, such as `hdrjax.load("paper_narrow")`.

    It treats R, G and B as separate images. Weights have a first axis of 1 if shared, else of 3.
    Both stages choose among whole codes, so the result has no derivative in the photo or the
    weights. The networks' own outputs, which training uses, do.

    Example:
        >>> hdrjax.load("paper_narrow").method.actions[-3:]
        ('+100', '-100', 'nothing')
    """

    method: PaperMethod = struct.field(pytree_node=False)
    actions: tuple[Action, ...] = struct.field(pytree_node=False)

    @property
    def _histogram_network(self) -> nn.Module:
        built_in = CumulativeHistogramNetwork(self.method.histogram_widths, self.method.dropout)
        return self.networks.get("histogram", built_in)

    @property
    def _agents_network(self) -> nn.Module:
        return self.networks.get("agents", PixelRL(self.method.width, len(self.actions)))

    def initial_params(self, stage: str, key: PRNGKeyArray) -> Params:
        def one(key: PRNGKeyArray) -> Params:
            if stage == "histogram":
                output, params = initialise(self._histogram_network, key, jnp.zeros(CODES))
                check_output(self._histogram_network, output, (CODES,))
                return params
            plane, side = (self.method.crop,) * 2, self.method.reward_kernel
            memory = jnp.zeros((*plane, self.method.width))
            outputs, network = initialise(self._agents_network, key, memory[..., 0], memory)
            check_output(
                self._agents_network, outputs, (*plane, len(self.actions)), plane, memory.shape
            )
            # Logits of weights that leave an agent nine tenths of its own later rewards.
            kernel = jnp.zeros((side, side)).at[side // 2, side // 2].set(np.log(9 * side**2))
            return {"network": network, "reward_kernel": kernel}

        return jax.vmap(one)(jax.random.split(key, 1 if self.method.share_channels else 3))

    def over_channels(self, stage: str, function: Callable[..., T], *channels_first: Any) -> T:
        """Map `function(weights, ...)` over channels, giving each its weights of one stage."""
        params = self.params[stage]
        if self.method.share_channels:
            shared = jax.tree.map(lambda x: x[0], params)
            return jax.vmap(partial(function, shared))(*channels_first)
        return jax.vmap(function)(params, *channels_first)

    def predict_histograms(self, source: Histograms, key: PRNGKeyArray | None = None) -> Histograms:
        """The network's raw output. A key turns dropout on."""
        flat = jnp.linspace(0, 1, CODES)
        # A photo with a flat histogram, and the HDR image that undoing sRGB makes of it.
        usual = (
            (flat, encode_srgb(decode(flat, self.method.encoding)))
            if self.method.centred
            else (0, 0)
        )

        def predict(params: Params, cumulative: Array, key: PRNGKeyArray | None) -> Array:
            network, centred = self._histogram_network, cumulative - usual[0]
            return jnp.asarray(usual[1] + _in_full_precision(network, params, centred, key=key))

        keys = None if key is None else jax.random.split(key, len(source))
        return self.over_channels("histogram", predict, source, keys)

    def run_agents(
        self, params: Params, plane: Plane, key: PRNGKeyArray | None = None
    ) -> agents.Episode:
        """Run the agents of one channel, given that channel's weights."""

        def policy(state: Plane, memory: Array) -> tuple[agents.Categorical, Plane, Array]:
            outputs = _in_full_precision(self._agents_network, params["network"], state, memory)
            return agents.Categorical(outputs[0]), outputs[1], outputs[2]

        memory = jnp.zeros((*plane.shape, self.method.width))
        move = partial(act, actions=self.actions)
        return agents.rollout(policy, move, plane, memory, steps=self.steps, key=key)

    def _codes(self, photo: Photo) -> UInt16[Array, "height width channels"]:
        """The photo's 12-bit codes. If each channel has its own weights, grey goes through all."""
        codes = expand(photo, alpha=self.method.alpha)
        return (
            codes if self.method.share_channels else jnp.broadcast_to(codes, (*codes.shape[:2], 3))
        )

    def match(self, photo: Photo, response: Response = "estimate") -> CodeCurves:
        codes, method = self._codes(photo), self.method
        known = known_curves(response)
        if known is not None or "histogram" not in self.params:
            curves = srgb_curve() if known is None else known
            return codes_of(curves, method.encoding, channels=codes.shape[-1])
        source = histograms.cumulative_histogram(codes)
        target = histograms.savitzky_golay(
            self.predict_histograms(source),
            window=method.smoothing_window,
            order=method.smoothing_order,
        )
        if method.rank == "middle":
            source -= jnp.diff(source, prepend=0) / 2
        # A prediction creeps to 0 and to 1, so the ranks at its very ends would get wild values.
        ranks = method.tail + (1 - 2 * method.tail) * source
        return histograms.matching_curve(ranks, histograms.running_maximum(target))

    def first_state(self, photo: Photo, curve: CodeCurves) -> Encoded:
        """Stage 1's result, as the agents get it."""
        return unit_range(histograms.to_16_bits(histograms.look_up(curve, self._codes(photo))))

    def _run_everywhere(self, state: Encoded, keep: Callable[[agents.Episode], T]) -> T:
        """One channel and one window at a time, because a pixel takes kilobytes of features."""
        reach = REACH * self.steps
        side = max(TILE_SIDE, 4 * reach)
        tiling = Tiling((side, side), halo=reach, saves_memory=True)

        def on_tile(tile: Encoded, _: Place, params: Params) -> T:
            kept = keep(self.run_agents(params, tile[..., 0]))
            pixels_first: T = jax.tree.map(lambda x: jnp.moveaxis(x, (-2, -1), (0, 1)), kept)
            return pixels_first

        def channel(index: Array) -> T:
            params = jax.tree.map(lambda x: x[index % len(x)], self.params["agents"])
            results = executor.map_tiles(on_tile, state[..., index, None], params, tiling)
            steps_first: T = jax.tree.map(lambda x: jnp.moveaxis(x, (0, 1), (-2, -1)), results)
            return steps_first

        results = jax.lax.map(channel, jnp.arange(state.shape[-1]))
        channels_last: T = jax.tree.map(lambda x: jnp.moveaxis(x, 0, -1), results)
        return channels_last

    def refine(self, photo: Photo, curve: CodeCurves) -> agents.Episode:
        state = self.first_state(photo, curve)
        return self._run_everywhere(state, lambda e: e) if self.steps else agents.no_steps(state)

    def final_state(self, photo: Photo, curve: CodeCurves) -> Encoded:
        state = self.first_state(photo, curve)
        return self._run_everywhere(state, lambda e: e.states[-1]) if self.steps else state

    def decision_at(self, photo: Photo, curve: CodeCurves, state: Encoded) -> StateDecision:
        linear = decode(state, self.method.encoding)
        encoded, rgb = (jnp.broadcast_to(x, (*x.shape[:2], 3)) for x in (unit_range(photo), linear))
        gain = midtone_gain(encoded, rgb, decode_srgb(encoded))
        greys = decode(histograms.to_16_bits(curve[:, ::16]) / WHITE, self.method.encoding)
        image = linear if linear.shape == photo.shape else linear.mean(-1, keepdims=True)
        return StateDecision(gain * greys.mean(0), (gain * image).astype(jnp.float32))
