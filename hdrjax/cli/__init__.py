"""The `hdrjax` command. Each subcommand has a module, which imports JAX only when it runs."""

import argparse
import sys
import warnings
from collections.abc import Sequence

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

COMMANDS = (reconstruct, tonemap, evaluate, faces, train, sweep, export, data, merge)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    if not cache.deals_with(str(message)):
        complain(f"warning: {message}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = argparse.ArgumentParser(prog="hdrjax", description="HDR images from ordinary photos.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.configure(command)
    options = parser.parse_args(arguments)

    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        cache.enable()
        try:
            return int(options.run(options))
        except (InputError, OSError) as error:
            complain(str(error))
            return 1
        except KeyboardInterrupt:
            print(file=sys.stderr)
            return 130
