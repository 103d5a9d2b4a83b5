"""A camera's curve from exposures of one scene, after Debevec and Malik (1997).

A point's light is the same in every frame, so for its codes a and b in two of them,
log curve(b) - log curve(a) is the log of the ratio of their exposures.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped

from hdrjax.colour.camera_curves import ANCHOR
from hdrjax.colour.on_host import linearise
from hdrjax.core.errors import InputError
from hdrjax.data.brackets.alignment import USABLE, Homography, moved

Frame = Shaped[np.ndarray, "height width 3"]
Curves = Float[np.ndarray, "256 3"]
Samples = Float[np.ndarray, "points 3"]
PerEquation = Float[np.ndarray, " equations"]
Knots = Float[np.ndarray, " knots"]
POINTS = 6000
"""How many places of the scene are compared."""
KNOTS = 40
"""The unknowns of each channel: the log of its curve at so many codes."""
SMOOTHNESS = 5e-5
"""The cost of bending the curve, beside that of its mean squared misfit."""
OWN_SMOOTHNESS = 3e-3
"""The same for a channel's departure from the curve of all three."""
USUAL_COST = 0.05
"""Keeps the usual shapes in bounds where a bracket covers few codes."""
FLATTEST = 1e-3
"""The least that the log of a curve rises by, from one code to the next."""
ROUNDS = 4
"""How often the equations are solved, each time with less weight on the last time's outliers."""
OUTLIER = 4.0
"""How many median misfits off an equation is when it counts half."""
SHUTTER_ERROR = 0.02
"""No equation is surer than this, in the log of the light, as stated times are rounded."""
FEWEST = 30
"""How many samples two frames must both expose well."""


def _stretched(codes: PerEquation) -> PerEquation:
    """Codes on an axis, from 0 to 1, on which the log of a camera's curve is nearly straight.

    It opens up the toe, where the curve is a power, and less so the shoulder.
    """
    ends = np.r_[0, 255, codes]
    axis = np.log(ends + 0.5) - 0.5 * np.log(275 - ends) + ends / 64
    return (axis[2:] - axis[0]) / (axis[1] - axis[0])


class _Terms(NamedTuple):
    """Sums of a few knots, each times its factor."""

    knots: Int[np.ndarray, "terms sums"]
    factors: Float[np.ndarray, "terms sums"]

    def given(self, values: Knots) -> Float[np.ndarray, " sums"]:
        return (values[self.knots] * self.factors).sum(0)


def _log_curve_at(codes: PerEquation, channels: Int[np.ndarray, " equations"] | int) -> _Terms:
    """The log of the curve at these codes, as a mix of the two knots around each."""
    position = (KNOTS - 1) * _stretched(codes)
    below = np.minimum(position.astype(int), KNOTS - 2)
    knots = np.stack([below, below + 1]) + KNOTS * channels
    return _Terms(knots, np.stack([below + 1 - position, position - below]))


def _sample(frames: Sequence[Frame], motions: Sequence[Homography]) -> tuple[np.ndarray, ...]:
    """Each frame's mean and spread of codes around the same points; NaN where it has no use."""
    height, width, _ = frames[0].shape
    points = np.random.default_rng(0).uniform(0, (width - 1, height - 1), (POINTS, 2))
    around, patches = np.mgrid[-1:2, -1:2].reshape(2, -1, 1), []
    for frame, motion in zip(frames, motions, strict=True):
        x, y = np.round(moved(motion, points)).astype(int).T[:, None] + around
        patch = frame[y.clip(0, height - 1), x.clip(0, width - 1)] / np.iinfo(frame.dtype).max * 255
        inside = ((x >= 0) & (x < width) & (y >= 0) & (y < height))[4, :, None]
        # Some cameras clip a few codes under white.
        white = patch.max() if patch.max() > USABLE[1] - 15 else 255
        patches.append(
            np.where(inside & (patch.max(0) < white - 1) & (patch.min(0) > 0), patch, np.nan)
        )
    return np.mean(patches, 1), np.std(patches, 1)


def _prior() -> Float[np.ndarray, "knots knots"]:
    """The cost of a curve's bends, as a quadratic form in its knots.

    Equal steps of exposure cannot see a ripple that repeats with them, so only this rules one out.
    The bends of usual curves are nearly free: a power, one with an offset, and a shoulder.
    """
    fine = np.linspace(0, 255, 4096)
    codes = np.interp(np.linspace(0, 1, KNOTS), _stretched(fine), fine)
    bends = np.diff(np.eye(KNOTS), 2, axis=0) * KNOTS**1.5
    usual = bends @ np.log(np.stack([codes + 0.5, codes + 14, 275 - codes], 1))
    free = usual @ np.linalg.solve(usual.T @ usual + USUAL_COST * np.eye(3), usual.T)
    bending, slopes = bends.T @ (np.eye(KNOTS - 2) - free) @ bends, np.diff(np.eye(KNOTS), axis=0)
    of_departures = OWN_SMOOTHNESS * (bending + slopes.T @ slopes)
    mean = np.full((3, 3), 1 / 3)
    return np.kron(mean, SMOOTHNESS * bending) + np.kron(np.eye(3) - mean, of_departures)


def _solve(terms: _Terms, wanted: PerEquation, error: PerEquation) -> Knots:
    """Least squares with little weight on outliers. `error` is each equation's expected one."""
    count, weights = 3 * KNOTS, error**-2
    # The last term settles each channel's level, which no equation does.
    prior = _prior() * np.median(error**2) / 3 + 1e-11 * np.eye(count)
    cells = (terms.knots[:, None] * count + terms.knots).ravel()
    for _ in range(ROUNDS):
        weighted = terms.factors * (weights / weights.sum())
        normal = np.bincount(cells, (weighted[:, None] * terms.factors).ravel(), count**2)
        pull = np.bincount(terms.knots.ravel(), (weighted * wanted).ravel(), count)
        knots = np.linalg.solve(normal.reshape(count, count) + prior, pull)
        misfit = np.abs(terms.given(knots) - wanted) / error
        weights = error**-2 / (1 + (misfit / (OUTLIER * np.median(misfit) + 0.05)) ** 2)
    return knots


def _doubt(codes: PerEquation, spreads: PerEquation) -> PerEquation:
    """A sample's error in log light: half a code and the detail around it, times a usual slope."""
    return (0.5 + spreads) / np.minimum(codes, 320 - codes)


def _misfit(curves: Curves, darker: Samples, brighter: Samples, ratio: float) -> float:
    """By how many codes, at the median, the darker frame is not what the brighter one predicts."""
    codes = np.arange(256)
    predicted = [
        np.interp(np.interp(samples, codes, curve) / ratio, curve, codes)
        for samples, curve in zip(brighter.T, curves.T, strict=True)
    ]
    misses = np.abs(np.transpose(predicted) - darker)
    return float(np.nanmedian(misses)) if np.isfinite(misses).sum() >= FEWEST else 0


def calibrate(
    frames: Sequence[Frame], exposures: Sequence[float], motions: Sequence[Homography]
) -> tuple[Curves, list[float]]:
    """The linear value of each code, with mid-tones at the level of sRGB's, and by how many codes
    each frame then disagrees with the next.

    The frames are in order of exposure, and `motions` lead to each from one of them.
    """
    means, spreads = _sample(frames, motions)
    usable = np.isfinite(means[:-1] + means[1:]) & (np.diff(exposures) > 0)[:, None, None]
    if usable.sum() < FEWEST:
        raise InputError("no two exposures show the same part of the scene unclipped")
    pair, _, channel = np.nonzero(usable)
    darker, brighter = means[:-1][usable], means[1:][usable]
    low, high = _log_curve_at(darker, channel), _log_curve_at(brighter, channel)
    terms = _Terms(np.r_[high.knots, low.knots], np.r_[high.factors, -low.factors])
    ratios = np.diff(np.log(exposures))[pair]
    doubts = _doubt(darker, spreads[:-1][usable]), _doubt(brighter, spreads[1:][usable])
    error = np.hypot(np.hypot(*doubts), SHUTTER_ERROR)
    knots = _solve(terms, ratios, error)
    logs = [_log_curve_at(np.arange(256.0), each).given(knots) for each in range(3)]
    # By its slopes, so that a dip among codes which the bracket lacks moves no others.
    slopes = np.maximum(np.diff(np.stack(logs, 1), axis=0), FLATTEST)
    curves = np.exp(np.pad(slopes, ((1, 0), (0, 0))).cumsum(0))
    curves[0] = 0
    curves *= linearise(np.arange(256, dtype=np.uint8))[ANCHOR] / curves[ANCHOR]
    steps = zip(means, means[1:], np.divide(exposures[1:], exposures[:-1]), strict=False)
    return curves, [_misfit(curves, *step) for step in steps]
