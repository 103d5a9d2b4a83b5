"""Where a method's predictions come from: a model, or files that something else wrote."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from hdrjax.colour.transfer import REFERENCE_WHITE, decode_srgb, unit_range
from hdrjax.core.errors import InputError, first_few
from hdrjax.data.layouts import Item
from hdrjax.files.disk import files_under
from hdrjax.files.formats import HDR_SUFFIXES
from hdrjax.files.hdr import Scene, read_scene
from hdrjax.reconstruction import Model

Method = Callable[[Item, np.ndarray], Scene]
"""From a pair and its photo's RGB codes to linear light. Raises `InputError` if it has none."""
NOTHING = "doing nothing"


def do_nothing(_: Item, codes: np.ndarray) -> Scene:
    """Undo sRGB."""
    return Scene(np.asarray(decode_srgb(unit_range(codes))), REFERENCE_WHITE)


def from_model(model: Model) -> Method:
    def predict(_: Item, codes: np.ndarray) -> Scene:
        return Scene(np.asarray(model.reconstruct(codes).hdr), REFERENCE_WHITE)

    return predict


def _read_only_one(paths: list[Path], wanted: str) -> Scene:
    if len(paths) > 1:
        raise InputError(f"several predictions: {first_few([str(path) for path in paths])}")
    if not paths:
        raise InputError(f"no prediction at {wanted}")
    return read_scene(paths[0])


def from_folder(folder: Path, root: Path) -> Method:
    """Files named as the pairs under `root` are, or laid out as their photos are."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    by_name: dict[str, list[Path]] = {}
    for path in files_under(folder, HDR_SUFFIXES):
        by_name.setdefault(Item(path).name(folder), []).append(path)

    def predict(item: Item, _: np.ndarray) -> Scene:
        name = item.name(root)
        return _read_only_one(by_name.get(name, []), f"{folder / name}.*")

    return predict


def bundled(name: str, root: Path) -> Method:
    """A method whose results came with the data set, as in SI-HDR and HDR-Eye."""
    if (root / "reconstructions" / name).is_dir():
        return from_folder(root / "reconstructions" / name, root)
    if not any(path.stem == name for path in files_under(root, HDR_SUFFIXES)):
        raise InputError(f"{name}: is neither a folder nor a method that came with {root}")

    def predict(item: Item, _: np.ndarray) -> Scene:
        beside = [path for path in files_under(item.hdr.parent, HDR_SUFFIXES) if path.stem == name]
        return _read_only_one(beside, f"{item.hdr.parent / name}.*")

    return predict
