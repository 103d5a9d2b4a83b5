"""How far a score over some images or scenes could be from that over all such ones."""

import itertools
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Real

RESAMPLES = 2000
EVERY_FLIP = 13
"""With up to so many rows, every choice of signs is tried. With more, as many random ones."""


def interval(
    rows: Real[np.ndarray, "units ..."], score: Callable[[np.ndarray], np.ndarray]
) -> Float[np.ndarray, "2 ..."]:
    """The 95% interval of `score(rows.sum(0))`, from seeded resamples of the rows.

    A resample whose score is NaN does not count.
    """
    rng = np.random.default_rng(0)
    scores = np.sort([score(rng.choice(rows, len(rows)).sum(0)) for _ in range(RESAMPLES)], 0)
    count = np.count_nonzero(~np.isnan(scores), axis=0)
    return np.take_along_axis(scores, np.stack([count // 40, count - 1 - count // 40]), 0)


def sign_flips(units: int) -> Real[np.ndarray, "flips units"]:
    """Choices of a sign for each unit. The first changes none, as what was observed is one too."""
    if units <= EVERY_FLIP:
        return np.array(list(itertools.product([1, -1], repeat=units)))
    signs = np.random.default_rng(0).choice(np.int8([1, -1]), (2**EVERY_FLIP, units))
    signs[0] = 1
    return signs


def p_value(differences: Float[np.ndarray, "units ..."]) -> Float[np.ndarray, "..."]:
    """How often their sum is as far from 0 if each row is as likely to have the other sign."""
    signs = sign_flips(len(differences))
    finite = np.nan_to_num(differences, posinf=1e30, neginf=-1e30)
    sums = np.abs([np.tensordot(part, finite, 1) for part in np.split(signs, min(len(signs), 64))])
    return np.mean(sums >= sums[0, 0] * (1 - 1e-9), (0, 1))
