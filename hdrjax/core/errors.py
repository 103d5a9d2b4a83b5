"""The one exception that hdrjax raises on purpose."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """A file, an array or a setting was refused. The message is one line that names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The refusal of a name, with the nearest right one or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def first_few(items: Sequence[str], most: int = 5) -> str:
    """List the first items, and count the rest."""
    rest = f"; and {len(items) - most} more" if len(items) > most else ""
    return "; ".join(items[:most]) + rest
