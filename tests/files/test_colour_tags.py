"""One chart, saved under every kind of colour tag, by formulas written out from the standards."""

import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import images
import numpy as np
import PIL.Image
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import hdrjax
from hdrjax.colour import gamut, primaries, profiles
from hdrjax.files import heif_items

PATCHES = [[0.18] * 3, [0.6, 0.05, 0.05], [0.05, 0.5, 0.05], [0.05, 0.05, 0.6], [0.02] * 3, [4] * 3]
CHART = np.float32([PATCHES]).repeat(16, 0).repeat(16, 1)
SHOWN = CHART.clip(0, 1)
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_ADOBE = np.array([[0.7151, 0.2849, 0], [0, 1, 0], [0, 0.0412, 0.9588]])
LINEAR_2020 = profiles.profile_of(primaries.REC2020, is_linear=True)
SRGB = bytes(imagecodecs.cms_profile("srgb"))


def srgb(linear):
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def pq(linear):
    y = (linear @ TO_2020.T * 203 / 1e4) ** 0.1593017578
    return ((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y)) ** 78.84375


def hlg(linear):
    shown = linear @ TO_2020.T * 203 / 1000
    scene = shown * (shown @ [0.2627, 0.6780, 0.0593])[..., None] ** (1 / 1.2 - 1)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


def codes(signal, bits=16):
    return np.round(signal * (2**bits - 1)).astype(np.uint16 if bits > 8 else np.uint8)


def png(signal, **chunks):
    content = bytes(imagecodecs.png_encode(codes(signal)))
    bodies = (name.encode() + body for name, body in chunks.items())
    tags = (struct.pack(">I", len(b) - 4) + b + struct.pack(">I", zlib.crc32(b)) for b in bodies)
    return content[:33] + b"".join(tags) + content[33:]


def avif(signal, gamut, transfer):
    tags = {"primaries": gamut, "transfer": transfer, "matrix": 9, "pixelformat": "yuv444"}
    return bytes(imagecodecs.avif_encode(codes(signal, 10), 99, speed=10, bitspersample=10, **tags))


def heic(signal, gamut, transfer):
    tags = {"color_primaries": gamut, "transfer_characteristics": transfer, "chroma": 444}
    picture = pillow_heif.from_bytes("RGB;16", signal.shape[1::-1], codes(signal).tobytes())
    picture.save(file := io.BytesIO(), quality=-1, matrix_coefficients=9, **tags)
    return file.getvalue()


def tiff(samples, profile):
    tifffile.imwrite(file := io.BytesIO(), samples, photometric="rgb", iccprofile=profile)
    return file.getvalue()


def jpeg(signal, **options):
    picture = PIL.Image.fromarray(codes(signal, 8))
    picture.save(file := io.BytesIO(), "JPEG", quality=100, subsampling=0, **options)
    return file.getvalue()


def camera_in_adobe_rgb():
    exif = PIL.Image.Exif()
    exif[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    return exif.tobytes()


NAMED_PQ = SRGB.replace("sRGB built-in".encode("utf-16-be"), "ITUR_2100_PQ ".encode("utf-16-be"))
P3_POINTS = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
HDR_FILES = {
    "PQ AVIF": lambda: avif(pq(CHART), 9, 16),
    "HLG AVIF": lambda: avif(hlg(CHART), 9, 18),
    "HLG HEIC": lambda: heic(hlg(CHART), 9, 18),
    "PQ PNG": lambda: png(pq(CHART), cICP=bytes([9, 16, 0, 1])),
    "narrow PQ PNG": lambda: png((16 + 219 * pq(CHART)) / 256, cICP=bytes([9, 16, 0, 0])),
    "PQ by a profile's name": lambda: png(pq(CHART), iCCP=b"a\0\0" + zlib.compress(NAMED_PQ)),
    "HLG by a profile's tag": lambda: tiff(codes(hlg(CHART)), SRGB + b"cicp\0\0\0\0\x09\x12\0\1"),
    "linear floats": lambda: tiff(np.float32(CHART @ TO_2020.T), LINEAR_2020),
    "floats on sRGB's curve": lambda: tiff(np.float32(srgb(CHART)), SRGB),
    "floats in Adobe RGB": lambda: tiff(
        np.float32((CHART @ TO_ADOBE.T) ** (256 / 563)), profiles.adobe_rgb_profile()
    ),
}
PHOTO_FILES = {
    "gAMA": lambda: png(SHOWN, gAMA=struct.pack(">I", 100_000)),
    "gAMA that means sRGB": lambda: png(srgb(SHOWN), gAMA=struct.pack(">I", 45455)),
    "cHRM": lambda: png(srgb(SHOWN @ TO_P3.T), cHRM=P3_POINTS),
    "cICP before gAMA": lambda: png(
        srgb(SHOWN @ TO_P3.T), cICP=bytes([12, 13, 0, 1]), gAMA=struct.pack(">I", 100_000)
    ),
    "BT.709's curve": lambda: avif(1.099 * SHOWN**0.45 - 0.099, 1, 1),
    "10-bit P3 HEIC": lambda: heic(srgb(SHOWN @ TO_P3.T), 12, 13),
    "EXIF": lambda: jpeg((SHOWN @ TO_ADOBE.T) ** (1 / 2.2), exif=camera_in_adobe_rgb()),
    "linear profile": lambda: png(SHOWN @ TO_2020.T, iCCP=b"a\0\0" + zlib.compress(LINEAR_2020)),
    "damaged profile": lambda: jpeg(srgb(SHOWN), icc_profile=SRGB[:200]),
}


@pytest.mark.parametrize("kind", HDR_FILES)
def test_hdr_files_give_the_chart(tmp_path, kind):
    (path := tmp_path / "a").write_bytes(HDR_FILES[kind]())
    np.testing.assert_allclose(hdrjax.read_hdr(path), CHART, rtol=0.02, atol=0.004)
    with pytest.raises(hdrjax.InputError, match="already an HDR"):
        hdrjax.read_photo(path)


@pytest.mark.parametrize("kind", PHOTO_FILES)
def test_photos_give_the_chart(tmp_path, kind):
    (path := tmp_path / "a").write_bytes(PHOTO_FILES[kind]())
    photo, image = hdrjax.read_photo(path), hdrjax.read_image(path)
    np.testing.assert_allclose(photo / np.iinfo(photo.dtype).max, srgb(SHOWN), atol=2.5 / 255)
    np.testing.assert_allclose(image.linear(), SHOWN, atol=0.012)
    hdrjax.write_photo(tmp_path / "b.png", image)
    np.testing.assert_allclose(hdrjax.read_image(tmp_path / "b.png").linear(), SHOWN, atol=0.015)


def test_a_deep_tiff_is_counts_unless_its_profile_has_a_curve(tmp_path):
    for profile, grey in ((None, srgb(0.18) * 65535), (SRGB, 0.18)):
        (tmp_path / "a.tif").write_bytes(tiff(codes(srgb(SHOWN)), profile))
        assert hdrjax.read_hdr(tmp_path / "a.tif")[0, 0, 0] == pytest.approx(grey, rel=1e-3)


@pytest.mark.parametrize("encode", [avif, heic])
def test_ten_bits_stay_ten_bits(tmp_path, encode):
    ramp = np.broadcast_to(np.linspace(0.2, 0.3, 96)[:, None], (16, 96, 3))
    (tmp_path / "a").write_bytes(encode(ramp, 1, 13))
    assert len(np.unique(hdrjax.read_photo(tmp_path / "a"))) > 80
    assert hdrjax.read_image(tmp_path / "a").bits == 10


def test_an_avif_is_cropped_then_turned_then_mirrored(tmp_path):
    heif = heif_items.parse(avif(srgb(SHOWN), 1, 13))
    aperture = struct.pack(">8i", 32, 1, 16, 1, -16, 1, 0, 1)
    changes = ((b"clap", aperture), (b"irot", b"\1"), (b"imir", b"\0"))
    heif.items[heif.main].properties += [heif_items.Property(*each, True) for each in changes]
    (tmp_path / "a").write_bytes(heif_items.assemble(heif))
    expected = SHOWN[:, 16:48].swapaxes(0, 1)
    np.testing.assert_allclose(hdrjax.read_image(tmp_path / "a").linear(), expected, atol=0.01)


@given(arrays(np.float32, (2, 3, 3), elements=st.floats(0, 64, width=32)))
def test_a_colour_that_must_fit_keeps_its_hue_and_luminance(wide):
    exact, fitted = wide @ np.linalg.inv(TO_2020).T, gamut.convert(wide, primaries.REC2020)
    before, after = (rgb - (rgb @ images.LUMINANCE)[..., None] for rgb in (exact, fitted))
    assert fitted.min() >= 0
    np.testing.assert_allclose(fitted @ images.LUMINANCE, exact @ images.LUMINANCE, 3e-3, 1e-6)
    assert np.abs(np.cross(before, after)).max() <= 1e-3 * wide.max() ** 2 + 1e-9


def test_display_p3_gains_no_clipping(tmp_path):
    vivid = np.uint8([[[240, 20, 20], [228, 60, 30], [30, 242, 60], [150, 90, 60], [255] * 3]])
    hdrjax.write_photo(tmp_path / "a.png", hdrjax.Image(vivid, primaries.DISPLAY_P3))
    photo, truth = hdrjax.read_photo(tmp_path / "a.png"), images.undo_srgb(vivid)
    truth, linear = truth @ np.linalg.inv(TO_P3).T, images.undo_srgb(photo)
    assert photo[0, :4].max() < 247
    np.testing.assert_allclose(linear[0, 3:], truth[0, 3:], atol=0.005)
    np.testing.assert_allclose(linear @ images.LUMINANCE, truth @ images.LUMINANCE, rtol=0.015)


@pytest.mark.parametrize("suffix", [".exr", ".tif", ".hdr", ".pfm"])
def test_a_wide_gamut_survives_where_the_format_can_say_so(tmp_path, suffix):
    green = hdrjax.Image(np.full((2, 2, 3), (0, 1, 0), np.float32), primaries.REC2020, "linear")
    hdrjax.write_hdr(path := tmp_path / f"a{suffix}", green)
    assert hdrjax.read_hdr(path)[0, 0] @ images.LUMINANCE == pytest.approx(0.678, rel=0.01)
    if suffix != ".pfm":
        assert hdrjax.read_image(path).primaries == primaries.REC2020
        np.testing.assert_allclose(hdrjax.read_image(path).pixels, green.pixels, atol=0.01)


def test_negative_values_of_a_real_colour_are_no_damage(tmp_path):
    green = np.linalg.inv(TO_2020)[None, None, :, 1]
    hdrjax.write_hdr(tmp_path / "a.exr", green, bits=16)
    np.testing.assert_allclose(hdrjax.read_image(tmp_path / "a.exr").pixels, green, rtol=1e-3)
    assert hdrjax.read_hdr(tmp_path / "a.exr").min() >= 0


def test_a_picture_is_in_p3_only_if_its_colours_need_it():
    scene = images.scene()
    plain = hdrjax.tone_map(hdrjax.Image(scene @ TO_2020.T, primaries.REC2020, "linear"))
    assert plain.primaries == primaries.REC709
    np.testing.assert_allclose(plain.pixels, hdrjax.tone_map(scene), atol=2e-3)
    wide = np.float32(scene @ TO_P3.T)
    wide[:8, :8] = (0.002, 0.15, 0.004)
    vivid = hdrjax.tone_map(hdrjax.Image(wide, primaries.DISPLAY_P3, "linear"))
    assert vivid.primaries == primaries.DISPLAY_P3
    assert (np.linalg.inv(TO_P3) @ vivid.decoded().pixels[0, 0])[0] < -0.002


def test_reading_needs_no_jax(tmp_path):
    for name, content in (("a", HDR_FILES["PQ AVIF"]()), ("b", HDR_FILES["linear floats"]())):
        (tmp_path / name).write_bytes(content)
    (tmp_path / "c").write_bytes(PHOTO_FILES["EXIF"]())
    for name in ("d.exr", "e.hdr", "f.pfm", "g.jpg"):
        hdrjax.write_hdr(tmp_path / name, CHART)
    hdrjax.write_photo(tmp_path / "h.png", CHART.clip(0, 1))
    np.savetxt(tmp_path / "curve.csv", np.arange(256) ** 2)
    code = """import hdrjax, sys
[hdrjax.read_image(name).linear() for name in "a b c d.exr e.hdr f.pfm g.jpg h.png".split()]
hdrjax.read_hdr("g.jpg"), hdrjax.read_photo("c"), hdrjax.read_exif("c")
hdrjax.read_response("curve.csv")
sys.exit("jax" in sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
