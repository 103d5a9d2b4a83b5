"""The weights that a run starts from: none, or another model's."""

import dataclasses
import hashlib
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict

from hdrjax.core.errors import InputError, first_few
from hdrjax.reconstruction import Model
from hdrjax.training.config import Config, differences
from hdrjax.training.config_files import read_config
from hdrjax.training.weights import check_architecture, preset_of


def inherit_method(config: Config[Any], init: Model) -> Config[Any]:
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
    return dataclasses.replace(config, method=dataclasses.replace(init.method, **own))


def start_from(untrained: Model, init: Model) -> Model:
    """Give a model `init`'s weights, in the precision that training needs."""
    params = jax.tree.map(lambda weights: np.asarray(weights, np.float32), init.params)
    try:
        check_architecture(untrained, flatten_dict(params, sep="/"))
    except InputError as error:
        changed = first_few(differences(vars(init.method), vars(untrained.method), "method."))
        raise InputError(f"the initial weights do not fit the config: {changed or error}") from None
    return untrained.replace(params=params)


def weights_digest(model: Model) -> str:
    """A name for a model's weights."""
    digest = hashlib.sha256()
    for weights in jax.tree.leaves(model.params):
        digest.update(np.asarray(weights).tobytes())
    return digest.hexdigest()[:12]
