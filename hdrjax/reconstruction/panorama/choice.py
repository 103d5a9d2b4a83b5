"""What a user may say of a panorama: that it is one, and how strong its sun is."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp

from hdrjax.core.errors import InputError
from hdrjax.reconstruction.default.model import DefaultModel
from hdrjax.reconstruction.model import Decision, Model
from hdrjax.reconstruction.panorama.full_size import LightDecision
from hdrjax.reconstruction.panorama.model import PanoramaModel

STRONGEST_SUN = 1e6
"""Far more than in space, and little enough for its disc to stay finite."""


def model_for(
    model: Model, panorama: bool | None, *, is_tagged: bool, shipped: Callable[[], Model]
) -> Model:
    """For a panorama, a photo model gives the curve to the `shipped` panorama model.

    The paper's models have no curve to give, and take a panorama for a photo.
    """
    if panorama not in (True, False, None):
        raise InputError(f"panorama must be True, False or None, not {panorama!r:.60}")
    if isinstance(model, DefaultModel) and (is_tagged if panorama is None else panorama):
        return shipped().replace(photos=model.without_agents())
    if panorama is not None and panorama != isinstance(model, PanoramaModel):
        kind = "is not for panoramas" if panorama else "is for panoramas only"
        raise InputError(f"the model {kind}")
    return model


def check_sun(sun: Any) -> None:
    """Refuse anything but None or a strength."""
    if sun is None or isinstance(sun, jax.core.Tracer):
        return
    is_number = isinstance(sun, Real) or getattr(sun, "shape", None) == ()
    if not 0 <= (float(sun) if is_number else math.nan) <= STRONGEST_SUN:
        raise InputError(f"the sun's strength is from 0 to {STRONGEST_SUN:,.0f}, not {sun!r:.60}")


def with_sun(decision: Decision, sun: Any) -> Decision:
    """The decision with a sun of that strength, in its likeliest place; with None, as it is."""
    if sun is None:
        return decision
    if isinstance(decision, LightDecision):
        return decision.replace(sun=jnp.full_like(decision.sun, sun))
    if isinstance(sun, Real) and sun == 0:
        return decision
    raise InputError("only a panorama has a sun to set; say that it is one")
