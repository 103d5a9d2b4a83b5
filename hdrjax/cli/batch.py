"""Turning files and folders into outputs, for every command that converts images."""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from hdrjax.cli.console import complain, say
from hdrjax.core.errors import InputError
from hdrjax.core.threads import cores
from hdrjax.files.disk import files_under, refuse_existing

MOST_WORKERS = 8


class Job(NamedTuple):
    source: Path
    targets: tuple[Path, ...]
    """The output, then any that go with it."""


class Plan(NamedTuple):
    jobs: list[Job]
    into_folder: bool


def add_arguments(
    parser: argparse.ArgumentParser, *, formats: Sequence[str], out_required: bool = True
) -> None:
    """Add the inputs and outputs. The first of `formats` is the default."""
    parser.add_argument("inputs", metavar="IN", nargs="+", type=Path, help="files or folders")
    parser.add_argument(
        "-o",
        "--out",
        required=out_required,
        help="a file, whose suffix sets the format, or a folder",
    )
    parser.add_argument(
        "--format", choices=formats, help=f"of the files in an output folder (default {formats[0]})"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.set_defaults(default_format=formats[0])


def _sources(inputs: list[Path], out: Path, reads: frozenset[str]) -> dict[Path, Path]:
    """Each input file, with its path below the deepest folder that holds all the inputs."""
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in inputs]
    root, out = os.path.commonpath(folders), out.resolve()
    found: dict[Path, Path] = {}
    for path in inputs:
        files = [path]
        if path.is_dir():
            files = files_under(path, reads)
            if path.resolve() in out.parents:
                files = [file for file in files if out not in file.resolve().parents]
            if not files:
                raise InputError(f"{path}: holds no images ({', '.join(sorted(reads))})")
        found |= {Path(os.path.abspath(file)).relative_to(root): file for file in files}
    return found


def plan(options: argparse.Namespace, *, reads: frozenset[str], writes: Collection[str]) -> Plan:
    """Name the output of each input."""
    out, inputs = Path(options.out), options.inputs
    one_file = len(inputs) == 1 and not inputs[0].is_dir()
    named_as_folder = out.is_dir() or options.out.endswith(("/", os.sep)) or not out.suffix
    if one_file and not named_as_folder:
        if out.suffix.lower() not in writes:
            raise InputError(f"{out}: must end in one of {', '.join(writes)}")
        if options.format and not out.suffix.lower().startswith(f".{options.format}"):
            raise InputError(f"{out}: does not end in .{options.format}, as --format asks")
        return Plan([Job(inputs[0], (out,))], False)
    if out.is_file() or (not named_as_folder and out.suffix.lower() in writes):
        raise InputError(f"{out}: must be a folder; --format sets the type of the files in it")

    suffix = f".{options.format or options.default_format}"
    if suffix in reads and any(path.resolve() == out.resolve() for path in inputs):
        raise InputError(f"{out}: outputs there would be taken for inputs; choose another folder")
    sources = _sources(inputs, out, reads)
    names = {name: name.with_suffix(suffix) for name in sources}
    # Some file systems ignore case. Inputs that would share an output keep their own suffixes.
    for _ in range(2):
        uses = Counter(str(target).casefold() for target in names.values())
        for name, target in names.items():
            if uses[str(target).casefold()] > 1:
                names[name] = name.with_name(name.name + suffix)
    return Plan([Job(sources[name], (out / target,)) for name, target in names.items()], True)


def _identity(path: Path) -> object:
    """The same for every name of one file, links included."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def _pending(work: Plan, *, overwrite: bool) -> list[Job]:
    """The jobs left to do. Nothing starts if any would destroy an input or another's output."""
    inputs, outputs = {_identity(job.source) for job in work.jobs}, set()
    for target in (target for job in work.jobs for target in job.targets):
        if _identity(target) in inputs:
            raise InputError(f"{target}: is an input, and inputs are never replaced")
        if target.resolve() in outputs:
            raise InputError(f"{target}: would be written twice")
        outputs.add(target.resolve())
    if not (overwrite or work.into_folder):
        refuse_existing(work.jobs[0].targets)
    return [job for job in work.jobs if overwrite or not all(map(Path.exists, job.targets))]


def execute(work: Plan, convert: Callable[[Job], str], *, overwrite: bool) -> int:
    """Run `convert` on every job that is left, print what it returns, and give the exit status.

    Threads overlap one file's decoding and encoding with another's computing, over all devices.
    """
    jobs = _pending(work, overwrite=overwrite)
    if kept := len(work.jobs) - len(jobs):
        say(f"kept {kept} outputs that exist; pass --overwrite to replace them")

    import jax
    from tqdm import tqdm

    from hdrjax.core.executor import over_devices

    def attempt(job: Job) -> bool:
        try:
            say(convert(job))
        except InputError as error:
            complain(str(error))
        except (MemoryError, jax.errors.JaxRuntimeError) as error:
            complain(str(InputError(f"{job.source}: {error}")))
        else:
            return True
        return False

    outcomes = over_devices(attempt, jobs, min(cores() + 1, MOST_WORKERS))
    hidden = None if len(jobs) > 1 else True
    failed = list(tqdm(outcomes, total=len(jobs), unit="image", disable=hidden)).count(False)
    if failed and len(jobs) > 1:
        complain(f"{failed} of {len(jobs)} files failed")
    return int(failed > 0)
