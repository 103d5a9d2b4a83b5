"""Global operators that fit their curve to how the image's luminance is distributed."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.filters import interpolate
from hdrjax.core.limits import Fraction, Positive
from hdrjax.core.shapes import Scalar
from hdrjax.core.statistics import greatest, histogram, power, quantiles, running_total
from hdrjax.tonemap.curves import HANDBOOK
from hdrjax.tonemap.operator import Values, global_operator
from hdrjax.tonemap.parts import OFFSET, TRACE, Rgb, by_luminance, expose, gamma, span, stretch
from hdrjax.tonemap.scene import Statistics, in_order, supported_range, within

EXPOSURES = 4096
"""How many `best_exposure` tries, evenly in stops from the darkest light to the brightest."""
MAI_LOWEST, MAI_STEP, MAI_BINS, MAI_FLOOR = -6, 0.1, 181, 1e-5
"""`mai`'s first node, step and count of bins in log10, and the least light that it tells apart."""
SPARSE = 0.5
"""Below this count a bin's share falls to 0 in a line, where the power's slope has no limit."""


@global_operator(expose, source=HANDBOOK)
def best_exposure(scene: Statistics, *, stops: Positive = 8) -> Values:
    """The one exposure that holds the most pixels.

    White is the brightest pixel that it holds. The choice of that pixel has no derivative.

    stops: The range that the display shows.
    """
    low, high = jnp.log2(jnp.array([scene.darkest, scene.brightest]) + OFFSET)
    logs, width, last = jnp.log2(scene.light + OFFSET), span(low, high), EXPOSURES - 1
    bins = jnp.where(scene.present, ((logs - low) * (last / width)).astype(int), EXPOSURES)
    below = jnp.cumulative_sum(jnp.bincount(bins.ravel(), length=EXPOSURES), include_initial=True)
    reach = jnp.round(jnp.minimum(stops / 2 / width, 1) * EXPOSURES).astype(int)
    centres = jnp.arange(EXPOSURES)
    held = below[jnp.minimum(centres + reach, last) + 1] - below[jnp.maximum(centres - reach, 0)]
    top = jnp.minimum(jnp.argmax(held) + reach, last)
    white = greatest(jnp.where(bins <= top, logs, low))
    return {"exposure": 2 ** -jnp.maximum(white, low + stops / 2)}


def _mai_place(values: Array) -> Array:
    return (jnp.log10(jnp.maximum(values, MAI_FLOOR)) - MAI_LOWEST) / MAI_STEP


def _mai(rgb: Rgb, *, curve: Float[Array, " nodes"]) -> Rgb:
    return settle(interpolate(curve, settle(_mai_place(rgb))))


@global_operator(_mai, source="Mai et al., 2011")
def mai(scene: Statistics, *, exponent: Positive = 1 / 3) -> Values:
    """The curve that loses least in 8-bit coding.

    exponent: Each tenth of a decade gets a share of the range that is its count to this power.
    """
    counts = histogram(_mai_place(scene.light), MAI_BINS, scene.present)
    shares = counts * power(counts**2 + SPARSE**2, (exponent - 1) / 2)
    return {"curve": jnp.pad(running_total(shares), (1, 0)) / (shares.sum() + TRACE)}


def _normalize(rgb: Rgb, *, black: Scalar, white: Scalar) -> Rgb:
    return gamma(by_luminance(rgb, lambda light: jnp.clip(stretch(light, black, white), 0, 1)))


@global_operator(_normalize, needs_extremes=False, source=HANDBOOK)
def normalize(scene: Statistics, *, black: Fraction = 0.01, white: Fraction = 0.999) -> Values:
    """A linear stretch between two quantiles.

    A luminance `L` is shown as `(L - Q(black)) / (Q(white) - Q(black))`.

    black: The quantile that becomes 0.
    white: The quantile that becomes 1.
    """
    # A stray pixel sways a quantile only in a small image, and there the samples are all of it.
    assert scene.samples
    light, (_, *size) = jnp.where(scene.present, scene.light, 0), scene.samples
    scene = within(light, *in_order(*supported_range(light, *size)))
    low, high = quantiles(scene.light, black, white, where=scene.present, interpolated=True)
    return {"black": low, "white": high}
