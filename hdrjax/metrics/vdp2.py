"""HDR-VDP-2 (Mantiuk, Kim, Rempel and Heidrich, 2011; Narwaria et al., 2015)."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.primaries import mix
from hdrjax.core import programs
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.stages import in_tiles, in_turn, namespace
from hdrjax.core.statistics import power
from hdrjax.metrics import optics, vision
from hdrjax.metrics.pairs import ImageArray, Scores, as_absolute_pair, each_pair, nan_unless_finite
from hdrjax.metrics.resampling import resize_cubic
from hdrjax.metrics.steerable_taps import FOUR_ORIENTATIONS

OBSERVER = vision.Observer(
    joint=(30.162, 4.0627, 1.6596, 0.2712),
    rod=(1.1732, 1.1478, 1.2167, 0.5547, 2.9899, 1.1414),
    gain=0.006894596 * 10**2.4,
    contrast={
        0.002: (0.991265, 3.74038, 0.50722, 4.46044),
        0.02: (0.800889, 3.54104, 0.682505, 4.94958),
        0.2: (0.476505, 4.37453, 0.750315, 5.28678),
        2: (0.405782, 4.40602, 0.935314, 5.61425),
        20: (0.334278, 3.79542, 1.07327, 6.4635),
        150: (0.394533, 2.7755, 1.16577, 7.45665),
    },
)
RECEPTORS = {
    1: [[0.60184715], [0.31670830], [0.90467065]],
    3: [
        [0.19899612, 0.40476261, 0.05439062],
        [0.04100586, 0.25492331, 0.05001225],
        [0.01437737, 0.48092084, 0.45427590],
    ],
}
"""What the L cones, the M cones and the rods get from D65, and from a CCFL display's R, G and B."""
FREQUENCIES = (0.1172, 0.2344, 0.4688, 0.9375, 1.875, 3.75, 7.5, 15, 30, 60)
WEIGHTS_2_2_0 = (0.0002, 0.0002, 0.0003, 0.0003, 0.0398, 0.2690, 0.2142, 0.2832, 0.2832, 0.2832)
WEIGHTS_2_2_1 = (0, 0, 0.0003, 0.0003, 0.0398, 0.2690, 0.2142, 0.2832, 0.2832, 0)
"""Each release's weight for a band at each of those cycles a degree."""
LEAST_ERROR = 1e-12
"""What the authors add to a band's error, so that it has a logarithm."""
EXCITATION = 10**0.544068
"""The exponent of a difference in the transducer."""
PSYCHOMETRIC_SLOPE = 3.5
"""How steeply the chance of seeing a difference rises with its contrast."""
SMALLEST = len(FOUR_ORIENTATIONS.low)


def _response(retina: vision.ChannelsFirst) -> tuple[Plane, Plane]:
    """The luminance, and the receptors' response."""
    long, medium, rods = mix(RECEPTORS[len(retina)], list(retina))
    return long + medium, OBSERVER.respond(long, medium, rods)


def _base_gain(frequency: Plane, cycles: Scalar, luminance: Scalar) -> Plane:
    return OBSERVER.sensitivity(frequency * 8**0.5 * cycles, jnp.log10(luminance))


def _sensitivity_map(log_luminance: Plane, cycles: Scalar) -> Plane:
    return OBSERVER.sensitivity_map(cycles, log_luminance)


def _masked(
    difference: vision.Band, sensitivity: Plane, own: vision.Band, beside: vision.Band, gain: float
) -> vision.Band:
    # The authors' log10 gains for a band itself, its other orientations and the bands beside it.
    maskers = ((0.189065, own), (0.449199, sum(own) - own), (1.52512, beside))
    noise = jnp.asarray(sum(10**k * power(m * sensitivity, 10**0.49576) for k, m in maskers))
    return vision.masked_difference(difference, sensitivity, gain * noise, EXCITATION)


def _visible_bands(
    test: ImageArray, reference: ImageArray, ppd: Scalar
) -> tuple[list[vision.Band], Scalar]:
    """Each band's masked difference, and a factor that is NaN if the images cannot be scored."""
    xp = namespace(test, reference)
    images = xp.moveaxis(xp.stack([test, reference]), -1, 1)
    glare = optics.glare(images, ppd, surround=optics.RETINA_RANGE[0])

    def see(channels: Array) -> tuple[Array, list[vision.Band]]:
        luminance, response = in_tiles(_response, (glare(channels),))
        return luminance, vision.decompose(response - response.mean(), FOUR_ORIENTATIONS)

    adaptation, bands = in_turn(see, images)
    cycles = [ppd / 2 ** (index + 1) for index in range(len(bands))]

    def weigh_base(index: Array) -> vision.Band:
        def gain(shape: tuple[int, int]) -> Plane:
            frequency = optics.frequencies(shape, xp)
            return in_tiles(_base_gain, (frequency,), (cycles[-1], adaptation[index].mean()))

        base, surround = bands[-1][index, 0], bands[-1][1].mean()
        return optics.fourier_filter(base, gain, surround=surround)[None]

    bands = [*bands[:-1], in_turn(weigh_base, xp.arange(2))]
    log_luminance, visible = vision.mean_log_luminance(adaptation), []
    for index, (own, beside) in enumerate(vision.masking(bands)):
        sensitivity = xp.ones(own.shape[1:], np.float32)
        if index < len(bands) - 1:
            levels = resize_cubic(log_luminance, own.shape[1:])
            sensitivity = in_tiles(_sensitivity_map, (levels,), (cycles[index],))
        planes = (bands[index][0] - bands[index][1], sensitivity, own, beside)
        visible.append(in_tiles(_masked, planes, (2.0**index,)))
    # The glare spreads a pixel that is not finite, or that overflows, over the whole base band.
    return visible, nan_unless_finite(xp.ones((), np.float32), bands[-1])


def _qualities(test: ImageArray, reference: ImageArray, ppd: Scalar) -> tuple[Scalar, Scalar]:
    """Q and Q_MOS, which differ only in how they pool, and so share a program."""
    visible, validity = _visible_bands(test, reference, ppd)
    mask = vision.changed(test.transpose(2, 0, 1), reference.transpose(2, 0, 1))
    energies = [
        4**index * ((band * resize_cubic(mask, band.shape[1:])) ** 2).sum((1, 2))
        for index, band in enumerate(visible)
    ]
    return _pooled(energies, [band[0].size for band in visible], validity, ppd)


@programs.jit
def _pooled(
    energies: list[Array], pixels: list[int], validity: Scalar, ppd: Scalar
) -> tuple[Scalar, Scalar]:
    roots = [power(energy, 0.5) / count for energy, count in zip(energies, pixels, strict=True)]
    errors = validity * jnp.concatenate(roots)
    cycles = ppd / np.repeat(2.0 ** np.arange(1, len(roots) + 1), list(map(len, roots)))
    old, new = (
        jnp.interp(cycles, np.array(FREQUENCIES), np.array(weights))
        for weights in (WEIGHTS_2_2_0, WEIGHTS_2_2_1)
    )
    pooled = jnp.mean(old * jnp.log(errors + LEAST_ERROR))
    q = 100 - jnp.sum(new * jnp.log1p(errors / LEAST_ERROR))
    return q, 100 * jax.nn.sigmoid(-3.455 * (pooled + 0.8886))


def _detection(test: ImageArray, reference: ImageArray, ppd: Scalar) -> Plane:
    visible, validity = _visible_bands(test, reference, ppd)
    contrast = vision.detectable_contrast(
        visible, FOUR_ORIENTATIONS, PSYCHOMETRIC_SLOPE / EXCITATION
    )
    pooled = contrast * (contrast.sum() / (contrast.max() + LEAST_ERROR))
    seen: Plane = -namespace(pooled).expm1(math.log(0.5) * pooled) * validity
    return seen


def hdrvdp2(test: ArrayLike, reference: ArrayLike, *, ppd: float = 30) -> Scores:
    """The quality Q of HDR-VDP 2.2.1: 100 for identical images, lower for worse.

    Images are linear Rec.709 or grey, in cd/m², seen at `ppd` pixels a degree. Only pixels that
    differ by over a thousandth count. The score jumps, with no derivative, where one crosses that.

    `Q = 100 - sum(w log(1 + e / 1e-12))` over the bands of a steerable pyramid. A band's `e` is
    the root of the summed squares of its visible differences, over its count of pixels, and `w` is
    the authors' weight for its frequency.

    Example:
        >>> scene = np.geomspace(1, 1000, 400).reshape(20, 20)  # in cd/m²
        >>> round(float(hdrjax.metrics.hdrvdp2(scene.clip(max=203), scene)), 1)
        72.5
    """
    pair = as_absolute_pair(test, reference, SMALLEST)
    return each_pair(_qualities, pair, vision.checked_ppd(ppd))[0]


def hdrvdp2_mos(test: ArrayLike, reference: ArrayLike, *, ppd: float = 30) -> Scores:
    """The Q_MOS of HDR-VDP 2.2.0, from 0 to 100, which the paper reports and 2.2.1 withdrew.

    It takes what `hdrvdp2` takes, and jumps as it does. The two scales are not interchangeable.

    `Q_MOS = 100 / (1 + exp(3.455 (mean(w log(e + 1e-12)) + 0.8886)))`, with 2.2.0's weights.

    Example:
        >>> scene = np.geomspace(1, 1000, 400).reshape(20, 20)  # in cd/m²
        >>> round(float(hdrjax.metrics.hdrvdp2_mos(scene.clip(max=203), scene)), 1)
        97.0
    """
    pair = as_absolute_pair(test, reference, SMALLEST)
    return each_pair(_qualities, pair, vision.checked_ppd(ppd))[1]


def hdrvdp2_map(
    test: ArrayLike, reference: ArrayLike, *, ppd: float = 30
) -> Float[Array, "*batch height width"]:
    """The probability that the difference is seen at each pixel: HDR-VDP 2.2.1's `P_map`.

    It takes what `hdrvdp2` takes. Its largest value is the authors' `P_det`.

    `P = 1 - 0.5^(C sum(C) / max(C))`, where `C` is the visible difference of all bands together,
    and is 1 at the threshold.

    Example:
        >>> scene = np.geomspace(1, 1000, 400).reshape(20, 20)  # in cd/m²
        >>> seen = hdrjax.metrics.hdrvdp2_map(scene.clip(max=203), scene)
        >>> seen.shape, round(float(seen.max()), 1)
        ((20, 20), 1.0)
    """
    pair = as_absolute_pair(test, reference, SMALLEST)
    return each_pair(_detection, pair, vision.checked_ppd(ppd))
