"""Setting the level of a linear image's mid-tones and of its peak."""

from functools import reduce
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.colour.primaries import luminance
from hdrjax.core.shapes import AnyArray
from hdrjax.core.stages import in_tiles, namespace


def roll_off(linear: AnyArray, peak: float, limit: float) -> AnyArray:
    """Bring an image's `peak` down to `limit` smoothly, and keep its hues. Channels come last.

    Nothing changes if the peak is under the limit, nor does light under half of the limit.
    """
    xp: Any = linear.__array_namespace__()
    knee = limit / 2
    brightest = reduce(xp.maximum, xp.unstack(linear, axis=-1))[..., None]
    excess = xp.maximum(brightest / knee - 1, 0)
    bend = xp.float32(1 - 1 / xp.maximum(peak / knee - 1, 1))
    rolled = knee * (1 + excess / (1 + bend * excess))
    return xp.maximum(linear, 0) * xp.where(excess > 0, rolled / xp.maximum(brightest, knee), 1)


def _weighted_log_ratio(
    photo: Array, image: Array, target: Array, means: list[Array]
) -> list[Array]:
    weight = ((photo.max(-1) < 0.95) & (luminance(photo) > 0.15)) + 1e-9
    have, want = (
        jnp.log(luminance(x) + 1e-6 * mean + 1e-30)
        for x, mean in zip((image, target), means, strict=True)
    )
    return [weight * (want - have), weight]


def midtone_gain(
    photo: Float[Array, "*pixels 3"],
    image: Float[Array, "*pixels 3"],
    target: Float[Array, "*pixels 3"],
) -> Float[Array, ""]:
    """The gain that gives `image` the mean log luminance of `target` where `photo` is well exposed.

    `photo` is encoded, in [0, 1]. If none of it is well exposed, all of it counts.
    """
    images, means = (photo, image, target), [image.mean(), target.mean()]
    ratios, weights = in_tiles(_weighted_log_ratio, images, (means,), channels_last=True)
    gain: Array = namespace(ratios).exp(ratios.sum() / weights.sum())
    return gain
