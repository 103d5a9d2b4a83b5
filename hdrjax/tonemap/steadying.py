"""Filters in time for tone mapping, so that a picture adapts slowly, as an eye does."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core import programs
from hdrjax.core.filters import gaussian_stack, interpolate
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.shots import Step
from hdrjax.core.statistics import sample, share_out
from hdrjax.tonemap.decisions import Decision, show
from hdrjax.tonemap.exposure import Pixels, own_light

F = TypeVar("F")
CELL_SAMPLES = 2
"""The pixels along a side of each cell of a thumbnail."""
KEY_INTERVAL = 16
"""An operator decides once in so many frames."""
RATE = 0.04
"""The share of the way to what the operator wants that the picture goes in a frame."""
LARGEST_STEP = 0.6 / 255
"""The most that adapting changes the picture in a frame, on average."""
NODES, NODE_STOPS = 96, 0.5
"""Those of the tone curve that a local operator is seen to have, around the level of its shot."""
NODE_REACH = 2.0
"""In nodes. Corrections are smoothed over this sigma, so that they draw no contours."""
RARE = 1e-4
"""A level of light that covers less of the frame than this is corrected by less."""
BARELY_SEEN = RARE / 10
"""Under this share, a level's own look is too noisy to remember, and its neighbours' stands in."""
DARK = 0.02
"""Added to both sides of a ratio of displayed values."""


def _between(old: Decision, new: Decision, share: float) -> Decision:
    """A share of the way from one decision to another.

    Single positive values are exposures and levels, which move evenly in stops. A panorama stays
    cut open where it was, or the picture would jump.
    """

    def mixed(a: Any, b: Any) -> Any:
        if b.dtype.kind != "f":
            return b
        is_level = b.ndim == 0 and a > 0 and b > 0
        stepped = a * (float(b) / float(a)) ** share if is_level else a + share * (b - a)
        return np.asarray(stepped, b.dtype)

    return jax.tree.map(mixed, old, new).replace(cut=old.cut)


@programs.jit
def _difference(probe: Pixels, first: Decision, second: Decision) -> Scalar:
    """How far two decisions' pictures of a few pixels are apart, on average."""
    return abs(show(probe, first) - show(probe, second)).mean()


def steady_decisions(
    steps: Iterable[Step[F]], decide: Callable[[F], Decision], probe: Callable[[F], Any]
) -> Iterator[tuple[Step[F], Decision]]:
    """Each step with its decision. `probe` gives a few of a frame's pixels."""
    age = 0
    pixels: Any = None
    for step in steps:
        if step.opening:
            shown = wanted = jax.device_get(decide(step.opening.frame))
            age = 0
        elif not step.is_passing and (age := age + 1) >= KEY_INTERVAL:
            if age % KEY_INTERVAL == 0:
                wanted, pixels = jax.device_get(decide(step.seen.frame)), probe(step.seen.frame)
            trial = _between(shown, wanted, RATE)
            change = float(_difference(pixels, shown, trial)) if shown.operator.decide else 0
            shown = _between(shown, trial, LARGEST_STEP / max(change, LARGEST_STEP))
        yield step, shown


class ToneCurve(NamedTuple):
    """The mean displayed value at each level of light, and the share of the frame there."""

    shown: Float[Array, " nodes"]
    share: Float[Array, " nodes"]

    @classmethod
    def unknown(cls) -> "ToneCurve":
        """The curve before any frame has been seen."""
        return cls(*jnp.zeros((2, NODES)))


@programs.jit
def held_to(
    before: ToneCurve, light: Pixels, picture: Any, level: Scalar
) -> tuple[ToneCurve, Pixels]:
    """Correct a local operator's picture, so that each level of light looks nearly as it did.

    Such an operator has no decision to filter, and most stretch the picture between its extremes.
    `before` is how the levels looked, and `level` is the shot's, in stops. Gives the curve for the
    next frame too.
    """
    nodes: Plane = (jnp.log2(own_light(light) + 1e-36) - level) / NODE_STOPS + NODES / 2
    values = sample(own_light(picture))
    counts, sums = share_out(sample(nodes), NODES, [jnp.ones_like(values), values])[:, 0]
    own, share = sums / jnp.maximum(counts, 1e-6), counts / values.size
    gap = before.shown - own
    wanted = before.shown - jnp.clip(RATE * gap, -LARGEST_STEP, LARGEST_STEP)
    weights = jnp.minimum(share, before.share)
    logs, total = (
        gaussian_stack(row[None], (NODE_REACH,))[0, 0]
        for row in (weights * jnp.log((wanted + DARK) / (own + DARK)), weights)
    )
    is_known = total / (total + RARE)
    ratios = jnp.exp(logs / (total + RARE))
    # What is remembered is the wanted curve, since smoothing it again in each frame would erode it.
    trust = is_known * weights / (weights + BARELY_SEEN)
    shown = trust * wanted + (1 - trust) * ((own + DARK) * ratios - DARK)
    corrected = (picture + DARK) * interpolate(ratios, nodes)[..., None] - DARK
    return ToneCurve(shown, share), corrected.clip(0, 1)
