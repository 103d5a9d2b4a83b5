"""Files for HDR screens: JPEG with a gain map, and AVIF in PQ. A value of 1 is 203 cd/m²."""

import inspect
from functools import partial
from typing import Any, BinaryIO

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Shaped

from hdrjax.colour import primaries
from hdrjax.colour.levels import roll_off
from hdrjax.colour.primaries import mix
from hdrjax.colour.transfer import PQ, REFERENCE_WHITE, encode_srgb, unit_range
from hdrjax.core import executor
from hdrjax.core.errors import InputError
from hdrjax.core.threads import cores
from hdrjax.files import containers

CEILING = 10_000 / REFERENCE_WHITE
"""The brightest value that either format holds."""
SIDES = {".jpg": (8, 8192), ".jpeg": (8, 8192), ".avif": (1, 16384)}
Linear = Float[np.ndarray, "height width channels"]
Tile = Shaped[Array, "rows columns channels"]


def check_support(suffix: str) -> None:
    """Refuse a format that the installed codecs cannot write."""
    if suffix in (".jpg", ".jpeg"):
        import imagecodecs

        if "sdr" not in inspect.signature(imagecodecs.ultrahdr_encode).parameters:
            raise InputError(
                f"imagecodecs {imagecodecs.__version__} cannot write a gain map over a photo; "
                "upgrade it, which takes Python 3.12 or newer, or write .avif"
            )


def check_fits(suffix: str, height: int, width: int) -> None:
    """Refuse a size that a format does not hold."""
    least, most = SIDES.get(suffix, (1, np.inf))
    if min(height, width) < least or max(height, width) > most:
        raise InputError(
            f"is {width} x {height}, but an HDR {suffix} has sides of {least} to {most}"
        )


def _rgba(rgb: Tile, alpha: float) -> Tile:
    planes = [rgb[..., min(channel, rgb.shape[-1] - 1)] for channel in range(3)]
    return jnp.stack([*planes, jnp.full_like(planes[0], alpha)], -1)


@jax.jit
def _half_floats(linear: Tile, peak_and_limit: tuple[float, float]) -> Tile:
    return _rgba(roll_off(linear, *peak_and_limit).astype(jnp.float16), 1)


@partial(jax.jit, static_argnames="is_linear")
def _base_codes(image: Tile, _: tuple[()], is_linear: bool) -> Tile:
    encoded = encode_srgb(image) if is_linear else jnp.clip(unit_range(image), 0, 1)
    return _rgba(jnp.round(255 * encoded).astype(jnp.uint8), 255)


@jax.jit
def _pq_codes(linear: Tile, peak_and_limit: tuple[float, float]) -> Tile:
    planes = jnp.unstack(_rgba(roll_off(linear, *peak_and_limit), 1), axis=-1)[:3]
    wide = mix(REFERENCE_WHITE * primaries.conversion(primaries.REC709, primaries.REC2020), planes)
    return jnp.round(1023 * PQ().encode(jnp.stack(wide, -1).clip(0, 1e4))).astype(jnp.uint16)


def write_gain_map(
    file: BinaryIO, linear: Linear, peak: float, limit: float, base: np.ndarray | None, exif: bytes
) -> None:
    """With no `base`, the base image is `linear`, clipped."""
    import imagecodecs

    source = linear if base is None else np.atleast_3d(base)
    encoded = imagecodecs.ultrahdr_encode(
        executor.map_pixels(_half_floats, linear, (peak, limit)),
        95,
        sdr=executor.map_pixels(partial(_base_codes, is_linear=base is None), source),
        gamut="bt_709",
        # A screen that reaches this level gets the whole gain.
        nits=REFERENCE_WHITE * max(min(peak, limit), 1.01),
    )
    file.write(containers.jpeg_with_exif(bytes(encoded), exif))


def write_avif(file: BinaryIO, linear: Linear, peak: float, limit: float, exif: bytes) -> None:
    import imagecodecs

    codes = executor.map_pixels(_pq_codes, linear, (peak, limit))
    # ITU-T H.273's numbers for BT.2020's primaries, for PQ, and for BT.2020's matrix.
    tags: dict[str, Any] = {"primaries": 9, "transfer": 16, "matrix": 9}
    encoded = imagecodecs.avif_encode(
        codes, 92, speed=9, bitspersample=10, pixelformat="yuv444", numthreads=cores(), **tags
    )
    file.write(containers.avif_with_exif(bytes(encoded), exif))
