"""Known curves: as tables, in files, and by the maker of a phone."""

from pathlib import Path

import images
import jax
import numpy as np
import PIL.Image
import pytest

import hdrjax
from hdrjax import read_response
from hdrjax.colour.image import Metadata
from hdrjax.reconstruction.makers import is_phone

CODES = np.arange(256)
TABLE = np.round((CODES[:, None] / 255) ** [1.4, 1.7, 2.0] * [1, 1.2, 1.4], 6)
SCENE = images.scene()
PHOTO = np.stack([np.interp(SCENE[..., n], TABLE[:, n], CODES) for n in range(3)], -1)
PHOTO = PHOTO.round().astype(np.uint8)


@pytest.mark.parametrize("scale", [1e-60, 4000])
def test_each_channels_table_gives_back_the_scene(scale):
    hdr = hdrjax.reconstruct(PHOTO, response=TABLE * scale)
    level = images.undo_srgb(124) / TABLE[124].mean()
    exposed = (PHOTO > 40) & (PHOTO < 217)
    np.testing.assert_allclose(hdr[exposed], level * SCENE[exposed], rtol=0.03)
    assert hdr[PHOTO == 255].mean() > 1.5 * level * TABLE.max()


def test_one_table_serves_all_channels():
    hdr = hdrjax.reconstruct(PHOTO, response=list(7 * images.undo_srgb(CODES)))
    np.testing.assert_allclose(hdr, hdrjax.reconstruct(PHOTO, response="srgb"), rtol=1e-3)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE[:255], r"shape \(255, 3\)"),
        (TABLE[:, :2], r"shape \(256, 2\)"),
        (np.where(CODES == 200, 3, CODES), "falls from code 199 to 200"),
        (np.log((CODES + 1) / 128), "not a logarithm"),
        (np.where(CODES == 9, np.nan, CODES), "NaN"),
        (np.ones(256), "flat"),
        (None, "table of numbers"),
    ],
)
def test_a_bad_table_is_refused(table, cause):
    with pytest.raises(hdrjax.InputError, match=cause):
        hdrjax.reconstruct(PHOTO, response=table)


def as_text(rows, separator):
    return "".join(separator.join(f"{x:g}" for x in np.ravel(row)) + "\n" for row in rows)


WITH_CODES = np.c_[CODES, TABLE]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (as_text(TABLE, ","), TABLE),
        ("# my camera; ISO 100, 2 runs\n\n" + as_text(TABLE, "  ") + "# end, 1\n", TABLE),
        ("\ufeffCode;R;G;B\r\n" + as_text(WITH_CODES, ";").replace(".", ",") + ";;;\r\n", TABLE),
        ("B\tG\tR\n" + as_text(TABLE[:, ::-1], "\t"), TABLE),
        (",0,1,2\n" + as_text(WITH_CODES, ","), TABLE),
        (",0\n" + as_text(WITH_CODES[:, :2], ","), TABLE[:, 0]),
        (as_text(TABLE.T, ", "), TABLE),
        (as_text(WITH_CODES[:, :2], ","), TABLE[:, 0]),
        (as_text(TABLE[:, 1], "").replace(".", ","), TABLE[:, 1]),
        (as_text(CODES, ""), CODES),
    ],
    ids=range(10),
)
def test_a_table_reads_as_people_save_it(tmp_path, text, expected):
    (tmp_path / "curve.csv").write_text(text, "utf-8", newline="")
    np.testing.assert_allclose(read_response(tmp_path / "curve.csv"), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_text(TABLE[1:], ","), "255 rows"),
        (as_text(TABLE[:, 1:], ","), "2 columns"),
        (as_text(TABLE[::-1], ","), "falls from code 0"),
        (as_text(TABLE[:9], ",") + "0.1,#REF!,0.1\n" + as_text(TABLE[10:], ","), "line 10"),
        ("", "no rows"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    (tmp_path / "curve.csv").write_text(text)
    with pytest.raises(hdrjax.InputError, match=f"curve.csv: .*{cause}"):
        read_response(tmp_path / "curve.csv")


def test_the_command_takes_a_file(command, tmp_path):
    np.save(tmp_path / "curve.npy", TABLE)
    hdrjax.write_photo(tmp_path / "a.png", PHOTO)
    job = ("reconstruct", tmp_path / "a.png", "-o", tmp_path / "a.pfm", "--response")
    assert "choose from auto, estimate, srgb" in command(*job, "sRGB")[2]
    assert "curve: given" in command(*job, tmp_path / "curve.npy")[1]
    expected = hdrjax.reconstruct(PHOTO, response=TABLE)
    np.testing.assert_allclose(hdrjax.read_hdr(tmp_path / "a.pfm"), expected, rtol=1e-5)


def test_phones_are_told_from_cameras():
    phones = ["Apple/iPhone 15", "Google/Pixel 8", "samsung/SM-S918B", "Sony/XQ-CT72", "Sony/G8441"]
    phones += ["HUAWEI/ELE-L29", "LG Electronics/LG-H870", "HMD Global/Nokia 7.2"]
    cameras = [
        "SONY/ILCE-6400",
        "SONY/DSC-H300",
        "SAMSUNG/NX500",
        "NIKON CORPORATION/NIKON D90",
        "/",
    ]
    assert [name for name in phones + cameras if is_phone(Metadata(*name.split("/")))] == phones
    assert is_phone(Metadata(xmp=(b"", b'xmlns:GCamera="http://ns.google.com/photos/1.0/camera/"')))


def test_a_phones_file_keeps_its_shadows(tmp_path):
    exif = PIL.Image.Exif()
    exif.update({271: "Google", 272: "Pixel 8"})
    PIL.Image.open(Path(__file__).parents[2] / "docs/rocket.jpg").save(
        tmp_path / "a.png", exif=exif
    )
    image = hdrjax.read_image(tmp_path / "a.png")
    auto, forced = (hdrjax.decide(image, response=name).curve for name in ("auto", "estimate"))
    np.testing.assert_allclose(auto, images.undo_srgb(CODES), rtol=1e-4)
    assert forced[16] > 1.5 * auto[16]

    # A stage 1 of the user's own may have learnt this very phone. Other agents change nothing.
    model = hdrjax.load()
    for stage, expected in {"histogram": forced, "agents": auto}.items():
        tuned = model.with_params(stage, jax.tree.map(lambda x: x * 1.0001, model.params[stage]))
        np.testing.assert_allclose(hdrjax.decide(image, model=tuned).curve, expected, rtol=0.01)
