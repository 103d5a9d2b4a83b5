"""HDR-VDP 3.0.7 (Mantiuk, Hammou and Hanji, 2023), for its observer aged 24."""

import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.primaries import mix
from hdrjax.core import programs
from hdrjax.core.filters import gaussian_taps, separable
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, in_turn, namespace
from hdrjax.core.statistics import power
from hdrjax.metrics import optics, vision
from hdrjax.metrics.pairs import (
    ImageArray,
    Scores,
    as_absolute_pair,
    each_pair,
    infinite_to_nan,
    nan_unless_finite,
)
from hdrjax.metrics.resampling import resize_cubic
from hdrjax.metrics.steerable_taps import ONE_ORIENTATION

OBSERVER = vision.Observer(
    joint=(315.98, 6.7977, 1.6008, 0.25534),
    rod=(1.1732, 1.32, 1.095, 0.5547, 2.9899, 1.8),
    gain=10**0.203943775672,
    contrast={
        0.0002: (1.26181, 4.27832, 0.361902, 3.11914),
        0.002: (0.893585, 4.27832, 0.361902, 2.18938),
        0.02: (0.84864, 3.57253, 0.530355, 3.12486),
        0.2: (0.699243, 3.94545, 0.68608, 4.41846),
        2: (0.530826, 4.25337, 0.866916, 4.65117),
        20: (0.459297, 3.78765, 0.981028, 4.33546),
        150: (0.312626, 4.15264, 0.952367, 3.22389),
    },
)
TO_DISPLAY = [
    [1.11061635, 0.00304895, 0.00103843],
    [-0.00664494, 0.97723337, -0.00213034],
    [0.00332000, 0.01440337, 0.99032473],
]
"""From Rec.709 to the primaries of the metric's LED display."""
RECEPTORS = {
    1: [[0.65293141], [0.34706859], [1.01713007]],
    3: [
        [0.15825370, 0.44757062, 0.04186961],
        [0.03216842, 0.28144254, 0.03869511],
        [0.03795392, 0.62573462, 0.36617348],
    ],
}
"""What the L cones, the M cones and the rods get from D65, and from that display's channels."""
EXCITATION = 10**0.3424
"""The exponent of a difference in the transducer."""
PSYCHOMETRIC_SLOPE = 10**0.34
"""How steeply the chance of seeing a difference rises with its contrast."""
ADAPTATION_DEGREES, SUMMATION_DEGREES = 10**-0.781367, 10**-0.502280453708
"""The sigmas of the area that the eye adapts to, and of that over which probabilities add."""
WIDE_SIGMA = 4.3
"""In pixels. From here on, the authors blur in the Fourier domain."""
POOLING = 0.8
"""The exponent of the mean that pools a band's differences."""
SMALLEST = len(ONE_ORIENTATION.low)


def _narrow_blur(plane: Plane, *, sigma: float, mode: str) -> Plane:
    return separable(plane, gaussian_taps(sigma, int(6 * sigma + 0.5) // 2), edges=mode)


def _blur(plane: Plane, sigma: float, edges: str) -> Plane:
    """The authors' two blurs treat the edges differently, so both are needed to agree with them."""
    if sigma >= WIDE_SIGMA:
        return optics.wide_blur(plane, sigma, edges)
    reach = math.ceil(3 * sigma)
    return in_tiles(_narrow_blur, (plane,), reach=reach, edges=edges, sigma=sigma, mode=edges)


def _pupil_gain(log_adaptation: Plane, ppd: float) -> Scalar:
    """The light through a pupil aged 24, over that through one aged 28 (Watson and Yellott)."""
    level: Scalar = namespace(log_adaptation).exp(log_adaptation.mean())
    flux = (level * (log_adaptation.size / ppd**2 / 846)) ** 0.41
    diameter = 7.75 - 5.75 * flux / (flux + 2)
    young, usual = (diameter + (age - 28.58) * (0.02132 - 0.009562 * diameter) for age in (24, 28))
    return (young / usual) ** 2


def _on_display(image: ImageArray) -> list[Plane]:
    channels = list(jnp.unstack(image, axis=-1))
    if len(channels) == 1:
        return channels
    return [jnp.maximum(infinite_to_nan(plane), 1e-6) for plane in mix(TO_DISPLAY, channels)]


def _receptors(retina: vision.ChannelsFirst) -> tuple[list[Plane], Plane]:
    """The light that each kind gets, and the log of the luminance."""
    receptors = [jnp.clip(x, 1e-8, 1e10) for x in mix(RECEPTORS[len(retina)], list(retina))]
    return receptors, jnp.log(jnp.maximum(receptors[0] + receptors[1], 1e-6))


def _response(receptors: list[Plane], gain: Scalar) -> Plane:
    return OBSERVER.respond(*(gain * light for light in receptors))


def _sensitivity_map(log_luminance: Plane, cycles: float) -> Plane:
    return OBSERVER.sensitivity_map(cycles, log_luminance) / optics.optical_transfer(cycles)


@programs.jit
def _sensitivity(log_luminance: Scalar, cycles: Scalar) -> Scalar:
    return OBSERVER.sensitivity(cycles, log_luminance) / optics.optical_transfer(cycles)


def _base_sensitivity(difference: Plane, log_luminance: Plane, cycles: float) -> Plane:
    """The sensitivity at the frequency where the base bands differ most."""
    xp = namespace(difference)
    frequencies = optics.frequencies(difference.shape, xp)
    strongest = (abs(xp.fft.rfft2(difference)) * (frequencies > 0)).argmax()
    level, frequency = log_luminance.clip(-5, 5).mean(), 4 * cycles * frequencies.ravel()[strongest]
    everywhere: Plane = xp.full(difference.shape, xp.asarray(_sensitivity(level, frequency)))
    return everywhere


def _masked(
    difference: vision.Band, sensitivity: Plane, own: vision.Band, beside: vision.Band
) -> vision.Band:
    # The authors' log10 gains for a band itself and for the bands beside it.
    maskers, exponent = ((1.41846291721, own), (0.136877512403, beside)), 10**0.108934275615
    noise = jnp.asarray(sum(10**k * power(masker, exponent) for k, masker in maskers))
    return vision.masked_difference(difference, sensitivity, noise, EXCITATION)


def _compare(*pair: ImageArray, ppd: float) -> tuple[list[vision.Band], Plane, Scalar]:
    """Each band's masked difference, where the images differ, and NaN if they cannot be scored."""
    xp = namespace(*pair)
    images = xp.stack([xp.stack(in_tiles(_on_display, (x,), channels_last=True)) for x in pair])
    glare = optics.glare(images, ppd, edges="symmetric")

    def see(channels: Array) -> tuple[Plane, list[vision.Band]]:
        receptors, logs = in_tiles(_receptors, (glare(channels),))
        log_adaptation = _blur(logs, ADAPTATION_DEGREES * ppd, "edge")
        response = in_tiles(_response, (receptors,), (_pupil_gain(log_adaptation, ppd),))
        levels = math.ceil(math.log2(ppd)) - 2
        *bands, base = vision.decompose(response, ONE_ORIENTATION, most_levels=levels)
        return xp.exp(log_adaptation), [*bands, base - base.mean()]

    adaptation, bands = in_turn(see, images)
    log_luminance, visible = vision.mean_log_luminance(adaptation), []
    for index, (own, beside) in enumerate(vision.masking(bands)):
        levels, cycles = resize_cubic(log_luminance, own.shape[1:]), ppd / 2 ** (index + 1)
        difference = bands[index][0] - bands[index][1]
        if index < len(bands) - 1:
            sensitivity = in_tiles(_sensitivity_map, (levels,), (cycles,))
        else:
            sensitivity = _base_sensitivity(difference[0], levels, cycles)
        visible.append(in_tiles(_masked, (difference, sensitivity, own, beside)))
    # The glare spreads a pixel that is not finite, or that overflows, over the whole base band.
    return visible, vision.changed(*images), nan_unless_finite(xp.ones((), np.float32), bands[-1])


def _counted(band: vision.Band, mask: Plane) -> vision.Band:
    return power(abs(band * mask), POOLING)


@programs.jit
def _jod(means: list[Scalar]) -> Scalar:
    error = power(jnp.stack(means), 1 / POOLING).mean()
    return 10 - 0.52 * power(jnp.log1p(np.exp(4) * error), 1.2812)


def _quality(visible: list[vision.Band], mask: Plane) -> Scalar:
    counted = (in_tiles(_counted, (band, resize_cubic(mask, band.shape[1:]))) for band in visible)
    jod: Scalar = namespace(mask).asarray(_jod([band.mean() for band in counted]))
    return jod


def _detection(visible: list[vision.Band], ppd: float) -> Plane:
    contrast = vision.detectable_contrast(visible, ONE_ORIENTATION, PSYCHOMETRIC_SLOPE / EXCITATION)
    xp = namespace(contrast)
    # The authors' floor under the chance of a miss makes their map dip just below 0; ours stops.
    log_missed = _blur(xp.log(xp.exp2(-contrast) + 1e-4), SUMMATION_DEGREES * ppd, "constant")
    seen: Plane = xp.maximum(-xp.expm1(log_missed), 0)
    return seen


def quality_and_map(test: ImageArray, reference: ImageArray, *, ppd: float) -> tuple[Scalar, Plane]:
    """`hdrvdp3` and `hdrvdp3_map` of one pair, in stages, for little more than the cost of one."""
    visible, mask, validity = _compare(test, reference, ppd=ppd)
    return validity * _quality(visible, mask), validity * _detection(visible, ppd)


def _score(test: ImageArray, reference: ImageArray, *, ppd: float) -> Scalar:
    visible, mask, validity = _compare(test, reference, ppd=ppd)
    return validity * _quality(visible, mask)


def _map(test: ImageArray, reference: ImageArray, *, ppd: float) -> Plane:
    return quality_and_map(test, reference, ppd=ppd)[1]


def hdrvdp3(test: ArrayLike, reference: ArrayLike, *, ppd: float = 30) -> Scores:
    """The quality of HDR-VDP 3.0.7 in just objectionable differences: 10 for identical images.

    Images are linear Rec.709 or grey, in cd/m², seen at `ppd` pixels a degree. The score jumps,
    with no derivative, where a pixel's difference crosses a thousandth, and where another
    frequency becomes the strongest in the base band's difference.

    `JOD = 10 - 0.52 log(1 + exp(4) mean(e))^1.2812` over the bands of a steerable pyramid, where
    `e = mean(abs(D)^0.8)^(1 / 0.8)` of a band's visible differences `D`. Three people in four
    prefer an image that scores 1 more.

    Example:
        >>> scene = np.geomspace(1, 1000, 400).reshape(20, 20)  # in cd/m²
        >>> round(float(hdrjax.metrics.hdrvdp3(scene.clip(max=203), scene)), 2)
        5.44
    """
    pair = as_absolute_pair(test, reference, SMALLEST)
    return each_pair(_score, pair, ppd=vision.checked_ppd(ppd))


def hdrvdp3_map(
    test: ArrayLike, reference: ArrayLike, *, ppd: float = 30
) -> Float[Array, "*batch height width"]:
    """The probability that the difference is seen at each pixel: HDR-VDP 3.0.7's `P_map`.

    It takes what `hdrvdp3` takes. The task is the authors' "side-by-side".

    `P = 1 - exp(blur(log(0.5^C + 0.0001)))`, where `C` is the visible difference of all bands
    together, and the blur is a Gaussian of 0.31 degrees.

    Example:
        >>> scene = np.geomspace(1, 1000, 400).reshape(20, 20)  # in cd/m²
        >>> seen = hdrjax.metrics.hdrvdp3_map(scene.clip(max=203), scene)
        >>> seen.shape, round(float(seen.max()), 1)
        ((20, 20), 0.8)
    """
    pair = as_absolute_pair(test, reference, SMALLEST)
    return each_pair(_map, pair, ppd=vision.checked_ppd(ppd))
