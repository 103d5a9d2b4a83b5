"""EXIF and XMP, from input to output."""

import struct

import images
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdrjax
from hdrjax.colour.image import Metadata
from hdrjax.files import metadata

PHOTO = images.photo()
PICTURE = PIL.Image.fromarray(PHOTO)
LATITUDE = struct.pack(">II", 51, 1)
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:p="http://ns.google.com/photos/1.0/panorama/" xmlns:n="urn:notes"
 xmlns:e="http://ns.adobe.com/exif/1.0/" p:ProjectionType="equirectangular" e:GPSLatitude="51,30N">
<n:Place rdf:parseType="Resource"><e:GPSLongitude>0,7W</e:GPSLongitude><n:City>Åre</n:City>
</n:Place>
<e:PixelXDimension>64</e:PixelXDimension><n:Long>{}</n:Long>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def camera_exif(orientation=6):
    exif = PIL.Image.Exif()
    details = {33434: 0.004, 33437: 2.8, 34855: 400, 37500: b"maker's note", 40962: 64, 40963: 48}
    exif.update({271: "Maker", 272: "One", 274: orientation, 34665: details})
    exif[34853] = {1: "N", 2: (51.0, 30.0, 0.0)}
    return exif.tobytes()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
def test_the_camera_and_its_settings_are_read(tmp_path, suffix):
    PICTURE.save(path := tmp_path / f"a{suffix}", exif=camera_exif())
    image = hdrjax.read_image(path)
    told, kept = image.metadata, PIL.Image.Exif()
    assert (told.maker, told.camera, image.pixels.shape) == ("Maker", "One", (64, 48, 3))
    assert (told.exposure_time, told.f_number, told.iso) == pytest.approx((0.004, 2.8, 400))
    kept.load(hdrjax.read_exif(path))
    assert (kept.get(274, 1), kept[271]) == (1, "Maker")


@pytest.mark.parametrize("keep", [[], ["--keep-location"]])
@pytest.mark.parametrize("names", ["a.jpg b.jpg", "a.webp b.jpg", "a.jpg b.avif"])
def test_all_but_the_position_survives(command, tmp_path, names, keep):
    source, out = (tmp_path / name for name in names.split())
    PICTURE.save(source, exif=camera_exif(), xmp=XMP.format("").encode())
    assert command("reconstruct", source, "-o", out, *keep)[0] == 0
    content, image = out.read_bytes(), hdrjax.read_image(out)
    for position in (LATITUDE, b"51,30N", b"0,7W"):
        assert (position in content) == bool(keep)
    assert "<n:City>Åre".encode() in content
    assert (image.projection, image.pixels.shape[:2]) == ("equirectangular", (64, 48))
    # A maker note's offsets hold only if it has not moved.
    assert image.metadata.exif.index(b"maker's note") == camera_exif().index(b"maker's note") - 6
    with PIL.Image.open(out) as file:
        exif, details = file.getexif(), file.getexif().get_ifd(34665)
        assert (details[40962], details[40963], details[34855]) == (*file.size, 400)
        assert exif.get(274, 1) == (6 if file.width == 64 else 1)
        assert f"PixelXDimension>{file.width}<".encode() in content
        assert (34853 in exif) == bool(keep)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_photos_keep_xmp_of_any_size(tmp_path, suffix):
    told = Metadata(exif=camera_exif(1), xmp=(XMP.format("words " * 30_000).encode(),))
    hdrjax.write_photo(path := tmp_path / f"a{suffix}", hdrjax.Image(PHOTO, metadata=told))
    back = hdrjax.read_image(path)
    assert b"".join(back.metadata.xmp).count(b"words ") == 30_000
    assert (back.projection, LATITUDE in path.read_bytes()) == ("equirectangular", False)


@given(
    st.lists(st.tuples(st.integers(6, 220), st.integers(0, 255)), max_size=6), st.integers(7, 300)
)
def test_faulty_exif_never_rejects_a_picture(tmp_path_factory, changes, length):
    block, path = bytearray(camera_exif(1).ljust(221)), tmp_path_factory.getbasetemp() / "faulty"
    for place, value in changes:
        block[place] = value
    for kind in ("JPEG", "PNG"):
        PICTURE.save(path, kind, exif=bytes(block[:length]))
        image = hdrjax.read_image(path)
        assert sorted(image.pixels.shape) == [3, 48, 64]
        assert len(metadata.exif_for(image, keep_location=False)) in (0, len(image.metadata.exif))
    assert np.array_equal(np.sort(image.pixels, None), np.sort(PHOTO, None))
