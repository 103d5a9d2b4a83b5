"""Finding how a hand-held camera turned between two exposures."""

from typing import NamedTuple

import numpy as np
import PIL.Image
from jaxtyping import Float, UInt8

Homography = Float[np.ndarray, "3 3"]
"""Takes a pixel's (x, y, 1) in one frame to its place in another."""
Grey = UInt8[np.ndarray, "height width"]
Coordinates = Float[np.ndarray, "points 2"]

COARSEST = 256
"""The pyramid ends once its longer side is at most this."""
SMALLEST = 32
"""A frame with a shorter side holds too little to be aligned."""
POINTS = 4000
"""How many places of a level are compared."""
CANDIDATES = 6
"""Each of those places is the steepest of so many near each other. Flat ones show no motion."""
USABLE = (4, 250)
"""The codes between which a sample is neither black nor clipped."""
STEPS = 12
"""The most that are taken at one level."""
SETTLED = 0.02
"""A step, in pixels, after which no other is taken."""
STILL = 0.1
"""A frame whose corners all moved by fewer pixels was on a tripod, and is not resampled."""
GAIN_NEEDED = 0.97
"""A motion is believed only if it brings the frames' mismatch under this share of what it was."""


def moved(homography: Homography, points: Coordinates) -> Coordinates:
    """Where points, as (x, y), go."""
    lifted = points @ homography[:, :2].T + homography[:, 2]
    return lifted[:, :2] / lifted[:, 2:]


def corners(height: int, width: int) -> Coordinates:
    """Top left, top right, bottom left and bottom right."""
    return np.array([[0, 0], [width - 1, 0], [0, height - 1], [width - 1, height - 1]], float)


def pyramid(grey: Grey) -> list[Grey]:
    """A frame, halved again and again."""
    levels, image = [grey], PIL.Image.fromarray(grey)
    while max(image.size) > COARSEST and min(image.size) >= 2 * SMALLEST:
        levels.append(np.asarray(image := image.reduce(2)))
    return levels


def _common_scale(first: Grey, second: Grey) -> list[Float[np.ndarray, " 256"]]:
    """For each frame, a table that gives the codes of equal rank in both frames one value.

    Where either frame is black or clipped, both tables are flat, so both lose the same detail.
    """
    codes, counts = np.arange(256), [np.bincount(g.ravel(), minlength=256) for g in (first, second)]
    ranks = [(np.cumsum(count) - count / 2) / count.sum() for count in counts]
    low, high = max(r[USABLE[0]] for r in ranks), min(r[USABLE[1]] for r in ranks)
    shared = [np.clip(rank, low, high) for rank in ranks]
    seen = [(rank[count > 0], codes[count > 0]) for rank, count in zip(ranks, counts, strict=True)]
    return [(np.interp(rank, *seen[0]) + np.interp(rank, *seen[1])) / 2 for rank in shared]


def _shift(first: np.ndarray, second: np.ndarray) -> Homography:
    """The shift in whole pixels, by phase correlation."""
    window = np.outer(*map(np.hanning, first.shape))
    spectra = [np.fft.rfft2((image - image.mean()) * window) for image in (first, second)]
    cross = spectra[1] * spectra[0].conj()
    # Only partly whitened, so that the peak survives a turn of a few degrees.
    likeness = np.fft.fftshift(np.fft.irfft2(cross / (np.abs(cross) ** 0.6 + 1e-9), first.shape))
    y, x = np.subtract(np.unravel_index(likeness.argmax(), first.shape), np.array(first.shape) // 2)
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


class _Level(NamedTuple):
    """One size of one frame, and its table to the common scale."""

    grey: Grey
    table: Float[np.ndarray, " 256"]

    def holds(self, points: Coordinates) -> np.ndarray:
        return ((points >= 1) & (points < np.array(self.grey.shape[::-1]) - 2)).all(1)

    def read(self, points: Coordinates) -> tuple[Float[np.ndarray, " points"], Coordinates]:
        """The value and the slope between pixels, of the level blurred over 2 x 2 of them."""
        height, width = self.grey.shape
        places = np.clip(points - 0.5, 0, (width - 3.001, height - 3.001))
        (x, y), (u, v) = places.astype(int).T, (places % 1).T
        offsets = np.arange(3)[:, None] * width + np.arange(3)
        patch = self.table[self.grey.ravel()[offsets[..., None] + y * width + x]]
        rows = patch[:, :2] + u * (patch[:, 1:] - patch[:, :2])
        (a, b), (c, d) = rows[:2] + v * (rows[1:] - rows[:2])
        return (a + b + c + d) / 4, np.stack([b + d - a - c, c + d - a - b], 1) / 2

    def steep_points(self) -> Coordinates:
        rng, size = np.random.default_rng(0), np.array(self.grey.shape[::-1])
        count = min(POINTS, self.grey.size // CANDIDATES)
        points = rng.uniform(1, size - 2, (count, 1, 2)) + rng.normal(0, 3, (count, CANDIDATES, 2))
        steepness = (self.read(points.reshape(-1, 2))[1] ** 2).sum(1).reshape(count, -1)
        chosen = points[np.arange(count), steepness.argmax(1)]
        return chosen[self.holds(chosen)]


def _refine(first: _Level, second: _Level, guess: Homography, freedoms: int) -> Homography:
    """Lucas and Kanade's steps, with weights that pass over whatever moved by itself.

    With 6 `freedoms` the motion is affine, and with 8 it has perspective too.
    """
    points, half = first.steep_points(), np.array(first.grey.shape[::-1]) / 2
    values, slopes = first.read(points)
    # In centred coordinates of about -1 to 1, all the unknowns have the same size.
    scale = half.max()
    centring = np.array([[1, 0, -half[0]], [0, 1, -half[1]], [0, 0, scale]]) / scale
    x, y = moved(centring, points).T
    # Each frame's mapping to the common scale is a little off, by an amount that varies smoothly.
    drift = np.polynomial.chebyshev.chebvander(values / 128 - 1, 4).T
    for _ in range(STEPS):
        places = moved(guess, points)
        others, other_slopes = second.read(places)
        dx, dy = (slopes + other_slopes).T / 2
        radial, error = dx * x + dy * y, values - others
        motion = np.stack([dx * x, dx * y, dx, dy * x, dy * y, dy, -radial * x, -radial * y])
        design = np.concatenate([motion[:freedoms], drift])
        inside = second.holds(places) & ((dx != 0) | (dy != 0))
        if inside.sum() < len(design):
            break
        spread = 3 * np.median(np.abs(error[inside])) + 0.1
        weighted = design * inside / (1 + (error / spread) ** 2)
        # Products this small cost less than waking BLAS's threads, which `einsum` does not.
        normal = np.einsum("ip,jp->ij", weighted, design) + spread**2 * np.eye(len(design))
        step = np.linalg.solve(normal, np.einsum("ip,p->i", weighted, error))[:freedoms]
        change = np.eye(3) + np.pad(step, (0, 9 - freedoms)).reshape(3, 3) / scale
        guess = guess @ np.linalg.inv(centring) @ change @ centring
        if np.abs(step).max() < SETTLED:
            break
    return guess


def _mismatches(first: _Level, second: _Level, *motions: Homography) -> list[float]:
    """How much the frames differ under each motion. Roots keep moving things from deciding."""
    points = first.steep_points()
    values, slopes = first.read(points)
    places = [moved(motion, points) for motion in motions]
    inside = np.all([slopes.any(1), *map(second.holds, places)], 0)
    errors = [np.abs(values - second.read(each)[0])[inside] for each in places]
    return [float(np.sqrt(error).sum()) for error in errors]


def find_motion(first: list[Grey], second: list[Grey]) -> Homography:
    """From the pixels of one frame to those of another, given their pyramids."""
    still = np.eye(3)
    if min(first[0].shape) < SMALLEST:
        return still
    # Histograms of a few hundred thousand pixels are as good as whole ones.
    stride = max(round(first[0].size ** 0.5 / 500), 1)
    tables = _common_scale(first[0][::stride, ::stride], second[0][::stride, ::stride])
    levels = [
        (_Level(a, tables[0]), _Level(b, tables[1])) for a, b in zip(first, second, strict=True)
    ]
    motion = _shift(tables[0][first[-1]], tables[1][second[-1]])
    motion = _refine(*levels[-1], motion, freedoms=6)
    doubling = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
    for pair in levels[-2::-1]:
        motion = _refine(*pair, doubling @ motion @ np.linalg.inv(doubling), freedoms=8)
    ends = corners(*first[0].shape)
    with_it, without = _mismatches(*levels[0], motion, still)
    has_moved = np.abs(moved(motion, ends) - ends).max() > STILL and with_it < GAIN_NEEDED * without
    return motion if has_moved else still
