"""What a resumed run must share with the one that was stored, besides its config."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from hdrjax.data.layouts import Item
from hdrjax.files.disk import blaming, digest
from hdrjax.reconstruction import Model
from hdrjax.training import behaviour, devices
from hdrjax.training.config import differences
from hdrjax.training.hooks import Hooks
from hdrjax.training.splits import Split


class Identity(NamedTuple):
    """The fields of `run.json` that say which run it is."""

    inputs: dict[str, str]
    contents: str
    behaviour: dict[str, list[float]]

    def differences(self, record: dict[str, Any]) -> list[str]:
        """How a stored run differs. One of version 1 recorded only its `inputs`."""
        found = differences(record["inputs"], self.inputs)
        if not found and record.get("contents", self.contents) != self.contents:
            found.append("the images have the same names and sizes, but other contents")
        others = behaviour.changed(record.get("behaviour", self.behaviour), self.behaviour)
        return found + [f"the {name} is another function" for name in others]


def _names_and_sizes(items: list[Item], root: Path) -> str:
    """A digest of the files' names and sizes, which survive a copy to another disk."""
    listing = hashlib.sha256()
    for path in (path for item in items for path in item if path):
        with blaming(path):
            name = os.fsencode(path.relative_to(root).as_posix())
            listing.update(b"%s\0%d\0" % (name, path.stat().st_size))
    return f"{len(items)} images, {listing.hexdigest()[:12]}"


def _contents(items: list[Item]) -> str:
    """A digest of the files' contents. It is a sum, so any number of hosts can share the work."""
    paths = sorted({path for item in items for path in item if path})

    def number(index: int) -> np.ndarray:
        placed = hashlib.sha256(f"{index} {digest(paths[index])}".encode())
        return np.frombuffer(placed.digest(), "<u4", 2)

    mine = devices.share_out(number, len(paths), "checking files")
    total = devices.from_all_hosts(sum(mine, np.zeros(2, np.uint32))).sum(0, dtype=np.uint32)
    return "".join(f"{word:08x}" for word in total)


def weights_digest(model: Model) -> str:
    """A short digest of a model's weights."""
    weights = b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(model.params))
    return hashlib.sha256(weights).hexdigest()[:12]


def identify(split: Split, data: Path, start: Model, hooks: Hooks) -> Identity:
    """Read every file, and try each of the user's functions."""
    inputs = {
        "training data": _names_and_sizes(split.training, data),
        "validation data": _names_and_sizes(split.validation, data),
        "reward": getattr(hooks.reward, "__name__", type(hooks.reward).__name__),
    }
    if start.params:
        inputs["initial weights"] = weights_digest(start)
    return Identity(
        inputs, _contents(split.training + split.validation), behaviour.probe(hooks, start)
    )
