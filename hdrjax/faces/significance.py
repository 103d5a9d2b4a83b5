"""How sure an accuracy is, and which operators cannot be told from the best.

The faces of one scene share its light, so they are not independent. Counts are added up into
units that are, and intervals and tests go by whole units.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from hdrjax.core import uncertainty
from hdrjax.core.uncertainty import LEVEL
from hdrjax.faces.scores import accuracy

SIGMAS = 1.96
"""`LEVEL`, in standard deviations."""
FEWEST_SCENES = 6
"""With fewer, no difference could reach `LEVEL`, so the units are images."""
ROUNDING = 1e-9
"""Figures that are closer than this are equal."""

UnitCounts = Int[np.ndarray, "units operators detectors 4"]


class Comparison(NamedTuple):
    """Each operator against the best: how many points it is behind, and the p-value of that."""

    best: int
    behind: Float[np.ndarray, " operators"]
    p_values: Float[np.ndarray, " operators"]

    @property
    def tied(self) -> Bool[np.ndarray, " operators"]:
        """Which cannot be told from the best, itself among them."""
        return self.p_values > LEVEL


def units(counts: Int[np.ndarray, "images ..."], scenes: Sequence[str]) -> tuple[str, UnitCounts]:
    """What the units are, "scenes" or "images", and the counts of each."""
    names, scene_of = np.unique(scenes, return_inverse=True)
    if len(names) < FEWEST_SCENES:
        return "images", counts
    return "scenes", np.stack([counts[scene_of == index].sum(0) for index in range(len(names))])


def interval(counts: Int[np.ndarray, "units *runs 4"]) -> Float[np.ndarray, "2 *runs"]:
    """The 95% interval of the pooled accuracy, from how much the units differ.

    Units that all agree would give one of no width, so it is never narrower than Wilson's, which
    holds for independent faces.
    """
    low, high = uncertainty.interval(counts, accuracy, len(counts))
    cases, share = counts.sum((0, -1)), accuracy(counts.sum(0)) / 100
    middle = share * cases + SIGMAS**2 / 2
    reach = SIGMAS * np.sqrt(cases * share * (1 - share) + SIGMAS**2 / 4)
    least, most = 100 * np.stack([middle - reach, middle + reach]) / (cases + SIGMAS**2)
    return np.stack([np.fmin(low, least), np.fmax(high, most)]).clip(0, 100)


def _contributions(counts: UnitCounts) -> Float[np.ndarray, "units operators"]:
    """Each unit's part of the accuracy, averaged over the detectors. The parts add up to it.

    Accuracy is a ratio, so a unit also answers for its false boxes, by which it has more cases
    under one operator than under the others.
    """
    right, cases = counts[..., 0] + counts[..., 3], counts.sum(-1)
    total = np.maximum(cases.sum(0), 1)
    usual_share = (cases / total).mean(1, keepdims=True)
    parts = right / total + right.sum(0) / total * (usual_share - cases / total)
    return 100 * parts.mean(2)


def compare(counts: UnitCounts) -> Comparison:
    """A paired test of the detectors' mean accuracy, by random signs on the units' differences.

    The best was picked for its lead. So an operator's deficit, in standard errors, is set against
    the largest that chance gives between it and any rival, to either side. Then one that is truly
    as good as all others is told from the best in at most `LEVEL` of data sets.
    """
    parts = _contributions(counts)
    totals, flipped = parts.sum(0), uncertainty.sign_flips(len(parts)) @ parts
    best = int(totals.round(6).argmax())

    def p_value(row: int) -> float:
        errors = np.maximum(np.linalg.norm(parts - parts[:, [row]], axis=0), ROUNDING**0.5)
        leads = np.abs(flipped - flipped[:, [row]]) / errors
        return float(np.mean(leads.max(1) >= leads[0, best] - ROUNDING))

    return Comparison(best, totals[best] - totals, np.array([*map(p_value, range(len(totals)))]))
