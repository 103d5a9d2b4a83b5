"""What runs on the devices: one step of training, and one validation."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray

from hdrjax.core import cpu
from hdrjax.reconstruction import STAGES, Model, Params
from hdrjax.training import devices
from hdrjax.training.batches import Batch, draw, prefetched
from hdrjax.training.config import Schedule
from hdrjax.training.stage import Errors, Stage

TrainingState = dict[str, Any]
"""A stage's `"params"`, and the state of its `"optimiser"`."""


def _keys(batch: Batch) -> PRNGKeyArray:
    return jax.random.wrap_key_data(jnp.asarray(batch.key_data), impl="threefry2x32")


def mean_gradient(stage: Stage, model: Model, name: str, batch: Batch) -> tuple[Array, Params]:
    """The mean loss over a batch, and its gradient in the weights of the stage `name`."""

    def loss(params: Params, batch: Batch) -> Array:
        each = jax.vmap(stage.loss, (None, 0, 0))
        return each(model.with_params(name, params), batch.examples, _keys(batch)).mean()

    gradient = partial(jax.value_and_grad(loss), model.params[name])
    return cpu.one_at_a_time(gradient, batch) if stage.is_heavy else gradient(batch)


def make_step(
    name: str, stage: Stage, optimiser: optax.GradientTransformation
) -> Callable[..., Any]:
    """One update of the stage `name`, over all devices.

    It takes the state, the model's other stages, a batch, and whether this host was told to stop,
    each with a first axis of devices. It gives the next state, the loss, and whether any host was.
    """

    def step(
        state: TrainingState, others: Model, batch: Batch, stop: Array
    ) -> tuple[TrainingState, Any]:
        model = others.with_params(name, state["params"])
        loss, grads = jax.lax.pmean(mean_gradient(stage, model, name, batch), devices.AXIS)
        updates, moments = optimiser.update(grads, state["optimiser"], state["params"])
        state = {"params": optax.apply_updates(state["params"], updates), "optimiser": moments}
        loss = jnp.where(jnp.isfinite(optax.tree.norm(grads)), loss, jnp.nan)
        # A signal may reach one host only, and all must stop after the same step.
        return state, (loss, jax.lax.pmax(stop, devices.AXIS))

    return jax.pmap(step, devices.AXIS, donate_argnums=cpu.donated((0,), jax.local_devices()))


def make_validation(stage: Stage, schedule: Schedule, seed: int) -> Callable[[Model], Errors]:
    """From a model that is on every device to its mean errors, always on the same views."""

    @partial(jax.pmap, axis_name=devices.AXIS)
    def errors(model: Model, batch: Batch) -> Errors:
        each = jax.vmap(stage.validate, (None, 0, 0))(model, batch.examples, _keys(batch))
        return Errors(*(jax.lax.pmean(jnp.mean(values), devices.AXIS) for values in each))

    def load(index: int) -> Batch:
        places = index * schedule.batch + devices.my_examples(schedule.batch)
        return draw(stage.validation, (seed, len(STAGES)), places)

    def validate(model: Model) -> Errors:
        batches = prefetched(load, range(math.ceil(schedule.validation_examples / schedule.batch)))
        started = [errors(model, batch) for batch in batches]
        return Errors(*np.mean(devices.first_copy(started), axis=0))

    return validate
