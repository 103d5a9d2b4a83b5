"""The measures of a panorama's light, against values worked out by hand."""

import numpy as np
import pytest
import skies

from hdrjax import metrics

EVEN = np.ones((skies.HEIGHT, skies.WIDTH, 3), np.float32)


def with_sun(latitude, longitude, strength):
    disc = (skies.degrees_from(latitude, longitude) < 1)[..., None] * EVEN
    return np.float32(EVEN + strength * disc / skies.mean(disc))


@pytest.mark.parametrize("place", [(0, 0), (50, 180), (88, 20)])
def test_a_missing_sun_costs_what_lamberts_law_says(place):
    cosines = np.linspace(-1, 1, 2001)  # they are evenly spread over a sphere
    expected = np.sqrt(np.mean(np.log2(1 + 4 * 2 * np.maximum(cosines, 0)) ** 2))
    assert metrics.lighting_error(EVEN, with_sun(*place, 2)) == pytest.approx(expected, rel=0.01)


def test_a_gain_costs_its_stops_and_a_bad_pixel_is_not_hidden():
    scene = with_sun(30, 40, 2)
    assert metrics.lighting_error(scene / 8, scene) == pytest.approx(3, abs=1e-3)
    assert metrics.lighting_error(scene, scene) == pytest.approx(0, abs=1e-5)
    broken = scene.copy()
    broken[5, 5] = -np.inf
    for metric in (metrics.lighting_error, metrics.sun_direction_error, metrics.sun_share_error):
        assert np.isnan(metric(broken, scene))


def test_suns_are_compared_across_the_edge_and_at_any_scale():
    test, reference = 1e-4 * with_sun(0, 175, 1), with_sun(0, -178, 3)
    assert metrics.sun_direction_error(test, reference) == pytest.approx(7, abs=0.2)
    assert metrics.sun_share_error(test, reference) == pytest.approx(0.25, abs=0.005)
    assert np.isnan(metrics.sun_direction_error(test, EVEN))
