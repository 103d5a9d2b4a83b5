"""Where a method's predictions come from: a model, or files that something else wrote."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from hdrjax.colour.image import Image
from hdrjax.colour.transfer import REFERENCE_WHITE, decode_srgb, unit_range
from hdrjax.core.errors import InputError, first_few
from hdrjax.data.layouts import Item
from hdrjax.files.reading import hdr_files_under, read_rec709
from hdrjax.reconstruction import Model

Method = Callable[[Item, np.ndarray], Image]
"""From a pair and its photo's RGB codes to linear light. Raises `InputError` if it has none."""
NOTHING = "doing nothing"


def do_nothing(_: Item, codes: np.ndarray) -> Image:
    """Undo sRGB."""
    return Image(
        np.asarray(decode_srgb(unit_range(codes))),
        transfer="linear",
        white_luminance=REFERENCE_WHITE,
    )


def from_model(model: Model) -> Method:
    def predict(_: Item, codes: np.ndarray) -> Image:
        return Image(
            np.asarray(model.reconstruct(codes).hdr),
            transfer="linear",
            white_luminance=REFERENCE_WHITE,
        )

    return predict


def _read_only_one(paths: list[Path], wanted: str) -> Image:
    if len(paths) > 1:
        raise InputError(f"several predictions: {first_few([str(path) for path in paths])}")
    if not paths:
        raise InputError(f"no prediction at {wanted}")
    return read_rec709(paths[0])


def from_folder(folder: Path, root: Path) -> Method:
    """Files named as the pairs under `root` are, or laid out as their photos are."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    by_name: dict[str, list[Path]] = {}
    for path in hdr_files_under(folder):
        by_name.setdefault(Item(path).name(folder), []).append(path)

    def predict(item: Item, _: np.ndarray) -> Image:
        name = item.name(root)
        return _read_only_one(by_name.get(name, []), f"{folder / name}.*")

    return predict


def bundled(name: str, root: Path) -> Method:
    """A method whose results came with the data set, as in SI-HDR and HDR-Eye."""
    if (root / "reconstructions" / name).is_dir():
        return from_folder(root / "reconstructions" / name, root)
    if not any(path.stem == name for path in hdr_files_under(root)):
        raise InputError(f"{name}: is neither a folder nor a method that came with {root}")

    def predict(item: Item, _: np.ndarray) -> Image:
        beside = [path for path in hdr_files_under(item.hdr.parent) if path.stem == name]
        return _read_only_one(beside, f"{item.hdr.parent / name}.*")

    return predict
