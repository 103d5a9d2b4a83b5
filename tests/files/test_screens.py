"""Files for HDR screens, read back by other code than wrote them."""

import struct

import imagecodecs
import images
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import hdrjax
from hdrjax.colour import primaries, profiles
from hdrjax.colour.levels import roll_off
from hdrjax.files import containers, screens

PHOTO = images.photo(97, 131)
HDR = images.scene(97, 131)
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


@pytest.fixture(params=["jpg", "avif"])
def suffix(request):
    try:
        screens.check_support(f".{request.param}")
    except hdrjax.InputError as error:
        pytest.skip(str(error))
    return request.param


def decode(path):
    """By ISO 21496-1 with Pillow's JPEG reader, or by ST 2084."""
    if path.suffix == ".avif":
        assert b"nclx\0\x09\0\x10\0\x09" in path.read_bytes()
        root = (imagecodecs.avif_decode(path.read_bytes()) / 1023) ** (1 / 78.84375)
        nits = 1e4 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.277395
        return nits / 203 @ np.linalg.inv(TO_2020).T
    with Image.open(path) as file:
        base = images.undo_srgb(np.asarray(file))
        file.seek(1)
        (metadata,) = (data[33:] for _, data in file.applist if data.startswith(b"urn:iso"))
        numbers = np.array(struct.unpack(f">{len(metadata) // 4}i", metadata), float)
        low, high, gamma, below, above = (numbers[4::2] / numbers[5::2]).reshape(-1, 5).T
        gain = low + (high - low) * (np.asarray(file) / 255) ** (1 / gamma)
    return (base + below) * 2**gain - above


@pytest.mark.parametrize("with_base", [True, False])
def test_the_values_come_back(tmp_path, suffix, with_base):
    hdrjax.write_hdr(path := tmp_path / f"a.{suffix}", HDR, base=PHOTO if with_base else None)
    error = np.abs(images.stops(decode(path)) - images.stops(HDR))
    assert np.median(error) < 0.05
    assert np.quantile(error, 0.99) < 0.3
    if suffix == "jpg":
        assert (
            np.abs(
                np.asarray(Image.open(path)) @ images.LUMINANCE - PHOTO @ images.LUMINANCE
            ).mean()
            < 2.5
        )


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


@pytest.mark.parametrize("source", ["a.jpg", "a.png", "a.tif"])
def test_the_command_keeps_exif_and_turns_the_photo_once(command, tmp_path, suffix, source):
    exif = Image.Exif()
    exif.update({271: "Maker", 274: 6, 34665: {34855: 400, 40962: 131, 40963: 97}, 34853: {1: "N"}})
    Image.fromarray(PHOTO).save(tmp_path / source, exif=exif.tobytes())
    out = tmp_path / f"b.{suffix}"
    assert command("reconstruct", tmp_path / source, "-o", out)[0] == 0
    with Image.open(out) as file:
        kept = file.getexif()
        assert (file.size, kept.get(274, 1), kept[271]) == ((97, 131), 1, "Maker")
        assert kept.get_ifd(34665) == {34855: 400, 40962: 97, 40963: 131}
        assert kept.get_ifd(34853) == {1: "N"}
    expected = hdrjax.reconstruct(hdrjax.read_photo(tmp_path / source))
    assert np.median(np.abs(images.stops(decode(out)) - images.stops(expected))) < 0.05

    status, _, errors = command("reconstruct", out, "-o", tmp_path / "c.exr")
    expected = (0, "has a gain map") if suffix == "jpg" else (1, "already an HDR image")
    assert (status, expected[1] in errors) == (expected[0], True)


def test_limits_are_told_before_the_work(command, tmp_path, monkeypatch):
    hdrjax.write_photo(tmp_path / "thin.png", np.zeros((1, 16385), np.uint8))
    monkeypatch.setattr(imagecodecs, "ultrahdr_encode", lambda data, level: b"")
    for arguments, cause in {
        "gone.png -o a.jpg": "cannot write a gain map",
        "gone.png -o a.exr --headroom 2": "headroom is",
        "gone.png -o a.avif --bits 16": "bits is",
        "thin.png -o a.avif": "sides of 1 to 16384",
    }.items():
        monkeypatch.chdir(tmp_path)
        status, _, errors = command("reconstruct", *arguments.split())
        assert (status, errors.count("\n"), cause in errors) == (1, 1, True)


def test_a_16_bit_tiff_has_a_fixed_scale(tmp_path):
    hdrjax.write_hdr(tmp_path / "a.tif", HDR, bits=16)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "a.tif"), 1024 * HDR, atol=0.51)
    hdrjax.write_hdr(tmp_path / "a.tif", [[1, 100, 1000]], bits=16)
    one, hundred, thousand = tifffile.imread(tmp_path / "a.tif")[0]
    assert 1024 == one < hundred < thousand == 65535


@pytest.mark.parametrize("tagging", ["icc", "cicp", "16 bits"])
def test_display_p3_gains_no_clipping_and_keeps_its_colours(tmp_path, tagging):
    codes = np.uint8(
        [[[240, 20, 20], [228, 60, 30], [30, 242, 60], [150, 90, 60], [255, 255, 255]]]
    )
    profile, path = profiles.profile_of(primaries.DISPLAY_P3), tmp_path / "a.png"
    if tagging == "icc":
        Image.fromarray(codes).save(path, icc_profile=profile)
    elif tagging == "cicp":
        (info := PngInfo()).add(b"cICP", bytes([12, 13, 0, 1]))
        Image.fromarray(codes).save(path, pnginfo=info)
    else:
        tifffile.imwrite(path := tmp_path / "a.tif", codes * np.uint16(257), iccprofile=profile)
    photo = hdrjax.read_photo(path)[0] / (257 if tagging == "16 bits" else 1)
    to_709 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
    truth, linear = (
        (images.undo_srgb(codes[0]) @ np.transpose(to_709)).clip(0),
        images.undo_srgb(photo),
    )
    assert photo[:4].max() < 247
    assert photo[1, 0] < photo[0, 0]
    np.testing.assert_allclose(linear[3:], truth[3:], atol=0.005)
    np.testing.assert_allclose(*(x / x.sum(1, keepdims=True) for x in (linear, truth)), atol=0.01)


@given(st.sampled_from([b"\x89PNG", b"\0\0\0\x08ftyp", b"\0\0\0\0ftyp"]), st.binary(max_size=40))
def test_damaged_containers_have_no_tags(start, rest):
    assert containers.colour_codes(start + rest) == (1, 13)
    assert not containers.has_gain_map(start + rest)
