"""Training a model from a config and a folder: the checks, then one stage after the other."""

import dataclasses
from pathlib import Path
from typing import Any

import jax

from hdrjax.core.errors import InputError
from hdrjax.reconstruction import ActionTable, Model, create_model
from hdrjax.reconstruction.agents import Reward
from hdrjax.reconstruction.paper.settings import PaperMethod
from hdrjax.training import dataset, default_stages, devices, paper_stages
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.loop import train_stage
from hdrjax.training.run import STAGES, fingerprint, open_run
from hdrjax.training.weights import read_weights


def _check_schedules(config: Config[Any]) -> None:
    if not config.histogram.length:
        raise InputError("histogram.length must be at least 1")
    for name in STAGES:
        schedule = getattr(config, name)
        if schedule.length and schedule.batch % jax.device_count():
            raise InputError(
                f"{name}.batch is {schedule.batch}, which does not divide over "
                f"{jax.device_count()} devices"
            )


def train(
    config: Config[Any], data: Path, out: Path, *, actions: ActionTable | None, reward: Reward
) -> Model:
    """Train in `out`, or resume there, and return the model that validated best."""
    is_paper = isinstance(config.method, PaperMethod)
    if actions is not None and is_paper:
        method = dataclasses.replace(config.method, actions=tuple(actions))
        config = dataclasses.replace(config, method=method)
    untrained = create_model(config.method, {}, actions=actions)
    _check_schedules(config)
    training, validation = dataset.split(data, config.data.validation_share)
    inputs = {
        "training data": fingerprint(training, data),
        "validation data": fingerprint(validation, data),
        "reward": getattr(reward, "__name__", type(reward).__name__),
    }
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
        train_stage(run, untrained, "histogram", stages.histogram_stage(config, images))
        if config.agents.length:
            model = read_weights(out, actions=actions).without_agents()
            train_stage(run, model, "agents", stages.agents_stage(config, images, model, reward))
        run.finish()
    return read_weights(out, actions=actions)
