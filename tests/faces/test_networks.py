"""YOLOv3 and Faster R-CNN, on tiny networks whose results are known."""

import jax
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from scipy.ndimage import maximum_filter
from scipy.signal import correlate
from scipy.special import expit

import hdrjax
from hdrjax.faces import load_detector, yolo

ANCHORS = "anchors = 10,13, 16,30, 33,23, 30,61, 62,45, 59,119, 116,90, 156,198, 373,326"
CFG = """[net]
width=12
height = 8 # in pixels
[convolutional]
batch_normalize=1\nfilters=4\nsize=3\nstride=2\npad=1\nactivation=leaky
[convolutional]
filters=4\ngroups=4\nsize=3\npad=1\nactivation=relu
[shortcut]
from=-2
[avgpool]
[scale_channels]
from=-2
[maxpool]
size=2\nstride=2
[upsample]
[route]
layers = -1, 0
[convolutional]
filters=6\nactivation=linear
[yolo]
mask=1\nanchors=9,9, 3,5\nclasses=1\nscale_x_y=1.2
"""
RNG = np.random.default_rng(0)
NORM = RNG.uniform(0.5, 1.5, (4, 4))
KERNELS = [RNG.normal(0, 0.3, shape) for shape in ((4, 3, 3, 3), (4, 1, 3, 3), (6, 8, 1, 1))]
BIASES = RNG.normal(0, 0.3, 4), RNG.normal(0, 0.3, 6)
WEIGHTS = np.concatenate([NORM, KERNELS[0], BIASES[0], KERNELS[1], BIASES[1], KERNELS[2]], None)


def darknet_files(folder, cfg=CFG, weights=WEIGHTS, header=(0, 2, 0, 7, 0), encoding="utf-8"):
    (folder / "y.cfg").write_bytes(cfg.encode(encoding))
    (folder / "y.weights").write_bytes(np.int32(header).tobytes() + np.float32(weights).tobytes())
    return folder / "y.weights"


def boxes_by_hand(picture):
    bias, scale, mean, variance = NORM[..., None, None]
    padded = np.pad(np.moveaxis(picture, -1, 0), [(0, 0), (1, 1), (1, 1)])
    x = np.stack([correlate(padded, k, "valid")[0, ::2, ::2] for k in KERNELS[0]])
    x = (x - mean) / np.sqrt(variance + 1e-5) * scale + bias
    first = np.where(x > 0, x, 0.1 * x)
    x = [
        correlate(x, k[0], "same") + b for x, k, b in zip(first, KERNELS[1], BIASES[0], strict=True)
    ]
    x = np.maximum(x, 0) + first
    x = maximum_filter(x * x.mean((1, 2), keepdims=True), (1, 2, 2))[:, 1::2, 1::2]
    x = np.concatenate([np.kron(x, np.ones((2, 2))), first])
    raw = (np.einsum("iyx,oi->yxo", x, KERNELS[2][..., 0, 0]) + BIASES[1]).reshape(-1, 6)
    centres = 2 * (np.array([*np.ndindex(4, 6)])[:, ::-1] + 1.2 * expit(raw[:, :2]) - 0.1)
    sizes = np.exp(raw[:, 2:4]) * [3, 5]
    return np.column_stack([centres - sizes / 2, sizes, expit(raw[:, 4:]).prod(1)])


def test_darknets_layers_and_their_gradient(tmp_path):
    picture, way = np.random.default_rng(1).uniform(size=(2, 8, 12, 3)).astype(np.float32)
    boxes, slopes = jax.jvp(yolo.load_network(darknet_files(tmp_path)).boxes, [picture], [way])
    np.testing.assert_allclose(boxes, boxes_by_hand(picture), rtol=1e-4, atol=1e-4)
    before, after = (boxes_by_hand(picture + step * way.astype(float)) for step in (-1e-6, 1e-6))
    np.testing.assert_allclose(slopes, (after - before) / 2e-6, rtol=1e-3, atol=1e-3)


def test_old_weights_and_a_cfg_from_windows_give_boxes_in_the_pictures_pixels(tmp_path):
    cfg = "# modèle\n" + CFG.replace("\n", "\r\n")
    path = darknet_files(tmp_path, cfg, header=(0, 1, 0, 7), encoding="cp1252")
    found = load_detector("yolov3", path, threshold=0.05).create()(np.full((24, 24), 51, np.uint8))
    fitted = np.pad(np.full((8, 8, 3), 51), [(0, 0), (2, 2), (0, 0)], constant_values=128)
    best = max(boxes_by_hand(fitted / 255), key=lambda box: box[4])
    np.testing.assert_allclose(found.boxes[0], 3 * (best[:4] - [2, 0, 0, 0]), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"weights": WEIGHTS[:-1]}, "fewer weights"),
        ({"weights": [*WEIGHTS, 0]}, "1 more weights"),
        ({"weights": -WEIGHTS}, "is damaged"),
        ({"weights": []}, "not a whole"),
        ({"cfg": CFG.replace("classes=1", "classes=80")}, "classes=1"),
        ({"cfg": CFG.replace("mask=1", "mask=2")}, "each anchor"),
        ({"cfg": CFG.replace("mask=1", "mask=0,1")}, "6 filters for 2 anchors"),
        ({"cfg": CFG.replace("[avgpool]", "[reorg]")}, r"\[reorg\] layer"),
        ({"cfg": CFG.replace("pad=1", "dilation=2")}, "dilation=2"),
        ({"cfg": CFG.replace("from=-2", "from=-9")}, "do not fit"),
        ({"cfg": CFG.replace("leaky", "leeky")}, "did you mean 'leaky'"),
        ({"cfg": "<html>"}, "line 1"),
    ],
)
def test_darknet_files_that_do_not_fit_are_refused(tmp_path, damage, cause):
    with pytest.raises(hdrjax.InputError, match=cause):
        load_detector("yolov3", darknet_files(tmp_path, **damage))


def graph(path, inputs, outputs, hidden=()):
    """Each value is a constant times the input's greatest, so that its scaling is checked."""
    nodes = [helper.make_node("ReduceMax", [next(iter(inputs))], ["white"], keepdims=0)]
    nodes += [helper.make_node("Mul", [f"{name}_", "white"], [name]) for name in outputs]
    values = [numpy_helper.from_array(np.float32(x), f"{name}_") for name, x in outputs.items()]
    shapes = inputs, {name: np.shape(x) for name, x in outputs.items() if name not in hidden}
    ends = [[helper.make_tensor_value_info(k, 1, v) for k, v in end.items()] for end in shapes]
    network, version = helper.make_graph(nodes, "test", *ends, values), helper.make_opsetid("", 13)
    onnx.save(helper.make_model(network, ir_version=8, opset_imports=[version]), path)
    return path


@pytest.mark.parametrize("planar", [True, False])
def test_an_exported_yolov3_takes_the_anchors_beside_it(tmp_path, planar):
    heads = {str(n): np.full((1, n, n, 3, 6), -9.0) for n in (26, 13, 52)}
    heads["13"][0, 6, 3, 0] = [0, 0, 0, np.log(0.5), 9, 9]
    heads["26"][0, 12, 20, 1] = [np.log(3), 0, 0, 0, 9, np.log(4)]
    heads["26"][0, 12, 21, 1] = [-9, 0, 0, 0, 9, np.log(2)]
    heads["52"][0, 20, 5, 2] = [0, 0, 0, 0, 9, -0.1]
    cfg = f"[yolo]\n{ANCHORS}\n"
    if planar:
        heads = {n: np.moveaxis(x.reshape(*x.shape[:3], 18), -1, 1) for n, x in heads.items()}
        cfg = "".join(f"{cfg}mask={mask}\n" for mask in ("6,7,8", "3,4,5", "0,1,2"))
    shape = [1, 3, 416, 416] if planar else [1, 416, 416, 3]
    path = graph(tmp_path / "y.onnx", {"image": shape}, heads)
    with pytest.raises(hdrjax.InputError, match=r"needs y\.cfg beside it"):
        load_detector("yolov3", path)
    path.with_suffix(".cfg").write_text(cfg)
    detector = load_detector("yolov3", path)
    found = detector.create()(np.full((416, 832), 255, np.uint8))
    expected = [[112 - 58, 208 - 22.5 - 104, 116, 45], [332 - 31, 200 - 22.5 - 104, 62, 45]]
    np.testing.assert_allclose(found.boxes, 2 * np.array(expected), atol=0.01)
    np.testing.assert_allclose(found.scores, [1, 0.8], atol=1e-3)
    path.with_suffix(".cfg").write_text(cfg.replace("116", "58"))
    other = load_detector("yolov3", path)
    assert other.create()(np.full((416, 832), 255, np.uint8)).boxes[0, 2] == pytest.approx(116)
    assert other.settings != detector.settings


@pytest.mark.parametrize(("shape", "factors"), [([3, "h", "w"], 1), ([1, 3, 50, 100], [4, 2] * 2)])
def test_torchvisions_faster_rcnn(tmp_path, shape, factors):
    corners = [[10, 20, 30, 45], [11, 20, 30, 45], [50, 5, 60, 15], [70, 5, 80, 15], [0, 0, 5, 5]]
    outputs = {"scores": [0.9, 0.8, 0.7, 0.2, 0.9], "labels": [1, 1, 1, 1, 2], "boxes": corners}
    detector = load_detector("frcnn_vgg16", graph(tmp_path / "f.onnx", {"image": shape}, outputs))
    found = detector.create()(np.full((100, 400, 3), 255, np.uint8))
    np.testing.assert_allclose(
        found.boxes, np.multiply([[10, 20, 20, 25], [50, 5, 10, 10]], factors)
    )


@pytest.mark.parametrize("hidden", [(), ["rois"]])
def test_py_faster_rcnn(tmp_path, hidden):
    outputs = {
        "rois": [[0, 100, 200, 199, 249], [0, 0, 0, 9, 9]],
        "bbox_pred": [[9, 9, 9, 9, 0.1, -0.2, np.log(2), 0], [0] * 8],
        "cls_prob": [[0.2, 0.8], [0.9, 0.1]],
    }
    outputs = {
        name: np.divide(x, 255 - 102.9801) for name, x in outputs.items()
    }  # less blue's mean
    inputs = {"data": [1, 3, "h", "w"], "im_info": [1, 3]}
    detector = load_detector("frcnn_alexnet", graph(tmp_path / "f.onnx", inputs, outputs, hidden))
    found = detector.create()(np.full((300, 400, 3), [0, 0, 255], np.uint8))
    np.testing.assert_allclose(found.boxes, [[30, 95, 100, 25]], atol=1e-3)
    np.testing.assert_allclose(found.scores, [0.8], rtol=1e-5)


def test_graphs_of_other_kinds_are_refused(tmp_path):
    image, caffe = {"data": [1, 3, 32, 32]}, {"bbox_pred": [[0] * 8], "cls_prob": [[0, 1]]}
    (tmp_path / "g.cfg").write_text(f"[yolo]\n{ANCHORS}")
    for name, inputs, outputs, cause in (
        ("yolov3", image, {"out": np.zeros((1, 255, 1, 1))}, "not a raw YOLOv3 head"),
        ("frcnn_vgg16", image, caffe, "must return boxes"),
        ("frcnn_vgg16", image | {"im_info": [3]}, caffe, "as the output rois"),
        ("frcnn_vgg16", image | {"im_info": [3]}, caffe | {"rois": np.ones((2, 5))}, "two classes"),
        ("frcnn_vgg16", image | {"mask": [3]}, caffe, "an image alone"),
    ):
        with pytest.raises(hdrjax.InputError, match=cause):
            load_detector(name, graph(tmp_path / "g.onnx", inputs, outputs))


def test_a_trained_yolov3_finds_portraits(reference):
    detect = load_detector("yolov3", reference / "faces/yoloface/yoloface.weights").create()
    for image in hdrjax.faces.load_dataset(reference / "faces/portraits", suffixes={".jpg"})[:90:9]:
        assert hdrjax.faces.count(detect(hdrjax.read_photo(image.path)), image.faces)[0] == 1
