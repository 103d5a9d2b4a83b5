"""A data set of clips: videos in `ldr/`, and in `hdr/`, videos or folders of numbered frames."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path

from hdrjax.colour.image import Image
from hdrjax.core.errors import InputError, first_few
from hdrjax.data.layouts import Item, subfolders
from hdrjax.evaluation.predictions import Found
from hdrjax.files.clips import Clip, numbered_frames, read_sequence
from hdrjax.files.disk import digest, files_under
from hdrjax.files.formats import HDR_SUFFIXES, PHOTO_SUFFIXES, TAGGED_SUFFIXES, VIDEO_SUFFIXES
from hdrjax.files.reading import read_hdr_image

FRAME_SUFFIXES = HDR_SUFFIXES | TAGGED_SUFFIXES


def is_clip(item: Item) -> bool:
    return item.photo is not None and item.photo.suffix.lower() in VIDEO_SUFFIXES


def _clips_named(name: Path) -> list[Path]:
    """The videos of a name, and the folder if there is one."""
    beside = sorted(name.parent.iterdir()) if name.parent.is_dir() else []
    videos = [x for x in beside if x.stem == name.name and x.suffix.lower() in VIDEO_SUFFIXES]
    return videos + [name] * name.is_dir()


def find_clips(root: Path) -> list[Item]:
    """The pairs of clips. A data set that has any photo is one of images, and has none."""
    inside = subfolders(root)
    if not {"ldr", "hdr"} <= inside.keys() or files_under(inside["ldr"], PHOTO_SUFFIXES):
        return []
    found = {
        video: _clips_named(inside["hdr"] / video.relative_to(inside["ldr"]).with_suffix(""))
        for video in files_under(inside["ldr"], VIDEO_SUFFIXES)
    }
    problems = [
        f"{x} has {len(own) or 'no'} HDR clips" for x, own in found.items() if len(own) != 1
    ]
    items = [Item(own[0], video) for video, own in found.items() if own]
    if len({item.hdr for item in items}) < len(items):
        problems.append(f"{inside['ldr']} has two videos of one name")
    if problems:
        raise InputError(first_few(problems))
    return items


def find_predicted_clips(
    folder: Path, items: Sequence[Item], root: Path, suffix: str | None
) -> tuple[Found, str]:
    """What `find_predictions` gives for images."""
    found = {item: _clips_named(folder / (item.name(root) + (suffix or ""))) for item in items}
    if not any(found.values()):
        example = items[0].name(root)
        raise InputError(f"{folder}: holds no video or folder named after a clip, as {example}")
    return found, str(folder / f"*{suffix or ''}")


def digest_of(path: Path) -> str:
    """A name for the content of a file, or of a folder's frames."""
    return "".join(map(digest, numbered_frames(path, FRAME_SUFFIXES) if path.is_dir() else [path]))


def opened(path: Path | None) -> AbstractContextManager[Clip]:
    """A video. Its decoder is an extra, which a data set of images does not need."""
    from hdrjax.files.video.reading import open_video

    assert path
    return open_video(path)


def hdr_frames(path: Path) -> Iterator[Image]:
    """Of an HDR video, or of a folder of numbered HDR images."""
    if path.is_dir():
        yield from read_sequence(path, FRAME_SUFFIXES, read_hdr_image, Fraction(1)).images
        return
    with opened(path) as clip:
        if not clip.is_hdr:
            raise InputError(f"{path}: is not HDR")
        yield from clip.images


def paired_frames(item: Item) -> Iterator[tuple[Image, Image]]:
    """Each ordinary frame, and its reference as linear Rec.709."""
    with opened(item.photo) as clip:
        if clip.is_hdr:
            raise InputError(f"{item.photo}: is an HDR clip, not an ordinary one")
        for photo, truth in zip_longest(clip.images, hdr_frames(item.hdr)):
            if photo is None or truth is None:
                raise InputError(f"{item.photo}: has not as many frames as {item.hdr}")
            if photo.pixels.shape[:2] != truth.pixels.shape[:2]:
                raise InputError(f"{item.photo}: is not of the size of {item.hdr}")
            white = truth.white_luminance
            yield photo, Image(truth.linear(), transfer="linear", white_luminance=white)
