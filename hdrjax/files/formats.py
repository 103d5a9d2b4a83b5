"""Telling formats apart, and the limits that hold for all of them."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from hdrjax.core.errors import InputError
from hdrjax.core.shapes import as_array
from hdrjax.files.disk import PathLike

HDR_SUFFIXES = frozenset({".exr", ".hdr", ".pic", ".rgbe", ".pfm", ".tif", ".tiff"})
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".avif", ".bmp", ".heic", ".heif"}
)
MAX_PIXELS = 500_000_000

Family = Literal["exr", "radiance", "pfm", "tiff", "other"]
_SIGNATURES: dict[Family, bytes] = {
    "exr": rb"\x76\x2f\x31\x01",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "pfm": rb"P[Ff]\s",
    "radiance": rb"#\?|([ -~\t]+\n)*FORMAT=32-bit_rle_",
}


def recognise(path: Path) -> Family:
    """Which reader a file needs, by its content. Pillow tells the other photo formats apart."""
    with path.open("rb") as file:
        start = file.read(2048)
    if not start:
        raise InputError("is empty")
    if start.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not the image; run `git lfs pull`")
    return next((name for name, sign in _SIGNATURES.items() if re.match(sign, start)), "other")


def check_size(height: int, width: int) -> None:
    """Refuse an image by the size that its header declares, before any memory is spent on it."""
    if height < 1 or width < 1:
        raise InputError("has no pixels")
    if height * width > MAX_PIXELS:
        raise InputError(f"is {width} x {height}, over the limit of {MAX_PIXELS // 10**6} MP")


def suffix_among(path: PathLike, suffixes: Collection[str]) -> str:
    """The lower-case suffix of an output, which chooses its format."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise InputError(f"{path}: must end in one of {', '.join(suffixes)}")
    return suffix


def one_image(array: object) -> np.ndarray:
    """An array to be written: 2-D for grey, else RGB."""
    pixels = np.asarray(as_array(array, "the image"))
    if pixels.shape[2:] not in ((), (1,), (3,)) or pixels.ndim < 2 or not pixels.size:
        raise InputError(
            f"a file holds one grey or RGB image, not an array of shape {pixels.shape}"
        )
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def as_rgb(image: np.ndarray) -> np.ndarray:
    """View a grey or RGB image as RGB."""
    return np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))


def resized(rgb: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resample in floats with a triangle filter, which cannot ring."""
    planes = (Image.fromarray(np.ascontiguousarray(rgb[..., i], np.float32)) for i in range(3))
    return np.dstack([plane.resize((width, height), Image.Resampling.BILINEAR) for plane in planes])


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF or TIFF orientation, 1 to 8. Other values mean none."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    flip_rows, flip_columns = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return pixels[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]
