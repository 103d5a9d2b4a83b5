import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, spearmanr

from hdrjax.faces import Detections, accuracy, count, published, scores, significance

FACE = [10, 10, 20, 20]
BOXES = st.lists(st.tuples(*[st.integers(1, 12)] * 4), max_size=6).map(scores.as_boxes)


@pytest.mark.parametrize(
    ("found", "faces", "expected"),
    [
        ([FACE], [FACE], [1, 0, 0, 0]),
        ([FACE, FACE], [FACE], [1, 1, 0, 0]),
        ([FACE], [FACE, [11, 10, 20, 20]], [1, 0, 1, 0]),
        ([[10, 10, 20, 10]], [FACE], [0, 1, 1, 0]),
        ([[10, 10, 20, 10.1]], [FACE], [1, 0, 0, 0]),
        ([], [FACE], [0, 0, 1, 0]),
        ([FACE], [], [0, 1, 0, 0]),
        ([], [], [0, 0, 0, 1]),
    ],
)
def test_counts(found, faces, expected):
    assert count(Detections(found), faces).tolist() == expected


@given(BOXES, BOXES)
def test_every_box_and_face_is_counted_once(found, faces):
    tp, fp, fn, _ = count(Detections(found), faces)
    assert (tp + fp, tp + fn) == (len(found), len(faces))
    assert accuracy(count(Detections(faces), faces)) == 100


def test_the_surest_box_takes_the_face():
    found = Detections([FACE, [12, 10, 20, 20]], np.array([0.6, 0.9]))
    assert scores.match(found, [FACE]).tolist() == [-1, 0]


def test_the_curve_and_its_average_precision():
    hits = np.array([True, False, False, True, True])
    curve = scores.curve(np.array([5, 4, 3, 3, 1]), hits, 4)
    np.testing.assert_allclose(curve, [[5, 4, 3, 1], [100, 50, 50, 60], [25, 25, 50, 75]])
    assert curve.average_precision == pytest.approx(100 * 2.2 / 4)
    assert scores.curve(np.ones(5), hits, 3).average_precision == pytest.approx(60)
    assert scores.curve(np.zeros(0), hits[:0], 3).average_precision == 0


def counts_of(found, faces=4):
    """From the faces found, by unit and operator, to the counts of one detector."""
    return np.stack([found, 0 * found, faces - found, 0 * found], -1)[:, :, None]


def test_the_interval_is_the_binomial_one_or_wider():
    def interval(found, faces):
        return significance.interval(counts_of(np.array(found)[:, None], faces)).ravel()

    np.testing.assert_allclose(interval([0, 1] * 200, 1), [45.1, 54.9], atol=0.6)
    np.testing.assert_allclose(interval([0, 20] * 10, 20), [30, 70], atol=5)
    for hits in (0, 4):
        wilson = binomtest(10 * hits, 40).proportion_ci(method="wilson")
        np.testing.assert_allclose(interval([hits] * 10, 4), 100 * np.array(wilson), atol=0.01)


def test_one_detection_crowns_nobody_and_a_steady_lead_does():
    found = np.random.default_rng(0).integers(2, 4, (30, 1)).repeat(3, 1) - [0, 0, 1]
    found[0, 1] += 1
    test = significance.compare(counts_of(found))
    assert (test.best, test.tied.tolist(), test.p_values[0]) == (1, [True, True, False], 1)
    np.testing.assert_allclose(test.behind, np.array([1, 0, 31]) * 100 / 120)


def test_false_boxes_count_against_an_operator():
    counts = counts_of(np.full((8, 2), 4))
    counts[:, 0, 0, 1] = 1
    test = significance.compare(counts)
    np.testing.assert_allclose([test.behind, test.p_values], [[20, 0], [2 / 2**8, 1]])


def test_a_lead_in_one_scene_is_no_lead_however_many_images_it_has():
    counts = counts_of(np.array([[4, 2]] * 20 + [[3, 3]] * 5))
    for scenes, unit, tied in ([*"a" * 20, *"bcdef"], "scenes", True), ("a" * 25, "images", False):
        name, pooled = significance.units(counts, [*scenes])
        assert (name, significance.compare(pooled).tied[1]) == (unit, tied)


def test_of_many_equal_operators_few_are_told_from_the_luckiest():
    rng = np.random.default_rng(0)
    trials = rng.binomial(4, rng.uniform(0.2, 0.9, (40, 10, 1)), (40, 10, 20))
    assert np.mean([~significance.compare(counts_of(found)).tied for found in trials]) < 0.05


def test_rank_correlation_with_ties():
    first, second = np.random.default_rng(0).integers(0, 6, (2, 20))
    assert scores.rank_correlation(first, second) == pytest.approx(spearmanr(first, second)[0])


def test_the_papers_tables(reference):
    def numbers(name, skip):
        with (reference / f"faces/paper_tables/{name}.csv").open() as file:
            return np.array([row[skip:] for row in list(csv.reader(file))[1:]], float)

    table, sizes = numbers("table2_gu_by_scene", 1), numbers("inferred_scene_sizes", 2).ravel()
    averages = scores.scene_averages(table[:, :8].T, sizes)
    np.testing.assert_allclose(averages.T, table[:, 8:], atol=0.02)
    assert np.array_equal([*published.ACCURACY.values()], numbers("table3_tmo_by_detector", 2))
