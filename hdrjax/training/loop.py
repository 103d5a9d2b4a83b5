"""The one training loop, for either stage of either preset."""

import math
from collections import deque
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from tqdm.auto import tqdm

from hdrjax.core.errors import InputError
from hdrjax.reconstruction import STAGES, Model, Params
from hdrjax.training import devices, stopping
from hdrjax.training.batches import Batch, draw, prefetched
from hdrjax.training.checkpoints import Checkpoints
from hdrjax.training.config import Schedule
from hdrjax.training.optimisers import create_optimiser
from hdrjax.training.run import RunFolder
from hdrjax.training.stage import Stage
from hdrjax.training.steps import TrainingState, make_step, make_validation

LOG_EVERY = 20
"""How many steps' losses are averaged into one record of the log."""


class Candidate(NamedTuple):
    """A stage's weights, or None for leaving it out, and their validation error."""

    error: float
    params: Params | None


def count_steps(amount: int, schedule: Schedule, images: int) -> int:
    """Turn an amount in the schedule's unit into steps."""
    return amount if schedule.unit == "steps" else math.ceil(amount * images / schedule.batch)


def _check_finite(value: float, run: RunFolder, name: str, step: int) -> None:
    if not np.isfinite(value):
        raise InputError(
            f"{run.folder}: the loss or its gradient is not finite at step {step} of the "
            f"{name} stage; try a lower {name}.learning_rate"
        )


class _Selection:
    """Keeps in the run folder the weights of a stage that validate best.

    Leaving the stage out competes too, unless the run began with weights for it. Those were
    learnt from other data, of which a few validation scenes say too little to throw them away.
    """

    def __init__(self, run: RunFolder, model: Model, name: str, stage: Stage) -> None:
        self._run, self._model, self._name = run, model, name
        self._validate = make_validation(stage, getattr(run.config, name), run.config.seed)
        self._stored: Candidate | None = None
        self.best = Candidate(math.inf, None)

    def consider(self, params: Params, step: int | None = None) -> None:
        """Validate weights, and log that if they are those of a step."""
        model = self._model.with_params(self._name, params)
        error, baseline = map(float, self._validate(devices.replicate(model)))
        if step is not None:
            _check_finite(error, self._run, self._name, step)
            self._run.log.validated(self._name, step, model, error=error, baseline=baseline)
        candidates = [self.best, Candidate(error, params)]
        if self._name not in self._model.params:
            candidates.append(Candidate(baseline, None))
        self.best = min(candidates, key=lambda each: (each.error, each.params is None))

    def store(self) -> None:
        if self.best is not self._stored:
            self._run.keep_best(self._model.with_params(self._name, self.best.params))
            self._stored = self.best


class _Outcomes:
    """Checks and logs each step's loss a step late, so that the devices always have work queued."""

    def __init__(self, run: RunFolder, name: str) -> None:
        self._run, self._name = run, name
        self._unread: deque[tuple[int, Any]] = deque()
        self._losses: list[float] = []
        self.must_stop = False
        """Whether any host had been told to stop by a step that was read. All hosts agree on it."""

    def add(self, step: int, outcome: Any) -> None:
        """Note a step that has been started, and wait for the one before."""
        self._unread.append((step, outcome))
        self.read(leaving=1)

    def read(self, *, leaving: int = 0) -> None:
        while len(self._unread) > leaving:
            step, outcome = self._unread.popleft()
            loss, must_stop = devices.first_copy(outcome)
            _check_finite(loss, self._run, self._name, step)
            self._losses.append(float(loss))
            self.must_stop |= bool(must_stop)
            if step % LOG_EVERY == 0:
                self.log(step)

    def log(self, step: int) -> None:
        """Record the mean of the losses that have been read since the last record."""
        if self._losses:
            self._run.log.record(self._name, step, loss=float(np.mean(self._losses)))
            self._losses.clear()


def _first_state(
    model: Model, name: str, optimiser: optax.GradientTransformation, seed: int
) -> TrainingState:
    """The stage's weights in `model`, or else random ones, and the optimiser's state for them."""

    # It runs once, and with LLVM's higher levels it would take nine times as long to compile.
    @partial(jax.jit, compiler_options={"xla_backend_optimization_level": 1})
    def begin(given: Params | None) -> TrainingState:
        key = jax.random.fold_in(jax.random.key(seed), STAGES.index(name))
        params = model.initial_params(name, key) if given is None else given
        return {"params": params, "optimiser": optimiser.init(params)}

    return dict(jax.device_get(begin(model.params.get(name))))


def train_stage(run: RunFolder, model: Model, name: str, stage: Stage) -> None:
    """Train one stage, or resume it from its latest checkpoint. `run` keeps the best weights."""
    schedule = getattr(run.config, name)
    steps = count_steps(schedule.length, schedule, stage.training.images)
    save_every = count_steps(schedule.save_every, schedule, stage.training.images)
    optimiser = create_optimiser(schedule, steps)
    step_function = make_step(name, stage, optimiser)
    selection = _Selection(run, model, name, stage)

    def load(step: int) -> Batch:
        places = step * schedule.batch + devices.my_examples(schedule.batch)
        return draw(stage.training, (*run.seed, STAGES.index(name)), places)

    with closing(Checkpoints(run.checkpoints(name))) as checkpoints:
        if (start := checkpoints.step) >= steps:
            return
        state = _first_state(model, name, optimiser, run.config.seed)
        state = checkpoints.restore(state) if start else state
        run.log.begin(name, start, steps)
        if name in model.params:
            selection.consider(model.params[name], step=None if start else 0)
        # The views may not be those that the stored weights were chosen on, as after an upgrade.
        if run.has_best and name in (stored := run.best(model).params):
            selection.consider(stored[name])
        others = devices.replicate(model.with_params(name, None))
        state, outcomes = devices.replicate(state), _Outcomes(run, name)
        batches = prefetched(load, range(start, steps))
        hidden = None if devices.is_leader() else True
        bar = tqdm(batches, name, steps, initial=start, unit="step", disable=hidden)
        for step, batch in enumerate(bar, start + 1):
            stop = np.full(jax.local_device_count(), stopping.requested.is_set(), np.int32)
            state, outcome = step_function(state, others, batch, stop)
            outcomes.add(step, outcome)
            due = step % save_every == 0 or step == steps
            stops_alone = jax.process_count() == 1 and stopping.requested.is_set()
            if not (due or outcomes.must_stop or stops_alone):
                continue
            outcomes.read()
            saved = devices.first_copy(state)
            if due:
                outcomes.log(step)
                selection.consider(saved["params"], step)
                selection.store()  # first, so that a kill before the checkpoint loses nothing
            checkpoints.save(step, saved)
            if devices.any_host(stopping.requested.is_set()):
                run.log.say(f"stopped and saved at step {step}; the same command resumes")
                raise stopping.Terminated
    if selection.best.params is None:
        run.log.say(f"{name}: validates worse than leaving it out, so the model goes without it")
