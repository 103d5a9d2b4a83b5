"""A phone's processing: it evens out the light first, and only then fits it into 8 bits.

The truth for a phone's photo is the evened light, which is what the phone's own HDR shows.
"""

import jax.numpy as jnp

from hdrjax.colour.primaries import luminance
from hdrjax.core import filters
from hdrjax.data.lights import ColourPlanes, clipping_level
from hdrjax.data.random_draws import RandomDraws

REGION = 16
"""The side, in pixels, of the regions whose exposure is set apart."""


def even_out(draws: RandomDraws, scene: ColourPlanes) -> ColourPlanes:
    """Local tone mapping: lift dark regions and lower bright ones, but keep their detail."""
    # Phones take off haze and flare, so their photos always reach black.
    scene -= draws.uniform(0.6, 0.97) * scene.min()
    stops = jnp.log2(luminance(scene, axis=0) + 1e-6)
    regions = filters.rescale(filters.soften(filters.block_mean(stops, REGION)), REGION)
    # Past a stop or so, a difference from the region is an edge between two lights, not detail.
    reach = draws.uniform(0.7, 2)
    lighting = stops - reach * jnp.tanh((stops - regions) / reach)
    # Whatever the scene's contrast, the photo's comes out much the same, as does its mid-tone.
    contrast = jnp.clip(draws.uniform(1.1, 2) / (stops.std() + 1e-3), 0.45, 1.4)
    mid_tone = draws.uniform(-3.9, -2.3)
    return scene * jnp.exp2(mid_tone - stops.mean() + (contrast - 1) * (lighting - stops.mean()))


def roll_off(draws: RandomDraws, evened: ColourPlanes) -> tuple[ColourPlanes, ColourPlanes]:
    """The light that the phone keeps, and that light bent so that hardly any of it clips."""
    knee, clipped_share = draws.uniform(0.2, 0.6), draws.log_uniform(2e-4, 6e-3)
    headroom = jnp.maximum(clipping_level(evened, clipped_share), 1.2)
    kept = jnp.minimum(evened, headroom)
    excess = jnp.maximum(kept - knee, 0)
    bend = 1 / (1 - knee) - 1 / (headroom - knee)
    return kept, jnp.minimum(kept, knee) + excess / (1 + bend * excess)
