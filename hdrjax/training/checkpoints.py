"""The latest state of a stage's training, kept by orbax."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orbax.checkpoint as ocp

from hdrjax.core.errors import InputError
from hdrjax.files.disk import decoding


def _is_not_a_late_write(record: logging.LogRecord) -> bool:
    """Asyncio reports an abandoned write's error whenever its task is collected."""
    message = record.getMessage()
    return not ("exception was never retrieved" in message and "orbax" in message)


@contextmanager
def _unlogged_errors() -> Iterator[None]:
    """Silence the tracebacks that orbax and its event loops log before they raise an error."""
    loggers = [logging.getLogger(name) for name in ("absl", "asyncio")]

    def is_milder(record: logging.LogRecord) -> bool:
        return record.levelno < logging.ERROR

    def unless_late(event: Any) -> None:
        if str(event.exc_value) != "Event loop is closed":
            report(event)

    report, sys.unraisablehook = sys.unraisablehook, unless_late
    for logger in loggers:
        logger.addFilter(is_milder)
    try:
        yield
    except BaseException:
        # The writes that were under way fail later, each with a traceback, so the hook stays too.
        logging.getLogger("asyncio").addFilter(_is_not_a_late_write)
        raise
    else:
        sys.unraisablehook = report
    finally:
        for logger in loggers:
            logger.removeFilter(is_milder)


class Checkpoints:
    """A save counts only once it is whole, and only then is the one before it removed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        with self._reading():
            self._manager = ocp.CheckpointManager(self._folder, options=options)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with _unlogged_errors(), decoding():
                yield
        except InputError as error:
            raise InputError(
                f"{self._folder}: cannot be read ({error!s:.100}); remove this folder to train the "
                "stage again, or pass the run as --init, with a new --out, to go on from best.npz"
            ) from error

    @property
    def step(self) -> int:
        """How many steps the latest save has done."""
        return int(self._manager.latest_step() or 0)

    def save(self, step: int, state: Any) -> None:
        items = ocp.args.Composite(state=ocp.args.StandardSave(state))
        try:
            with _unlogged_errors():
                self._manager.save(step, args=items, force=True)
        except (OSError, ValueError) as error:  # the latter is TensorStore's
            raise InputError(
                f"{self._folder}: step {step} was not saved ({error!s:.300}); if the disk is full, "
                "make room, and the same command resumes"
            ) from error

    def restore(self, like: Any) -> Any:
        """Read the latest save into a tree of NumPy arrays shaped as `like`."""
        items = ocp.args.Composite(state=ocp.args.StandardRestore(like))
        with self._reading():
            return self._manager.restore(self.step, args=items)["state"]

    def close(self) -> None:
        self._manager.close()
