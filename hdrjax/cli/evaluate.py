"""Score models, or other methods' outputs, against reference HDR images."""

import argparse
from pathlib import Path

from hdrjax.cli.console import complain, say
from hdrjax.core.errors import InputError
from hdrjax.files.disk import refuse_existing

SHIPPED = "default"


def configure(parser: argparse.ArgumentParser) -> None:
    def several(name: str, metavar: str, description: str) -> None:
        parser.add_argument(name, action="extend", nargs="+", metavar=metavar, help=description)

    parser.add_argument(
        "data", metavar="DATA", type=Path, help="ldr/ and hdr/, HDR-Eye, HDR-Real or SI-HDR"
    )
    parser.add_argument(
        "-o", "--out", type=Path, help="a folder for CSV files, tables and a report"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result there")
    several(
        "--model", "RUN", f"run folders or weights files; '{SHIPPED}' is scored if nothing else is"
    )
    several("--predictions", "DIR", "other methods' folders, or the names of those that DATA holds")
    several(
        "--metrics",
        "NAME",
        "'all', or names (default: pu21_psnr pu21_ssim highlight_error hdrvdp3)",
    )
    parser.add_argument(
        "--align", default="gain", help="gain (default), percentiles, response or none"
    )
    units = parser.add_mutually_exclusive_group()
    units.add_argument(
        "--peak", type=float, metavar="NITS", help="scale each reference to this peak"
    )
    units.add_argument(
        "--nits", type=float, help="the references are absolute: the cd/m² of a value of 1"
    )
    parser.add_argument(
        "--ppd", type=float, default=30.0, help="pixels a degree, for HDR-VDP (default 30)"
    )
    parser.add_argument(
        "--operator", default="reinhard", help="the tone mapper of the tone-mapped metrics"
    )


def run(options: argparse.Namespace) -> int:
    from hdrjax import api
    from hdrjax.evaluation import methods, report
    from hdrjax.evaluation.protocol import METRICS, Protocol

    names = METRICS if options.metrics == ["all"] else options.metrics or Protocol.metrics
    protocol = Protocol(
        tuple(dict.fromkeys(names)),
        options.align,
        options.peak,
        options.nits,
        options.ppd,
        options.operator,
    )
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        if not options.overwrite:
            refuse_existing(options.out / name for name in report.FILES)

    chosen = {}
    for model in options.model or ([] if options.predictions else [SHIPPED]):
        shipped = model == SHIPPED and not Path(model).exists()
        chosen["hdrjax" if shipped else model] = methods.from_model(
            api.load(None if shipped else model)
        )
    for name in options.predictions or []:
        if name in chosen or name == methods.NOTHING:
            raise InputError(f"{name}: names two methods; write the folder as ./{name}")
        is_folder = Path(name).is_dir()
        chosen[name] = (
            methods.from_folder(Path(name), options.data)
            if is_folder
            else methods.bundled(name, options.data)
        )

    table, rows = report.evaluate(options.data, chosen, protocol, options.out)
    say(table.rstrip())
    problems = [row for row in rows if row.problem]
    for row in problems:
        complain(f"{row.method}, {row.image}: {row.problem}")
    return int(bool(problems))
