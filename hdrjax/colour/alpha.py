"""Keeping pixels that nobody can see out of every decision. It works in NumPy and in JAX."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Samples, beside, in_bands, with_depth
from hdrjax.colour.transfer import unit_range
from hdrjax.core import executor


def _mirror_images(visible: Any) -> Any:
    """For each place in each row, itself if it is visible, else its reflection in the nearest
    edge. The visible places are taken as one unbroken run, and reflected as often as it takes.
    """
    xp = visible.__array_namespace__()
    places, order = xp.arange(visible.shape[1]), xp.argsort(~visible, axis=1, stable=True)
    seen = xp.cumsum(visible, axis=1)
    count = xp.maximum(seen[:, -1:], 1)
    behind = places - xp.take_along_axis(order, xp.maximum(seen - 1, 0), axis=1)
    ahead = xp.take_along_axis(order, xp.minimum(seen, count - 1), axis=1) - places
    looks_back = (seen == count) | ((seen > 0) & (behind <= ahead))
    rank = xp.where(looks_back, seen - xp.maximum(behind, 1), seen + ahead - 1) % (2 * count)
    return xp.take_along_axis(order, xp.minimum(rank, 2 * count - 1 - rank), axis=1)


def _fill_rows(colours: Any, visible: Any) -> Any:
    xp = colours.__array_namespace__()
    shown = xp.where(visible[..., None], colours, 0)
    return xp.take_along_axis(shown, _mirror_images(visible)[..., None], axis=1)


def fill_hidden(colours: Any, visible: Any) -> Any:
    """Replace one image's hidden pixels by reflections of its visible ones. A flat colour would
    shift the histogram, and draw an edge that is not in the picture.
    """
    if not isinstance(colours, np.ndarray):
        return _fill_rows(colours, visible)[_mirror_images(visible.any(1)[None])[0]]
    if visible.all():
        return colours
    return in_bands(_fill_rows, colours, visible)[_mirror_images(visible.any(1)[None])[0]]


def visible_part(image: Image, samples: Samples) -> Samples:
    """`samples` of an image, with nothing left of those that its alpha hides."""
    if image.alpha is None:
        return samples
    return fill_hidden(np.atleast_3d(samples), image.alpha > 0).reshape(samples.shape)


def cleared(image: Image, samples: Samples) -> Samples:
    """`samples` of an image, black where its alpha hides them."""
    if image.alpha is None or image.alpha.all():
        return samples
    return np.where(beside(image.alpha > 0, samples), samples, 0)


def has_alpha(array: Any) -> bool:
    return array.ndim > 2 and array.shape[-1] == 4 and array.size > 0


def _colours(rgba: Any) -> Any:
    return fill_hidden(rgba[..., :3], rgba[..., 3] > 0)


def without_alpha(array: Any) -> Any:
    """The colours of an RGBA image or batch, with hidden pixels filled. Others pass through."""
    return executor.each_image(_colours, array) if has_alpha(array) else array


def with_alpha_of(array: Any, result: Any) -> Any:
    """Give a result, in floats, the alpha of the array that it came from, if that has any."""
    if not has_alpha(array):
        return result
    if isinstance(result, np.ndarray):
        cover = with_depth(np.asarray(array[..., 3:]), np.float32)
        return np.concatenate([result * (cover > 0), cover], -1)
    return jnp.concatenate([result * (array[..., 3:] > 0), unit_range(array[..., 3:])], -1)
