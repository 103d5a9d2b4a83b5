"""Records, decisions, options and tiles."""

import functools

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hdrjax
from hdrjax import tonemap
from hdrjax.core import executor
from hdrjax.tonemap import OPERATORS, Operator, bilateral, parameters

SCENE = images.scene(17, 19)
GLOBAL = [name for name, operator in OPERATORS.items() if operator.decide]


@functools.cache
def large():
    image = images.scene(520, 530)
    image[:3, :5], image[515, 7], image[-1, -1], image[200, 300] = 0, np.inf, 1e-9, np.nan
    return image


@pytest.mark.parametrize("name", GLOBAL)
def test_tiles_equal_the_whole_image(name):
    assert large()[..., 0].size > executor.tile_pixels(large())
    tiled, whole = (np.asarray(hdrjax.tone_map(x, name)) for x in (large(), jnp.asarray(large())))
    # In linear light. The two programs sum in different orders, and the gamma, whose slope at
    # black has no limit, makes 1e-4 of a rounding of 1e-9.
    np.testing.assert_allclose(tiled**2.2, whole**2.2, rtol=3e-5, atol=2e-7, equal_nan=False)


@pytest.mark.parametrize("step", [1, 530])
def test_a_lamp_across_the_edge_of_a_tile_is_not_stray(step):
    edge = executor.tile_pixels(large())
    for start in (edge - 1, edge - 531, edge - 1061):
        image = np.ones((520, 530, 3), np.float32)
        image.reshape(-1, 3)[[start, start + step]] = [[500], [400]]
        decision = tonemap.decide(image, "reinhard", scale=1)
        assert decision.values["white"] == pytest.approx(500)


@pytest.mark.parametrize("convert", [np.asarray, jnp.asarray])
def test_stray_pixels_do_not_set_white_but_stay_black_or_white(convert):
    image = images.scene()
    brightest = (image @ images.LUMINANCE).max()
    image[-1, -1], image[2, 3], image[0, 0], image[14, 2] = 1e9, np.inf, np.nan, -5
    white = tonemap.decide(convert(image), "reinhard", scale=1).values["white"]
    assert white == pytest.approx(brightest)
    picture = np.asarray(hdrjax.tone_map(convert(image), "reinhard"))
    np.testing.assert_allclose(picture[[-1, 2, 0, 14], [-1, 3, 0, 2], 1], [1, 1, 0, 0], atol=1e-6)


@pytest.mark.parametrize("lost", [0, np.nan, np.inf])
def test_a_sun_that_loses_its_peak_keeps_its_next_pixel_for_white(lost):
    image = np.ones_like(SCENE)
    image[5:7, 5:7] = np.float32([[4000, 2000], [500, 100]])[..., None]
    assert tonemap.decide(image, "reinhard", scale=1).values["white"] == pytest.approx(4000)
    image[5, 5] = lost
    assert tonemap.decide(image, "reinhard", scale=1).values["white"] == pytest.approx(2000)


def test_the_last_pixel_of_an_image_that_nearly_fills_a_tile_can_be_stray():
    image = np.ones((300, 873, 3), np.float32)
    image[-1, -1] = 1e6
    assert tonemap.decide(image, "reinhard", scale=1).values["white"] == pytest.approx(1)


def test_a_curve_compiles_nothing_for_another_value_of_an_option():
    dim = hdrjax.tone_map(SCENE, "exponential", rate=0.5)
    with jax.no_tracing():
        bright = hdrjax.tone_map(SCENE, "exponential", rate=3)
    assert np.all(np.asarray(bright) >= np.asarray(dim))
    assert np.mean(np.asarray(bright)) > np.mean(np.asarray(dim)) + 0.1


def test_white_changes_continuously_as_a_pixel_becomes_stray():
    def white(value):
        image = np.ones_like(SCENE)
        image[5, 5] = value
        return float(tonemap.decide(image, "reinhard", scale=1).values["white"])

    values = [1, 2, 2.2, 2.8, 3.4, 100]
    assert [*map(white, values)] == pytest.approx([1, 2, 2.2, 1.6, 1, 1], rel=1e-5)


def test_there_are_30_each_with_its_source_and_parameters_documented():
    assert len(OPERATORS) == 30
    for name, operator in OPERATORS.items():
        assert any(f"{century}" in operator.__doc__.splitlines()[0] for century in (" 19", " 20"))
        assert all(f"{parameter}: " in operator.__doc__ for parameter in parameters(name))


def test_reinhard_is_the_papers_formula_and_integers_are_counts():
    counts = np.uint16([[1, 10], [100, 10_000]])
    x = 0.3 * counts / 10**1.75
    expected = (x * (1 + x / x.max() ** 2) / (1 + x)) ** (1 / 2.2)
    np.testing.assert_allclose(hdrjax.tone_map(counts, "reinhard", key=0.3), expected, rtol=1e-4)


@pytest.mark.parametrize("name", ["logarithmic", "reinhard_devlin"])
def test_a_wrapped_or_called_operator_gives_the_same_picture(name):
    operator, (option, *_) = OPERATORS[name], parameters(name)
    plain, changed = hdrjax.tone_map(SCENE, name), hdrjax.tone_map(SCENE, name, **{option: 2})
    assert np.abs(plain - changed).mean() > 0.01
    np.testing.assert_array_equal(hdrjax.tone_map(SCENE, functools.partial(operator)), plain)
    bound = functools.partial(operator, **{option: 2})
    np.testing.assert_array_equal(hdrjax.tone_map(SCENE, bound), changed)
    wrapped = functools.wraps(operator)(lambda rgb: operator(rgb))
    np.testing.assert_allclose(hdrjax.tone_map(SCENE, wrapped), plain, atol=1e-5)


def test_a_function_of_ones_own_with_or_without_a_level():
    def own(rgb, *, white):
        return rgb / white

    np.testing.assert_allclose(
        hdrjax.tone_map(SCENE, own, scale=2, white=8), np.minimum(SCENE / 4, 1)
    )
    for operator, level in ((own, 30), (Operator(own, level=2.0), 2)):
        picture = np.asarray(hdrjax.tone_map(SCENE, operator, white=1e5))
        assert 1e5 * 2 ** np.log2(picture @ images.LUMINANCE).mean() == pytest.approx(level, 1e-4)


def test_a_global_operator_of_ones_own():
    def gain(scene, *, grey=0.1):
        return {"gain": grey / scene.key}

    operator = Operator(lambda rgb, *, gain: gain * rgb, decide=gain)
    expected = 0.2 * SCENE / 2 ** images.stops(SCENE).mean()
    np.testing.assert_allclose(
        hdrjax.tone_map(SCENE, operator, grey=0.2), expected.clip(0, 1), 1e-4
    )


def test_decisions_can_be_inspected_averaged_changed_and_applied():
    dim, bright = (tonemap.decide(x * SCENE, "exponential", scale=1) for x in (1, 4))
    key = 2 ** images.stops(SCENE).mean()
    assert (dim.scale, dim.operator) == (1, OPERATORS["exponential"])
    assert dim.values == {"exposure": pytest.approx(1 / key, 1e-4)}

    def at_rate(rate):
        return pytest.approx(np.asarray(hdrjax.tone_map(SCENE, "exponential", rate=rate)), abs=1e-4)

    between = jax.tree.map(lambda a, b: (a + b) / 2, dim, bright)
    assert np.asarray(tonemap.apply(SCENE, dim)) == at_rate(1)
    assert np.asarray(tonemap.apply(SCENE, between)) == at_rate((1 + 1 / 4) / 2)
    assert np.asarray(tonemap.apply(SCENE, dim.replace(scale=2.0))) == at_rate(2)


@pytest.mark.parametrize("name", ["reinhard", "krawczyk"])
def test_a_grey_batch_has_a_decision_for_each_image(name):
    batch = np.stack([SCENE, SCENE**2])[..., :1]
    decisions = tonemap.decide(batch, name)
    assert decisions.scale.shape == (2,)
    expected = [hdrjax.tone_map(image.repeat(3, -1), name)[..., :1] for image in batch]
    np.testing.assert_allclose(tonemap.apply(batch, decisions), expected, atol=1e-4)
    with pytest.raises(hdrjax.InputError, match="batch"):
        tonemap.apply(batch[0], decisions)


def test_a_bilateral_grid_is_bounded_however_fine_it_is_asked_to_be():
    grid = bilateral.Grid.over(np.ones((3000, 2000), np.float32), (0.01, 0.01), room=16)
    assert max(grid.shape) <= 1.1 * bilateral.MOST_CELLS


def test_an_option_that_sets_a_size_may_be_an_array_but_not_traced():
    picture = hdrjax.tone_map(SCENE, "durand", sigma_range=jnp.float32(0.5))
    np.testing.assert_array_equal(picture, hdrjax.tone_map(SCENE, "durand", sigma_range=0.5))
    with pytest.raises(hdrjax.InputError, match="sigma_range sets an array's size"):
        jax.grad(lambda x: hdrjax.tone_map(SCENE, "durand", sigma_range=x).sum())(0.5)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("rienhard", {}, "did you mean 'reinhard'"),
        ("drago", {"bais": 0.5}, "did you mean 'bias'"),
        ("drago", {"bias": 2}, "between 0 and 1"),
        ("drago", {"bias": jnp.ones(3)}, "one number"),
        ("durand", {"sigma_range": 1e-3}, "at least 0.01"),
        (["drago"], {}, "unknown operator"),
        (lambda rgb, gains: rgb, {"gains": [1, 2, 3]}, "gains must be an array"),
        (lambda rgb: rgb[..., 0], {}, "must keep the shape"),
        ("drago", {"scale": 0}, "above 0"),
        ("drago", {"scale": np.ones(2)}, "one number"),
        ("drago", {"scale": "automatic"}, "auto"),
    ],
)
def test_refusals(name, options, cause):
    with pytest.raises(hdrjax.InputError, match=cause):
        hdrjax.tone_map(SCENE, name, **options)
