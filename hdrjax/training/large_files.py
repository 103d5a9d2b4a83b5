"""Reading small files several at a time, but large ones alone: a 16k panorama takes gigabytes."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hdrjax.files.disk import blaming
from hdrjax.files.formats import observing_sizes

LARGE = 2**24
"""The pixels from which a file is large: twice those of a 4k panorama."""
PIXEL_BYTES = 12
"""Of uncompressed RGB floats, by which a file's size gives the least pixels that it holds."""
_alone = threading.RLock()


@contextmanager
def alone_if_large(path: Path) -> Iterator[None]:
    """Once a file proves large, by its bytes or by its header, wait for any other that is."""
    with ExitStack() as held:

        def wait_if_large(pixels: int) -> None:
            if pixels > LARGE:
                held.enter_context(_alone)

        with blaming(path):
            wait_if_large(path.stat().st_size // PIXEL_BYTES)
        with observing_sizes(wait_if_large):
            yield
