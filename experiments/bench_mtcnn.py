"""Time MTCNN beside facenet-pytorch's, which must be installed, and compare their boxes."""

import argparse
from functools import partial
from pathlib import Path

import facenet_pytorch
import numpy as np
from timing import once, print_hardware, print_header, print_row, typical

import hdrjax
from hdrjax.colour.on_host import as_rgb, resized
from hdrjax.faces.renderings import expose
from hdrjax.faces.scores import as_boxes, overlaps

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of HDR images with boxes")
    parser.add_argument("weights", type=Path, help="the folder of MTCNN's weights")
    options = parser.parse_args()
    print_hardware()
    ours = hdrjax.faces.load_detector("mtcnn", options.weights).create()
    theirs = facenet_pytorch.MTCNN(keep_all=True)
    pictures = [expose(hdrjax.read_hdr(i.path)) for i in hdrjax.faces.load_dataset(options.data)]
    closeness, counts = [], np.zeros(2, int)
    for picture in pictures:
        corners, found = theirs.detect(as_rgb(picture).copy())[0], ours(picture).boxes
        corners = as_boxes([] if corners is None else corners)
        corners[:, 2:] -= corners[:, :2]
        closeness += overlaps(corners, found).max(1, initial=0).tolist()
        counts += len(corners), len(found)
    same = np.count_nonzero(np.array(closeness) > 0.99)
    print(f"PyTorch finds {counts[0]} boxes and Flax {counts[1]}; {same} overlap by over 0.99.\n")

    print_header("Pictures", "Flax, ms", "PyTorch, ms", "Ratio")
    large = np.uint8(resized(as_rgb(pictures[0]), 2048, 2048))
    sets = {
        "As they are": pictures,
        "2048 x 2048": [large[..., 0].copy()],
        "The same, RGB": [large],
    }
    for name, chosen in sets.items():
        once(partial(ours, chosen[0]))
        flax = np.mean([typical(partial(ours, picture), 3) for picture in chosen])
        torch = np.mean([typical(partial(theirs.detect, as_rgb(p).copy()), 3) for p in chosen])
        print_row([name, 1e3 * flax, 1e3 * torch, torch / flax])
