"""Gain maps as other programs store them. Each file holds one photo, and a map of four steps."""

import io
import struct

import imagecodecs
import images
import numpy as np
import PIL.Image
import pillow_heif
import pytest

import hdrjax
from hdrjax.colour import gain_maps
from hdrjax.files import heif_items
from hdrjax.files.heif_items import HeifItem, Property

PHOTO = np.full((32, 128, 3), (200, 150, 100), np.uint8)
MAP = np.uint8([[0, 85, 170, 255]]).repeat(16, 0).repeat(16, 1)
SIGNAL, LIGHT = np.array([[0], [1 / 3], [2 / 3], [1]]), images.undo_srgb(PHOTO[0, 0])
ISO_NAME, APPLE_NAME = b"urn:iso:std:iso:ts:21496:-1\0", b"urn:com:apple:photo:2020:aux:hdrgainmap"
ISO = bytes(4) + b"\x40" + struct.pack(">14i", 0, 1, 3, 1, -1, 2, 3, 1, 2, 1, 1, 8, 1, 16)
ISO_DRAFT = bytes(4) + b"\x48" + struct.pack(">8i", 16, 0, 48, -8, 48, 32, 2, 1)
BY_ISO = (LIGHT + 1 / 8) * 2 ** (-0.5 + 3.5 * SIGNAL**0.5) - 1 / 16
BY_ADOBE = (LIGHT + 1 / 64) * 2 ** (SIGNAL * [1, 2, 3]) - 1 / 64
SHARE = np.where(SIGNAL > 0, ((SIGNAL + 0.099) / 1.099) ** (1 / 0.45), 0)


def xmp(body):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:g="http://ns.adobe.com/hdr-gain-map/1.0/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        f'xmlns:a="http://ns.apple.com/HDRGainMap/1.0/">{body}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


ADOBE = xmp(
    "<g:Version>1.0</g:Version><g:GainMapMax><rdf:Seq>"
    "<rdf:li>1</rdf:li><rdf:li>2</rdf:li><rdf:li>3</rdf:li></rdf:Seq></g:GainMapMax>"
)
APPLE = f"<a:Type>{APPLE_NAME.decode()}</a:Type>"


def apple_exif():
    """Tags 33 and 48 at 1.5 and 1 stand for 2 stops."""
    entries = struct.pack(">H" + "HHII" * 2 + "I4i", 2, 33, 10, 1, 44, 48, 10, 1, 52, 0, 3, 2, 1, 1)
    exif = PIL.Image.Exif()
    exif[0x8769] = {0x927C: b"Apple iOS\0\0\1MM" + entries}
    return exif.tobytes()


def jpeg(pixels, iso=b"", **options):
    extra = iso and b"\xff\xe2" + struct.pack(">H", 2 + len(ISO_NAME + iso)) + ISO_NAME + iso
    PIL.Image.fromarray(pixels).save(
        file := io.BytesIO(), "JPEG", quality=100, extra=extra, **options
    )
    return file.getvalue()


def heif(pixels, codec):
    if codec == "avif":
        return heif_items.parse(bytes(imagecodecs.avif_encode(pixels, 100, speed=10)))
    pillow_heif.from_pillow(PIL.Image.fromarray(pixels)).save(file := io.BytesIO(), quality=-1)
    return heif_items.parse(file.getvalue())


def with_map(codec, kind=None):
    photo, gains = heif(PHOTO, codec), heif(MAP, codec)
    photo.items[50] = gains.items[gains.main]
    if kind:
        photo.items[50].properties.append(Property(b"auxC", bytes(4) + kind + b"\0"))
        photo.items[50].references[b"auxl"] = [photo.main]
    if kind == APPLE_NAME:
        tags = HeifItem(b"Exif", b"\0\0\0\6" + apple_exif(), references={b"cdsc": [photo.main]})
    elif kind:
        tags = HeifItem(b"mime", ADOBE, heif_items.XMP_TYPE, references={b"cdsc": [50]})
    else:
        tags = HeifItem(b"tmap", b"\0" + ISO, references={b"dimg": [photo.main, 50]})
    photo.items[51] = tags
    return heif_items.assemble(photo)


FILES = {
    "ISO JPEG": (lambda: jpeg(PHOTO) + jpeg(MAP, ISO), BY_ISO),
    "draft ISO JPEG": (lambda: jpeg(PHOTO) + jpeg(MAP, ISO_DRAFT), BY_ISO),
    "after a depth map": (lambda: jpeg(PHOTO) + jpeg(~MAP) + jpeg(MAP, xmp=ADOBE), BY_ADOBE),
    "Apple JPEG": (
        lambda: jpeg(PHOTO, exif=apple_exif()) + jpeg(MAP, xmp=xmp(APPLE)),
        LIGHT * (1 + 3 * SHARE),
    ),
    "newer Apple JPEG": (
        lambda: (
            jpeg(PHOTO)
            + jpeg(MAP, xmp=xmp(f"{APPLE}<a:HDRGainMapHeadroom>6</a:HDRGainMapHeadroom>"))
        ),
        LIGHT * (1 + 5 * SHARE),
    ),
    "ISO AVIF": (lambda: with_map("avif"), BY_ISO),
    "ISO HEIC": (lambda: with_map("heic"), BY_ISO),
    "Adobe AVIF": (lambda: with_map("avif", b"urn:com:photo:aux:hdrgainmap"), BY_ADOBE),
    "Apple HEIC": (lambda: with_map("heic", APPLE_NAME), LIGHT * (1 + 3 * SHARE)),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_gain_map_is_measured_light(tmp_path, kind):
    content, expected = FILES[kind]
    (path := tmp_path / "a").write_bytes(content())
    np.testing.assert_allclose(hdrjax.read_hdr(path)[16, 16::32], expected, rtol=0.03)
    np.testing.assert_allclose(hdrjax.read_photo(path), PHOTO, atol=2)
    np.testing.assert_array_equal(
        hdrjax.reconstruct(hdrjax.read_image(path)), hdrjax.read_hdr(path)
    )


def test_a_gain_map_turns_with_its_photo(tmp_path):
    (exif := PIL.Image.Exif())[274] = 8
    (tmp_path / "a").write_bytes(jpeg(PHOTO, exif=exif) + jpeg(MAP, ISO))
    np.testing.assert_allclose(hdrjax.read_hdr(tmp_path / "a")[112::-32, 16], BY_ISO, rtol=0.03)


def test_write_photo_keeps_a_gain_map_in_a_jpeg(tmp_path):
    (tmp_path / "a").write_bytes(FILES["ISO AVIF"][0]())
    hdrjax.write_photo(tmp_path / "b.jpg", hdrjax.read_image(tmp_path / "a"))
    np.testing.assert_allclose(hdrjax.read_hdr(tmp_path / "b.jpg")[16, 16::32], BY_ISO, rtol=0.05)


def test_a_faulty_gain_map_is_never_passed_over_in_silence(tmp_path):
    (path := tmp_path / "a").write_bytes(jpeg(PHOTO) + jpeg(MAP, b"\0\1" + ISO[2:]))
    with pytest.warns(UserWarning, match="unknown version"):
        assert hdrjax.read_image(path).gain_map is None
    path.write_bytes(jpeg(PHOTO) + jpeg(MAP, ISO)[:-20])
    with pytest.raises(hdrjax.InputError, match="truncated"):
        hdrjax.read_image(path)


@pytest.mark.parametrize("ceiling", [3, None])
def test_reconstruct_guesses_only_where_the_photos_own_hdr_clips(ceiling):
    y, x = np.mgrid[-24:24, -32:32]
    scene = np.float32(0.1 + 12 * np.exp(-(x**2 + y**2) / 128))[..., None].repeat(3, -1)
    photo, light = images.to_codes(scene), np.float32(images.undo_srgb(np.arange(256)))[:, None]
    rows_of = scene.clip(0, ceiling).__getitem__
    gain_map = gain_maps.standard(*gain_maps.measure(rows_of, photo, light, 2))
    image = hdrjax.Image(photo, gain_map=gain_map)
    own, result = image.linear(), hdrjax.reconstruct(image).pixels
    is_measured = scene < 0.85 * (ceiling or np.inf)
    np.testing.assert_array_equal(result[is_measured], own[is_measured])
    assert not ceiling or result[24, 32, 1] > 1.3 * ceiling
    np.testing.assert_array_equal(hdrjax.apply(image, hdrjax.decide(image)).pixels, result)
