"""The `hdrjax` command. Each subcommand has a module, which imports JAX only when it runs."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from hdrjax import InputError, __version__
from hdrjax.cli import (
    cache,
    data,
    evaluate,
    export,
    faces,
    merge,
    reconstruct,
    sweep,
    tonemap,
    train,
)
from hdrjax.cli.console import complain

COMMANDS = (reconstruct, tonemap, evaluate, merge, data, train, sweep, export, faces)
USAGE_ERROR, INTERRUPTED = 2, 130
"""The exit statuses that argparse and shells use."""
_RUNS_ONLY_OUR_CODE = (reconstruct.run, tonemap.run, evaluate.run)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    if not cache.deals_with(str(message)):
        complain(f"warning: {message}")


@contextmanager
def _as_the_whole_process(options: argparse.Namespace) -> Iterator[None]:
    """Start and stop quickly, by means that a program which calls `main` might not want.

    Importing JAX makes many objects and no garbage. Python would search them several times as
    they are made, and again at its exit.
    """
    if options.run in _RUNS_ONLY_OUR_CODE:
        os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")  # smaller programs
        gc.disable()
        cache.keep_programs()
        gc.freeze()
        gc.enable()
    yield
    gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the process's own, and return its exit status."""
    parser = argparse.ArgumentParser(prog="hdrjax", description="HDR images from ordinary photos.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.configure(command)
    if not (sys.argv[1:] if arguments is None else arguments):
        parser.print_help(sys.stderr)
        return USAGE_ERROR
    options = parser.parse_args(arguments)

    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        cache.enable()
        try:
            with _as_the_whole_process(options) if arguments is None else nullcontext():
                return int(options.run(options))
        except (InputError, OSError) as error:
            complain(str(error))
            return 1
        except KeyboardInterrupt:
            print(file=sys.stderr)
            return INTERRUPTED
