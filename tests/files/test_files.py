import os
import struct
import sys
import warnings
import zlib

import cv2
import imagecodecs
import images
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ImageOps

import hdrjax
from hdrjax.colour import on_host

SCENE, PHOTO = images.scene(9, 12), images.photo(9, 12)
SHAPES = st.tuples(st.integers(1, 9), st.integers(1, 12), st.sampled_from([(), (3,)])).map(
    lambda shape: (*shape[:2], *shape[2])
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("über 空")


@pytest.mark.parametrize("suffix", [".exr", ".TIF", ".pfm", ".hdr"])
@given(image=arrays(np.float32, SHAPES, elements=st.floats(0, 2.0**100, width=32)))
def test_hdr_round_trip(folder, suffix, image):
    image = image[::-1, ::-1]
    hdrjax.write_hdr(folder / f"a{suffix}", image)
    back = hdrjax.read_hdr(folder / f"a{suffix}")
    if suffix == ".hdr":
        rgb = np.atleast_3d(image)
        assert (np.abs(back - rgb) <= rgb.max(-1, keepdims=True) / 128 + 1e-31).all()
    else:
        np.testing.assert_array_equal(back, image)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@given(image=arrays(st.sampled_from([np.uint8, np.uint16]), SHAPES))
def test_photo_round_trip(folder, suffix, image):
    hdrjax.write_photo(folder / f"b{suffix}", image)
    np.testing.assert_array_equal(hdrjax.read_photo(folder / f"b{suffix}"), image, strict=True)


@pytest.mark.parametrize("suffix", [".hdr", ".pfm", ".tif"])
def test_opencv_reads_what_is_written(tmp_path, suffix):
    hdrjax.write_hdr(tmp_path / f"a{suffix}", SCENE)
    read = cv2.imread(str(tmp_path / f"a{suffix}"), cv2.IMREAD_UNCHANGED)[..., ::-1]
    np.testing.assert_allclose(read, SCENE, rtol=0.02)


@pytest.mark.parametrize("shape", [(150, 37, 3), (150, 40)])
def test_a_jpeg_made_in_strips_has_the_pixels_of_a_whole_one(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("hdrjax.files.jpeg.STRIP", 16 * 40)
    photo = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    hdrjax.write_photo(tmp_path / "a.jpg", photo)
    PIL.Image.fromarray(photo).save(tmp_path / "b.jpg", quality=95)
    assert (tmp_path / "a.jpg").read_bytes().count(b"\xff\xd0") == 2
    np.testing.assert_array_equal(*(PIL.Image.open(tmp_path / f"{name}.jpg") for name in "ab"))


@pytest.mark.parametrize("name", ["1.png", "P.png", "LA.png", "RGB.png", "L.jpg", "RGB.jpg"])
def test_photos_are_the_same_without_imagecodecs(tmp_path, monkeypatch, name):
    PIL.Image.fromarray(PHOTO).convert(name.partition(".")[0]).save(tmp_path / name)
    expected = hdrjax.read_photo(tmp_path / name)
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    np.testing.assert_array_equal(hdrjax.read_photo(tmp_path / name), expected, strict=True)


def test_a_pngs_tags_may_be_faulty_or_follow_its_pixels(tmp_path):
    (exif := PIL.Image.Exif())[0x0112] = 3
    hdrjax.write_photo(path := tmp_path / "a.png", PHOTO)
    whole, turn = path.read_bytes(), b"eXIf" + exif.tobytes()[6:]
    late = struct.pack(f">I{len(turn)}sI", len(turn) - 4, turn, zlib.crc32(turn))
    path.write_bytes(whole[:33] + b"\0\0\0\1iCCP?oops" + whole[33:-12] + late + whole[-12:])
    np.testing.assert_array_equal(hdrjax.read_photo(path), PHOTO[::-1, ::-1])


def test_postscript_is_not_run(tmp_path):
    PIL.Image.fromarray(PHOTO).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(hdrjax.InputError, match="known format"):
        hdrjax.read_photo(tmp_path / "a.jpg")


def test_bands_on_threads_give_the_whole_under_the_callers_error_state(monkeypatch):
    monkeypatch.setattr(on_host, "BAND", 2)
    image = np.arange(40.0)[::-1, None]
    with np.errstate(divide="ignore"), warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(on_host.in_bands(np.log, image), np.log(image))


@given(arrays(st.sampled_from([np.float16, np.float32]), (2, 2)))
def test_extremes(light):
    lowest, highest = on_host.extremes(light)
    np.testing.assert_equal(highest + 0.0, float(light.max()) + 0.0)
    assert np.isnan(highest) or lowest == min(light.min(), 0)


def test_an_encoded_radiance_file_as_long_as_a_flat_one(tmp_path):
    for seed in range(200):
        image = np.float32(np.random.default_rng(seed).random((1, 10, 3)) > 0.2)
        hdrjax.write_hdr(tmp_path / "a.hdr", image)
        if len(imagecodecs.rgbe_encode(image, header=False, rle=True)) == 40:
            return np.testing.assert_array_equal(hdrjax.read_hdr(tmp_path / "a.hdr"), image)
    pytest.fail("no such file was made")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
def test_orientation_is_applied(tmp_path, orientation, suffix):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(PHOTO).save(tmp_path / f"a{suffix}", exif=exif)
    with (tmp_path / f"a{suffix}").open("rb") as file:
        expected = ImageOps.exif_transpose(PIL.Image.open(file))
    np.testing.assert_array_equal(hdrjax.read_photo(tmp_path / f"a{suffix}"), expected)


def test_a_profile_is_applied_and_srgb_changes_nothing(tmp_path):
    adobe, srgb = imagecodecs.cms_profile("adobergb"), imagecodecs.cms_profile("srgb")
    colour = np.full((2, 2, 3), (200, 100, 50), np.uint8)
    for profile, expected in ((adobe, (227, 100, 42)), (srgb, (200, 100, 50))):
        PIL.Image.fromarray(colour).save(tmp_path / "a.png", icc_profile=profile)
        np.testing.assert_allclose(hdrjax.read_photo(tmp_path / "a.png")[0, 0], expected, atol=1)


@pytest.mark.parametrize("major", ["-Y", "+Y", "-X", "+X"])
@pytest.mark.parametrize("minor_sign", "+-")
def test_all_radiance_scan_orders(tmp_path, major, minor_sign):
    minor = minor_sign + ("X" if "Y" in major else "Y")
    stored = SCENE[:: -1 if "+Y" in (major, minor) else 1, :: -1 if "-X" in (major, minor) else 1]
    stored = np.ascontiguousarray(stored.swapaxes(0, 1) if "X" in major else stored)
    header = f"#?RADIANCE\nEXPOSURE=4\n\n{major} {len(stored)} {minor} {stored.shape[1]}\n"
    body = imagecodecs.rgbe_encode(stored * 4, header=False)
    (tmp_path / "a.hdr").write_bytes(header.encode() + body)
    np.testing.assert_allclose(hdrjax.read_hdr(tmp_path / "a.hdr"), SCENE, rtol=0.02)


def test_bad_values_are_repaired_and_counted(tmp_path):
    pixels = np.array([[1, np.nan], [np.inf, -2]], np.float32)
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    with pytest.warns(UserWarning, match="3 pixels"):
        np.testing.assert_array_equal(hdrjax.read_hdr(tmp_path / "a.tif"), [[1, 0], [1, 0]])


@pytest.mark.parametrize("suffix", [".exr", ".hdr", ".pfm", ".tif", ".png", ".jpg"])
def test_a_file_cut_anywhere_is_refused_quietly(tmp_path, suffix, capfd):
    path, is_photo = tmp_path / f"a{suffix}", suffix in (".png", ".jpg")
    hdrjax.write_photo(path, PHOTO) if is_photo else hdrjax.write_hdr(path, SCENE)
    whole = path.read_bytes()
    for length in range(0, len(whole) - (24 if is_photo else 0), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(hdrjax.InputError, match=path.name):
            (hdrjax.read_photo if is_photo else hdrjax.read_hdr)(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [".hdr", ".pfm", ".exr", ".tif", ".jpg", ".avif"])
@given(
    changes=st.lists(
        st.tuples(st.integers(0, 60) | st.integers(0, 400), st.binary(max_size=3)), max_size=3
    )
)
def test_a_damaged_header_gives_an_image_or_a_refusal(folder, suffix, changes):
    path = folder / f"c{suffix}"
    if not (whole := path.with_stem("whole")).exists():
        hdrjax.write_hdr(whole, SCENE)
    content = bytearray(whole.read_bytes())
    for place, replacement in changes:
        content[place : place + 1] = replacement
    path.write_bytes(content)
    with warnings.catch_warnings(action="ignore"):
        try:
            outcome = np.isfinite(hdrjax.read_hdr(path)).all()
        except hdrjax.InputError as error:
            outcome = path.name in str(error)
    assert outcome


def test_a_bug_keeps_its_traceback(tmp_path, monkeypatch):
    hdrjax.write_photo(tmp_path / "a.jpg", PHOTO)
    monkeypatch.setattr("hdrjax.files.metadata.projection_of", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        hdrjax.read_photo(tmp_path / "a.jpg")


def test_a_small_file_that_declares_a_huge_image_is_refused(tmp_path):
    hdrjax.write_photo(tmp_path / "a.png", PHOTO)
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 90_000, 90_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    (tmp_path / "a.hdr").write_bytes(b"#?RADIANCE\n\n-Y 90000 +X 90000\n1234")
    for reader, name in ((hdrjax.read_photo, "a.png"), (hdrjax.read_hdr, "a.hdr")):
        with pytest.raises(hdrjax.InputError, match="over the limit"):
            reader(tmp_path / name)


def test_each_reader_refuses_the_other_kind(tmp_path):
    for name in ("a.exr", "a.tif"):
        hdrjax.write_hdr(tmp_path / name, SCENE)
        with pytest.raises(hdrjax.InputError, match="already an HDR"):
            hdrjax.read_photo(tmp_path / name)
    for name in ("b.png", "b.tif"):
        hdrjax.write_photo(tmp_path / name, PHOTO)
        with pytest.raises(hdrjax.InputError, match="photo, not"):
            hdrjax.read_hdr(tmp_path / name)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.pfm").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(hdrjax.InputError, match=r"a\.pfm: No space"):
        hdrjax.write_hdr(tmp_path / "a.pfm", SCENE)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="has no such modes")
def test_a_private_file_that_is_replaced_stays_private(tmp_path):
    (path := tmp_path / "a.png").touch(0o600)
    hdrjax.write_photo(path, PHOTO)
    assert path.stat().st_mode & 0o777 == 0o600


def test_writers_refuse_what_they_cannot_store(tmp_path):
    for write, name, image, cause in [
        (hdrjax.write_hdr, "a.png", SCENE, "must end in"),
        (hdrjax.write_hdr, "a.exr", SCENE * np.nan, "NaN"),
        (hdrjax.write_hdr, "a.exr", SCENE[None], "one grey or RGB"),
        (hdrjax.write_hdr, "a.exr", PHOTO, "8-bit photo"),
        (hdrjax.write_photo, "a.png", SCENE, "tone map"),
    ]:
        with pytest.raises(hdrjax.InputError, match=cause):
            write(tmp_path / name, image)
    assert not list(tmp_path.iterdir())
