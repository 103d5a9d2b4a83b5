"""Finding the images of a data set, in any of the layouts that the field uses."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from hdrjax.core.errors import InputError, first_few
from hdrjax.files.disk import files_under
from hdrjax.files.formats import HDR_SUFFIXES, PHOTO_SUFFIXES, as_rgb
from hdrjax.files.hdr import Scene, read_scene
from hdrjax.files.photos import Codes, read_photo

PAIRED_FOLDERS = (("ldr", "hdr"), ("ldr_in", "hdr_gt"))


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


def read_pair(item: Item) -> tuple[Codes, Scene]:
    """Read a photo and its HDR image, both as RGB."""
    assert item.photo
    codes, (pixels, white_luminance) = as_rgb(read_photo(item.photo)), read_scene(item.hdr)
    if codes.shape[:2] != pixels.shape[:2]:
        sizes = ["{1} x {0}".format(*image.shape) for image in (codes, pixels)]
        raise InputError(f"{item.photo}: is {sizes[0]}, but {item.hdr} is {sizes[1]}")
    return codes, Scene(as_rgb(pixels), white_luminance)


def _by_name(folder: Path, suffixes: frozenset[str]) -> dict[str, Path]:
    named = defaultdict(list)
    for path in files_under(folder, suffixes):
        named[path.relative_to(folder).with_suffix("").as_posix()].append(path)
    for paths in named.values():
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1].name} have one name, so neither can pair")
    return {name: path for name, (path,) in named.items()}


def _pair(photo_folder: Path, hdr_folder: Path, *, by_order: bool = False) -> list[Item]:
    photos, scenes = _by_name(photo_folder, PHOTO_SUFFIXES), _by_name(hdr_folder, HDR_SUFFIXES)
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


def subfolders(folder: Path) -> dict[str, Path]:
    """The visible folders inside one, by lower-case name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return {path.name.lower(): path for path in visible if path.is_dir()}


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
    here = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in HDR_SUFFIXES]
    items = [Item(path) for path in here if not (path.name.startswith(".") or path.is_dir())]
    return items + [item for path in inside.values() for item in _find(path)]


def find_items(folder: Path) -> list[Item]:
    """List a data set: paired folders, HDR-Real, HDR-Eye, SI-HDR, or else every HDR file."""
    items = _find(folder)
    if not items:
        raise InputError(f"{folder}: holds no HDR files ({', '.join(sorted(HDR_SUFFIXES))})")
    return items
