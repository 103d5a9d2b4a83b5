"""The model that a run starts from: with no weights, or with another model's."""

import dataclasses
from functools import partial
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from hdrjax.core.errors import InputError, first_few
from hdrjax.files.disk import PathLike
from hdrjax.reconstruction import Model, PaperModel, create_model
from hdrjax.reconstruction.own_networks import checked_networks
from hdrjax.training.config import Config, differences
from hdrjax.training.config_files import read_config
from hdrjax.training.hooks import Hooks
from hdrjax.training.weights import check_architecture, preset_of, read_weights, with_shipped_curves


def _inherited_method(config: Config[Any], init: Model) -> Any:
    """Take from `init` each setting of `[method]` that the config leaves to its preset."""
    if preset_of(init) != config.preset:
        raise InputError(
            f"the initial weights are of the {preset_of(init)} preset, but the config is of the "
            f"{config.preset} preset"
        )
    preset = vars(read_config(config.preset).method)
    own = {
        name: value
        for name, value in vars(config.method).items()
        if name in config.stated or value != preset[name]
    }
    return dataclasses.replace(init.method, **own)


def _with_weights_of(init: Model, untrained: Model) -> Model:
    """A stage that gets a user's network in place of the built-in one starts from nothing."""
    replaced = untrained.networks.keys() - init.networks.keys()
    kept = {stage: own for stage, own in init.params.items() if stage not in replaced}
    params = jax.tree.map(lambda weights: np.asarray(weights, np.float32), kept)
    try:
        check_architecture(untrained, flatten_dict(params, sep="/"))
    except InputError as error:
        changed = first_few(differences(vars(init.method), vars(untrained.method), "method."))
        raise InputError(f"the initial weights do not fit the config: {changed or error}") from None
    return untrained.replace(params=params)


def starting_model(config: Config[Any], init: Model | PathLike | None, hooks: Hooks) -> Model:
    """The model before its first step. It has `init`'s networks and actions, or `hooks`'."""
    init, method, actions = init or config.init or None, config.method, hooks.actions
    networks = checked_networks(hooks.networks)
    if not isinstance(init, Model | None):
        init = read_weights(init, actions=actions, networks=networks)
    if init:
        method, networks = _inherited_method(config, init), {**init.networks, **networks}
    if actions is not None and config.preset == "paper":
        method = dataclasses.replace(method, actions=tuple(actions))
    elif isinstance(init, PaperModel):
        actions = dict(zip(init.method.actions, init.actions, strict=True))
    untrained = with_shipped_curves(create_model(method, {}, actions=actions, networks=networks))
    for stage in networks:  # a network that cannot work is refused now, not hours into the run
        jax.eval_shape(partial(untrained.initial_params, stage), jax.random.key(0))
    return _with_weights_of(init, untrained) if init else untrained
