"""Compare training runs in a table of their settings and scores."""

import argparse
import math
from pathlib import Path

from hdrjax.cli.console import say
from hdrjax.core.errors import InputError

CAPTION = "Each stage's lowest validation error, and the error with that stage left out."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", help="run folders, or a folder of them")
    parser.add_argument("--data", type=Path, help="pairs to score each run's best weights on")
    parser.add_argument("--metrics", nargs="+", metavar="NAME", help="as for `hdrjax evaluate`")
    parser.add_argument("-o", "--out", type=Path, help="also write the table as *.csv")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.5g}"
    return str(list(value) if isinstance(value, tuple) else value)


def run(options: argparse.Namespace) -> int:
    import hdrjax
    from hdrjax.files.disk import refuse_existing
    from hdrjax.files.formats import suffix_among
    from hdrjax.reports import tables
    from hdrjax.training import sweeps
    from hdrjax.training.weights import BEST

    if options.metrics and not options.data:
        raise InputError("--metrics needs --data, the pairs to score the runs on")
    if options.out:
        suffix_among(options.out, (".csv",))
        refuse_existing([] if options.overwrite else [options.out])
    runs = sweeps.find_runs(options.runs)
    rows = sweeps.tabulate(runs)
    if options.data:
        models = {name: folder for name, folder in runs.items() if (folder / BEST).exists()}
        means = hdrjax.evaluate(options.data, models=models, metrics=options.metrics).means
        for row in rows:
            own = means.get(row["run"], {})
            row |= {m: own[m].mean if m in own else "" for m in next(iter(means.values()))}
    cells = [[_cell(value) for value in row.values()] for row in rows]
    say(tables.markdown([list(rows[0]), *cells], CAPTION))
    if options.out:
        tables.write_spreadsheet(options.out, rows)
    return 0
