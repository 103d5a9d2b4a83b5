"""What the `finetune` preset gains on 32 pairs from a camera unlike the median one."""

import argparse
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

import hdrjax
from hdrjax.data.camera import respond
from hdrjax.data.layouts import find_items

CONTRAST, KNEE = 0.8, 1.0
"""Far flatter than the median camera, which has 1 and 0.15."""


def write_pairs(panoramas: Path, count: int, out: Path) -> Path:
    for index, item in enumerate(find_items(panoramas)[:count]):
        _, scene = hdrjax.photograph(jax.random.key(index), hdrjax.read_hdr(item.hdr))
        codes = np.round(255 * np.asarray(respond(scene, CONTRAST, KNEE))).astype(np.uint8)
        hdrjax.write_photo(out / f"ldr/{index}.png", codes)
        hdrjax.write_hdr(out / f"hdr/{index}.exr", scene)
    return out


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of `hdrjax data`")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        pairs = write_pairs(data / "train", 32, Path(scratch, "pairs"))
        unseen = write_pairs(data / "val", 17, Path(scratch, "unseen"))
        start = time.process_time()
        tuned = hdrjax.train("finetune", pairs, Path(scratch, "run"))
        print(f"Training took {time.process_time() - start:.0f} s of CPU.\n")
        shipped = hdrjax.load()
        stage_1 = shipped.with_params("histogram", tuned.params["histogram"])
        models = {"shipped": shipped, "fine-tuned": tuned, "only stage 1 fine-tuned": stage_1}
        print(hdrjax.evaluate(unseen, models=models, metrics=("pu21_psnr", "highlight_error")))
