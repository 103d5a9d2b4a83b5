"""How far a score over some images could be from that over all such images."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Real

RESAMPLES = 2000


def interval(
    rows: Real[np.ndarray, "images ..."], score: Callable[[np.ndarray], np.ndarray]
) -> Float[np.ndarray, "2 ..."]:
    """The 95% interval of `score(rows.sum(0))`, from seeded resamples of the images."""
    rng = np.random.default_rng(0)
    scores = np.sort([score(rng.choice(rows, len(rows)).sum(0)) for _ in range(RESAMPLES)], 0)
    return scores[[RESAMPLES // 40, -1 - RESAMPLES // 40]]
