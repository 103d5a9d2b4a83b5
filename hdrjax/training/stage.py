"""What the loop needs to know to train one stage of any preset."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import PRNGKeyArray

from hdrjax.core.shapes import Scalar
from hdrjax.reconstruction import Model

Example = Any
"""A pytree of arrays whose shapes are the same for every example."""


class Examples(NamedTuple):
    """`load` makes an example from one of the `images`, at random only through its `rng`."""

    images: int
    load: Callable[[int, np.random.Generator], Example]


class Errors(NamedTuple):
    """A validation example's error with the model, and with no learning at all."""

    error: Scalar
    baseline: Scalar


class Stage(NamedTuple):
    """`loss` and `validate` are pure, and take one example."""

    training: Examples
    validation: Examples
    loss: Callable[[Model, Example, PRNGKeyArray], Scalar]
    validate: Callable[[Model, Example, PRNGKeyArray], Errors]
    is_heavy: bool = False
    """Whether one example fills a CPU's cache, so that it is faster to take them in turn."""
