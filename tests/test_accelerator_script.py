"""The script that checks an accelerator runs on a CPU, and can fail."""

import importlib
from pathlib import Path

import jax
import numpy as np
import pytest


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "experiments")
    return importlib.import_module("check_accelerator")


def test_it_prints_figures_and_agreement(script, capsys, monkeypatch):
    monkeypatch.setattr(script.hdrjax, "reconstruct", np.negative)  # which compiles nothing
    assert script.main(["--tiny", "frames", "pu21_psnr", "sun_direction_error"]) == 0
    assert "frames a second" in capsys.readouterr().out
    monkeypatch.setattr(script, "LAST_START", -1)
    assert script.main(["psnr"]) == 1


@pytest.mark.parametrize("error", [1.02, np.nan])
def test_a_device_that_is_wrong_is_found(script, error):
    def function(image):
        return np.asarray(image) * (error if isinstance(image, jax.Array) else 1)

    assert not script.agrees("wrong", function, (np.ones((2, 2)),))
