"""Smoothing within edges, by eliminating every other pixel again and again (Szeliski, 2006).

Pixels are the nodes of a network: each is tied to a target, and linked to its neighbours. Taking
out the black squares of a chessboard leaves the white ones with eight links each. Folding the four
long links into the short ones makes a chessboard again, turned by 45° and half as large. That is
only nearly the same network, so conjugate gradients correct it, in a few steps.

Each of the four pixels of a 2 x 2 cell has a plane of its own, so that no step reads with a stride.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from hdrjax.core.cpu import settle
from hdrjax.core.shapes import Plane
from hdrjax.tonemap.solvers import Field, smooth_down_columns, solve

Spot = tuple[int, int]
"""Rows and columns from a cell's first pixel, or a step between two pixels."""
Values = dict[Spot, Plane]
"""A plane for each of some pixels of the cell."""
Solver = Callable[[Values], Values]
"""From the loads on a network's pixels to their values."""

CELL = ((0, 0), (0, 1), (1, 0), (1, 1))
STRAIGHT, DIAGONAL = ((0, 1), (1, 0), (0, -1), (-1, 0)), ((1, 1), (1, -1), (-1, -1), (-1, 1))
"""Steps to the neighbours, in order round a pixel."""
MOST_HALVINGS, COARSE_PIXELS, COARSE_TOLERANCE = 3, 2**14, 0.1
"""After so many halvings, or at so few pixels, plain iteration takes over: it compiles sooner."""
TOLERANCE = 7e-3
"""The residual at which to stop. `lischinski` is then within 65 dB of the exact solution."""
UNLINKED = 1e-30
"""Added to a divisor that is 0 beyond the image."""


def _plus(spot: Spot, *steps: Spot) -> Spot:
    return spot[0] + sum(step[0] for step in steps), spot[1] + sum(step[1] for step in steps)


def _total(terms: Iterable[Plane]) -> Plane:
    return settle(jnp.asarray(sum(terms)))


def _shifted(plane: Plane, spot: Spot) -> Plane:
    """Each cell's value from the cell that holds `spot`, or 0."""
    return jax.lax.pad(plane, 0.0, [(-(along // 2), along // 2, 0) for along in spot])


def _at(values: Values, spot: Spot) -> Plane:
    return _shifted(values[spot[0] % 2, spot[1] % 2], spot)


class Network(NamedTuple):
    """How strongly each pixel is tied to its target, and linked to its neighbours."""

    ties: Values
    links: dict[Spot, Values]
    """By the step to the neighbour. Each link is kept once, at its upper or left end."""

    def link(self, spot: Spot, step: Spot) -> Plane:
        """The link from a pixel in any direction."""
        if step in self.links:
            return _at(self.links[step], spot)
        return self.link(_plus(spot, step), (-step[0], -step[1]))

    @property
    def steps(self) -> list[Spot]:
        return [*self.links, *((-down, -right) for down, right in self.links)]

    def stiffness(self, spot: Spot) -> Plane:
        """The diagonal of the system's matrix: a pixel's tie plus all its links."""
        return _total([self.ties[spot], *(self.link(spot, step) for step in self.steps)])

    def pull(self, values: Values, spot: Spot) -> Plane:
        """The sum of the neighbours' values, each times its link."""
        terms = (self.link(spot, step) * _at(values, _plus(spot, step)) for step in self.steps)
        return jnp.asarray(sum(terms))

    def forces(self, values: Values) -> Values:
        """The system's matrix times `values`. Differences keep it exact where links are stiff."""
        return {
            spot: _total(
                [self.ties[spot] * own]
                + [self.link(spot, s) * (own - _at(values, _plus(spot, s))) for s in self.steps]
            )
            for spot, own in values.items()
        }


def _split(plane: Plane) -> Values:
    return {(down, right): settle(plane[down::2, right::2]) for down, right in CELL}


def _joined(values: Values) -> Plane:
    rows = [jnp.stack([values[down, 0], values[down, 1]], -1) for down in (0, 1)]
    return settle(jnp.stack(rows, 1).reshape(2 * len(values[0, 0]), -1))


def _eliminated(
    network: Network, kept: tuple[Spot, ...], solver_of: Callable[[Network], Solver]
) -> Solver:
    """Solve a network exactly, given a way to solve what is left of it at the `kept` pixels."""
    give = {spot: 1 / network.stiffness(spot) for spot in network.ties if spot not in kept}
    paths: dict[Spot, list[tuple[Spot, Spot]]] = {}
    for first, second in itertools.product(network.steps, repeat=2):
        if (step := _plus(first, second)) > (0, 0):
            paths.setdefault(step, []).append((first, second))

    def through(spot: Spot, first: Spot, second: Spot) -> Plane:
        middle = _plus(spot, first)
        return network.link(spot, first) * _at(give, middle) * network.link(middle, second)

    def passed_on(values: Values) -> Values:
        shares = {spot: give[spot] * values[spot] for spot in give}
        return {spot: settle(values[spot] + network.pull(shares, spot)) for spot in kept}

    links = {
        step: {spot: _total(through(spot, *path) for path in ways) for spot in kept}
        for step, ways in paths.items()
    }
    solve_rest = solver_of(Network(passed_on(network.ties), links))

    def solved(loads: Values) -> Values:
        known = solve_rest(passed_on(loads))
        return known | {s: settle(give[s] * (loads[s] + network.pull(known, s))) for s in give}

    return solved


def _folded(network: Network, short: tuple[Spot, ...]) -> Network:
    """Keep only the `short` links. Each long one is shared out to the two paths beside it."""
    turns = list(zip(short, (*short[1:], short[0]), strict=True))

    def path(spot: Spot, first: Spot, second: Spot) -> Plane:
        return network.link(spot, first) * network.link(_plus(spot, first), second)

    shares = {
        _plus(a, b): {
            spot: settle(long / (path(spot, a, b) + path(spot, b, a) + UNLINKED))
            for spot, long in network.links[_plus(a, b)].items()
        }
        for a, b in turns
        if _plus(a, b) in network.links
    }
    share = Network({}, shares).link

    def raised(spot: Spot, step: Spot) -> Plane:
        """A short link is the first or the second of four paths."""
        end, sides = _plus(spot, step), ((step[1], -step[0]), (-step[1], step[0]))
        onward = [share(spot, _plus(step, side)) * network.link(end, side) for side in sides]
        back = (-step[0], -step[1])
        backward = [share(end, _plus(back, side)) * network.link(spot, side) for side in sides]
        return settle(network.link(spot, step) * (1 + sum(onward + backward)))

    steps = [step for step in short if step in network.links]
    return Network(network.ties, {s: {at: raised(at, s) for at in network.ties} for s in steps})


def _on_a_grid(
    ties: Plane, links: Field, solver_of: Callable[[Network], Solver]
) -> Callable[[Plane], Plane]:
    """A solver for planes of even sides, from one for their white squares."""
    network = Network(_split(ties), {(1, 0): _split(links[0]), (0, 1): _split(links[1])})
    solved = _eliminated(network, ((0, 0), (1, 1)), solver_of)
    return lambda loads: _joined(solved(_split(loads)))


def _roughly(white: Network, halvings: int) -> Solver:
    """A solver of nearly the network of the white squares."""

    def of_corners(corners: Network) -> Solver:
        grid = _folded(corners, tuple(_plus(step, step) for step in STRAIGHT))
        if halvings == 1:
            give = 1 / grid.stiffness((0, 0))
            return partial(
                solve,
                grid.forces,
                tolerance=COARSE_TOLERANCE,
                guess=lambda x: {(0, 0): give * x[0, 0]},
            )
        links = grid.links[2, 0][0, 0], grid.links[0, 2][0, 0]
        solved = _on_a_grid(grid.ties[0, 0], links, lambda rest: _roughly(rest, halvings - 1))
        return lambda loads: {(0, 0): solved(loads[0, 0])}

    return _eliminated(_folded(white, DIAGONAL), ((0, 0),), of_corners)


def smooth_within_edges(target: Plane, fidelity: float, weights: Field) -> Plane:
    """Minimise `fidelity * (x - target)²` plus each edge's weight times its squared difference.

    The weights of the edges that would leave the plane must be 0.
    """
    height, width = target.shape
    halvings = min(max(math.ceil(math.log(target.size / COARSE_PIXELS, 4)), 1), MOST_HALVINGS)

    def padded(plane: Plane) -> Plane:
        return settle(jnp.pad(plane, [(0, -size % 2**halvings) for size in plane.shape]))

    def by_lines(white: Values) -> Values:
        """Along rows, then down columns. It settles thin streaks, which folding makes too stiff."""
        loads = _joined(dict.fromkeys(CELL, jnp.zeros_like(white[0, 0])) | white)
        rows = smooth_down_columns(loads.T, fidelity, links[1].T).T
        both = _split(smooth_down_columns(fidelity * rows, fidelity, links[0]))
        return {spot: both[spot] for spot in white}

    def exactly(white: Network) -> Solver:
        guess = _roughly(jax.lax.stop_gradient(white), halvings)
        return partial(solve, white.forces, tolerance=TOLERANCE, guess=guess, start=by_lines)

    links, loads = (padded(weights[0]), padded(weights[1])), padded(target)
    solved = _on_a_grid(jnp.full_like(loads, fidelity), links, exactly)
    return solved(fidelity * loads)[:height, :width]
