"""The metrics against the scores that their authors' code gives."""

import csv

import numpy as np
import pytest

import hdrjax
from hdrjax import metrics


def corrected(metric):
    return lambda test, scene, ppd: metric(metrics.correct_response(test, scene), scene)


def stretched(test, scene, ppd):
    rgb = [np.broadcast_to(np.atleast_3d(x), (*x.shape[:2], 3)) for x in (test, scene)]
    return metrics.hdrvdp2(*map(metrics.stretch_percentiles, rgb), ppd=30.0)


COLUMNS = {
    "hdrvdp221_q": (metrics.hdrvdp2, 6e-4),
    "hdrvdp221_q_aligned": (stretched, 6e-4),
    "hdrvdp220_q_mos": (metrics.hdrvdp2_mos, 6e-4),
    "hdrvdp307_q_jod": (metrics.hdrvdp3, 6e-5),
    "pu21_psnr": (lambda *pair, ppd: metrics.pu21_psnr(*pair), 5e-5),
    "pu21_ssim": (lambda *pair, ppd: metrics.pu21_ssim(*pair), 4e-6),
    "crf_pu21_psnr": (corrected(metrics.pu21_psnr), 1e-3),  # at 92 dB, float32's PU21 shows
    "crf_pu21_ssim": (corrected(metrics.pu21_ssim), 4e-6),
    "tmqi_q": (lambda *pair, ppd: metrics.tmqi(*pair), 3e-5),
    "ssim_valid": (lambda *pair, ppd: metrics.ssim(*pair), 4e-6),
}


@pytest.mark.parametrize("column", COLUMNS)
def test_scores_agree(reference, column):
    def read(name):
        reader = hdrjax.read_hdr if name.endswith(".exr") else hdrjax.read_photo
        return reader(reference / "metrics" / name)

    metric, tolerance = COLUMNS[column]
    with (reference / "metrics/values.csv").open() as file:
        rows = {row["id"]: row for row in csv.DictReader(file) if row[column]}
    scores = {
        name: float(metric(read(row["test"]), read(row["reference"]), ppd=float(row["ppd"] or 0)))
        for name, row in rows.items()
    }
    expected = {name: float(row[column]) for name, row in rows.items()}
    assert scores == pytest.approx(expected, abs=tolerance)
