"""What holds for every operator. One compiled program for each serves all of these tests."""

import contextlib
import functools
import inspect
import itertools
import json
from pathlib import Path
from unittest import mock

import images
import jax
import numpy as np
import paper_operators
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import hdrjax
from hdrjax import tonemap
from hdrjax.core import stages
from hdrjax.core.limits import Count, Whole
from hdrjax.tonemap import OPERATORS, Operator, smoothing
from hdrjax.tonemap.operator import Size
from hdrjax.tonemap.staging import Source

SCENE, SCALE = images.scene(25, 37), 50.0
WEIGHTS = np.random.default_rng(0).uniform(0.5, 1.5, SCENE.shape).astype(np.float32)
STORED = json.loads(Path(__file__).with_name("values.json").read_text(encoding="utf-8"))
TINTING = {"ferwerda", "ferradans", "kuang"}
WITH_JUMPS = {"best_exposure", "lischinski"}
PAIRED = SCENE[:, np.minimum(np.arange(37) & ~1, 34)]
"""Each pixel has a twin beside it, so none is stray."""
every_operator = pytest.mark.parametrize("name", OPERATORS)


def numeric_options(name):
    _, *options = inspect.signature(OPERATORS[name]).parameters.values()
    return {o.name: float(o.default) for o in options if o.annotation not in (Count, Whole, Size)}


def loss(picture):
    """It is level at black and at white, whose corners would swamp a finite difference."""
    picture = picture.clip(0, 1)
    return (WEIGHTS * picture**2 * (3 - 2 * picture)).sum()


@functools.cache
def program(name):
    def unclipped(image, scale, options, is_auto):
        auto = tonemap.decide(image, Operator(abs, level=OPERATORS[name].level)).scale
        options |= {"detail_levels": 0} if name == "fattal" else {}  # or so small an image has none
        decision = tonemap.decide(
            image, name, scale=jax.lax.select(is_auto, auto, scale), **options
        )
        source, values = Source(image, decision.scale), dict(decision.options) | decision.values
        rgb = source if decision.operator.in_stages else source.rgb
        # A solver that stops early adds noise to a finite difference.
        with mock.patch.object(smoothing, "TOLERANCE", 1e-4):
            picture = decision.operator.apply(rgb, **values)
        return loss(picture), picture

    optimised = name in ("ferradans", "mantiuk08")  # those two loop long
    options = {"xla_backend_optimization_level": int(optimised)}
    return jax.jit(jax.grad(unclipped, (0, 1, 2), has_aux=True), compiler_options=options)


def run(name, image=SCENE, scale=SCALE, **options):
    """The gradients of `loss`, and the picture before `tone_map` would clip it."""
    options = {key: np.float32(x) for key, x in (numeric_options(name) | options).items()}
    number = np.float32(1 if scale == "auto" else scale)
    results = program(name)(np.float32(image), number, options, scale == "auto")
    return jax.tree.map(lambda x: np.asarray(x, float), results)


def shown(name, *arguments, **options):
    picture = run(name, *arguments, **options)[1]
    assert np.isfinite(picture).all()
    return picture.clip(0, 1)


def both_slopes(name, along, reach, points):
    """Autodiff's mean slope over a path, and the finite difference between the path's ends.

    They agree across corners, but not across a jump, nor if anything is detached. `along` gives,
    for a place on the path, `run`'s arguments and a function from its gradients to the slope.
    """
    reach = min(reach, 2e-4) if name in WITH_JUMPS else reach
    places = reach * np.linspace(-1, 1, 2 * points + 1)[1::2]
    slopes = [slope(*run(name, **arguments)[0]) for arguments, slope in map(along, places)]
    before, after = (loss(shown(name, **along(x)[0])) for x in (-reach, reach))
    return np.mean(slopes), (after - before) / (2 * reach)


def psnr(picture, expected):
    return -10 * np.log10(np.mean((np.asarray(picture) - expected) ** 2))


@every_operator
def test_values_stay_as_stored(name):
    picture = shown(name)
    values = [
        picture.mean(),
        picture.std(),
        picture[3, 5, 0],
        picture[11, 20, 1],
        picture[22, 33, 2],
    ]
    np.testing.assert_allclose(values, STORED[name], atol=5e-4)


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("ashikhmin", 32),
        ("drago", 100),
        ("ferradans", 28),
        ("kuang", 36),
        ("mai", 40),
        ("reinhard_local", 50),
        ("tumblin", 100),
    ],
)
def test_an_operator_follows_its_paper_as_no_other_does(name, mark):
    expected = getattr(paper_operators, name)(SCALE * PAIRED.astype(float))
    assert [other for other in OPERATORS if psnr(shown(other, PAIRED), expected) >= mark] == [name]


@pytest.mark.parametrize(
    ("name", "options", "mark"),
    [("ashikhmin", {"scales": 2}, 45), ("ferradans", {"surround": 4}, 45)],
)
def test_it_follows_more_closely_where_its_quick_blur_is_exact(name, options, mark):
    expected = getattr(paper_operators, name)(SCALE * PAIRED.astype(float), **options)
    assert psnr(hdrjax.tone_map(PAIRED, name, scale=SCALE, **options), expected) >= mark


@every_operator
def test_gradients_in_the_image_are_derivatives(name):
    assert name not in WITH_JUMPS or "no derivative" in OPERATORS[name].__doc__
    first, second = np.random.default_rng(1).normal(size=(2, *SCENE.shape))
    typical = np.linalg.norm(run(name)[0][0] * SCENE)  # of the slope in a random direction
    for way, scale, reach in (
        (1, SCALE, 0.02),
        (1, "auto", 0.02),
        (first, SCALE, 3e-3),
        (second, "auto", 3e-3),
    ):

        def along(x, way=way, scale=scale):
            image = SCENE * np.exp(x * way)
            return {"image": image, "scale": scale}, lambda by, *_: (by * image * way).sum()

        autodiff, expected = both_slopes(name, along, reach, 12 if np.ndim(way) else 6)
        assert autodiff == pytest.approx(expected, rel=5e-3, abs=0.1 * typical)


@every_operator
def test_gradients_in_the_scale_and_the_options_are_derivatives(name):
    for option, default in ({"scale": SCALE} | numeric_options(name)).items():

        def along(x, option=option, value=0.9 * default or 0.1):  # inside its limits
            value *= np.exp(x)
            return {option: value}, lambda _, by, rest: (rest | {"scale": by})[option] * value

        autodiff, expected = both_slopes(
            name, along, *((0.02, 6) if option == "scale" else (5e-3, 12))
        )
        assert autodiff == pytest.approx(expected, rel=0.02, abs=1e-3 * loss(shown(name))), option


@every_operator
@pytest.mark.parametrize("scale", [SCALE, "auto"])
def test_no_stray_pixel_moves_the_picture(name, scale):
    clean = shown(name, scale=scale)
    places = itertools.cycle([np.s_[0, 0], np.s_[6, 30, 0], np.s_[19, 8], np.s_[24, 36, 2]])
    values = 2 * [
        0,
        1e-30,
        1e-6,
        1e3,
        1e30,
        -1,
        np.nan,
        np.inf,
        -np.inf,
    ]  # in all channels, and one
    for value, place in zip(values, places, strict=False):
        image = SCENE.copy()
        image[place] = value
        slopes, picture = run(name, image, scale)
        assert 255 * np.abs(picture.clip(0, 1) - clean).mean() < 2, (place, value)
        assert all(np.isfinite(x).all() for x in jax.tree.leaves(slopes)), (place, value)


def test_ashikhmin_does_not_rest_on_the_peak_of_a_sun():
    sunny = images.scene(96, 96)
    sunny[9, 9:11] = [[4e4], [2e4]]
    without = sunny.copy()
    without[9, 9] = 0
    first, second = (hdrjax.tone_map(x, "ashikhmin", scales=2, scale=1) for x in (sunny, without))
    assert 255 * np.abs(first - second).mean() < 2


@every_operator
def test_degenerate_images_give_a_picture_and_finite_gradients(name):
    grey, masked = np.dstack([SCENE[..., 1]] * 3), SCENE * (np.arange(37) > 9)[:, None]
    star = np.pad(np.ones((1, 1, 3)), [(12, 12), (18, 18), (0, 0)])
    for image in (1e25 * SCENE, 1e-25 * SCENE, grey, 0 * SCENE, 0 * SCENE + 1, masked, star):
        for scale in (SCALE, "auto"):
            assert all(np.isfinite(x).all() for x in jax.tree.leaves(run(name, image, scale)))
    assert shown(name, 0 * SCENE).max() < 0.15
    assert np.ptp(shown(name, 0 * SCENE + 1), (0, 1)).max() < 0.02
    assert name in TINTING or np.ptp(shown(name, grey), -1).max() < 2e-3

    @settings(max_examples=6)
    @given(arrays(np.float32, SCENE.shape, elements=st.floats(width=32)))
    def is_finite(image):
        assert np.isfinite(run(name, image)[1]).all()

    is_finite()


@every_operator
def test_the_default_exposes_any_relative_image_well(name):
    _, unclipped = run(name, scale="auto")
    picture = unclipped.clip(0, 1)
    assert np.mean((unclipped <= 0) | (unclipped >= 1)) < 0.1
    for factor in (1e25, 1e-25):
        assert np.abs(shown(name, factor * SCENE, "auto") - picture).mean() < 1e-3
    # These take their level from the image alone, so no scale can change it.
    fixed = name in ("best_exposure", "exponential", "normalize", "schlick")
    low, high = (0.1, 0.85) if fixed else (0.2, 0.75)
    assert low < np.median(picture) < high
    assert np.corrcoef(picture[..., 1].ravel(), np.log(SCENE[..., 1]).ravel())[0, 1] > 0.6


@pytest.fixture
def small_tiles(monkeypatch):
    def smaller(run, planes, axis, core, *rest, over_tiles=stages._over_tiles):
        return over_tiles(run, planes, axis, (min(core[0], 24), min(core[1], 24)), *rest)

    monkeypatch.setattr(stages, "_over_tiles", smaller)


@pytest.mark.parametrize("name", [name for name in OPERATORS if OPERATORS[name].in_stages])
@pytest.mark.usefixtures("small_tiles")
def test_tiles_equal_the_whole_image_and_serve_any_other_size(name):
    options = {"detail_levels": 0} if name == "fattal" else {}
    tiled = np.asarray(hdrjax.tone_map(SCENE, name, scale=SCALE, **options))
    close = 5e-3 if name == "lischinski" else 2e-4  # `shown` solves more exactly
    np.testing.assert_allclose(tiled**2.2, shown(name) ** 2.2, atol=close)
    with jax.no_tracing():
        hdrjax.tone_map(images.scene(34, 21), name, scale=SCALE, **options)


@pytest.mark.parametrize("size", [(70, 67), (33, 40), (20, 30)])
@pytest.mark.usefixtures("small_tiles")
def test_mantiuk06_is_near_the_exact_solution_whatever_the_levels(size):
    scene = images.scene(*size)
    expected = paper_operators.mantiuk06(SCALE * scene.astype(float))
    assert psnr(hdrjax.tone_map(scene, "mantiuk06", scale=SCALE), expected) > 48


@pytest.mark.usefixtures("small_tiles")
def test_the_darkest_pixel_does_not_choose_krawczyks_frameworks():
    scene = images.scene(96, 96, seed=6) ** 2
    darker = scene.copy()
    darker.reshape(-1, 3)[images.stops(scene).argmin()] /= 2
    first, second = (hdrjax.tone_map(x, "krawczyk", scale=SCALE) for x in (scene, darker))
    assert 255 * np.abs(first - second).mean() < 0.5


@every_operator
@pytest.mark.usefixtures("small_tiles")
def test_an_image_of_one_pixel(name):
    assert np.isfinite(hdrjax.tone_map(np.float32([[[3, 2, 1]]]), name)).all()


@pytest.mark.filterwarnings("ignore:.*repaired")
def test_degenerate_files(reference):
    scenes = []
    for path in sorted((reference / "inputs/degenerate").iterdir()):
        with contextlib.suppress(hdrjax.InputError):
            scenes.append(np.resize(hdrjax.read_hdr(path), SCENE.shape))
    assert len(scenes) > 3
    for name in OPERATORS:
        assert all(np.isfinite(run(name, scene, "auto")[1]).all() for scene in scenes), name
