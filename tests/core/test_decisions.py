"""A reconstruction's decisions can be inspected, changed, averaged and applied."""

import images
import jax
import numpy as np
import pytest

import hdrjax

PHOTO = images.photo()


def test_deciding_then_applying_is_reconstructing():
    batch = np.stack([PHOTO, images.photo(seed=1)])
    decisions = hdrjax.decide(batch)
    assert decisions.curve.shape[:2] == (2, 256)
    separately = [hdrjax.reconstruct(photo) for photo in batch]
    np.testing.assert_array_equal(hdrjax.apply(batch, decisions), separately)
    with pytest.raises(hdrjax.InputError, match="batch"):
        hdrjax.apply(PHOTO, decisions)


def test_a_changed_decision_changes_the_result():
    decision = hdrjax.decide(PHOTO)
    full, none = (hdrjax.apply(PHOTO, decision.replace(gain=k * decision.gain)) for k in (1, 0))
    np.testing.assert_allclose(
        none, hdrjax.reconstruct(PHOTO, model=hdrjax.load().without_agents()), rtol=1e-4
    )
    assert full.max() > 2 * none.max()
    mean = jax.tree.map(
        lambda a, b: (a + b) / 2, decision, decision.replace(gain=0 * decision.gain)
    )
    np.testing.assert_allclose(hdrjax.apply(PHOTO, mean), np.sqrt(full * none), rtol=1e-4)


def test_a_decision_on_a_small_copy_serves_the_large_photo():
    decision = hdrjax.decide(PHOTO)
    large = hdrjax.apply(PHOTO.repeat(9, 0).repeat(9, 1), decision)
    np.testing.assert_allclose(large[4::9, 4::9], hdrjax.apply(PHOTO, decision), rtol=1e-4)
