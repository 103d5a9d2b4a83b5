"""Tiles, halos, wrap-around, threads, and the workarounds for a CPU."""

import threading
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from hdrjax.core import cpu, executor
from hdrjax.core.threads import Room, in_threads
from hdrjax.core.tiling import Tiling

HALO = 2


@jax.jit
def blur_and_locate(tile, place, gain):
    """A 5 x 5 mean with mirrored edges, then each pixel's row and column as shares of the image."""
    rows, columns, _ = tile.shape
    padded = jnp.pad(tile[..., 0], HALO, "reflect")
    blur = sum(padded[y : y + rows, x : x + columns] for y, x in np.ndindex(5, 5)) / 25
    y, x = jnp.indices((rows, columns))
    return jnp.dstack([gain * blur, (place.top + y) / place.height, (place.left + x) / place.width])


def expected_of(image, gain, wraps):
    blur = uniform_filter(image[..., 0], 5, mode=["mirror", "wrap" if wraps else "mirror"])
    y, x = np.indices(blur.shape)
    return np.dstack([gain * blur, y / blur.shape[0], x / blur.shape[1]])


@example(8, 11, False, 1)  # within a halo of the tile's size
@given(st.integers(1, 40), st.integers(1, 40), st.booleans(), st.sampled_from([1, 3, 11]))
def test_tiles_of_one_shape_equal_the_whole_image(height, width, wraps, every):
    batch = np.random.default_rng(0).random((2, height, width, 1), np.float32)
    gains, tiling = np.float32([2, 3]), Tiling((9, 12), HALO, wraps)
    results = executor.map_tiles(blur_and_locate, batch, gains, tiling, every=every)
    expected = [
        expected_of(*each, wraps)[::every, ::every] for each in zip(batch, gains, strict=True)
    ]
    np.testing.assert_allclose(results, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "wraps", "saves_memory"),
    [
        ((23, 31), True, False),
        ((23, 31), True, True),
        ((23, 31), False, True),
        ((7, 30), False, True),
    ],
)
def test_an_image_on_a_device_gives_the_same(shape, wraps, saves_memory):
    image = np.random.default_rng(0).random((*shape, 1), np.float32)
    tiling = Tiling((9, 12), HALO, wraps, saves_memory)
    result = executor.map_tiles(blur_and_locate, jnp.asarray(image), 2.0, tiling, every=2)
    np.testing.assert_allclose(result, expected_of(image, 2, wraps)[::2, ::2], atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (257, 256), (700, 900)])
def test_every_pixel_is_seen_and_none_is_made_up(shape):
    image = np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(*shape, 1)
    np.testing.assert_array_equal(executor.map_pixels(jnp.multiply, image, 2), 2 * image)
    ends = executor.summarise_tiles(lambda tile, _: np.array([tile.min(), tile.max()]), image, ())
    assert (ends.min(), ends.max()) == (1, image.size)


@pytest.mark.parametrize(("offset", "cores"), [(0, 2), (1, 2), (4, 16)])
def test_a_rows_tiles_start_on_cache_lines_wherever_the_image_does(offset, cores, monkeypatch):
    monkeypatch.setattr(executor, "cores", lambda: cores)
    image = cpu.aligned_empty((offset + 3 * 10**6,), np.float32)[offset:].reshape(1000, 1000, 3)
    image[...], misses = np.arange(1000)[:, None], []

    def note(tile, _):
        misses.append(tile.ctypes.data % cpu.CACHE_LINE > 0)
        return tile

    np.testing.assert_array_equal(executor.map_pixels(note, image), image)
    assert sum(misses) <= 2 < len(misses)  # the first and the last must lie inside the image


def test_a_root_is_as_precise_as_a_power():
    bases = np.geomspace(1e-6, 1e6, 4001, dtype=np.float32)
    np.testing.assert_allclose(cpu.root(bases, 0.45), bases.astype(float) ** 0.45, 1e-6)


def test_constants_are_tiled_inside_jit():
    image = np.ones((3, 4, 1), np.float32)
    assert jax.jit(lambda: executor.map_pixels(jnp.multiply, image, 2).sum())() == 24


def test_threads_keep_order_draw_lazily_and_do_not_nest():
    drawn = []

    def inner_threads(item):
        inner = set(in_threads(lambda _: threading.get_ident(), range(8), 4))
        return item, inner == {threading.get_ident()} != {threading.main_thread().ident}

    results = in_threads(inner_threads, (drawn.append(n) or n for n in range(50)), 2)
    assert next(results) == (0, True)
    assert len(drawn) < 10
    assert list(results) == [(n, True) for n in range(1, 50)]


@pytest.mark.parametrize(("platform", "has_them"), [("cpu", True), ("cuda", False), ("tpu", False)])
def test_the_workarounds_apply_on_a_cpu_only(platform, has_them):
    def loss(x, kernel):
        return cpu.settle(
            partial(cpu.dilated_convolution, rhs_dilation=(2, 2))(x, kernel) ** 2
        ).sum()

    arguments = np.ones((1, 5, 5, 2), "f4"), np.ones((3, 3, 2, 2), "f4")
    function = jax.jit(jax.value_and_grad(loss, (0, 1)))
    program = jax.export.export(function, platforms=[platform])(*arguments).mlir_module()
    assert ("stablehlo.scatter" in program) == ("stablehlo.dot_general" in program) == has_them


def test_a_room_lets_jobs_in_while_they_fit():
    room = Room(100)
    with room.entered() as first:
        assert not room.has_space()
        first(40)
        with room.entered() as second:
            assert not room.has_space()
            second(10)
            assert room.has_space()
        first(500)
        first(1)
        assert not room.has_space()
    assert room.has_space()
