"""The paper's Tables 2 and 3, and the likes of its Figures 2 to 7, from HDR-Eye or any pairs."""

import argparse
from pathlib import Path

import paper_figures
from timing import print_header, print_row

import hdrjax
from hdrjax.data.layouts import find_items, read_pair
from hdrjax.evaluation import Evaluation
from hdrjax.evaluation.methods import NOTHING
from hdrjax.training.identity import weights_digest
from hdrjax.training.weights import preset_of

METRICS = ("tone_mapped_psnr", "tone_mapped_ssim", "hdrvdp2_mos", "pu21_psnr")
PUBLISHED = {
    NOTHING: ("14.218", "0.560", ""),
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
TABLES = {"Table 2": (NOTHING, "stage 1", "stage 2"), "Table 3": (*PEERS, "stage 2")}
SHOWN = 3
"""How many pairs Figures 6 and 7 show."""


def print_tables(result: Evaluation, named: str) -> None:
    columns = ("PSNR", "SSIM", "Q_MOS", "PU21-PSNR")
    for title, names in TABLES.items():
        print(f"{title}. {named}. {result.protocol.describe()}\n")
        print_header("Method", "Images", *columns, "Published PSNR", *columns[1:3])
        for name in names:
            cells = ["0", *[""] * len(METRICS)]
            if name in result.means:
                scores = [result.means[name][metric] for metric in METRICS]
                cells = [str(scores[0].images), *(f"{score.mean:.3f}" for score in scores)]
            print_row([name, *cells, *PUBLISHED[name]])
        print()
    print_header("Gain, and its 95% interval", *columns)
    for name, before in (("stage 1", NOTHING), ("stage 2", "stage 1")):
        gains = (result.differences[name][before][metric] for metric in METRICS)
        print_row([name, *(f"{g.mean:+.3f} ({g.low:+.3f} to {g.high:+.3f})" for g in gains)])


def main(options: argparse.Namespace) -> None:
    model, data = hdrjax.load(options.model), options.data
    named = (
        f"Model: {options.model} ({preset_of(model)} preset, weights {weights_digest(model)}), "
        f"hdrjax {hdrjax.__version__}"
    )
    if options.figures:
        if preset_of(model) != "paper" or "histogram" not in model.params:
            raise SystemExit("the figures show the steps of a paper model that has a stage 1")
        items = find_items(data)
        pairs = map(read_pair, items[:: max(len(items) // SHOWN, 1)][:SHOWN])
        shown = [(photo, truth.pixels) for photo, truth in pairs]
        paper_figures.draw(model, shown, options.operator, named, options.figures)
    result = hdrjax.evaluate(
        data,
        models={"stage 1": model.without_agents(), "stage 2": model},
        predictions={peer: name for peer, name in PEERS.items() if any(data.glob(f"*/{name}.hdr"))},
        metrics=METRICS,
        alignment=options.align,
        operator=options.operator,
    )
    print_tables(result, named)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="paper_narrow", help="a run or a weights file")
    parser.add_argument("--figures", type=Path, metavar="DIR", help="write the figures here")
    parser.add_argument("--operator", default="reinhard")
    parser.add_argument("--align", default="gain")
    main(parser.parse_args())
