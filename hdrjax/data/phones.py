"""A phone's processing: it evens out the light first, and only then fits it into 8 bits.

The truth for a phone's photo is the evened light, which is what the phone's own HDR shows.
"""

import jax.numpy as jnp

from hdrjax.colour.primaries import luminance
from hdrjax.core import filters
from hdrjax.data.lights import ColourPlanes
from hdrjax.data.random_draws import RandomDraws

REGION = 16
"""The side, in pixels, of the regions whose exposure is set apart."""


def even_out(draws: RandomDraws, scene: ColourPlanes) -> ColourPlanes:
    """Local tone mapping: lift dark regions and lower bright ones, but keep their detail."""
    stops = jnp.log2(luminance(scene, axis=0) + 1e-6)
    regions = filters.rescale(filters.soften(filters.block_mean(stops, REGION)), REGION)
    # Past a stop or so, a difference from the region is an edge between two lights, not detail.
    reach = draws.uniform(0.7, 2)
    lighting = stops - reach * jnp.tanh((stops - regions) / reach)
    above = lighting - stops.mean()
    squeeze = jnp.where(above > 0, draws.uniform(0.15, 0.55), draws.uniform(0, 0.45))
    mid_tone = draws.uniform(-4.2, -2)
    return scene * jnp.exp2(mid_tone - stops.mean() - squeeze * above)


def roll_off(draws: RandomDraws, evened: ColourPlanes) -> tuple[ColourPlanes, ColourPlanes]:
    """The light that the phone keeps, and that light bent to reach white at its headroom."""
    knee, headroom = draws.uniform(0.2, 0.6), draws.log_uniform(1.3, 6)
    kept = jnp.minimum(evened, headroom)
    excess = jnp.maximum(kept - knee, 0)
    bend = 1 / (1 - knee) - 1 / (headroom - knee)
    return kept, jnp.minimum(kept, knee) + excess / (1 + bend * excess)
