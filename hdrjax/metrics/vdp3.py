"""HDR-VDP 3.0.7 (Mantiuk, Hammou and Hanji, 2023), for its observer aged 24."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.primaries import mix
from hdrjax.core.filters import gaussian_taps, resize_cubic, separable
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import power
from hdrjax.metrics import vision
from hdrjax.metrics.pairs import ImageArray, Scores, each_pair, infinite_to_nan, nan_unless_finite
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
ADAPTATION_DEGREES, SUMMATION_DEGREES = 10**-0.781367, 10**-0.502280453708
"""The sigmas of the area that the eye adapts to, and of that over which probabilities add."""
SMALLEST = len(ONE_ORIENTATION.low)


def _blur(plane: Plane, sigma: float, edges: str) -> Plane:
    """The authors' two blurs treat the edges differently, so both are needed to agree with them."""
    if sigma < 4.3:
        return separable(plane, gaussian_taps(sigma, int(6 * sigma + 0.5) // 2), edges=edges)
    return vision.fourier_filter(
        plane, lambda f: jnp.exp(-2 * (np.pi * sigma * f) ** 2), mode=edges
    )


def _pupil_gain(log_adaptation: Plane, ppd: float) -> Scalar:
    """The light through a pupil aged 24, over that through one aged 28 (Watson and Yellott)."""
    flux = (jnp.exp(log_adaptation.mean()) * (log_adaptation.size / ppd**2 / 846)) ** 0.41
    diameter = 7.75 - 5.75 * flux / (flux + 2)
    young, usual = (diameter + (age - 28.58) * (0.02132 - 0.009562 * diameter) for age in (24, 28))
    return (young / usual) ** 2


def _base_sensitivity(difference: Plane, log_luminance: Plane, cycles: float) -> Scalar:
    """The sensitivity at the frequency where the base bands differ most."""
    strongest = jnp.argmax(jnp.abs(jnp.fft.rfft2(difference)).at[0, 0].set(0))
    frequency = 4 * cycles * vision.frequencies(*difference.shape).ravel()[strongest]
    level = jnp.clip(resize_cubic(log_luminance, difference.shape), -5, 5).mean()
    return OBSERVER.sensitivity(frequency, level) / vision.optical_transfer(frequency)


def _compare(test: ImageArray, reference: ImageArray, ppd: float) -> tuple[Scalar, Plane]:
    images = jnp.moveaxis(jnp.stack([test, reference]), -1, 1)
    if test.shape[-1] == 3:
        native = jnp.stack(mix(TO_DISPLAY, jnp.unstack(images, axis=1)), 1)
        images = jnp.maximum(infinite_to_nan(native), 1e-6)
    glare = vision.glare(test.shape, ppd, mode="symmetric")

    def see(channels: Array) -> tuple[Plane, list[vision.Band]]:
        retina = glare(channels)
        receptors = [jnp.clip(x, 1e-8, 1e10) for x in mix(RECEPTORS[len(retina)], list(retina))]
        logs = jnp.log(jnp.maximum(receptors[0] + receptors[1], 1e-6))
        log_adaptation = _blur(logs, ADAPTATION_DEGREES * ppd, "edge")
        gain = _pupil_gain(log_adaptation, ppd)
        response = OBSERVER.respond(*(gain * light for light in receptors))
        levels = math.ceil(math.log2(ppd)) - 2
        *bands, base = vision.decompose(response, ONE_ORIENTATION, most_levels=levels)
        return jnp.exp(log_adaptation), [*bands, base - base.mean()]

    adaptation, bands = jax.lax.map(see, images)
    log_luminance, mask = vision.mean_log_luminance(adaptation), vision.changed(*images)
    visible, exponent = [], 10**0.108934275615
    for index, (own, beside) in enumerate(vision.masking(*([b[i] for b in bands] for i in (0, 1)))):
        shape, cycles = own.shape[1:], ppd / 2 ** (index + 1)
        difference = bands[index][0] - bands[index][1]
        if index < len(bands) - 1:
            neural = OBSERVER.sensitivity_map(cycles, log_luminance, shape)
            sensitivity = neural / vision.optical_transfer(cycles)
        else:
            sensitivity = _base_sensitivity(difference[0], log_luminance, cycles)
        noise = 10**1.41846291721 * power(own, exponent) + 10**0.136877512403 * power(
            beside, exponent
        )
        visible.append(vision.masked_difference(difference, sensitivity, noise, EXCITATION))
    # The glare spreads a pixel that is not finite, or that overflows, over the whole base band.
    validity = nan_unless_finite(jnp.ones(()), bands[-1])
    return validity * _quality(visible, mask), validity * _detection(visible, ppd)


def _quality(visible: list[vision.Band], mask: Plane) -> Scalar:
    counted = (abs(band * resize_cubic(mask, band.shape[1:])) for band in visible)
    errors = [power(power(band, 0.8).mean(), 1 / 0.8) for band in counted]
    return 10 - 0.52 * power(jnp.log1p(np.exp(4) * jnp.stack(errors).mean()), 1.2812)


def _detection(visible: list[vision.Band], ppd: float) -> Plane:
    contrast = vision.detectable_contrast(visible, ONE_ORIENTATION, PSYCHOMETRIC_SLOPE / EXCITATION)
    # The authors' floor under the chance of a miss makes their map dip just below 0; ours stops.
    log_missed = jnp.log(jnp.exp2(-contrast) + 1e-4)
    return jnp.maximum(-jnp.expm1(_blur(log_missed, SUMMATION_DEGREES * ppd, "constant")), 0)


def _parts(test: ImageArray, reference: ImageArray, *, ppd: float, kept: int | None) -> Any:
    """XLA leaves out the work of a part that is not kept."""
    both = _compare(test, reference, ppd)
    return both if kept is None else both[kept]


def _run(test: ArrayLike, reference: ArrayLike, ppd: float, kept: int | None) -> Any:
    ppd = vision.checked_ppd(ppd)
    return each_pair(_parts, test, reference, smallest=SMALLEST, ppd=ppd, kept=kept)


def hdrvdp3(test: ArrayLike, reference: ArrayLike, *, ppd: float = 30) -> Scores:
    """The quality of HDR-VDP 3.0.7 in just objectionable differences: 10 for identical images.

    Images are linear Rec.709 or grey, in cd/m², seen at `ppd` pixels a degree. The score jumps,
    with no derivative, where a pixel's difference crosses a thousandth, and where another
    frequency becomes the strongest in the base band's difference.
    """
    return _run(test, reference, ppd, 0)


def hdrvdp3_map(
    test: ArrayLike, reference: ArrayLike, *, ppd: float = 30
) -> Float[Array, "*batch height width"]:
    """The probability that the difference is seen at each pixel: HDR-VDP 3.0.7's `P_map`.

    It takes what `hdrvdp3` takes. The task is the authors' "side-by-side".
    """
    return _run(test, reference, ppd, 1)


def hdrvdp3_with_map(test: ArrayLike, reference: ArrayLike, *, ppd: float) -> tuple[Scores, Array]:
    """`hdrvdp3` and `hdrvdp3_map`, for little more than the cost of one."""
    return _run(test, reference, ppd, None)
