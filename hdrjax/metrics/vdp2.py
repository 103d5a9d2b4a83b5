"""HDR-VDP-2 (Mantiuk, Kim, Rempel and Heidrich, 2011; Narwaria et al., 2015)."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.primaries import mix
from hdrjax.core.filters import resize_cubic
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.core.statistics import power
from hdrjax.metrics import vision
from hdrjax.metrics.pairs import ImageArray, Scores, each_pair, nan_unless_finite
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
LEAST_ERROR = 1e-12
EXCITATION = 10**0.544068
"""The exponent of a difference in the transducer."""
PSYCHOMETRIC_SLOPE = 3.5
SMALLEST = len(FOUR_ORIENTATIONS.low)


def _visible_bands(
    test: ImageArray, reference: ImageArray, ppd: Scalar
) -> tuple[list[vision.Band], Scalar]:
    """Each band's masked difference, and a factor that is NaN if the images cannot be scored."""
    images = jnp.moveaxis(jnp.stack([test, reference]), -1, 1)
    glare = vision.glare(test.shape, ppd, constant_values=1e-5)

    def see(channels: Array) -> tuple[Array, list[vision.Band]]:
        retina = glare(channels)
        long, medium, rods = mix(RECEPTORS[len(retina)], list(retina))
        response = OBSERVER.respond(long, medium, rods)
        return long + medium, vision.decompose(response - response.mean(), FOUR_ORIENTATIONS)

    adaptation, bands = jax.lax.map(see, images)
    cycles = [ppd / 2 ** (index + 1) for index in range(len(bands))]

    def weigh_base(base: vision.Band, luminance: Array) -> vision.Band:
        def gain(frequency: Array) -> Array:
            return OBSERVER.sensitivity(
                frequency * 8**0.5 * cycles[-1], jnp.log10(luminance.mean())
            )

        return vision.fourier_filter(base[0], gain, constant_values=bands[-1][1].mean())[None]

    bands = [*bands[:-1], jax.vmap(weigh_base)(bands[-1], adaptation)]
    log_luminance, visible, exponent = vision.mean_log_luminance(adaptation), [], 10**0.49576
    for index, (own, beside) in enumerate(vision.masking(*([b[i] for b in bands] for i in (0, 1)))):
        shape, sensitivity = own.shape[1:], jnp.ones(())
        if index < len(bands) - 1:
            sensitivity = OBSERVER.sensitivity_map(cycles[index], log_luminance, shape)
        maskers = ((0.189065, own), (0.449199, sum(own) - own), (1.52512, beside))
        noise = 2**index * sum(10**k * power(m * sensitivity, exponent) for k, m in maskers)
        difference = bands[index][0] - bands[index][1]
        visible.append(vision.masked_difference(difference, sensitivity, noise, EXCITATION))
    # The glare spreads a pixel that is not finite, or that overflows, over the whole base band.
    return visible, nan_unless_finite(jnp.ones(()), bands[-1])


def _qualities(test: ImageArray, reference: ImageArray, ppd: Scalar) -> tuple[Scalar, Scalar]:
    """Q and Q_MOS, which differ only in how they pool, and so share a program."""
    visible, validity = _visible_bands(test, reference, ppd)
    mask = vision.changed(*(jnp.moveaxis(image, -1, 0) for image in (test, reference)))

    def band_errors(index: int, band: vision.Band) -> Array:
        energy = jnp.sum((2**index * band * resize_cubic(mask, band.shape[1:])) ** 2, (1, 2))
        return power(energy, 0.5) / band[0].size

    errors = validity * jnp.concatenate([band_errors(*numbered) for numbered in enumerate(visible)])
    cycles = ppd / np.repeat(2.0 ** np.arange(1, len(visible) + 1), [len(b) for b in visible])
    old, new = (
        jnp.interp(cycles, np.array(FREQUENCIES), np.array(weights))
        for weights in (WEIGHTS_2_2_0, WEIGHTS_2_2_1)
    )
    pooled = jnp.mean(old * jnp.log(errors + LEAST_ERROR))
    quality = 100 - jnp.sum(new * jnp.log1p(errors / LEAST_ERROR))
    return quality, 100 * jax.nn.sigmoid(-3.455 * (pooled + 0.8886))


def _detection(test: ImageArray, reference: ImageArray, ppd: Scalar) -> Plane:
    visible, validity = _visible_bands(test, reference, ppd)
    contrast = vision.detectable_contrast(
        visible, FOUR_ORIENTATIONS, PSYCHOMETRIC_SLOPE / EXCITATION
    )
    pooled = contrast * (contrast.sum() / (contrast.max() + LEAST_ERROR))
    return -jnp.expm1(np.log(0.5) * pooled) * validity


def hdrvdp2(test: ArrayLike, reference: ArrayLike, *, ppd: float = 30) -> Scores:
    """The quality Q of HDR-VDP 2.2.1: 100 for identical images, lower for worse.

    Images are linear Rec.709 or grey, in cd/m², seen at `ppd` pixels a degree. Only pixels that
    differ by over a thousandth count. The score jumps, with no derivative, where one crosses that.
    """
    return each_pair(_qualities, test, reference, vision.checked_ppd(ppd), smallest=SMALLEST)[0]


def hdrvdp2_mos(test: ArrayLike, reference: ArrayLike, *, ppd: float = 30) -> Scores:
    """The Q_MOS of HDR-VDP 2.2.0, from 0 to 100, which the paper reports and 2.2.1 withdrew.

    It takes what `hdrvdp2` takes, and jumps as it does. The two scales are not interchangeable.
    """
    return each_pair(_qualities, test, reference, vision.checked_ppd(ppd), smallest=SMALLEST)[1]


def hdrvdp2_map(
    test: ArrayLike, reference: ArrayLike, *, ppd: float = 30
) -> Float[Array, "*batch height width"]:
    """The probability that the difference is seen at each pixel: HDR-VDP 2.2.1's `P_map`.

    It takes what `hdrvdp2` takes. Its largest value is the authors' `P_det`.
    """
    return each_pair(_detection, test, reference, vision.checked_ppd(ppd), smallest=SMALLEST)
