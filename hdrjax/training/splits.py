"""Which images a run trains on, and which it validates on."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from hdrjax.core.errors import InputError
from hdrjax.data import scenes
from hdrjax.data.layouts import Item, find_items, subfolders
from hdrjax.training.config import Data

VALIDATION_FOLDERS = ("val", "valid", "validation")


class Split(NamedTuple):
    """The images under `root`. An empty `validation` is still to be chosen, by what they show."""

    training: list[Item]
    validation: list[Item]
    root: Path

    def hold_out(self, scene_of: scenes.SceneNumbers, share: float) -> "Split":
        """Move a share of the scenes to validation. A hash of their names picks them."""

        def order(scene: int) -> tuple[int, Path]:
            path = self.training[firsts[scene]].hdr
            return zlib.crc32(os.fsencode(path.relative_to(self.root))), path

        firsts = np.unique(scene_of, return_index=True)[1]
        if len(firsts) < 2:
            raise InputError(f"{self.root}: holds one scene; a second is needed to validate on")
        count = min(max(round(len(firsts) * share), 1), len(firsts) - 1)
        held = np.isin(scene_of, sorted(range(len(firsts)), key=order)[:count])
        return Split(self._where(~held), self._where(held), self.root)

    def _where(self, chosen: Bool[np.ndarray, " images"]) -> list[Item]:
        return [self.training[index] for index in np.flatnonzero(chosen)]

    def by_file(self) -> scenes.SceneNumbers:
        """Take each HDR file for a scene of its own."""
        numbers: dict[Path, int] = {}
        return np.array([numbers.setdefault(item.hdr, len(numbers)) for item in self.training])

    def by_sight(self, sketch: Callable[[Item], scenes.Sketch]) -> scenes.SceneNumbers:
        """Join the HDR files that show one scene."""
        one_of_each = {item.hdr: item for item in self.training}.values()
        return scenes.group_by_sight([sketch(item) for item in one_of_each])[self.by_file()]


def find_split(folder: Path, settings: Data) -> Split:
    """Split as far as is possible without reading an image. `train/` and `val/` come first."""
    inside = subfolders(folder)
    held_out = [inside[name] for name in VALIDATION_FOLDERS if name in inside]
    if "train" in inside and held_out:
        return Split(find_items(inside["train"]), find_items(held_out[0]), folder)
    root = inside.get("train", folder)
    whole = Split(find_items(root), [], root)
    if settings.scenes:
        listed = scenes.group_by_list(Path(settings.scenes), whole.training, root)
        return whole.hold_out(listed, settings.validation_share)
    by_file = whole.hold_out(whole.by_file(), settings.validation_share)
    return by_file if settings.split == "file" else whole
