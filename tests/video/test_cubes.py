"""A function as look-up tables."""

import jax
import jax.numpy as jnp
import numpy as np

from hdrjax.colour import cubes


def shown(light):
    """Each channel saturates apart, and the codes mix them."""
    red, green, blue = (jnp.minimum(plane, 1) ** 0.45 for plane in light)
    luma = 0.2 * red + 0.7 * green + 0.1 * blue
    return [16 + 219 * luma, 128 + 120 * (blue - luma), 128 + 140 * (red - luma)]


@jax.jit
def errors(light):
    found = cubes.look_up(cubes.curve_of(shown), cubes.cube_of(shown), light)
    return abs(jnp.array(found) - jnp.array(shown(light.clip(0))))


def test_colours_are_near_and_greys_are_nearer():
    random = np.random.default_rng(0)
    levels = np.float32(2 ** random.uniform(-12, 8, (1, 50, 50)))
    colours = levels * np.float32(random.uniform(-0.1, 1, (3, 50, 50)))
    assert errors(colours).mean() < 0.2
    assert errors(colours).max() < 5
    assert errors(levels.repeat(3, 0)).max() < 0.4
