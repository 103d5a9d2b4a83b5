import importlib.util
import sys
from pathlib import Path

import cv2
import dlib
import joblib
import numpy as np
import pytest

import hdrjax
from hdrjax.colour.on_host import to_8_bits
from hdrjax.faces import count, load_detector, mtcnn
from hdrjax.faces.renderings import expose

MTCNN = Path(importlib.util.find_spec("mtcnn").origin).parent / "assets/weights"


def test_a_detector_that_is_not_available_says_why(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    (tmp_path / "own").mkdir()
    joblib.dump([], tmp_path / "own/pnet.lz4")
    for arguments, cause in {
        ("mtcnn", tmp_path / "own"): "pnet.lz4 is a pickle",
        ("mmod",): "mmod: needs dlib; install",
        ("yolov3",): "pass yolov3=FILE.weights",
        ("yunet", tmp_path / "gone.onnx"): "gone.onnx: No such file",
        ("mtcnn", tmp_path): "has no pnet",
        ("vj_alt", tmp_path): "takes no weights",
        ("vj_alttree",): "did you mean 'vj_alt_tree'",
    }.items():
        with pytest.raises(hdrjax.InputError, match=cause):
            load_detector(*arguments)


def drawn_face():
    y, x = np.mgrid[-100:100, -100:100]

    def blob(left, top, wide, tall):
        return np.exp(-((((x - left) / wide) ** 2 + ((y - top) / tall) ** 2) ** 2))

    face = 50 + 150 * blob(0, 0, 48, 64) - 90 * blob(0, 32, 17, 4) - 50 * blob(0, 15, 9, 3)
    for side in (-19, 19):
        face -= (
            120 * blob(side, -12, 9, 5) + 70 * blob(side, -23, 13, 3) + 30 * blob(side, -14, 17, 12)
        )
    return face.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("name", ["vj_alt", "vj_default", "mmod", "mtcnn"])
def test_a_drawn_face_is_found_and_nothing_in_a_blank(name, tmp_path):
    for path in MTCNN.glob("*.lz4"):
        np.savez(tmp_path / path.stem, *mtcnn._read(MTCNN, path.stem))
    detector = load_detector(name, tmp_path if name == "mtcnn" else None)
    detect = detector.create()
    found = detect(drawn_face())
    assert found.scores.min() >= detector.threshold
    assert count(found, [[52, 50, 96, 110]], overlap=0.4).tolist() == [1, 0, 0, 0]
    assert [len(detect(np.zeros(shape, np.uint8)).boxes) for shape in ((1, 1), (70, 9))] == [0, 0]


def test_keeping_doubtful_boxes_changes_none_of_a_librarys_own():
    fading = np.hstack([drawn_face()[::2, ::2]] * 4) + np.random.default_rng(0).normal(
        0, np.repeat([0, 30, 45, 60], 100), (100, 400)
    )
    picture = fading.clip(0, 255).astype(np.uint8)
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    counts = set()
    for neighbours in (1, 3, 8):
        found = load_detector("vj_default", threshold=neighbours).create()(picture).boxes.tolist()
        assert sorted(found) == sorted(
            map(list, cascade.detectMultiScale(picture, 1.1, neighbours))
        )
        counts.add(len(found))
    assert len(counts) > 1
    detect, picture = load_detector("mmod").create(), cv2.resize(picture, None, fx=2, fy=2)
    assert detect(picture).scores.tolist() == dlib.get_frontal_face_detector().run(picture)[1]
    assert len(detect.unfiltered(picture).boxes) > len(detect(picture).boxes) > 0


@pytest.mark.parametrize("name", ["vj_alt", "vj_alt_tree", "vj_default", "mmod", "yunet"])
def test_a_portrait(reference, name):
    detect = load_detector(
        name, reference / "faces/yunet.onnx" if name == "yunet" else None
    ).create()
    found = detect(hdrjax.read_photo(reference / "faces/portraits/london_001.jpg"))
    assert count(found, [[171, 140, 175, 237]])[0] == 1


def test_mtcnn_gives_the_boxes_of_facenet_pytorch(reference):
    detect = load_detector("mtcnn", MTCNN).create()
    for name, boxes in {
        "london_001": ([168.16, 139.87, 173.88, 234.58], [174.58, 147.43, 163.93, 224.33]),
        "london_017": ([175.01, 129.8, 162.32, 224.4], [173.16, 141.34, 152.6, 206.93]),
        "london_062": ([163.65, 151.19, 176.94, 239.5], [166.29, 151.5, 171.78, 232.09]),
    }.items():
        photo = hdrjax.read_photo(reference / f"faces/portraits/{name}.jpg")
        for picture, box in zip((photo, photo[:451, :, 1]), boxes, strict=True):
            np.testing.assert_allclose(detect(picture).boxes, [box], atol=0.02)


def test_the_learned_operator_shows_a_face_of_a_few_electrons_that_an_exposure_loses():
    light = np.pad(drawn_face() / 40, [(0, 0), (0, 400)], constant_values=20_000)
    scene = np.random.default_rng(0).poisson(light).astype(np.float32)
    detect = load_detector("mtcnn", MTCNN).create()
    learned = to_8_bits(np.asarray(hdrjax.tone_map(scene, "for_detection")))
    assert [len(detect(picture).boxes) for picture in (expose(scene), learned)] == [0, 1]
