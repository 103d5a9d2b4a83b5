"""Reading any image file. Nothing here imports JAX."""

import warnings
from pathlib import Path

import numpy as np

from hdrjax.colour import gamut, primaries
from hdrjax.colour.encodings import is_named, power_law
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes, Pixels, extremes, per_channel
from hdrjax.core.errors import InputError
from hdrjax.files import bitmaps, exr, heif, jpeg, metadata, png, radiance
from hdrjax.files.disk import PathLike, blaming, files_under
from hdrjax.files.formats import HDR_SUFFIXES, TAGGED_SUFFIXES, Family, recognise
from hdrjax.files.gain_map_tags import UnusableGainMap

ROUNDING = 2e-3
"""How far, as a share of its largest channel, half floats may move a colour out of a gamut."""
_ALREADY_HDR = "is already an HDR image, not a photo; read_hdr and `hdrjax tonemap` read it"


def _decode(path: Path, family: Family, layer: str | None, *, as_displayed: bool) -> Image:
    if family == "exr":
        return exr.read(path.read_bytes(), layer, as_displayed=as_displayed)
    if layer is not None:
        raise InputError("is not an EXR, so it has no layer to choose")
    if family == "tiff":
        from hdrjax.files import tiff  # tifffile is slow to import

        return tiff.read(path)
    readers = {
        "radiance": radiance.read_radiance,
        "pfm": radiance.read_pfm,
        "jpeg": jpeg.read,
        "png": png.read,
        "heif": heif.read,
    }
    return readers.get(family, bitmaps.read)(path.read_bytes())


def _with_gain_map(image: Image, path: Path, family: Family) -> Image:
    if not image.is_photo or family not in ("jpeg", "heif"):
        return image
    read = jpeg.read_gain_map if family == "jpeg" else heif.read_gain_map
    try:
        return image.replace(gain_map=read(image.metadata.jpeg or path.read_bytes(), image))
    except UnusableGainMap as error:
        warnings.warn(f"{path}: {error}, so it is read as an ordinary photo", stacklevel=4)
        return image


def _repaired(image: Image) -> Image:
    """Replace NaN, infinite and negative values, and count their pixels.

    A negative channel is sound if it stands for a vivid colour that Rec.2020 holds.
    """
    pixels = np.require(image.pixels, np.float32, ["C", "W"])
    lowest, highest = extremes(pixels)
    if lowest >= 0 and highest < np.inf:
        return image.replace(pixels=pixels)
    finite = np.isfinite(pixels)
    if not finite.any():
        raise InputError("has no usable pixel: all are NaN or infinite")
    bad = per_channel(np.logical_or, ~finite | (pixels < 0))
    if pixels.ndim == 3:
        with np.errstate(invalid="ignore", over="ignore"):
            wide = gamut.transformed(pixels[bad], image.primaries, primaries.REC2020)
            bad[bad] = ~(np.isfinite(wide).all(-1) & (wide.min(-1) >= -ROUNDING * wide.max(-1)))
    brightest = pixels.max(where=finite, initial=0)
    pixels[bad] = np.nan_to_num(pixels[bad], nan=0).clip(0, brightest)
    non_finite = int(np.count_nonzero(per_channel(np.logical_or, ~finite)))
    return image.replace(pixels=pixels, repaired=int(np.count_nonzero(bad)), non_finite=non_finite)


def _read(path: PathLike, layer: str | None, *, as_displayed: bool) -> Image:
    file = Path(path)
    family = recognise(file)
    image = _with_gain_map(_decode(file, family, layer, as_displayed=as_displayed), file, family)
    are_counts = family == "tiff" and image.pixels.itemsize > 1
    if image.is_photo and is_named(image.transfer, "linear") and not are_counts:
        image = image.replace(transfer=power_law(1))  # so its largest code is 1, not a count
    if image.pixels.dtype.kind != "f":
        return image.replace(pixels=np.require(image.pixels, requirements=["C", "W"]))
    image = _repaired(image)
    if image.repaired:
        notice = f"repaired {image.repaired} pixels that were NaN, infinite or negative"
        warnings.warn(f"{path}: {notice}", stacklevel=3)
    if image.alpha is not None:
        image = image.replace(alpha=np.nan_to_num(image.alpha).clip(0, 1))
    if image.primaries == primaries.XYZ and image.pixels.ndim == 3:
        # Equal X, Y and Z are not white. ACES's primaries hold every colour too.
        light = gamut.transformed(image.pixels, primaries.XYZ, primaries.ACES_AP0)
        image = image.replace(pixels=light, primaries=primaries.ACES_AP0)
    return image


def read_image(path: PathLike, *, layer: str | None = None) -> Image:
    """Read any photo or HDR image, with all that its file says of it.

    `reconstruct`, `tone_map`, `write_hdr` and `write_photo` take the result, and keep its gamut,
    alpha, gain map and metadata. An EXR gives its display window, and `layer` chooses its layer.

    Example:
        >>> hdrjax.read_image("docs/rocket.jpg").pixels.shape
        (427, 640, 3)
    """
    with blaming(path):
        return _read(path, layer, as_displayed=True)


def _checked_hdr(image: Image, path: PathLike) -> Image:
    """Refuse an ordinary photo. An image of more than 8 bits in a TIFF may be either kind."""
    family = recognise(Path(path))
    if image.is_hdr or (image.pixels.itemsize > 1 and family == "tiff"):
        return image
    kind = "" if family == "other" else f"{family.upper()} "
    raise InputError(f"is an ordinary {kind}photo, not an HDR image; `reconstruct` makes one of it")


def read_hdr_image(path: PathLike, *, layer: str | None = None) -> Image:
    """`read_image` for a file that must hold an HDR image."""
    with blaming(path):
        return _checked_hdr(_read(path, layer, as_displayed=True), path)


def read_rec709(path: PathLike) -> Image:
    """An HDR image as its plain light in Rec.709, with what its file says of its units."""
    image = read_hdr_image(path)
    return Image(
        image.linear(),
        transfer="linear",
        white_luminance=image.white_luminance,
        repaired=image.repaired,
        non_finite=image.non_finite,
    )


def read_hdr(path: PathLike, *, layer: str | None = None) -> Pixels:
    """Read an HDR image as linear Rec.709 float32: 2-D if grey, else RGB.

    It may be an EXR, Radiance, PFM or TIFF file, a photo with a gain map, or in PQ or HLG, where 1
    is 203 cd/m². An integer TIFF with no curve in a profile is linear counts. An EXR gives its data
    window, and `layer` chooses its layer. Alpha is dropped.

    A colour outside Rec.709 keeps its hue and luminance. NaN and other negative values become 0 and
    infinite ones the largest finite value, with a warning that counts them.

    Example:
        >>> hdrjax.write_hdr("lamp.exr", np.full((2, 2), 40.0))
        >>> float(hdrjax.read_hdr("lamp.exr").max())
        40.0
    """
    with blaming(path):
        return _checked_hdr(_read(path, layer, as_displayed=False), path).linear()


def _read_as_photo(path: PathLike) -> Image:
    family = recognise(Path(path))
    if family in ("exr", "radiance", "pfm"):
        raise InputError(_ALREADY_HDR)
    return _decode(Path(path), family, None, as_displayed=True)


def read_photo(path: PathLike) -> Codes:
    """Read a photo as upright sRGB codes, uint8 or uint16: 2-D if grey, else RGB.

    The content, not the suffix, says what format it is. Alpha and any gain map are dropped.

    Example:
        >>> photo = hdrjax.read_photo("docs/rocket.jpg")
        >>> photo.shape, photo.dtype
        ((427, 640, 3), dtype('uint8'))
    """
    with blaming(path):
        if not (image := _read_as_photo(path)).is_photo:
            raise InputError(_ALREADY_HDR)
        return np.require(image.srgb(), requirements=["C", "W"])


def read_exif(path: PathLike) -> bytes:
    """A photo's EXIF, as it applies to what `read_photo` returns: upright, and in sRGB.

    Example:
        >>> exif = hdrjax.read_exif("docs/rocket.jpg")
        >>> hdrjax.write_hdr("lamp.jpg", np.full((8, 8, 3), 4.0), exif=exif)
    """
    with blaming(path):
        file = Path(path)
        if (family := recognise(file)) == "tiff":
            from hdrjax.files import tiff

            return metadata.upright_exif(metadata.read_metadata(tiff.read_exif(file), ()))
        if family in ("jpeg", "heif"):
            told = (jpeg if family == "jpeg" else heif).read_metadata(file.read_bytes())
            return metadata.upright_exif(told)
        return metadata.upright_exif(_read_as_photo(path).metadata)


def holds_hdr(path: Path) -> bool:
    """Whether a file is for `read_hdr`, by its suffix and its tags. One that cannot be made out
    counts, so that reading it tells why.
    """
    if path.suffix.lower() not in TAGGED_SUFFIXES:
        return path.suffix.lower() in HDR_SUFFIXES
    try:
        if (family := recognise(path)) == "other":  # such as a WebP that was saved as .jpg
            return bitmaps.read(path.read_bytes()).is_hdr
        module = {"jpeg": jpeg, "heif": heif, "png": png}.get(family)
        return not module or module.holds_hdr(path.read_bytes())
    except (InputError, OSError):
        return True


def hdr_files_under(folder: Path) -> list[Path]:
    """List, in order, the HDR images at any depth, and pass over the ordinary photos."""
    return [path for path in files_under(folder, HDR_SUFFIXES | TAGGED_SUFFIXES) if holds_hdr(path)]
