"""ColorVideoVDP's spatial part: contrast, sensitivity and masking in a Laplacian pyramid.

The constants are those of its release 0.5.7. Channels come in its order: luminance, red-green,
yellow-violet and, in a video, the luminance's transients.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, namespace
from hdrjax.metrics.colour_video_filters import double, halve, spread
from hdrjax.metrics.colour_video_table import LOG_LUMINANCES, log_sensitivities

Opponents = Float[Array, "2 channels height width"]
"""The channels of the test image, then those of the reference."""
ChannelErrors = Float[Array, " channels"]

LOWEST_FREQUENCY, BASE_FREQUENCY = 0.2, 0.1
"""In cycles a degree: where the pyramid stops, and what its base band counts as."""
DARKEST_BACKGROUND, LARGEST_CONTRAST = 0.01, 1000
"""The limits that keep a contrast finite. The first is in cd/m²."""
SENSITIVITY_GAIN = 10 ** (-0.27974233 / 20)
BAND_GAINS, BASE_GAINS = (1, 1.45, 1, 1), (0.00363345, 1.66277242, 4.11874533, 25.25969887)
CHANNEL_WEIGHTS = (1, 1, 1, 0.80811346)
"""Fitted gains: on all sensitivities; by channel, in the bands, in the base and in pooling."""
EXCITATION, INHIBITIONS = 2.26435518, (1.30262268, 2.88859081, 3.68077135, 3.58878732)
"""The exponents of a difference, and of each channel's masker."""
MASKER_GAIN = 10**-0.79549712
CROSS_MASKING = 2 ** np.array(
    [
        [-0.18950105, -5.96215105, -4.31834602, -1.93215871],
        [2.56555939, 0.34406713, -2.71964645, -0.49704248],
        [3.81183720, -1.00517058, -0.51933765, -0.56536478],
        [-7.05477142, -5.52715063, -3.51064181, -2.08804989],
    ]
)
"""How strongly the channel of each row masks that of each column."""
LARGEST_DIFFERENCE = 10**2.56424546
"""What a masked difference levels off at."""
OFFSET = 1e-5
"""What the authors add under each power, which gives it a finite gradient at 0."""


def soft_power(base: Array, exponent: float | np.ndarray) -> Array:
    """The authors' power, which is 0 at 0."""
    xp = namespace(base)
    result: Array = xp.exp(exponent * xp.log(base + OFFSET)) - OFFSET**exponent
    return result


def _root_mean_square(values: Array) -> ChannelErrors:
    """Of each plane, with `soft_power` for both the square and the root."""
    return soft_power((values * (values + 2 * OFFSET)).mean((1, 2)), 0.5)


def _tables(frequency: float, gains: np.ndarray) -> Float[np.ndarray, "channels luminances"]:
    """The natural log of each channel's sensitivity."""
    tables = (np.log(10) * log_sensitivities(frequency))[: len(gains)] + np.log(gains)[:, None]
    return np.asarray(tables, np.float32)


def _sensitivities(background: Plane, tables: Array) -> Array:
    darkest, step = np.log(10) * LOG_LUMINANCES[0], np.log(10) * np.diff(LOG_LUMINANCES)[0]
    position = (jnp.log(background) - darkest) / step
    return jnp.exp(jnp.stack([interpolate(jnp.asarray(table), position) for table in tables]))


def _contrasts(fine: Opponents, smooth: Opponents, tables: Array) -> tuple[Array, Array]:
    """In units of the threshold: the contrast that both images have, and their difference."""
    backgrounds = jnp.maximum(smooth[:, :1], DARKEST_BACKGROUND)
    sensitivity = _sensitivities(backgrounds[1, 0], tables)
    test, reference = jnp.minimum((fine - smooth) / backgrounds, LARGEST_CONTRAST)
    return jnp.minimum(abs(test), abs(reference)) * sensitivity, abs(test - reference) * sensitivity


def _masked(difference: Array, shared: Array) -> Array:
    count = len(shared)
    maskers = soft_power(MASKER_GAIN * shared, np.float32(INHIBITIONS)[:count, None, None])
    weights = CROSS_MASKING[:count, :count, None, None].astype(np.float32)
    masking = 1 + sum(row * masker for row, masker in zip(weights, maskers, strict=True))
    excitation = soft_power(difference, EXCITATION)
    return settle(excitation / (masking + excitation / LARGEST_DIFFERENCE))


def _band_errors(
    fine: Opponents, smooth: Opponents, frequency: float, gain: float
) -> ChannelErrors:
    tables = _tables(frequency, gain * SENSITIVITY_GAIN * np.array(BAND_GAINS[: fine.shape[1]]))
    shared, difference = in_tiles(_contrasts, (fine, smooth), (tables,))
    return _root_mean_square(in_tiles(_masked, (difference, spread(shared))))


def _base_errors(base: Opponents) -> ChannelErrors:
    count, xp = base.shape[1], namespace(base)
    backgrounds = xp.maximum(base[:, :1], DARKEST_BACKGROUND).mean((2, 3), keepdims=True)
    test, reference = xp.minimum(base / backgrounds, LARGEST_CONTRAST)
    tables = _tables(BASE_FREQUENCY, np.full(count, SENSITIVITY_GAIN))
    sensitivity = in_tiles(_sensitivities, (backgrounds[1, 0],), (tables,))
    return _root_mean_square(abs(test - reference) * sensitivity) * np.float32(BASE_GAINS[:count])


def frame_error(channels: Opponents, ppd: float) -> Scalar:
    """The visible difference between two frames, pooled over their pixels, bands and channels."""
    frequencies = ppd / 2 * np.r_[1, 0.3228 / 2 ** np.arange(14)]
    deepest = int(np.log2(min(channels.shape[2:]))) - 1
    errors = []
    for level in range(min(int(np.sum(frequencies > LOWEST_FREQUENCY)) + 1, deepest)):
        coarse = halve(channels)
        smooth = double(coarse, channels.shape)
        errors.append(_band_errors(channels, smooth, frequencies[level], 2 if level else 1))
        channels = coarse
    weights = np.float32(CHANNEL_WEIGHTS[: channels.shape[1]])
    by_band = namespace(channels).stack([*errors, _base_errors(channels)]) * weights
    by_channel = soft_power(soft_power(by_band, 4).sum(0), 1 / 4)
    return soft_power(soft_power(by_channel, 4).sum(), 1 / 4)
