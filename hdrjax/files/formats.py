"""Telling formats apart, and the limits that hold for all of them."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

import numpy as np

from hdrjax.colour.on_host import beside, in_bands, with_depth
from hdrjax.core.errors import InputError
from hdrjax.files.disk import PathLike

HDR_SUFFIXES = frozenset({".exr", ".hdr", ".pic", ".rgbe", ".pfm", ".tif", ".tiff"})
TAGGED_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".avif", ".heic", ".heif", ".hif"}
)
"""Photos, unless their tags say that they have a gain map or are in PQ or HLG."""
PHOTO_SUFFIXES = TAGGED_SUFFIXES | {".tif", ".tiff", ".webp", ".bmp"}
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"}
    | {".wmv", ".flv", ".ogv", ".mxf", ".3gp", ".y4m"}
)
JPEG_SUFFIXES = (".jpg", ".jpeg")
QUALITY = 95
"""Of the JPEGs and WebPs that are written."""
MAX_PIXELS = 500_000_000
LONGEST_SIDES = {**dict.fromkeys(JPEG_SUFFIXES, 65500), ".avif": 16384, ".webp": 16383}
size_observer: ContextVar[Callable[[int], None] | None] = ContextVar("size_observer", default=None)

Family = Literal["exr", "radiance", "pfm", "tiff", "jpeg", "heif", "png", "other"]
_SIGNATURES: dict[Family, bytes] = {
    "exr": rb"\x76\x2f\x31\x01",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG",
    "heif": rb"(?s:....)ftyp",
    "pfm": rb"P[Ff]\s",
    "radiance": rb"#\?|([ -~\t]+\n)*FORMAT=32-bit_rle_",
}


def recognise(path: Path) -> Family:
    """Which reader a file needs, by its content. Pillow tells the "other" formats apart."""
    with path.open("rb") as file:
        start = file.read(2048)
    if not start:
        raise InputError("is empty")
    if start.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not the image; run `git lfs pull`")
    return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start)), "other")


@contextmanager
def observing_sizes(observer: Callable[[int], None]) -> Iterator[None]:
    """Tell a function the pixels of each image that this thread is about to decode."""
    token = size_observer.set(observer)
    try:
        yield
    finally:
        size_observer.reset(token)


def check_size(height: int, width: int) -> None:
    """Refuse an image by the size that its header declares, before any memory is spent on it."""
    if height < 1 or width < 1:
        raise InputError("has no pixels")
    if height * width > MAX_PIXELS:
        raise InputError(f"is {width} x {height}, over the limit of {MAX_PIXELS // 10**6} MP")
    if observer := size_observer.get():
        observer(height * width)


def check_fits(suffix: str, height: int, width: int) -> None:
    """Refuse a size that a format does not hold."""
    if max(height, width) > (most := LONGEST_SIDES.get(suffix, np.inf)):
        raise InputError(f"is {width} x {height}, but {suffix} files have sides of 1 to {most}")


def suffix_among(path: PathLike, suffixes: Collection[str]) -> str:
    """The lower-case suffix of an output, which chooses its format."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise InputError(f"{path}: must end in one of {', '.join(suffixes)}")
    return suffix


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF or TIFF orientation, 1 to 8. Other values mean none."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    flip_rows, flip_columns = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return pixels[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def as_stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo `upright`."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def over_whole_range(codes: np.ndarray, bits: int) -> np.ndarray:
    """Codes of any depth up to 16 as uint8 or uint16, with white at the type's largest value."""
    if bits in (8, 16):
        return codes
    table = with_depth(np.linspace(0, 1, 2**bits), np.uint8 if bits < 8 else np.uint16)
    return in_bands(lambda part: table.take(part, mode="clip"), codes)


def split_alpha(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The colours and the alpha of grey or RGB samples that may have one."""
    samples = np.atleast_3d(samples)
    colours = samples[..., :3] if samples.shape[2] > 2 else samples[..., 0]
    return colours, None if samples.shape[2] % 2 else samples[..., -1]


def unmultiplied(codes: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Undo a multiplication of codes by their alpha."""
    return with_depth((codes / beside(np.maximum(alpha, 1), codes)).clip(0, 1), codes.dtype)
