"""A bracket whose frames are aligned and whose camera is calibrated."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hdrjax.core.errors import InputError
from hdrjax.core.threads import cores, in_threads
from hdrjax.data.brackets import alignment, calibration, merging
from hdrjax.data.brackets.alignment import Grey, Homography
from hdrjax.data.brackets.calibration import Curves, Frame

DARKER = 2.0
"""By how many codes, on average, a longer exposure may come out darker before it is refused."""
MISFIT = 10.0
"""By how many codes, at the median, two frames may disagree under the curve that was found. Sound
brackets stay under 5, and frames of two scenes come to over 10."""


class Exposure(NamedTuple):
    """One frame, as RGB codes, and how much light it took in, at any scale."""

    name: str
    codes: Frame
    amount: float


def _check(exposures: Sequence[Exposure]) -> None:
    if len({each.amount for each in exposures}) < 2:
        raise InputError("a bracket needs at least two frames with different exposures")
    for first, other in pairwise(exposures):
        if first.codes.shape != other.codes.shape:
            sizes = ["{1} x {0}".format(*each.codes.shape) for each in (first, other)]
            raise InputError(f"{other.name} is {sizes[1]}, but {first.name} is {sizes[0]}")


def _green(exposure: Exposure) -> list[Grey]:
    green = exposure.codes[..., 1]
    return alignment.pyramid(
        np.ascontiguousarray(green if green.itemsize == 1 else green >> 8, np.uint8)
    )


class Bracket(NamedTuple):
    """`exposures` go from dark to bright, and `motions` lead from the first to each."""

    exposures: list[Exposure]
    motions: list[Homography]
    curves: Curves

    @classmethod
    def solve(cls, exposures: Sequence[Exposure]) -> "Bracket":
        """Align each frame with the next brighter one, then find the curve."""
        _check(exposures)
        ordered = sorted(exposures, key=lambda each: each.amount)
        pyramids = list(in_threads(_green, ordered, cores()))
        means = [levels[-1].mean() for levels in pyramids]
        for (shorter, longer), rise in zip(pairwise(ordered), np.diff(means), strict=True):
            if rise < -DARKER and longer.amount > shorter.amount:
                raise InputError(
                    f"{longer.name} is darker than {shorter.name}, yet its exposure is longer; "
                    "times are in seconds, as in 1/60, and in the order of the frames"
                )
        motions = [np.eye(3)]
        for step in in_threads(
            lambda pair: alignment.find_motion(*pair), pairwise(pyramids), cores()
        ):
            motions.append(step @ motions[-1])
        _, frames, amounts = zip(*ordered, strict=True)
        curves, misfits = calibration.calibrate(frames, amounts, motions)
        if max(misfits) > MISFIT:
            worst = int(np.argmax(misfits))
            raise InputError(
                f"{ordered[worst].name} and {ordered[worst + 1].name} do not show one view at the "
                "stated exposures; a bracket must hold one scene, shot with manual settings"
            )
        return cls(ordered, motions, curves)

    @property
    def middle(self) -> int:
        """The index of the middle exposure, or of the brighter of two."""
        return len(self.exposures) // 2

    def light(self, index: int) -> Float[np.ndarray, "height width 3"]:
        """The scene as one frame saw it: in its view, and on the scale that the curves give it."""
        _, frames, amounts = zip(*self.exposures, strict=True)
        motions = [motion @ np.linalg.inv(self.motions[index]) for motion in self.motions]
        exposures = [amount / amounts[index] for amount in amounts]
        return merging.combine(frames, exposures, motions, self.curves, index)

    def shared_part(self, index: int) -> tuple[slice, slice]:
        """The rows and columns of one frame that every other frame covers."""
        ends = alignment.corners(*self.exposures[index].codes.shape[:2])
        ways = [self.motions[index] @ np.linalg.inv(motion) for motion in self.motions]
        x, y = np.stack([alignment.moved(way, ends).round(3).T for way in ways], 1)
        rows = slice(math.ceil(y[:, :2].max()), math.floor(y[:, 2:].min()) + 1)
        return rows, slice(math.ceil(x[:, ::2].max()), math.floor(x[:, 1::2].min()) + 1)
