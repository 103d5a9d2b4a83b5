"""How far a score over some images or scenes could be from that over all such ones."""

import itertools
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int, Real

LEVEL = 0.05
"""The chance of a wrong conclusion."""
EVERY_FLIP = 13
"""With up to so many rows, every choice of signs is tried. With more, as many random ones."""
FLIPS_AT_ONCE = 128
"""A product with all of them would take too much memory for a large data set."""


def interval(
    rows: Real[np.ndarray, "units *cells sums"],
    score: Callable[[np.ndarray], np.ndarray],
    units: int | Int[np.ndarray, "*cells"],
) -> Float[np.ndarray, "2 *cells"]:
    """The 95% interval of `score(rows.sum(0))`, where `units` of the rows are not all zeros.

    It is Student's, with the standard error that leaving out each row in turn gives (the
    jackknife). Unlike the percentiles of resamples, it is wide enough for a few units too.
    """
    from scipy.special import stdtrit  # slow to import

    whole, without_one = score(rows.sum(0)), score(rows.sum(0) - rows)
    error = np.sqrt(((without_one - whole) ** 2).sum(0) * (units - 1) / units)
    reach = stdtrit(units - 1, 1 - LEVEL / 2) * error
    return np.stack([whole - reach, whole + reach])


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
    parts = np.split(signs, range(FLIPS_AT_ONCE, len(signs), FLIPS_AT_ONCE))
    sums = np.abs(np.concatenate([np.tensordot(part, finite, 1) for part in parts]))
    return np.mean(sums >= sums[0] * (1 - 1e-9), 0)  # equal sums may be rounded apart
