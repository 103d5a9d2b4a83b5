"""The paper's Tables 2 and 3 from an HDR-Eye folder, or any pairs, beside its published figures."""

import argparse
from pathlib import Path

from timing import print_header, print_row

import hdrjax
from hdrjax.evaluation import methods

PUBLISHED = {
    methods.NOTHING: ("14.218", "0.560", ""),
    "stage 1": ("19.314", "0.711", "61.29"),
    "stage 2": ("19.587", "0.724", "61.54"),
    "HDRCNN": ("17.782", "0.683", ""),
    "DrTMO": ("18.515", "0.731", ""),
    "ExpandNet": ("20.387", "0.729", ""),
    "SingleHDR": ("21.895", "0.774", ""),
}
"""PSNR, SSIM and Q_MOS on HDR-Eye. The paper does not name its tone mapper or its scaling."""
PEERS = {"HDRCNN": "hdrcnn", "DrTMO": "drtmo", "ExpandNet": "expand", "SingleHDR": "ours"}
"""The names of their results in HDR-Eye's folders."""
TABLES = {"Table 2": (methods.NOTHING, "stage 1", "stage 2"), "Table 3": (*PEERS, "stage 2")}


def main(data: Path, weights: Path | None, alignment: str, operator: str) -> None:
    model = hdrjax.load(weights)
    result = hdrjax.evaluate(
        data,
        models={"stage 1": model.without_agents(), "stage 2": model},
        predictions={peer: name for peer, name in PEERS.items() if any(data.glob(f"*/{name}.hdr"))},
        metrics=("tone_mapped_psnr", "tone_mapped_ssim", "hdrvdp2_mos"),
        alignment=alignment,
        operator=operator,
    )
    for title, names in TABLES.items():
        print(f"{title}. {result.protocol.describe()} hdrjax {hdrjax.__version__}.\n")
        print_header("Method", "Images", "PSNR", "SSIM", "Q_MOS", "Published PSNR", "SSIM", "Q_MOS")
        for name in names:
            cells = ["0", "", "", ""]
            if name in result.means:
                scores = list(result.means[name].values())
                cells = [str(scores[0].images), *(f"{score.mean:.3f}" for score in scores)]
            print_row([name, *cells, *PUBLISHED[name]])
        print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="a run or weights file; else the shipped model")
    parser.add_argument("--operator", default="reinhard")
    parser.add_argument("--align", default="gain")
    options = parser.parse_args()
    main(options.data, options.model, options.align, options.operator)
