"""Train a model. The same command again resumes the run."""

import argparse
from pathlib import Path

from hdrjax.core.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config",
        metavar="CONFIG",
        help="a TOML file, or a preset: default, finetune, panorama, paper, paper_narrow or quick",
    )
    parser.add_argument(
        "--data",
        type=Path,
        required=True,
        help="a folder of HDR files, or of pairs in ldr/ and hdr/",
    )
    parser.add_argument("-o", "--out", type=Path, required=True, help="a folder for the run")
    parser.add_argument(
        "--init",
        metavar="MODEL",
        help="start from these weights: a shipped model's name, a run or a file",
    )
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="change settings, as in agents.batch=16",
    )
    hosts = parser.add_argument_group("several hosts")
    hosts.add_argument(
        "--distributed",
        action="store_true",
        help="find the other hosts through Slurm, MPI or a TPU",
    )
    hosts.add_argument(
        "--coordinator", metavar="HOST:PORT", help="without those, the address of process 0"
    )
    hosts.add_argument("--processes", type=int, metavar="N", help="how many processes there are")
    hosts.add_argument("--process-id", type=int, metavar="I", help="which of them this is, from 0")


def run(options: argparse.Namespace) -> int:
    from hdrjax.training.config_files import read_config

    config = read_config(options.config, options.set)
    by_hand = (options.coordinator, options.processes, options.process_id)
    if by_hand.count(None) in (1, 2):
        raise InputError("--coordinator, --processes and --process-id go together")

    from hdrjax import api
    from hdrjax.training import devices

    if options.distributed or options.coordinator:
        devices.join_hosts(*by_hand)
    api.train(config, options.data, options.out, init=options.init)
    return 0
