"""The record that carries an image, and all that its file says of it, from input to output."""

import dataclasses
from typing import Any, Literal, Self

import numpy as np
from jaxtyping import Shaped
from numpy.typing import DTypeLike

from hdrjax.colour import encodings, gamut
from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.encodings import Encoding, Transfer, is_named
from hdrjax.colour.gain_maps import GainMap
from hdrjax.colour.on_host import Codes, Pixels, Samples, Table, beside, white_of, with_depth
from hdrjax.colour.primaries import REC709, Chromaticities
from hdrjax.core.errors import InputError

FAINTEST = 1e-3
"""Colours are divided by no smaller alpha, which would turn a render's noise into lamps."""


def scale_to_use(chosen: Any, stated: float | None) -> Any:
    """The user's `scale`, else the cd/m² that a file states, else `"auto"`."""
    return (stated or "auto") if chosen is None else chosen


@dataclasses.dataclass(frozen=True)
class Metadata:
    """What a file says of how its picture was taken.

    Attributes:
        maker: The camera's, as EXIF gives it; empty if unknown.
        camera: Its model.
        exposure_time: In seconds.
        exif: The file's own block, from its TIFF header on.
        xmp: The file's own packet, then its extension if it has one.
        jpeg: A JPEG's content, so that its picture need not be compressed again.
    """

    maker: str = ""
    camera: str = ""
    exposure_time: float | None = None
    f_number: float | None = None
    iso: float | None = None
    exif: bytes = dataclasses.field(default=b"", repr=False)
    xmp: tuple[bytes, ...] = dataclasses.field(default=(), repr=False)
    jpeg: bytes = dataclasses.field(default=b"", repr=False)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Image:
    """An image as its file has it. `np.asarray(image)` is `linear()` if `is_hdr`, else `srgb()`.

    Attributes:
        pixels: Upright; 2-D if grey, else RGB. Codes are uint8 or uint16, over the type's whole
            range. Linear light is float32.
        primaries: The x and y of red, green, blue and white.
        transfer: `"srgb"`, `"linear"`, `"pq"`, `"hlg"`, or a table of the light of evenly spaced
            codes, with 1 or 3 columns. `"unknown"` is a deep TIFF with no profile, which is sRGB
            as a photo and linear counts as an HDR image.
        bits: Those of the file's codes, if they are not 8 or 16.
        alpha: Coverage, as codes or as floats in [0, 1].
        premultiplied: Whether linear `pixels` are multiplied by `alpha` already, as in an EXR.
        gain_map: What turns this photo into its own HDR image.
        projection: `"equirectangular"` for a whole 360° panorama.
        white_luminance: The cd/m² of a linear value of 1, if the file states it.
        repaired: How many pixels were NaN, infinite or no colour at all in the file.
        non_finite: How many of those were NaN or infinite.
        base: For an HDR image, the photo that it came from.
        response: For a reconstruction, the light that it gave evenly spaced codes of `base`.

    Example:
        >>> grey = hdrjax.Image(np.full((1, 1), 118, np.uint8))
        >>> round(grey.linear().item(), 2)
        0.18
    """

    pixels: Samples
    primaries: Chromaticities = REC709
    transfer: Transfer = "srgb"
    bits: int | None = None
    alpha: Shaped[np.ndarray, "height width"] | None = None
    premultiplied: bool = False
    gain_map: GainMap | None = None
    projection: Literal["equirectangular"] | None = None
    white_luminance: float | None = None
    metadata: Metadata = Metadata()
    repaired: int = 0
    non_finite: int = 0
    base: "Image | None" = None
    response: Table | None = None

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
            raise InputError(f"an Image's pixels are 2-D or RGB, not of shape {pixels.shape}")
        if self.alpha is not None and self.alpha.shape != pixels.shape[:2]:
            raise InputError(f"alpha has shape {self.alpha.shape}, and the pixels {pixels.shape}")
        vars(self).update(pixels=pixels, primaries=tuple(self.primaries))
        if self.encoding.is_hdr:
            vars(self).update(white_luminance=REFERENCE_WHITE)

    def __repr__(self) -> str:
        curve = self.transfer if isinstance(self.transfer, str) else "a table"
        extras = ("alpha", "gain_map", "projection")
        held = "".join(f", {name}" for name in extras if getattr(self, name) is not None)
        return f"Image({self.pixels.dtype}{list(self.pixels.shape)}, {curve}{held})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.linear() if self.is_hdr else self.srgb(), dtype, copy=copy or None)

    def replace(self, **changes: Any) -> Self:
        """A copy with other values in some fields."""
        return dataclasses.replace(self, **changes)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the `pixels`."""
        return self.pixels.shape

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.primaries, self.transfer)

    @property
    def is_hdr(self) -> bool:
        """Whether it holds light above white: as linear values, in PQ or HLG, or by a gain map."""
        return not self.is_photo or self.gain_map is not None

    @property
    def is_photo(self) -> bool:
        """Whether its pixels are a picture for an ordinary screen."""
        is_light = is_named(self.transfer, "linear") and self.pixels.dtype.kind != "u"
        return not (is_light or self.encoding.is_hdr)

    def scale(self, chosen: float | str | None) -> Any:
        """The `scale` to tone-map with: the user's, else the file's, else `"auto"`."""
        return scale_to_use(chosen, self.white_luminance)

    def srgb(self) -> Codes:
        """The photo as sRGB codes, as `read_photo` gives it."""
        if not self.is_photo:
            raise InputError("is already an HDR image, not a photo")
        return gamut.to_srgb(self.pixels, self.encoding)

    def linear(self) -> Pixels:
        """The light as linear Rec.709 float32, as `read_hdr` gives it."""
        image = self.decoded()
        return gamut.convert(image.pixels, image.primaries)

    def decoded(self) -> "Image":
        """The same image as linear float32, with its gain map applied and its whole gamut."""
        space, gain_map = self.primaries, self.gain_map
        is_light = is_named(self.transfer, "linear", "unknown")
        if is_light:
            light = self.pixels.astype(np.float32, copy=False)
            if self.bits:
                light = np.round(
                    light * np.float32((2**self.bits - 1) / white_of(self.pixels.dtype))
                )
        else:
            light = encodings.decode(self.pixels, self.encoding)
        image = self.replace(pixels=light, transfer="linear", bits=None)
        if self.is_photo and self.pixels.dtype.kind == "u" and not is_light:
            image = image.replace(base=self)
        if gain_map is None:
            return image
        target = gain_map.primaries or space
        light = gain_map.apply(gamut.convert(light, space, target))
        return image.replace(pixels=light, primaries=target, gain_map=None)

    def straight(self) -> Self:
        """The same image, with colours that are not multiplied by alpha."""
        if self.alpha is None or not self.premultiplied:
            return self
        cover = np.maximum(with_depth(self.alpha, np.float32), FAINTEST)
        return self.replace(pixels=self.pixels / beside(cover, self.pixels), premultiplied=False)

    def on_black(self) -> "Image":
        """The image laid over black, for a format with no alpha. A photo gets sRGB's curve."""
        if (
            self.alpha is None
            or self.premultiplied
            or self.alpha.min() == white_of(self.alpha.dtype)
        ):
            return self.replace(alpha=None, premultiplied=False)
        light = encodings.decode(self.pixels, self.encoding) if self.is_photo else self.pixels
        light = light * beside(with_depth(self.alpha, np.float32), light)
        if self.is_photo:
            codes = encodings.encode(light, self.pixels.dtype)
            return self.replace(pixels=codes, transfer="srgb", alpha=None)
        return self.replace(pixels=light, alpha=None)
