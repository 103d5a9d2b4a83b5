"""The one training loop, for either stage of either preset."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, PRNGKeyArray
from tqdm.auto import tqdm

from hdrjax.core.errors import InputError
from hdrjax.reconstruction import Model, Params
from hdrjax.training import devices
from hdrjax.training.batches import Batch, draw, prefetched
from hdrjax.training.checkpoints import Checkpoint, Checkpoints
from hdrjax.training.config import Schedule
from hdrjax.training.optimisers import create_optimiser
from hdrjax.training.run import STAGES, RunFolder
from hdrjax.training.stage import Errors, Example, Stage

State = dict[str, Any]
LOG_EVERY = 20


class Terminated(SystemExit):
    """SIGTERM arrived, and the run was saved. The exit status tells a scheduler it is not done."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


def count_steps(amount: int, schedule: Schedule, images: int) -> int:
    """Turn an amount in the schedule's unit into steps."""
    return amount if schedule.unit == "steps" else math.ceil(amount * images / schedule.batch)


def _keys(batch: Batch) -> PRNGKeyArray:
    return jax.random.wrap_key_data(jnp.asarray(batch.key_data), impl="threefry2x32")


def mean_gradient(stage: Stage, model: Model, name: str, batch: Batch) -> tuple[Array, Params]:
    """The mean loss over a batch, and its gradient in the weights of the stage `name`."""

    @jax.value_and_grad
    def gradient(params: Params, examples: Example, keys: PRNGKeyArray) -> Array:
        each = jax.vmap(stage.loss, (None, 0, 0))
        return each(model.with_params(name, params), examples, keys).mean()

    params, work = model.params[name], (batch.examples, _keys(batch))
    if not (stage.is_heavy and jax.default_backend() == "cpu"):
        return gradient(params, *work)

    def add(total: Any, one: Any) -> tuple[Any, None]:
        part = gradient(params, *jax.tree.map(lambda x: x[None], one))
        return optax.tree.add_scale(total, 1 / len(batch.key_data), part), None

    return jax.lax.scan(add, optax.tree.zeros_like((0.0, params)), work)[0]


def _make_step(
    name: str, stage: Stage, optimiser: optax.GradientTransformation
) -> Callable[..., Any]:
    def step(state: State, others: Model, batch: Batch, stop: Array) -> tuple[State, Any]:
        model = others.with_params(name, state["params"])
        loss, grads = jax.lax.pmean(mean_gradient(stage, model, name, batch), devices.AXIS)
        updates, moments = optimiser.update(grads, state["optimiser"], state["params"])
        state = {"params": optax.apply_updates(state["params"], updates), "optimiser": moments}
        loss = jnp.where(jnp.isfinite(optax.tree.norm(grads)), loss, jnp.nan)
        # A signal may reach one host only, and all must stop after the same step.
        return state, (loss, jax.lax.pmax(stop, devices.AXIS))

    return jax.pmap(step, devices.AXIS, donate_argnums=0)


def _make_validation(stage: Stage, schedule: Schedule, seed: int) -> Callable[..., Errors]:
    @partial(jax.pmap, axis_name=devices.AXIS)
    def errors(model: Model, batch: Batch) -> Errors:
        each = jax.vmap(stage.validate, (None, 0, 0))(model, batch.examples, _keys(batch))
        return Errors(*(jax.lax.pmean(jnp.mean(values), devices.AXIS) for values in each))

    def load(index: int) -> Batch:
        places = index * schedule.batch + devices.my_examples(schedule.batch)
        return draw(stage.validation, (seed, len(STAGES)), places)

    def validate(model: Model) -> Errors:
        batches = prefetched(load, range(math.ceil(schedule.validation_examples / schedule.batch)))
        return Errors(*np.mean([devices.first_copy(errors(model, b)) for b in batches], axis=0))

    return validate


@contextmanager
def _noting_sigterm() -> Iterator[threading.Event]:
    arrived = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield arrived  # Python delivers signals to the main thread alone
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: arrived.set())
    try:
        yield arrived
    finally:
        signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)


def train_stage(run: RunFolder, model: Model, name: str, stage: Stage) -> None:
    """Train one stage of `model` from its latest checkpoint on; `run` keeps the best weights."""
    schedule, seed = getattr(run.config, name), (run.config.seed, STAGES.index(name))
    steps = count_steps(schedule.length, schedule, stage.training.images)
    save_every = count_steps(schedule.save_every, schedule, stage.training.images)
    optimiser = create_optimiser(schedule, steps)
    step_function = _make_step(name, stage, optimiser)
    validate = _make_validation(stage, schedule, run.config.seed)

    @jax.jit
    def initial_state(given: Params | None) -> State:
        key = jax.random.fold_in(jax.random.key(seed[0]), seed[1])
        params = given or model.initial_params(name, key)
        return {"params": params, "optimiser": optimiser.init(params)}

    def load(step: int) -> Batch:
        places = step * schedule.batch + devices.my_examples(schedule.batch)
        return draw(stage.training, seed, places)

    def check_finite(loss: float, step: int) -> None:
        if not np.isfinite(loss):
            raise InputError(
                f"{run.folder}: the loss or its gradient is not finite at step {step} of the "
                f"{name} stage; try a lower {name}.learning_rate"
            )

    with closing(Checkpoints(run.checkpoints(name))) as checkpoints, _noting_sigterm() as sigterm:
        if checkpoints.step >= steps:
            return
        start, state, best = 0, jax.device_get(initial_state(model.params.get(name))), None
        if checkpoints.step:
            start, state, best = checkpoints.restore(state)
        run.log.begin(name, start, steps)
        others = devices.replicate(model.with_params(name, {}))
        state, losses = devices.replicate(state), []
        batches = prefetched(load, range(start, steps))
        hidden = None if devices.is_leader() else True
        bar = tqdm(batches, name, steps, initial=start, unit="step", disable=hidden)
        for step, batch in enumerate(bar, start + 1):
            stop = np.full(jax.local_device_count(), sigterm.is_set(), np.int32)
            state, outcome = step_function(state, others, batch, stop)
            loss, stopping = devices.first_copy(outcome)
            check_finite(loss, step)
            losses.append(float(loss))
            due = step % save_every == 0 or step == steps
            if due or step % LOG_EVERY == 0:
                run.log.record(name, step, loss=float(np.mean(losses)))
                losses.clear()
            if not (due or stopping):
                continue
            saved = devices.first_copy(state)
            if due:
                error, baseline = map(float, validate(others.with_params(name, state["params"])))
                check_finite(error, step)
                trained = model.with_params(name, saved["params"])
                run.log.validated(name, step, trained, error=error, baseline=baseline)
                if best is None or error < best:
                    # Before the checkpoint: after a kill between the two, this is done again.
                    best = error
                    run.keep_best(trained)
            checkpoints.save(Checkpoint(step, saved, best))
            if stopping or devices.any_host(sigterm.is_set()):
                run.log.say(f"stopped and saved at step {step}; the same command resumes")
                raise Terminated
