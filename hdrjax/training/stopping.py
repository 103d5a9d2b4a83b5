"""Stopping at SIGTERM, which is how a scheduler asks for its nodes back."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

requested = threading.Event()
"""Set once SIGTERM has reached this process. Long loops look at it between their steps."""


class Terminated(SystemExit):
    """SIGTERM arrived, and no work was lost. The exit status tells a scheduler it is not done."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


@contextmanager
def noting_sigterm() -> Iterator[None]:
    """Replace any handler, such as the one of `jax.distributed`, which would swallow the signal."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Python delivers signals to the main thread alone
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: requested.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)
        requested.clear()
