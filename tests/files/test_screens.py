"""Files for HDR screens, read back by other code than wrote them."""

import re
import struct

import imagecodecs
import images
import numpy as np
import PIL.Image
import pytest
import tifffile

import hdrjax
from hdrjax.colour import primaries
from hdrjax.colour.levels import roll_off
from hdrjax.files import heif_items

PHOTO = images.photo(97, 131)
HDR = images.scene(97, 131)
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
both_formats = pytest.mark.parametrize("suffix", ["jpg", "avif"])


def decode(path, screen_stops=np.inf):
    """By Ultra HDR's XMP, or by ST 2084 and ISO 21496-1."""
    content = path.read_bytes()
    if path.suffix == ".avif":
        assert b"nclx\0\x09\0\x10\0\x09" in content
        root = (imagecodecs.avif_decode(content)[..., :3] / 1023) ** (1 / 78.84375)
        nits = 1e4 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.277395
        light, file = nits / 203 @ np.linalg.inv(TO_2020).T, heif_items.parse(content)
        (tmap,) = (item for item in file.items.values() if item.kind == b"tmap")
        numerators, denominators = np.frombuffer(tmap.data[6:], ">i4").reshape(-1, 2).T
        capacity, _, low, high, _, below, above = numerators / denominators
        name = tmap.references[b"dimg"][1]
        alone = heif_items.assemble(
            heif_items.Heif(file.brands[:-4], name, {name: file.items[name]})
        )
        gain = low + (high - low) * imagecodecs.avif_decode(alone) / 255
        return (light + below) * 2 ** (gain * (min(screen_stops / capacity, 1) - 1)) - above
    second = content[-int(re.search(rb'Item:Length="(\d+)"', content)[1]) :]
    low, high, below, above, capacity = (
        float(re.search(rb'hdrgm:%s="(.*?)"' % name, second)[1])
        for name in b"GainMapMin GainMapMax OffsetSDR OffsetHDR HDRCapacityMax".split()
    )
    base, codes = (np.atleast_3d(imagecodecs.jpeg8_decode(part)) for part in (content, second))
    gain = (low + (high - low) * codes / 255) * min(screen_stops / capacity, 1)
    return (images.undo_srgb(base) + below) * 2**gain - above


def error_in_stops(image, expected):
    return np.abs(images.stops(image) - images.stops(expected))


@both_formats
@pytest.mark.parametrize(
    "base", [None, PHOTO, images.to_codes(HDR / (0.8 + HDR))], ids=["none", "clipped", "graded"]
)
def test_the_values_come_back(tmp_path, suffix, base):
    hdrjax.write_hdr(path := tmp_path / f"a.{suffix}", HDR, base=base)
    for read in (decode, hdrjax.read_hdr):
        error = error_in_stops(read(path), HDR)
        assert np.median(error) < 0.05
        assert np.quantile(error, 0.99) < 0.3
    if suffix == "jpg":
        shown = hdrjax.read_photo(path).astype(int) - (PHOTO if base is None else base)
        assert np.abs(shown @ images.LUMINANCE).mean() < 2.5


def test_libultrahdr_agrees(tmp_path):
    hdrjax.write_hdr(path := tmp_path / "a.jpg", HDR, base=PHOTO)
    theirs = imagecodecs.ultrahdr_decode(path.read_bytes())[..., :3].astype(float)
    assert np.quantile(error_in_stops(theirs, hdrjax.read_hdr(path)), 0.99) < 0.05


@both_formats
@pytest.mark.parametrize("as_arrays", [False, True])
def test_only_the_highlights_rise(tmp_path, suffix, as_arrays):
    decision = hdrjax.decide(PHOTO)
    washed_out = decision.replace(curve=0.2 * (decision.curve / decision.curve[124]) ** 0.7)
    photo, path = PHOTO if as_arrays else hdrjax.Image(PHOTO), tmp_path / f"a.{suffix}"
    result = hdrjax.apply(photo, washed_out)
    hdrjax.write_hdr(path, result, base=PHOTO if as_arrays else None)
    look, shadows = images.undo_srgb(PHOTO), PHOTO.max(-1) < 70
    assert np.median(error_in_stops(np.asarray(result), look)[shadows]) > 0.5
    assert np.median(error_in_stops(decode(path), look)[shadows]) < 0.06
    assert decode(path).max() > 1.5


@both_formats
@pytest.mark.parametrize("lamp", [4, 45])
def test_a_small_lamp_dims_nothing_else(tmp_path, suffix, lamp):
    scene = np.full((97, 131, 3), 0.2, np.float32)
    scene[16:48, 16:48], scene[64:72, 96:104] = 4, lamp
    hdrjax.write_hdr(path := tmp_path / f"a.{suffix}", scene)
    ordinary = decode(path, screen_stops=0)
    np.testing.assert_allclose(ordinary[[4, 32, 68], [4, 32, 100], 1], [0.2, 1, 1], rtol=0.07)
    assert decode(path, screen_stops=2)[32, 32] == pytest.approx(4, rel=0.03)
    assert decode(path)[68, 100] == pytest.approx(lamp, rel=0.07)


@both_formats
@pytest.mark.parametrize(("gain", "headroom", "peak"), [(1, 2, 4), (1e30, None, 1e4 / 203)])
def test_highlights_roll_off_to_the_headroom(tmp_path, suffix, gain, headroom, peak):
    hdrjax.write_hdr(path := tmp_path / f"a.{suffix}", gain * HDR[..., 1], headroom=headroom)
    assert decode(path).mean(-1).max() == pytest.approx(peak, rel=0.1)


def test_the_roll_off_is_smooth_and_keeps_hues():
    ramp = np.linspace(0, 20, 2001, dtype=np.float32)[:, None] * np.float32([1, 0.5, 0.25])
    rolled = np.asarray(roll_off(ramp, 20, 4))
    np.testing.assert_allclose(rolled[:200], ramp[:200])
    np.testing.assert_allclose(rolled[-1], [4, 2, 1], rtol=1e-5)
    assert np.diff(rolled[:, 0]).min() > 0
    assert np.abs(np.diff(rolled[:, 0], 2)).max() < 2e-4
    np.testing.assert_allclose(roll_off(ramp, 20, 21), ramp, rtol=1e-6)


def test_an_avif_states_its_light_levels(tmp_path):
    hdrjax.write_hdr(path := tmp_path / "a.avif", np.float32([[1, 1, 1, 5]]))
    levels = struct.unpack(">HH", path.read_bytes().partition(b"clli")[2][:4])
    assert levels == pytest.approx((5 * 203, 2 * 203), rel=0.01)


@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_a_jpegs_picture_is_not_compressed_again(tmp_path, orientation):
    (exif := PIL.Image.Exif())[274] = orientation
    source, out = tmp_path / "a.jpg", tmp_path / "b.jpg"
    PIL.Image.fromarray(PHOTO).save(source, exif=exif, quality=60, progressive=True)
    result = hdrjax.reconstruct(hdrjax.read_image(source), response="srgb")
    hdrjax.write_hdr(out, result)
    assert source.read_bytes().partition(b"\xff\xda")[2] in out.read_bytes()
    np.testing.assert_array_equal(hdrjax.read_photo(out), hdrjax.read_photo(source))
    assert np.quantile(error_in_stops(hdrjax.read_hdr(out), result.pixels), 0.99) < 0.1

    retagged = result.base.replace(primaries=primaries.DISPLAY_P3)
    hdrjax.write_hdr(out, retagged)
    assert hdrjax.read_image(out).primaries == primaries.DISPLAY_P3

    result.base.pixels[:20] = 0  # the file no longer shows what the user has
    hdrjax.write_hdr(out, result)
    assert hdrjax.read_photo(out)[:10].max() < 5


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 3}])
def test_a_grey_jpeg_stays_untouched_and_libultrahdr_takes_it(tmp_path, options):
    source, out = tmp_path / "a.jpg", tmp_path / "b.jpg"
    PIL.Image.fromarray(PHOTO[..., 1]).save(source, **options)
    hdrjax.write_hdr(out, hdrjax.read_image(source))
    assert (hdrjax.read_photo(out) == hdrjax.read_photo(source)[..., None]).all()
    theirs = imagecodecs.ultrahdr_decode(out.read_bytes())[..., 0]
    np.testing.assert_allclose(theirs, images.undo_srgb(hdrjax.read_photo(source)), atol=0.02)


@both_formats
@pytest.mark.parametrize("shape", [(1, 1), (1, 5, 3), (5, 1, 3)])
def test_a_thin_photo_that_is_turned(tmp_path, suffix, shape):
    (exif := PIL.Image.Exif())[274] = 7
    PIL.Image.fromarray(np.full(shape, 200, np.uint8)).save(tmp_path / "a.jpg", exif=exif)
    photo = hdrjax.read_image(tmp_path / "a.jpg")
    for image in (photo, hdrjax.Image(photo.pixels[::-1, ::-1])):
        hdrjax.write_hdr(path := tmp_path / f"b.{suffix}", image)
        np.testing.assert_allclose(hdrjax.read_hdr(path), images.undo_srgb(200), rtol=0.02)


@pytest.mark.parametrize("size", [(1, 1), (2, 8256)])
def test_a_gain_map_jpeg_has_any_size(tmp_path, size):
    hdrjax.write_hdr(tmp_path / "a.jpg", np.full(size, 3.0))
    np.testing.assert_allclose(
        hdrjax.read_hdr(tmp_path / "a.jpg"), np.full((*size, 3), 3), rtol=0.02
    )


@both_formats
def test_a_wide_gamut_reaches_the_screen(tmp_path, suffix):
    green = hdrjax.Image(np.full((16, 16, 3), (20, 200, 30), np.uint8), primaries.DISPLAY_P3)
    hdrjax.write_hdr(path := tmp_path / f"a.{suffix}", hdrjax.reconstruct(green))
    back = hdrjax.read_image(path).decoded()
    in_p3 = primaries.conversion(back.primaries, primaries.DISPLAY_P3) @ back.pixels[8, 8]
    np.testing.assert_allclose(images.to_codes(in_p3), (20, 200, 30), atol=3)


def test_limits_are_told_before_the_work(command, tmp_path, monkeypatch):
    hdrjax.write_photo(tmp_path / "thin.png", np.zeros((1, 16385), np.uint8))
    monkeypatch.chdir(tmp_path)
    for arguments, cause in {
        "gone.png -o a.exr --headroom 2": "headroom is for",
        "gone.png -o a.avif --bits 16": "bits is for",
        "thin.png -o a.avif": "sides of 1 to 16384",
    }.items():
        status, _, errors = command("reconstruct", *arguments.split())
        assert (status, errors.count("\n"), cause in errors) == (1, 1, True)


def test_a_16_bit_tiff_has_a_fixed_scale(tmp_path):
    hdrjax.write_hdr(tmp_path / "a.tif", HDR, bits=16)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "a.tif"), 1024 * HDR, atol=0.51)
    hdrjax.write_hdr(tmp_path / "a.tif", [[1, 100, 1000]], bits=16)
    one, hundred, thousand = tifffile.imread(tmp_path / "a.tif")[0]
    assert 1024 == one < hundred < thousand == 65535
