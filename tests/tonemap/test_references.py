"""The operators against established implementations."""

import numpy as np
import pytest

import hdrjax
from hdrjax.tonemap import OPERATORS

PASS_MARKS = dict.fromkeys(
    OPERATORS.keys() - {"for_detection", "gu", "mshist", "photomatix"}, 60
) | {
    "best_exposure": 55,
    "durand": 33,
    "fattal": 50,
    "krawczyk": 40,
    "local_laplacian": 45,
    "mantiuk06": 40,
    "mantiuk08": 50,
    # These references have a slip or an artefact, and hdrjax follows the paper.
    "ashikhmin": 20,
    "drago": 30,
    "ferradans": 23,
    "kuang": 18,
    "mai": 23,
    "reinhard_local": 27,
    "tumblin": 16,
}


@pytest.mark.parametrize("name", sorted(PASS_MARKS))
def test_an_operator_reaches_its_mark(reference, name):
    for image in ("warehouse", "sunset", "studio_grey16"):
        hdr = hdrjax.read_hdr(reference / f"tonemap/inputs/{image}.exr")
        expected = hdrjax.read_photo(reference / f"tonemap/{name}/{image}.png") / 65535
        # As RGB, the grey image shares a compilation with the first.
        rgb = np.dstack([hdr] * 3) if hdr.ndim == 2 else hdr
        shown = np.asarray(hdrjax.tone_map(rgb, name, scale=1))
        error = (shown[..., 1] if hdr.ndim == 2 else shown) - expected
        assert -10 * np.log10(np.mean(error**2)) >= PASS_MARKS[name], image
        for value in (0, np.inf):
            stray = rgb.copy()
            stray[40, 60] = value
            moved = np.asarray(hdrjax.tone_map(stray, name, scale=1)) - shown
            assert 255 * np.abs(moved).mean() < 0.5, (image, value)
