"""The latest state of a stage's training, kept by orbax."""

from pathlib import Path
from typing import Any, NamedTuple

import orbax.checkpoint as ocp

from hdrjax.files.disk import blaming, decoding


class Checkpoint(NamedTuple):
    step: int
    state: Any
    best_error: float | None


class Checkpoints:
    """A save counts only once it is whole, and only then is the one before it removed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        with blaming(folder):
            self._manager = ocp.CheckpointManager(self._folder, options=options)

    @property
    def step(self) -> int:
        """How many steps the latest save has done."""
        return int(self._manager.latest_step() or 0)

    def save(self, checkpoint: Checkpoint) -> None:
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(checkpoint.state),
            progress=ocp.args.JsonSave({"best_error": checkpoint.best_error}),
        )
        with blaming(self._folder, ValueError):  # as which TensorStore reports a full disk
            self._manager.save(checkpoint.step, args=items, force=True)

    def restore(self, like: Any) -> Checkpoint:
        """Read the latest save into a tree of NumPy arrays shaped as `like`."""
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(like), progress=ocp.args.JsonRestore()
        )
        with blaming(self._folder), decoding():
            saved = self._manager.restore(self.step, args=items)
        return Checkpoint(self.step, saved["state"], saved["progress"]["best_error"])

    def close(self) -> None:
        self._manager.close()
