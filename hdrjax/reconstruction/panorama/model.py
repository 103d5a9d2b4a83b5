"""The `panorama` preset: a photo model's curve, then one network that restores the light."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, PRNGKeyArray

from hdrjax.colour.primaries import luminance
from hdrjax.colour.transfer import srgb_curve
from hdrjax.core import programs, sphere
from hdrjax.reconstruction import agents
from hdrjax.reconstruction.default.model import Curves, DefaultModel, grey_curve
from hdrjax.reconstruction.model import Model, Params, Photo
from hdrjax.reconstruction.own_networks import call, initialise
from hdrjax.reconstruction.panorama.cells import (
    CELL,
    Cells,
    cues,
    first_column,
    sample_sphere,
    summarise,
)
from hdrjax.reconstruction.panorama.full_size import LightDecision, sun_radius
from hdrjax.reconstruction.panorama.lights import (
    Lights,
    interpret,
    no_lights,
    sun_prior,
    with_soft_rims,
)
from hdrjax.reconstruction.panorama.network import LightNetwork, Outputs
from hdrjax.reconstruction.panorama.settings import PanoramaMethod
from hdrjax.reconstruction.responses import Response, known_curves, static_if_named


class PanoramaModel(Model):
    """Its own weights are stage 2's. They decide at once, so a trace has no steps.

    The result has true derivatives in the weights and in a photo of floats, but for the choices of
    the grid's first column and of the sun's likeliest cell.
    """

    method: PanoramaMethod = struct.field(pytree_node=False)
    photos: DefaultModel | None = None
    """The model whose stage 1 estimates the curve."""

    @property
    def _network(self) -> LightNetwork:
        return LightNetwork(self.method.widths, self.method.dropout)

    @property
    def steps(self) -> int:
        return 0

    def initial_params(self, stage: str, key: PRNGKeyArray) -> Params:
        side = CELL * self.method.rows
        seen = jax.eval_shape(lambda: cues(summarise(jnp.zeros((side, 2 * side, 3)), srgb_curve())))
        blank = jnp.zeros(seen.shape)
        return initialise(self._network, key, blank, blank[..., :1])[1]

    def look(self, cells: Cells, key: PRNGKeyArray | None = None) -> Outputs:
        """Run the network. A key is for its dropout."""
        inputs = cues(cells), sun_prior(cells)
        outputs: Outputs = call(self._network, self.params["agents"], *inputs, key=key)
        return outputs

    def find_lights(self, cells: Cells) -> Lights:
        """Stage 2."""
        if "agents" not in self.params:
            return no_lights(cells)
        return interpret(self.look(cells), cells, self.method.headroom)

    def _glimpse(self, photo: Photo) -> tuple[Photo, Any]:
        """Pixels of one shape, so that the stages compile once, and where their grid begins."""
        first = first_column(photo)
        turn = first.astype(np.float32) / np.float32(photo.shape[1])
        return sample_sphere(photo, self.method.rows, first), turn

    def curves_of(self, pixels: Photo, response: Response) -> Curves:
        """Stage 1, on the result of `sample_sphere`."""
        if self.photos is not None:
            return self.photos.match(pixels, response)
        known = known_curves(response)
        return srgb_curve() if known is None else known

    def _decision(self, pixels: Photo, turn: Any, curves: Curves) -> LightDecision:
        is_grey, curve = pixels.shape[-1] == 1, grey_curve(curves)
        cells = summarise(pixels, curve)
        lights = with_soft_rims(self.find_lights(cells), cells)
        rest = luminance(sphere.mean(lights.without_sun(cells)))
        own = luminance(lights.sun_light) + 1e-20
        latitude, longitude = sphere.angles(lights.sun_direction)
        channels = slice(1, 2) if is_grey else slice(3)
        return LightDecision(
            curve,
            None if curves.ndim == 1 else curve[:, None] if is_grey else curves,
            lights.glow[..., channels],
            lights.lamps[..., channels],
            turn,
            jnp.stack([latitude, (longitude + np.pi * (2 * turn + 1)) % (2 * np.pi) - np.pi]),
            sun_radius(lights.sun_presence * lights.sun_light),
            (lights.sun_light * rest / own)[channels],
            lights.sun_presence * own / (rest + 1e-20),
        )

    def match(self, photo: Photo, response: Response = "estimate") -> Curves:
        return self.curves_of(self._glimpse(photo)[0], response)

    def refine(self, photo: Photo, curve: Curves) -> agents.Episode:
        return agents.no_steps(jnp.zeros((self.method.rows, 2 * self.method.rows, 3)))

    def decision_at(self, photo: Photo, curve: Curves, state: Array) -> LightDecision:
        return self._decision(*self._glimpse(photo), curve)

    def decide(self, photo: Photo, response: Response = "estimate") -> LightDecision:
        return self._decide_on(*self._glimpse(photo), static_if_named(response))

    @programs.jit
    def _decide_on(self, pixels: Photo, turn: Any, response: Response) -> LightDecision:
        return self._decision(pixels, turn, self.curves_of(pixels, response))
