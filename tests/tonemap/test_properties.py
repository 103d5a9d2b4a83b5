"""What holds for every operator."""

import contextlib

import images
import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import hdrjax
from hdrjax.tonemap import OPERATORS, parameters

SCENE = images.scene(17, 19)
GREY = np.dstack([SCENE[..., 1]] * 3)
HALF_BLACK = SCENE * (np.arange(19) > 9)[:, None]
CASES = np.float32([SCENE, 1e25 * SCENE, 1e-25 * SCENE, GREY, 0 * SCENE, 0 * SCENE + 1, HALF_BLACK])
TINTING = {"ferwerda", "ferradans", "kuang"}


def in_range(pictures):
    return bool(((pictures >= 0) & (pictures <= 1)).all())


@pytest.mark.parametrize("name", OPERATORS)
def test_any_input_gives_a_picture_and_finite_gradients(name):
    def show(image, scale):
        picture = hdrjax.tone_map(image, name, scale=scale)
        return (picture * SCENE).sum(), picture

    run = jax.jit(jax.vmap(jax.grad(show, has_aux=True), (0, None)))
    gradients, pictures = map(np.asarray, run(CASES, 50.0))
    assert [in_range(picture) for picture in pictures] == [True] * len(CASES)
    assert np.isfinite(gradients).all((1, 2, 3)).tolist() == [True] * len(CASES)
    assert gradients[0].any()
    assert pictures[4].max() < 0.15
    assert np.ptp(pictures[5], (0, 1)).max() < 0.02
    assert name in TINTING or np.ptp(pictures[3], -1).max() < 2e-3

    @settings(max_examples=8)
    @given(arrays(np.float32, CASES.shape, elements=st.floats(0, 2.0**127, width=32)))
    def stays_in_range(batch):
        assert in_range(run(batch, 50.0)[1])

    stays_in_range()


@pytest.mark.parametrize("name", OPERATORS)
def test_the_default_exposes_any_relative_image_well(name):
    pictures = np.asarray(hdrjax.tone_map(CASES[..., 1:2], name))
    assert in_range(pictures)
    assert np.abs(pictures[1:3] - pictures[0]).mean() < 0.005
    # Three operators take their level from the image alone, so no scale can change it.
    low, high = (0.1, 0.85) if name in ("exponential", "normalize", "schlick") else (0.2, 0.75)
    assert low < np.median(pictures[0]) < high
    assert np.corrcoef(pictures[0].ravel(), np.log(SCENE[..., 1]).ravel())[0, 1] > 0.6


@pytest.mark.parametrize("name", OPERATORS)
def test_a_single_pixel(name):
    assert in_range(hdrjax.tone_map(np.float32([[[3, 2, 1]]]), name))


@pytest.mark.parametrize("name", [n for n, op in OPERATORS.items() if op.decide])
def test_tiles_equal_the_whole_image(name):
    image = images.scene(530, 1100) if name in ("mantiuk08", "kim_kautz") else SCENE.copy()
    image[:3, :5] = 0
    whole = jax.jit(lambda image: hdrjax.tone_map(image, name))(image)
    np.testing.assert_allclose(hdrjax.tone_map(image, name), whole, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*repaired")
def test_degenerate_files(reference):
    scenes = []
    for path in sorted((reference / "inputs/degenerate").iterdir()):
        with contextlib.suppress(hdrjax.InputError):
            scenes.append(np.resize(hdrjax.read_hdr(path), (17, 19, 1)))
    assert len(scenes) > 3
    # In batches of a shape that the tests above have compiled.
    batches = np.resize(scenes, (-(-len(scenes) // len(CASES)), *CASES.shape[:3], 1))
    for name in OPERATORS:
        assert all(in_range(hdrjax.tone_map(batch, name)) for batch in batches), name


def test_there_are_29_each_with_its_source_and_parameters_documented():
    assert len(OPERATORS) == 29
    for name, operator in OPERATORS.items():
        assert any(f"{century}" in operator.__doc__.splitlines()[0] for century in (" 19", " 20"))
        assert all(f"{parameter}: " in operator.__doc__ for parameter in parameters(name))


def test_reinhard_is_the_papers_formula_and_integers_are_counts():
    counts = np.uint16([[1, 10], [100, 10_000]])
    x = 0.3 * counts / 10**1.75
    expected = (x * (1 + x / x.max() ** 2) / (1 + x)) ** (1 / 2.2)
    np.testing.assert_allclose(hdrjax.tone_map(counts, "reinhard", key=0.3), expected, rtol=1e-4)


def test_an_operator_of_ones_own_and_a_traced_parameter():
    def own(rgb, *, white):
        return rgb / white

    np.testing.assert_allclose(
        hdrjax.tone_map(SCENE, own, scale=2, white=8), np.minimum(SCENE / 4, 1)
    )
    assert jax.grad(lambda key: hdrjax.tone_map(SCENE, "reinhard", key=key).mean())(0.18) > 0


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("rienhard", {}, "did you mean 'reinhard'"),
        ("drago", {"bais": 0.5}, "did you mean 'bias'"),
        ("drago", {"bias": 2}, "between 0 and 1"),
        ("drago", {"scale": 0}, "above 0"),
        ("drago", {"scale": "automatic"}, "auto"),
    ],
)
def test_refusals(name, options, cause):
    with pytest.raises(hdrjax.InputError, match=cause):
        hdrjax.tone_map(SCENE, name, **options)
