"""From what users pass to the linear Rec.709 that operators take, and from a picture back again."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from hdrjax.colour import alpha, gamut, srgb
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Pixels, in_bands, per_channel, sampled
from hdrjax.colour.primaries import DISPLAY_P3, REC709, Chromaticities
from hdrjax.core.shapes import as_array

VIVID_SHARE = 1e-4
"""A picture is in Display P3 if more of it than this is outside sRGB."""
ROUNDING, BLACK = 0.02, 1e-3
"""A channel is outside once it is negative by this share of the largest one, plus this."""
LEAST_KEPT = 0.1
"""The least share of its saturation that a colour is taken to have kept. Only noise keeps less."""
PROBED = 2**16
"""The most pixels that are looked at to choose a picture's primaries."""


class HdrInput(NamedTuple):
    """What a user has passed, taken apart."""

    light: Any
    """Linear Rec.709 with no alpha. Transparent pixels are filled in, so they sway nothing."""
    finish: Callable[[Any], Any]
    """From the picture, of the same shape, to what the user gets."""
    white_luminance: float | None = None
    is_panorama: bool = False


def _resaturated(picture: Pixels, light: Pixels, space: Chromaticities) -> Pixels:
    """A picture's linear Rec.709, with the saturation that `light` gave up to fit there."""
    shown = srgb.to_linear(picture)
    kept = gamut.saturation_kept(gamut.transformed(light, space, REC709), REC709)[..., None]
    grey = gamut.luminance_in(REC709, shown)[..., None]
    return grey + (shown - grey) / np.maximum(kept, LEAST_KEPT)


def _in_own_gamut(picture: Pixels, light: Pixels, space: Chromaticities) -> dict[str, Any]:
    """The pixels and primaries of a picture: in sRGB if that holds it, else in Display P3."""
    if light.ndim == 3:
        probe = _resaturated(sampled(picture, PROBED), sampled(light, PROBED), space)
        least, most = per_channel(np.minimum, probe), per_channel(np.maximum, probe)
        if np.mean(-least > ROUNDING * most + BLACK) > VIVID_SHARE:

            def band(part: Pixels, own: Pixels) -> Pixels:
                wide = gamut.transformed(_resaturated(part, own, space), REC709, DISPLAY_P3)
                return srgb.from_linear(gamut.fit(wide, DISPLAY_P3, 1.0)).clip(0, 1)

            return {"pixels": in_bands(band, picture, light), "primaries": DISPLAY_P3}
    return {"pixels": picture, "primaries": REC709}


def unpack(hdr: Any, panorama: bool | None = None) -> HdrInput:
    """An array or an `Image`, ready for an operator. `panorama` overrules what an `Image` says."""
    if not isinstance(hdr, Image):
        array = as_array(hdr, "the image")
        return HdrInput(
            alpha.without_alpha(array),
            lambda picture: jax.device_put(alpha.with_alpha_of(array, picture)),
            is_panorama=bool(panorama),
        )
    image = hdr.decoded().straight()
    if panorama is not None:
        image = image.replace(projection="equirectangular" if panorama else None)
    light = alpha.visible_part(image, image.pixels)

    def finish(picture: Any) -> Image:
        shown = _in_own_gamut(np.asarray(picture), light, image.primaries)
        kept = Image(**shown, alpha=image.alpha, projection=image.projection, metadata=hdr.metadata)
        return kept.replace(pixels=alpha.cleared(kept, kept.pixels))

    rec709 = gamut.convert(light, image.primaries)
    return HdrInput(rec709, finish, image.white_luminance, image.projection is not None)
