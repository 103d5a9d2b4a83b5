"""Training a model from a config and a folder: the checks, then one stage after the other."""

import dataclasses
from pathlib import Path
from typing import Any

import jax

from hdrjax.core.errors import InputError
from hdrjax.files.disk import PathLike
from hdrjax.reconstruction import ActionTable, Model, create_model
from hdrjax.reconstruction.agents import Reward
from hdrjax.reconstruction.paper.settings import PaperMethod
from hdrjax.training import dataset, default_stages, devices, initial, paper_stages
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.loop import train_stage
from hdrjax.training.run import STAGES, fingerprint, open_run
from hdrjax.training.weights import read_weights


def _check_schedules(config: Config[Any], init: Model | None) -> None:
    if not config.histogram.length and not (init and config.agents.length):
        raise InputError("histogram.length must be at least 1, unless stage 2 trains from `init`")
    for name in STAGES:
        schedule = getattr(config, name)
        if schedule.length and schedule.batch % jax.device_count():
            raise InputError(
                f"{name}.batch is {schedule.batch}, which does not divide over "
                f"{jax.device_count()} devices"
            )


def train(
    config: Config[Any],
    data: Path,
    out: Path,
    *,
    init: Model | PathLike | None,
    actions: ActionTable | None,
    reward: Reward,
) -> Model:
    """Train in `out`, or resume there, and return the model that validated best."""
    init = init or config.init or None
    if not isinstance(init, Model | None):
        init = read_weights(init, actions=actions)
    config = initial.inherit_method(config, init) if init else config
    is_paper = isinstance(config.method, PaperMethod)
    if actions is not None and is_paper:
        method = dataclasses.replace(config.method, actions=tuple(actions))
        config = dataclasses.replace(config, method=method)
    start = create_model(config.method, {}, actions=actions)
    start = initial.start_from(start, init) if init else start
    _check_schedules(config, init)
    training, validation = dataset.split(data, config.data.validation_share)
    inputs = {
        "training data": fingerprint(training, data),
        "validation data": fingerprint(validation, data),
        "reward": getattr(reward, "__name__", type(reward).__name__),
    }
    if init:
        inputs["initial weights"] = initial.weights_digest(start)
    with open_run(out, config, inputs) as run:
        if run.is_done:
            run.log.say(f"{out}: this run is done")
            return read_weights(out, actions=actions)
        run.log.say(
            f"{len(training)} training and {len(validation)} validation images; "
            f"{config.histogram.length} {config.histogram.unit} for the histogram and "
            f"{config.agents.length} {config.agents.unit} for the agents; "
            f"devices: {devices.describe()}"
        )
        side = config.method.view if is_paper else dataset.HEIGHT
        images = Dataset.prepare(training, validation, run.scratch, pair_side=side)
        run.log.sample = images.sample_photo()
        stages = paper_stages if is_paper else default_stages
        model = start
        if config.histogram.length:
            train_stage(run, start, "histogram", stages.histogram_stage(config, images))
            model = start.with_params(
                "histogram", read_weights(out, actions=actions).params["histogram"]
            )
        if config.agents.length:
            train_stage(run, model, "agents", stages.agents_stage(config, images, model, reward))
        run.finish()
    return read_weights(out, actions=actions)
