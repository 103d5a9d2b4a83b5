"""The metrics against what their authors' code gave for the pairs of `metric_cases`.

HDR-VDP 2.2.1, 2.2.0 and 3.0.7 and TMQI 1.0 ran under GNU Octave 7.3. ColorVideoVDP is `cvvdp`
0.5.7, with a linear Rec.709 display that has no peak and reflects nothing.
"""

import jax.numpy as jnp
import metric_cases
import numpy as np
import pytest

from hdrjax import metrics

PAIRS = metric_cases.distortions(37, 42)
ROWS, COLUMNS = [0, 9, 16, 25, 36], [0, 30, 20, 8, 41]


def of_pairs(metric):
    """`test_losses` checks that JAX arrays score as these do."""
    return np.array([metric(*pair) for pair in zip(*PAIRS, strict=True)])


def assert_map(probabilities, points, means, tolerance):
    assert probabilities.shape == (3, 37, 42)
    np.testing.assert_allclose(probabilities[:2, ROWS, COLUMNS], points, atol=tolerance)
    np.testing.assert_allclose(probabilities.mean((1, 2)), means, atol=tolerance / 5)


def test_hdrvdp2():
    quality, opinion = [68.996463, 54.720394, 80.412987], [99.957082, 94.379048, 99.999169]
    np.testing.assert_allclose(of_pairs(metrics.hdrvdp2), quality, atol=1e-3, rtol=0)
    np.testing.assert_allclose(of_pairs(metrics.hdrvdp2_mos), opinion, atol=1e-3, rtol=0)
    points = [
        [0.292878, 0.038679, 0.024172, 0.022916, 0.015809],
        [0.024795, 0.712143, 0.888477, 0.008647, 0.000599],
    ]
    assert_map(of_pairs(metrics.hdrvdp2_map), points, [0.119495, 0.160540, 0.000049], 1e-3)


def test_hdrvdp3():
    quality, probabilities = of_pairs(metrics.hdrvdp3), of_pairs(metrics.hdrvdp3_map)
    np.testing.assert_allclose(quality, [9.544993, 9.224009, 9.999508], atol=6e-5, rtol=0)
    points = [
        [0.020508, 0.078772, 0.076730, 0.064846, 0.020822],
        [0.041077, 0.294679, 0.347598, 0.079904, 0.026453],
    ]
    assert_map(probabilities, points, [0.058261, 0.165027, 0.000107], 1e-5)


def test_tmqi_at_any_scale():
    codes, scenes = metric_cases.pictures(161, 170)
    for gain in (1, 1e20):
        scores = metrics.tmqi(codes, gain * scenes)
        np.testing.assert_allclose(scores, [0.909125, 0.788593, 0.770852], atol=3e-5, rtol=0)
    for bad in (np.nan, np.inf, -np.inf):
        scenes[0, -1, -1, 0] = bad
        assert np.isnan(metrics.tmqi(codes, scenes)).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("size", "expected"),
    [((19, 20), [9.810865, 6.235332, 9.022631]), ((6, 330), [9.63226, 7.911391, 8.122809])],
)
def test_cvvdp_of_images(size, expected):
    scores = metrics.cvvdp(*metric_cases.distortions(*size), ppd=30)
    np.testing.assert_allclose(scores, expected, atol=2e-4, rtol=0)


def test_cvvdp_of_a_clip_however_it_is_given():
    test, reference = metric_cases.flicker(10, 8, 9)
    for clips in ((test, reference), (iter(test), list(reference)), (jnp.array(test), reference)):
        assert metrics.cvvdp(*clips, fps=24) == pytest.approx(3.648597, abs=2e-3)
    test[7, 3, 3, 0] = np.inf
    assert np.isnan(metrics.cvvdp(test, reference, fps=24))
