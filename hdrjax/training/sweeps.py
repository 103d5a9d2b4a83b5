"""Several runs side by side: the settings in which they differ, and how each validated."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from flax.traverse_util import flatten_dict

from hdrjax.core.errors import InputError
from hdrjax.files.disk import PathLike
from hdrjax.reconstruction import STAGES
from hdrjax.training.log import read_log
from hdrjax.training.run import RECORD, read_record, stored_settings


def find_runs(paths: Iterable[PathLike]) -> dict[str, Path]:
    """Each path is a run, or a folder of runs. Their names leave out the folders that all share."""
    runs: list[Path] = []
    for path in map(Path, paths):
        records = sorted(path.glob(RECORD)) or sorted(path.glob(f"*/{RECORD}"))
        if not records:
            raise InputError(f"{path}: is not a run folder, and holds none")
        runs += [Path(os.path.abspath(record.parent)) for record in records]
    if not runs:
        raise InputError("name at least one run folder")
    shared = os.path.commonpath([run.parent for run in runs])
    return {run.relative_to(shared).as_posix(): run for run in runs}


def validations(run: Path, stage: str) -> list[dict[str, Any]]:
    """The log's records of one stage's validations so far."""
    return [record for record in read_log(run) if record["stage"] == stage and "error" in record]


def _settings(run: Path) -> dict[str, Any]:
    record = read_record(run)
    settings = flatten_dict(stored_settings(run), sep=".")
    # Two functions may have one name, so each is shown as a number that its results give.
    own = {f"own {name}": f"#{sum(each):.4g}" for name, each in record.get("behaviour", {}).items()}
    return {**settings, **record["inputs"], **own, "done": record["done"]}


def _errors(run: Path) -> dict[str, float]:
    errors: dict[str, float] = {}
    for stage in STAGES:
        records = validations(run, stage)
        baseline = records[-1]["baseline"] if records else math.nan
        # Records with another baseline are from before the validation views changed.
        alike = [r["error"] for r in records if math.isclose(r["baseline"], baseline, rel_tol=1e-3)]
        errors |= {f"{stage} error": min(alike, default=math.nan), f"without {stage}": baseline}
    return errors


def tabulate(runs: Mapping[str, Path]) -> list[dict[str, Any]]:
    """A row for each run: its name, the settings that are not the same in all, and its errors."""
    settings = {name: _settings(run) for name, run in runs.items()}
    keys = dict.fromkeys(key for own in settings.values() for key in own)
    differing = [key for key in keys if len({own.get(key) for own in settings.values()}) > 1]
    return [
        {"run": name, **{key: settings[name].get(key, "") for key in differing}, **_errors(run)}
        for name, run in runs.items()
    ]
