"""Finding the images of a data set, in any of the layouts that the field uses."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes, as_rgb
from hdrjax.core.errors import InputError, first_few
from hdrjax.files.disk import blaming, files_under, leads_back
from hdrjax.files.formats import HDR_SUFFIXES, PHOTO_SUFFIXES
from hdrjax.files.reading import hdr_files_under, read_photo, read_rec709

PAIRED_FOLDERS = (("ldr", "hdr"), ("ldr_in", "hdr_gt"))
"""The folders of photos and of HDR images: ours, then HDR-Real's."""
HOW_TO_PAIR = "pairs go in two folders, as ldr/NAME.jpg and hdr/NAME.exr"


class Item(NamedTuple):
    """An HDR file, and the photo of it if the data set has one."""

    hdr: Path
    photo: Path | None = None

    def name(self, root: Path) -> str:
        """The photo's path below `root`, less its suffix and what only the layout put there."""
        parts = (self.photo or self.hdr).relative_to(root).with_suffix("").parts
        return (
            "/".join(p for p in parts if p.lower() not in ("ldr", "ldr_in", "input")) or parts[-1]
        )


def read_pair(item: Item) -> tuple[Codes, Image]:
    """Read a photo and its HDR image, both as RGB."""
    assert item.photo
    codes, truth = as_rgb(read_photo(item.photo)), read_rec709(item.hdr)
    if codes.shape[:2] != truth.pixels.shape[:2]:
        sizes = ["{1} x {0}".format(*image.shape) for image in (codes, truth.pixels)]
        raise InputError(f"{item.photo}: is {sizes[0]}, but {item.hdr} is {sizes[1]}")
    return codes, truth.replace(pixels=as_rgb(truth.pixels))


def _by_name(folder: Path, files: list[Path]) -> dict[str, Path]:
    named = defaultdict(list)
    for path in files:
        named[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    for paths in named.values():
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1].name} have one name, so neither can pair")
    return {name: path for name, (path,) in named.items()}


def _pair(photo_folder: Path, hdr_folder: Path, *, by_order: bool = False) -> list[Item]:
    """Pair files by name. With `by_order`, as HDR-Real's loader does if no names are shared."""
    photos = _by_name(photo_folder, files_under(photo_folder, PHOTO_SUFFIXES))
    scenes = _by_name(hdr_folder, hdr_files_under(hdr_folder))
    if by_order and len(photos) == len(scenes) and not photos.keys() & scenes.keys():
        return [Item(*pair) for pair in zip(scenes.values(), photos.values(), strict=True)]
    alone = [f"{path} has no HDR file" for name, path in photos.items() if name not in scenes]
    alone += [f"{path} has no photo" for name, path in scenes.items() if name not in photos]
    if alone:
        raise InputError(first_few(alone))
    return [Item(scenes[name], photo) for name, photo in photos.items()]


def _scene_folder(folder: Path) -> Item:
    """One folder of HDR-Eye. Other methods' results, and `gt.png`, lie beside the pair."""
    photos = [path for path in files_under(folder, PHOTO_SUFFIXES) if path.stem == "input"]
    if len(photos) != 1 or not (folder / "gt.hdr").exists():
        raise InputError(f"{folder}: must hold gt.hdr and one input photo, as its neighbours do")
    return Item(folder / "gt.hdr", photos[0])


def visible_in(folder: Path) -> list[Path]:
    """The files and folders directly inside one, in order, but for hidden ones."""
    with blaming(folder):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def subfolders(folder: Path) -> dict[str, Path]:
    """The visible folders inside one, by lower-case name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    return {p.name.lower(): p for p in visible_in(folder) if p.is_dir() and not leads_back(p)}


def _find(folder: Path) -> list[Item]:
    inside = subfolders(folder)
    for photos, scenes in PAIRED_FOLDERS:
        if photos in inside and scenes in inside:
            return _pair(inside[photos], inside[scenes], by_order=photos == "ldr_in")
    if "input" in inside and "reference" in inside:
        exposures = subfolders(inside["input"]).values() or [inside["input"]]
        return [item for photos in exposures for item in _pair(photos, inside["reference"])]
    if any((path / "gt.hdr").exists() for path in inside.values()):
        return [_scene_folder(path) for path in inside.values()]
    entries = visible_in(folder)
    here = [Item(p) for p in entries if p.suffix.lower() in HDR_SUFFIXES and not p.is_dir()]
    return here + [item for path in inside.values() for item in _find(path)]


def find_items(folder: Path) -> list[Item]:
    """List a data set: paired folders, HDR-Real, HDR-Eye, SI-HDR, or else every HDR file."""
    items = _find(folder)
    if not items:
        suffixes = ", ".join(sorted(HDR_SUFFIXES))
        raise InputError(f"{folder}: holds no HDR files ({suffixes}); {HOW_TO_PAIR}")
    return items
