"""The solver of `lischinski` against a direct one."""

import images
import jax
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from hdrjax.tonemap import smoothing


def test_a_few_steps_solve_a_network_with_stiff_streaks(monkeypatch):
    monkeypatch.setattr(smoothing, "COARSE_PIXELS", 100)  # so that it is halved twice
    monkeypatch.setattr("hdrjax.tonemap.solvers.MOST_STEPS", 15)
    stops = images.stops(images.scene(height := 27, width := 41))
    stops[:6] = stops[:6, :1]  # as at a panorama's pole
    down, across = (0.4 / (abs(np.diff(stops, axis=a, append=0)) + 1e-4) for a in (0, 1))
    down[-1], across[:, -1] = 0, 0
    target = -np.log2(1 + 2 ** np.floor(stops + 2))
    solved = jax.jit(smoothing.smooth_within_edges, static_argnums=1)(target, 0.07, (down, across))

    links = sparse.diags_array([across.ravel()[:-1], down.ravel()[:-width]], offsets=[1, width])
    matrix = sparse.diags_array(0.07 + (links + links.T).sum(1)) - links - links.T
    exact = spsolve(matrix.tocsc(), 0.07 * target.ravel()).reshape(height, width)
    assert np.std(solved - exact) < 0.01 * np.std(exact)
