"""Files as people save them, each with its right outcome."""

import csv
import warnings

import images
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


PATCHES = [[0.18] * 3, [0.6, 0.05, 0.05], [0.05, 0.5, 0.05], [0.05, 0.05, 0.6], [0.02] * 3, [4] * 3]
HDR_CHARTS = """pq.avif hlg.heic pq_icc.png float_linear_2020.tif float_srgb_curve.tif logluv32.tif
interop_acescg.exr layers_composite.exr"""
PHOTO_CHARTS = """int16_srgb_curve.tif dcf_adobe_full.jpg png_gama_linear.png png_cicp_narrow.png
exif_no_header.png exif_text_resolution.jpg"""


def test_charts_from_bug_reports(reference, subtests):
    for names, lamp in ((HDR_CHARTS, 4), (PHOTO_CHARTS, 1)):
        for name in names.split():
            with subtests.test(name):
                patches = hdrjax.read_image(reference / "cases" / name).linear()[16, 16::32]
                np.testing.assert_allclose(patches, np.minimum(PATCHES, lamp), 0.02, 0.02)


def test_real_gain_maps_and_camera_raws_pq(reference):
    def read(name):
        return hdrjax.read_hdr(reference / "cases" / name)

    assert read("gain_map_garage.jpg").max() == pytest.approx(8.05, abs=0.01)
    assert read("pq_base_camera_raw_p3.avif").max() == pytest.approx(2.42, abs=0.01)
    assert read("apple_gainmap_old.jpg").max() == pytest.approx(4.34, rel=0.03)  # libultrahdr's
    photo, master = read("seine_sdr_gainmap_srgb.jpg"), read("seine_hdr_srgb.avif")
    assert np.median(np.abs(images.stops(photo) - images.stops(master))) < 0.035
