"""Keeping a second job out of a run folder, but not the successor of one that was killed."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from hdrjax.core.errors import InputError

LEASE = 30.0
"""The seconds for which a lease must go unrenewed before its job counts as dead."""
PATIENCE = 1.5 * LEASE
"""The seconds that a new job watches a lease: long enough to see a dead job's run out."""
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
"""The errors of a file system that has no locks, as some Lustre mounts have none."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system lifts a `flock` when its job dies. Where there is none, a lease runs out."""
    with ExitStack() as held:
        try:
            try:
                held.enter_context(FileLock(folder / ".lock", timeout=0, fallback_to_soft=False))
            except OSError as error:
                if error.errno not in NO_FLOCK:
                    raise
                lease = SoftFileLease(folder / ".lease", lease_duration=LEASE, timeout=PATIENCE)
                held.enter_context(lease)
        except Timeout:
            raise InputError("another job is training in this folder") from None
        yield
