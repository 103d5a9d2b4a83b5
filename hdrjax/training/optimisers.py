"""From a stage's schedule to its optimiser."""

import jax
import optax
from jaxtyping import Array
from optax.contrib import MuonDimensionNumbers, muon

from hdrjax.reconstruction import Params
from hdrjax.training.config import Schedule

NARROWEST = 16
"""Muon takes the kernels with at least so many inputs and outputs. AdamW takes the rest."""
POLYNOMIAL_POWER = 0.9
"""Of the paper's rule for the learning rate, which is PixelRL's."""
ADAMW_RMS = 0.2
"""The usual size of AdamW's updates. Muon's are scaled to it, so that one rate suits both."""


def learning_rate(schedule: Schedule, steps: int) -> optax.Schedule:
    """The rate at each step."""
    peak, warmup = schedule.learning_rate, int(schedule.warmup * steps)
    decay = {
        "constant": optax.constant_schedule(peak),
        "cosine": optax.cosine_decay_schedule(peak, steps - warmup),
        "polynomial": optax.polynomial_schedule(peak, 0, POLYNOMIAL_POWER, steps - warmup),
    }[schedule.decay]
    return optax.join_schedules([optax.linear_schedule(0, peak, max(warmup, 1)), decay], [warmup])


def _as_matrices(params: Params) -> Params:
    def axes(weights: Array) -> MuonDimensionNumbers | None:
        *inputs, output = range(weights.ndim)
        is_wide = inputs and min(weights.shape[-2:]) >= NARROWEST
        return MuonDimensionNumbers(tuple(inputs), output) if is_wide else None

    return dict(jax.tree.map(axes, params))


def create_optimiser(schedule: Schedule, steps: int) -> optax.GradientTransformation:
    """AdamW or Muon, on gradients that are clipped if the schedule says so."""
    rate, decay = learning_rate(schedule, steps), schedule.weight_decay
    if schedule.optimiser == "muon":
        rule = muon(
            rate,
            weight_decay=decay,
            consistent_rms=ADAMW_RMS,
            muon_weight_dimension_numbers=_as_matrices,
        )
    else:
        rule = optax.adamw(rate, weight_decay=decay)
    limit = schedule.clip_gradients
    return optax.chain(optax.clip_by_global_norm(limit) if limit else optax.identity(), rule)
