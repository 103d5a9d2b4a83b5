"""From what users pass to the codes that a model takes, and from its result back again.

An RGBA array gets its alpha back. An `Image` gets back all that it carries, and if it has measured
light of its own, keeps that wherever it does not clip.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from hdrjax.colour import alpha, encodings, srgb
from hdrjax.colour.encodings import is_named
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import (
    Codes,
    Pixels,
    Table,
    display,
    in_bands,
    linearise,
    per_channel,
    sampled,
)
from hdrjax.core.errors import InputError
from hdrjax.core.shapes import as_array, check_codes, with_channels

NEAR_CEILING, AT_CEILING = 0.88, 0.95
"""The shares of the most that a gain map can hold between which a guess fades in. Compression
scatters clipped samples down to the second."""
SLOPE = 0.7
"""Light from this share up to `AT_CEILING` is the slope that leads to a peak."""
PILE_UP = 0.5
"""Clipping piles samples up at the ceiling. A rounded peak that only touches it has a sixth as many
there as on its slope."""
Curve = Float[Any, "256 *channels"]


class Input(NamedTuple):
    codes: Any
    """With an axis of channels, and nothing left of hidden pixels."""
    finish: Callable[[Any, Curve], Any]
    """From the model's light and curve to what the user gets."""
    is_measured: bool = False
    """Whether the codes are exactly sRGB's of light that the file holds."""


def _as_table(curve: Curve, image: Image, *, is_of_own_codes: bool) -> Table:
    """The light that a model's curve gives evenly spaced codes of an image."""
    table = np.asarray(curve, np.float32).reshape(len(curve), -1)
    table = table if image.pixels.ndim == 3 else table.mean(1, keepdims=True)
    if is_of_own_codes:
        return table
    codes = np.arange(2**16, dtype=np.uint16)[None]
    seen = encodings.with_srgb_curve(codes, image.transfer, np.uint16)
    return encodings.decode(seen, encodings.Encoding(transfer=table)).reshape(2**16, -1)


def _of_photo(image: Image, *, curve_is_given: bool) -> Input:
    """The model works in the photo's own primaries, since those are the channels that clipped."""
    is_own = curve_is_given or is_named(image.transfer, "srgb", "unknown")
    codes = image.pixels
    codes = codes if is_own else encodings.with_srgb_curve(codes, image.transfer, np.uint16)

    def finish(light: Any, curve: Curve) -> Image:
        return image.replace(
            pixels=alpha.cleared(image, np.asarray(light).reshape(codes.shape)),
            transfer="linear",
            bits=None,
            base=image,
            response=_as_table(curve, image, is_of_own_codes=is_own),
        )

    return Input(np.atleast_3d(alpha.visible_part(image, codes)), finish)


def _clips(fullness: Pixels) -> bool:
    levels = per_channel(np.maximum, fullness)
    top = np.count_nonzero(levels >= AT_CEILING)
    return bool(top > PILE_UP * (np.count_nonzero(levels >= SLOPE) - top))


def _with_guess(light: Pixels, codes: Codes, guess: Pixels, *, ceiling: np.ndarray) -> Pixels:
    if codes.max() < 255 * srgb.from_linear(np.array(NEAR_CEILING)):
        return light
    trust = ((light / ceiling - NEAR_CEILING) / (AT_CEILING - NEAR_CEILING)).clip(0, 1)
    rise = np.maximum(guess / np.maximum(linearise(codes), SLOPE), 1)
    return light * (1 + trust * (rise - 1))


def _of_measured(image: Image) -> Input:
    """The model sees the file's own HDR image, exposed so that the most it can hold is white."""
    own = image.decoded()
    light = np.atleast_3d(alpha.visible_part(own, own.pixels))
    ceiling = np.float32(image.gain_map.ceiling() if image.gain_map else [light.max()]).clip(1e-6)
    codes = in_bands(lambda part: display(part / ceiling), light)
    clips = image.gain_map is not None and _clips(sampled(light, 2**20) / ceiling)

    def finish(guess: Any, _: Curve) -> Image:
        merge = partial(_with_guess, ceiling=ceiling)
        merged = in_bands(merge, light, codes, np.asarray(guess)) if clips else light
        return own.replace(pixels=alpha.cleared(own, merged.reshape(own.pixels.shape)))

    return Input(codes, finish, is_measured=True)


def unpack(photo: Any, *, curve_is_given: bool = False) -> Input:
    """Check a photo or a batch. A curve that is given is that of the file's own codes."""
    if not isinstance(photo, Image):
        array = as_array(photo, "the photo")
        colours = alpha.without_alpha(array)
        taken = Input(
            with_channels(colours, "the photo"),
            lambda light, _: alpha.with_alpha_of(array, light.reshape(colours.shape)),
        )
    elif photo.gain_map or photo.encoding.is_hdr:
        taken = _of_measured(photo)
    elif photo.is_photo:
        taken = _of_photo(photo, curve_is_given=curve_is_given)
    else:
        raise InputError("is already an HDR image, not a photo")
    check_codes(taken.codes)
    return taken


def finish_steps(taken: Input, steps: Any, curve: Curve) -> Any:
    """Finish each of a trace's images, as arrays."""
    xp = steps.__array_namespace__()
    finished = [taken.finish(step, curve) for step in xp.unstack(steps, axis=-4)]
    arrays = [each.pixels if isinstance(each, Image) else each for each in finished]
    return xp.stack(arrays, axis=steps.ndim - 4)
