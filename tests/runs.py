"""Data and configs for whole runs of a tiny `paper` model, which compiles fastest."""

from pathlib import Path

import images
import jax
import numpy as np

import hdrjax
from hdrjax.training.log import read_log

STORED = Path(__file__).parent / "training/stored_run"
CHANGES = ["method.centred=true", "histogram.learning_rate=0.003", "data.split=scene"]
ARGUMENTS = [STORED / "config.toml", "--set", *CHANGES]


def tiny(*changes):
    return hdrjax.read_config(STORED / "config.toml", [*CHANGES, *changes])


def far_from_srgb(scene):
    return np.round(255 * np.clip(scene, 0, 1) ** 0.2).astype(np.uint8)


def write_pair(folder, name, scene, camera=far_from_srgb):
    """The files' sizes do not depend on any library."""
    codes = camera(scene)
    (folder / "ldr").mkdir(parents=True, exist_ok=True)
    (folder / f"ldr/{name}.png").write_bytes(b"P6\n32 32\n255\n" + codes.tobytes())
    hdrjax.write_hdr(folder / f"hdr/{name}.pfm", 77 * scene)


def write_pairs(folder, camera=far_from_srgb):
    for n in range(6):
        write_pair(folder, n, images.scene(32, 32, n), camera)
    return folder


def validations(run, stage):
    return [record for record in read_log(run) if record["stage"] == stage and "error" in record]


def assert_same_weights(first, second):
    assert jax.tree.leaves(first)
    jax.tree.map(np.testing.assert_array_equal, first, second)
