"""Turning files and folders into outputs, for every command that converts images."""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hdrjax.cli.console import complain, say
from hdrjax.cli.records import Records, settings_of
from hdrjax.core.errors import InputError, first_few
from hdrjax.core.shards import Shard, share_of
from hdrjax.core.threads import MOST_THREADS, Room, cores
from hdrjax.files.disk import clear_drafts, files_under, real, refuse_existing

MEMORY = 55 * 10**8
"""The bytes for all images that are being worked on, so that a command stays within 6 GB."""
_SHORT_SUFFIXES = {".jpeg": ".jpg", ".tiff": ".tif"}


class Job(NamedTuple):
    source: Path
    targets: tuple[Path, ...]
    """The output, then any that go with it."""


class Plan(NamedTuple):
    jobs: list[Job]
    folder: Path | None = None
    """That of the outputs, unless one file was named."""
    passed_over: Sequence[Path] = ()


def _shard(text: str) -> Shard:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise argparse.ArgumentTypeError(f"must be an index and a count, such as 0/8, not {text!r}")
    return int(index), int(count)


def add_shard(parser: argparse.ArgumentParser, then: str = "all may share one folder") -> None:
    description = f"for a job array: do share I of N, from 0; {then}"
    parser.add_argument("--shard", type=_shard, metavar="I/N", help=description)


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
    parser.add_argument(
        "--keep-location", action="store_true", help="keep the GPS position in the metadata"
    )
    add_shard(parser)
    parser.set_defaults(default_format=formats[0])


def _sources(
    inputs: list[Path], out: Path, reads: frozenset[str], is_input: Callable[[Path], bool]
) -> tuple[dict[Path, Path], list[Path]]:
    """Each input file by its path below the deepest folder that holds them all, and the others."""
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in inputs]
    root, out = os.path.commonpath(folders), real(out)
    found: dict[Path, Path] = {}
    others: list[Path] = []
    for path in inputs:
        files = [path]
        if path.is_dir():
            every = files_under(path)
            if real(path) in out.parents:
                every = [file for file in every if out not in real(file).parents]
            files = [file for file in every if is_input(file)]
            if not files:
                raise InputError(f"{path}: holds no images to read ({', '.join(sorted(reads))})")
            others += set(every) - set(files)
        found |= {Path(os.path.abspath(file)).relative_to(root): file for file in files}
    return found, others


def names_a_folder(options: argparse.Namespace) -> bool:
    """Whether the output is a folder, ends in a slash, or has no suffix."""
    out = Path(options.out)
    return out.is_dir() or options.out.endswith(("/", os.sep)) or not out.suffix


def plan_one(options: argparse.Namespace, writes: Collection[str]) -> Plan:
    """The plan for one input, and an output that is named in full."""
    out = Path(options.out)
    if (suffix := out.suffix.lower()) not in writes:
        raise InputError(f"{out}: must end in one of {', '.join(writes)}")
    if options.format and f".{options.format}" != _SHORT_SUFFIXES.get(suffix, suffix):
        raise InputError(f"{out}: does not end in .{options.format}, as --format asks")
    return Plan([Job(options.inputs[0], (out,))])


def plan(
    options: argparse.Namespace,
    *,
    reads: frozenset[str],
    writes: Collection[str],
    is_input: Callable[[Path], bool],
) -> Plan:
    """Name the output of each input. A folder's inputs usually have one of the suffixes `reads`."""
    out, inputs = Path(options.out), options.inputs
    one_file = len(inputs) == 1 and not inputs[0].is_dir()
    named_as_folder = names_a_folder(options)
    if one_file and not named_as_folder:
        return plan_one(options, writes)
    if out.is_file() or (not named_as_folder and out.suffix.lower() in writes):
        raise InputError(f"{out}: must be a folder; --format sets the type of the files in it")

    suffix = f".{options.format or options.default_format}"
    if suffix in reads and any(real(path) == real(out) for path in inputs):
        raise InputError(f"{out}: outputs there would be taken for inputs; choose another folder")
    sources, others = _sources(inputs, out, reads, is_input)
    names = {name: name.with_suffix(suffix) for name in sources}
    # Inputs that would share an output, even just where case is ignored, keep their own suffixes.
    # A second round finds the clashes that this makes, as of a.jpg with a.jpg.png.
    for _ in range(2):
        uses = Counter(str(target).casefold() for target in names.values())
        for name, target in names.items():
            if uses[str(target).casefold()] > 1:
                names[name] = name.with_name(name.name + suffix)
    return Plan(
        [Job(sources[name], (out / target,)) for name, target in names.items()], out, others
    )


def _identity(path: Path) -> object:
    """The same for every name of one file, links included."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else real(path)


def _check_targets(work: Plan) -> set[Path]:
    """All outputs. Nothing starts if any would destroy an input or another output."""
    inputs, outputs = {_identity(job.source) for job in work.jobs}, set()
    for target in (target for job in work.jobs for target in job.targets):
        if _identity(target) in inputs:
            raise InputError(f"{target}: is an input, and inputs are never replaced")
        if real(target) in outputs:
            raise InputError(f"{target}: would be written twice")
        outputs.add(real(target))
    return outputs


def within_memory(convert: Callable[[Job], str], pixel_bytes: int) -> Callable[[Job], str]:
    """`convert`, which first waits until there is room for so many bytes for each pixel."""
    from hdrjax.files.formats import observing_sizes

    room = Room(MEMORY // pixel_bytes)

    def in_its_turn(job: Job) -> str:
        with room.entered() as tell_size, observing_sizes(tell_size):
            return convert(job)

    return in_its_turn


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def execute(
    work: Plan,
    convert: Callable[[Job], str],
    options: argparse.Namespace,
    *,
    model: bytes = b"",
    one_by_one: bool = False,
) -> int:
    """Run `convert` on every job that is left, print what it returns, and give the exit status.

    Threads overlap one file's decoding and encoding with another's computing, over all devices.
    """
    import jax
    from tqdm import tqdm

    from hdrjax.core.devices import over_devices

    jobs, outputs = share_of(work.jobs, options.shard), _check_targets(work)
    if not (options.overwrite or work.folder):
        refuse_existing(target for job in jobs for target in job.targets)
    if not options.shard:  # a cluster's file system may not show that another node holds a draft
        for folder in {output.parent for output in outputs}:
            clear_drafts(folder)
    if others := [path for path in work.passed_over if real(path) not in outputs]:
        kinds = Counter(path.suffix.lower() or "no suffix" for path in others).most_common()
        listed = first_few([f"{count} {suffix}" for suffix, count in kinds])
        say(f"passed over {_counted(len(others), 'other file')}: {listed}")
    records = work.folder and Records(work.folder, settings_of(options, model), options.shard)

    def attempt(job: Job) -> str:
        try:
            make = partial(convert, job)
            report = records.ensure(*job, make, overwrite=options.overwrite) if records else make()
        except InputError as error:
            complain(str(error))
        except (MemoryError, jax.errors.JaxRuntimeError) as error:
            complain(str(InputError(f"{job.source}: {error}")))
        else:
            if report:
                say(report)
            return "done" if report else "kept"
        return "failed"

    workers = min(cores() + 1, MOST_THREADS)  # one may be waiting for the disk
    outcomes = map(attempt, jobs) if one_by_one else over_devices(attempt, jobs, workers)
    hidden = None if len(jobs) > 1 and not one_by_one else True
    counts = Counter(tqdm(outcomes, total=len(jobs), unit="image", disable=hidden))
    if counts["kept"]:
        say(f"kept {_counted(counts['kept'], 'output')} made from the same inputs and settings")
    if counts["failed"] and len(jobs) > 1:
        complain(f"{counts['failed']} of {len(jobs)} files failed")
    return int(counts["failed"] > 0)
