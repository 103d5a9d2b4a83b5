"""The model of early vision that HDR-VDP 2 and 3 share (Mantiuk et al., 2011 and 2023)."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.errors import InputError
from hdrjax.core.filters import interpolate, separable
from hdrjax.core.shapes import Plane
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.core.statistics import power
from hdrjax.metrics.resampling import correlate, resize_cubic
from hdrjax.metrics.steerable_taps import Filters

Band = Float[Array, "orientations height width"]
ChannelsFirst = Float[Array, "channels height width"]
LEAST_CHANGE = 0.001
"""A pixel that differs by a smaller share of its light does not count towards a quality."""


def checked_ppd(ppd: float) -> float:
    """At 4 pixels a degree or fewer, version 3's pyramid has no level."""
    if not 4 < ppd < 1e4:
        raise InputError(
            f"ppd, the pixels in a degree of view, must be between 4 and 10,000, not {ppd}"
        )
    return float(ppd)


def _over_luminances(table: Array, log_luminance: Array) -> Array:
    """Read a table that spans 1e-5 to 1e5 cd/m² evenly in log10."""
    return interpolate(table, (log_luminance + 5) * ((len(table) - 1) / 10))


class Observer(NamedTuple):
    """One version's fitted parameters."""

    joint: tuple[float, float, float, float]
    """The constants of the rods' and cones' joint sensitivity to luminance."""
    rod: tuple[float, float, float, float, float, float]
    """Those of the rods' own sensitivity."""
    gain: float
    contrast: dict[float, tuple[float, float, float, float]]
    """The constants of the neural sensitivity to contrast, at each luminance."""

    def respond(self, long: Plane, medium: Plane, rods: Plane) -> Plane:
        """The photoreceptors' summed response, in just noticeable steps."""
        logs = np.linspace(-5, 5, 2048)
        levels, (a1, a2, a3, a4), (r1, r2, r3, r4, r5, r6) = 10**logs, self.joint, self.rod
        joint = a1 * ((a2 / levels) ** a3 + 1) ** -a4
        away = np.abs(np.log10(levels / r1))
        rod = 10**r6 * np.exp(-np.where(levels > r1, away**r5 / r4, away**r3 / r2))
        cone = np.interp(2 * levels, levels, np.maximum(joint - rod, 0.001)) / 2

        def response(sensitivity: np.ndarray, light: Plane) -> Plane:
            areas = (sensitivity[1:] + sensitivity[:-1]) / 2 * np.diff(logs) * np.log(10)
            table = self.gain * np.cumulative_sum(areas, include_initial=True)
            return _over_luminances(jnp.asarray(table, jnp.float32), jnp.log10(light))

        return response(cone, long) + response(cone, medium) + response(rod, rods)

    def sensitivity(self, frequency: float | Array, log_luminance: Array) -> Array:
        """The neural sensitivity to contrast."""
        levels, columns = np.log10(list(self.contrast)), np.array(list(self.contrast.values())).T
        c1, c2, c3, c4 = (jnp.interp(log_luminance, levels, column) for column in columns)
        rise = -jnp.expm1(-((frequency / 7) ** 2))
        return c4 * power(rise, c3 / 2) / jnp.sqrt(1 + power(c1 * frequency, c2))

    def sensitivity_map(self, frequency: float | Array, log_luminance: Plane) -> Plane:
        """`sensitivity` at each pixel of a band."""
        table = settle(self.sensitivity(frequency, jnp.linspace(-5, 5, 256)))
        return _over_luminances(table, log_luminance)


def mean_log_luminance(adaptation: Float[Array, "2 height width"]) -> Plane:
    """What the eye adapts to when it compares the two images."""
    mean = (adaptation[0] + adaptation[1]) / 2
    logs: Plane = namespace(mean).log10(mean.clip(1e-5, 1e5))
    return logs


def decompose(plane: Plane, filters: Filters, *, most_levels: int = 99) -> list[Band]:
    """The steerable pyramid, finest first. Band `i` is at `ppd / 2**(i + 1)` cycles a degree."""
    bands = [correlate(plane, filters.high[None])]
    (plane,), side = correlate(plane, filters.first_low[None]), min(plane.shape)
    while side >= len(filters.low) and len(bands) <= most_levels:
        bands.append(correlate(plane, np.stack(filters.bands) / 2 ** len(bands)))
        (plane,), side = correlate(plane, filters.low[None], 2), side // 2
    return [*bands, plane[None] / 2 ** len(bands)]


def recompose(bands: list[Band], filters: Filters) -> Plane:
    """Undo `decompose`, as nearly as its filters allow."""

    def convolve(plane: Plane, taps: np.ndarray) -> Plane:
        return correlate(plane, taps[None, ::-1, ::-1])[0]

    plane = bands[-1][0] * 2 ** (len(bands) - 1)
    for index in range(len(bands) - 2, 0, -1):
        height, width = bands[index].shape[1:]
        spaced = namespace(plane).pad(plane[:, None, :, None], [(0, 0), (0, 1)] * 2)
        spaced = spaced.reshape(2 * len(plane), -1)[:height, :width]
        details = sum(map(convolve, bands[index], filters.bands))
        plane = convolve(spaced, filters.low) + 2**index * details
    return convolve(plane, filters.first_low) + convolve(bands[0][0], filters.high)


def _signed_power(band: Band, exponent: float) -> Band:
    return jnp.sign(band) * power(abs(band), exponent)


def detectable_contrast(visible: list[Band], filters: Filters, exponent: float) -> Plane:
    """Pool each band's signed, masked difference into one plane, in which 1 is the threshold."""
    bands = [in_tiles(_signed_power, (band,), (exponent,)) for band in visible]
    return abs(recompose(bands, filters))


def _shared_contrast(both: Float[Array, "2 orientations height width"]) -> Band:
    smooth = jax.vmap(partial(separable, taps=[1 / 3] * 3, edges="constant"))
    return smooth(jnp.minimum(abs(both[0]), abs(both[1])))


def masking(bands: list[Float[Array, "2 orientations _ _"]]) -> list[tuple[Band, Band]]:
    """For each band, the contrast that both images have in it, and in the bands beside it."""
    own = [in_tiles(_shared_contrast, (both,), reach=1, edges="constant") for both in bands]
    xp = namespace(*own)

    def beside(index: int) -> Any:
        count, *shape = own[index].shape
        others = (own[i][:count] for i in (index - 1, index + 1) if 0 <= i < len(own) - 1)
        return sum(xp.maximum(resize_cubic(other, shape), 0) for other in others)

    return [(band, beside(index)) for index, band in enumerate(own)]


def masked_difference(difference: Band, sensitivity: Array, noise: Band, exponent: float) -> Band:
    """The transducer, rearranged so that no power of a low sensitivity leaves float32."""
    excitation = power(abs(difference) * sensitivity, exponent)
    visible = excitation / jnp.hypot(1, noise * power(sensitivity, exponent))
    return jnp.where(difference < 0, -visible, visible)


def changed(test: ChannelsFirst, reference: ChannelsFirst) -> Plane:
    """1 where the images differ by over `LEAST_CHANGE`, else 0."""
    return (abs(test - reference) > LEAST_CHANGE * reference).any(0).astype(np.float32)
