"""Training a model from a config and a folder: the checks, then one stage after the other."""

import dataclasses
import re
import warnings
from pathlib import Path
from typing import Any

import jax

from hdrjax.core.errors import InputError
from hdrjax.data.layouts import HOW_TO_PAIR
from hdrjax.files.disk import PathLike, files_under
from hdrjax.files.formats import HDR_SUFFIXES, PHOTO_SUFFIXES
from hdrjax.reconstruction import STAGES, Model
from hdrjax.training import default_stages, devices, panorama_stages, paper_stages, stopping
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.hooks import Hooks
from hdrjax.training.identity import identify
from hdrjax.training.initial import starting_model
from hdrjax.training.loop import train_stage
from hdrjax.training.run import RunFolder, open_run
from hdrjax.training.splits import Split, find_split

STAGES_OF: dict[str, Any] = {
    "default": default_stages,
    "paper": paper_stages,
    "panorama": panorama_stages,
}
"""By preset, the module that makes each stage."""


def _local(path: PathLike) -> Path:
    """`Path` would make a folder named `gs:` of an address."""
    if re.match(r"[a-z][a-z0-9]+:/", str(path)):
        raise InputError(
            f"{path}: is an address, not a folder; mount the bucket, as with "
            "`gcsfuse --implicit-dirs BUCKET /mnt/bucket`, and give a path in /mnt/bucket"
        )
    return Path(path)


def _check_schedules(config: Config[Any], start: Model) -> None:
    if config.preset != "panorama" and not (
        config.histogram.length or (start.params and config.agents.length)
    ):
        raise InputError("histogram.length is 0, which needs --init and an agents.length above 0")
    for name in STAGES:
        schedule = getattr(config, name)
        if name in start.networks and not (schedule.length or name in start.params):
            raise InputError(f"{name}.length is 0, but its network has no weights yet")
        if schedule.length and schedule.batch % jax.device_count():
            raise InputError(
                f"{name}.batch is {schedule.batch}, which does not divide over "
                f"{jax.device_count()} devices; set it to a multiple of that"
            )


def _check_data(split: Split, hooks: Hooks, config: Config[Any]) -> None:
    if config.preset == "panorama":
        panorama_stages.check_run(config, split, hooks)
    if split.training[0].photo:
        if hooks.camera:
            raise InputError(f"{split.root}: holds photos; a camera needs a folder of HDR files")
    elif photos := files_under(split.root, PHOTO_SUFFIXES - HDR_SUFFIXES):
        warnings.warn(f"photos such as {photos[0]} are not used; {HOW_TO_PAIR}", stacklevel=1)


def prepare_images(run: RunFolder, split: Split) -> Dataset:
    """Read every image, and complete the split."""
    config = run.config
    pair_side = config.method.view if config.preset == "paper" else config.data.resolution
    images = Dataset.prepare(
        split.training,
        split.validation,
        run.scratch,
        pair_side=pair_side,
        height=config.data.resolution,
        panoramas_only=config.preset == "panorama",
    )
    if not split.validation:
        prepared = dict(zip(split.training, images.parts["training"], strict=True))
        scene_of = split.by_sight(lambda item: images.sketch(prepared[item]))
        if not scene_of.any():
            run.log.say("all images show one scene, so validation says nothing about other scenes")
            scene_of = split.by_file()
        split = split.hold_out(scene_of, config.data.validation_share)
        parts = {part: [prepared[item] for item in getattr(split, part)] for part in images.parts}
        images = dataclasses.replace(images, parts=parts)
    run.note(validation=[item.name(split.root) for item in split.validation])
    run.log.say(
        f"{len(split.training)} training and {len(split.validation)} validation "
        f"{'pairs' if images.paired else 'HDR images, which a virtual camera photographs'}; "
        f"{config.histogram.length} {config.histogram.unit} for the histogram and "
        f"{config.agents.length} {config.agents.unit} for the agents; "
        f"devices: {devices.describe()}"
    )
    run.log.sample = images.sample_photo()
    return images


def _train_stages(run: RunFolder, images: Dataset, model: Model, hooks: Hooks) -> None:
    config, stages = run.config, STAGES_OF[run.config.preset]
    if config.histogram.length:
        train_stage(run, model, "histogram", stages.histogram_stage(config, images, hooks))
        model = model.with_params("histogram", run.best(model).params.get("histogram"))
    if config.agents.length:
        train_stage(run, model, "agents", stages.agents_stage(config, images, model, hooks))


@stopping.noting_sigterm()
def train(
    config: Config[Any], data: PathLike, out: PathLike, init: Model | PathLike | None, hooks: Hooks
) -> Model:
    """Train in `out`, or resume there, and return the model that validated best."""
    data, out = _local(data), _local(out)
    start = starting_model(config, init, hooks)
    config = dataclasses.replace(config, method=start.method)
    _check_schedules(config, start)
    split = find_split(data, config.data)
    _check_data(split, hooks, config)
    with open_run(out, config, identify(split, data, start, hooks), start) as run:
        if not run.is_done:
            _train_stages(run, prepare_images(run, split), start, hooks)
            run.finish()
        run.log.say(f"this run is done; use it with --model {out}, or hdrjax.load")
    return run.best(start)
