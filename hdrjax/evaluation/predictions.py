"""Finding the files that another method wrote for a data set's photos."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from hdrjax.core.errors import InputError
from hdrjax.data.layouts import Item
from hdrjax.files.reading import hdr_files_under

Found = dict[Item, list[Path]]
"""The files that could be each pair's prediction."""


def _common_suffix(files: set[str], photos: set[str], folder: Path) -> str:
    """What the most files add to their photos' names. It starts at a mark, so 10 is never 1's."""
    counts = Counter(
        name[mark.start() :]
        for name in files - photos
        for mark in re.finditer(r"[\W_]", name)
        if name[: mark.start()] in photos and "/" not in name[mark.start() :]
    )
    most = max(counts.values(), default=0)
    if len(files & photos) >= most:
        return ""
    best = sorted(suffix for suffix, count in counts.items() if count == most)
    if len(best) > 1:
        raise InputError(
            f"{folder}: its names end in {best[0]} and in {best[1]} alike; pass --suffix to choose"
        )
    return best[0]


def _in_folder(
    folder: Path, items: Sequence[Item], root: Path, suffix: str | None
) -> tuple[Found, str]:
    by_name = defaultdict(list)
    for path in hdr_files_under(folder):
        by_name[Item(path).name(folder)].append(path)
    names = {item: item.name(root) for item in items}
    if suffix is None or not any(name + suffix in by_name for name in names.values()):
        suffix = _common_suffix(set(by_name), set(names.values()), folder)
    found = {item: by_name[name + suffix] for item, name in names.items()}
    if not any(found.values()):
        raise InputError(
            f"{folder}: holds no HDR image named after a photo, such as {names[items[0]]}"
        )
    return found, str(folder / f"*{suffix}.*")


def find_predictions(
    source: Path, items: Sequence[Item], root: Path, suffix: str | None
) -> tuple[Found, str]:
    """Each pair's files, and their pattern.

    `source` is a folder, or names a method that came with the data, as in SI-HDR and HDR-Eye.
    `suffix` is for the folders that have it.
    """
    for folder in (source, root / "reconstructions" / source):
        if folder.is_dir():
            return _in_folder(folder, items, root, suffix)
    beside = defaultdict(list)
    for path in hdr_files_under(root):
        if path.stem == str(source):
            beside[path.parent].append(path)
    if not beside or len({item.hdr.parent for item in items}) < len(items):
        raise InputError(f"{source}: is neither a folder nor a method that came with {root}")
    return {item: beside[item.hdr.parent] for item in items}, str(root / "*" / f"{source}.*")
