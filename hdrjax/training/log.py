"""What a run reports: lines on standard error, JSON lines, and TensorBoard events."""

import importlib.util
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from hdrjax.files.disk import blaming, read_text, write_text
from hdrjax.reconstruction import Model
from hdrjax.reports.sheets import exposure_strip
from hdrjax.training import devices

LOG = "log.jsonl"


def read_log(folder: Path) -> list[dict[str, Any]]:
    """The records of a run so far. A kill or a full disk may have cut the last one short."""
    path = folder / LOG
    lines = [line for line in read_text(path).splitlines() if line.strip()] if path.exists() else []
    whole = lines if lines and lines[-1].rstrip().endswith("}") else lines[:-1]
    with blaming(path, json.JSONDecodeError):
        return [json.loads(line) for line in whole]


class Log:
    """Only the leading process reports; in the others, every method does nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / LOG
        self._events: Any = None
        self.sample: np.ndarray | None = None
        """A validation photo whose reconstruction TensorBoard shows."""

    def say(self, message: str) -> None:
        if devices.is_leader():
            tqdm.write(message, sys.stderr)

    def begin(self, stage: str, step: int, steps: int) -> None:
        """Start or resume a stage, dropping the records of steps that will be done again."""
        self.say(f"{stage}: {steps} steps" + (f", resuming after {step}" if step else ""))
        if not devices.is_leader():
            return
        records = read_log(self._folder)
        kept = (r for r in records if r["stage"] != stage or (step and r["step"] <= step))
        write_text(self._path, "".join(json.dumps(record) + "\n" for record in kept))
        self.close()
        if importlib.util.find_spec("tensorboardX"):
            from tensorboardX import SummaryWriter

            self._events = SummaryWriter(str(self._folder / "events" / stage), purge_step=step + 1)

    def record(self, stage: str, step: int, **values: float) -> None:
        if not devices.is_leader():
            return
        record = {"stage": stage, "step": step, "time": round(time.time(), 1), **values}
        with blaming(self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        for name, value in values.items() if self._events else ():
            self._events.add_scalar(f"{stage}/{name}", value, step)

    def validated(
        self, stage: str, step: int, model: Model, *, error: float, baseline: float
    ) -> None:
        self.say(
            f"{stage} step {step}: validation error {error:.4g}; {baseline:.4g} without this stage"
        )
        self.record(stage, step, error=error, baseline=baseline)
        if self._events and self.sample is not None:
            photo: Any = self.sample
            strip = exposure_strip(photo, np.asarray(model.reconstruct(photo).hdr))
            self._events.add_image(f"{stage}/sample", strip, step, dataformats="HWC")
            self._events.flush()

    def close(self) -> None:
        if self._events:
            self._events.close()
