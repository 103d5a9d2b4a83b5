"""Files as people save them, each with its right outcome."""

import csv
import warnings

import numpy as np
import pytest

import hdrjax


def read(path, kind):
    if kind == "hdr":
        return np.atleast_3d(hdrjax.read_hdr(path)).astype(float)
    codes = hdrjax.read_photo(path)
    return np.atleast_3d(codes) * (255 / np.iinfo(codes.dtype).max)


def check(folder, row):
    path, kind = folder / row["file"], row["kind"]
    if row["outcome"] == "refuse":
        for reader in (hdrjax.read_photo, hdrjax.read_hdr):
            with pytest.raises(hdrjax.InputError, match=path.name):
                reader(path)
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        image = read(path, kind)
    notices = [" 3 pixels"] * (row["outcome"] == "repair")
    assert all(words in str(w.message) for words, w in zip(notices, caught, strict=True))
    assert image.shape[:2] == (int(row["height"]), int(row["width"]))
    assert np.isfinite(image).all()
    if row["reference"].startswith("const:"):
        expected = np.full_like(image, float(row["reference"][6:]) * (255 if kind == "ldr" else 1))
    else:
        region = tuple(slice(*map(int, part.split(":"))) for part in row["region"].split())
        expected = read(folder / row["reference"], kind)[region]
    error = np.abs(image - expected)
    if kind == "hdr":
        error /= np.maximum(expected.max(-1, keepdims=True), 1e-38)
    error = error.reshape(-1, error.shape[-1])
    error = error[np.argsort(error.max(1))[: len(error) - int(row["bad_pixels"] or 0)]]
    assert getattr(error, row["metric"])() <= float(row["tolerance"])


def test_every_file_has_its_outcome(reference, subtests, capfd):
    with (reference / "inputs/expected.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            with subtests.test(row["file"]):
                check(reference / "inputs", row)
    assert not capfd.readouterr().err


def test_odd_files_from_the_wild(reference):
    grove, lamp, flowers = (
        hdrjax.read_hdr(reference / "inputs/found" / name)
        for name in ("grovec.hdr", "lamp.hdr", "flowers.exr")
    )
    assert grove.shape == (720, 480, 3)
    assert lamp.max() > 0
    assert np.abs(flowers[..., 0] - flowers[..., 2]).mean() > 0.1 * flowers.mean()
