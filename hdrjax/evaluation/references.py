"""Reading a data set's pairs, and checking them all before any is scored."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hdrjax.colour.image import Image
from hdrjax.core.errors import InputError
from hdrjax.core.threads import cores
from hdrjax.data.layouts import Item, find_items
from hdrjax.data.scenes import Sketch, sketch
from hdrjax.evaluation.clip_pairs import digest_of, find_clips, is_clip, paired_frames
from hdrjax.evaluation.protocol import Protocol
from hdrjax.files.checking import check_all
from hdrjax.files.disk import blaming
from hdrjax.files.reading import read_image, read_rec709

MOST_READERS = 4
"""Threads, each of which holds a pair in memory."""


class Reference(NamedTuple):
    """What is kept of a pair that can be scored."""

    item: Item
    name: str
    size: tuple[int, ...]
    scale: float | None
    """The cd/m² of a value of 1, unless the photo is to set it."""
    fingerprint: str
    sketch: Sketch


def find_pairs(data: Path) -> list[Item]:
    """A data set's items, all of which must have a photo."""
    items = find_clips(data) or find_items(data)
    for item in items:
        if not item.photo:
            raise InputError(f"{item.hdr}: has no photo; put pairs in folders named ldr and hdr")
    return items


def read_photo_and_truth(item: Item) -> tuple[Image, Image]:
    """The photo with all that its file says, and the reference as linear Rec.709."""
    assert item.photo
    photo, truth = read_image(item.photo), read_rec709(item.hdr)
    if not photo.is_photo:
        raise InputError(f"{item.photo}: is an HDR image, not a photo")
    if photo.pixels.shape[:2] != truth.pixels.shape[:2]:
        sizes = ["{1} x {0}".format(*image.pixels.shape) for image in (photo, truth)]
        raise InputError(f"{item.photo}: is {sizes[0]}, but {item.hdr} is {sizes[1]}")
    return photo, truth


def check_references(items: Sequence[Item], root: Path, protocol: Protocol) -> list[Reference]:
    """Read every pair once. All bad files are refused together."""

    def check(item: Item) -> Reference:
        pairs = paired_frames(item) if is_clip(item) else iter([read_photo_and_truth(item)])
        _, first = next(pairs)
        size = first.pixels.shape[:2]
        peak = max([first.pixels.max(), *(later.pixels.max() for _, later in pairs)])
        with blaming(item.hdr):
            protocol.check_size(*size)
            scale = protocol.scale(float(peak), first.white_luminance)
        fingerprint = "".join(digest_of(path) for path in item if path)
        return Reference(item, item.name(root), size, scale, fingerprint, sketch(first.pixels))

    return check_all(check, items, min(cores(), MOST_READERS))
