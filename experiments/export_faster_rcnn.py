"""Export a torchvision Faster R-CNN of two classes to ONNX, for `--detectors frcnn_vgg16=FILE`.

It needs torch, torchvision and onnx, and not hdrjax.
"""

import argparse

import torch
import torchvision
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator

CHANNELS = {"alexnet": 256, "vgg16": 512}
"""The paper's two backbones, and the depth of their last convolution."""


def build(backbone: str, **options: object) -> FasterRCNN:
    """One map of features, before the last pooling, with the nine anchors of Ren et al."""
    features = torchvision.models.get_model(backbone).features[:-1]
    features.out_channels = CHANNELS[backbone]
    anchors = AnchorGenerator(((128, 256, 512),), ((0.5, 1, 2),))
    pool = torchvision.ops.MultiScaleRoIAlign(["0"], 7, 2)
    return FasterRCNN(features, 2, rpn_anchor_generator=anchors, box_roi_pool=pool, **options)


def export(model: FasterRCNN, path: str) -> None:
    """Any of torchvision's Faster R-CNNs can go through this, whatever its backbone."""
    torch.onnx.export(
        model.eval(),
        ([torch.rand(3, 240, 320)],),
        path,
        input_names=["image"],
        output_names=["boxes", "labels", "scores"],
        dynamic_axes={"image": [1, 2], "boxes": [0], "labels": [0], "scores": [0]},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbone", choices=CHANNELS)
    parser.add_argument("weights", help="the state dict of the model that `build` makes, trained")
    parser.add_argument("out", help="the .onnx file to write")
    options = parser.parse_args()
    network = build(options.backbone)
    network.load_state_dict(torch.load(options.weights, "cpu"))
    export(network, options.out)
