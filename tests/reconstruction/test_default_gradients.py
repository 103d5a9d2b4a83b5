"""The default model's gradients, against finite differences."""

from functools import partial
from types import SimpleNamespace

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hdrjax
from hdrjax.data.camera import Pair
from hdrjax.reconstruction import create_model
from hdrjax.training import default_stages
from hdrjax.training.hooks import Hooks

SMALL = [
    "view=32",
    "thumbnail=16",
    "cell_samples=2",
    "widths=[4]",
    "histogram_width=4",
    "rim_scales=[3]",
    "steps=1",
]
SMALL += ["near_srgb=[0, 2]"]  # so that the curve is partly faded
CONFIG = hdrjax.read_config("quick", [f"method.{setting}" for setting in SMALL])
RNG = np.random.default_rng(0)
SCENE = images.scene(32, 32)
# Off whole codes and under white, where the ramps and tables have their corners.
PHOTO = (
    np.float32(np.clip(images.to_codes(SCENE), 1, 254) + RNG.uniform(0.3, 0.7, SCENE.shape)) / 255
)


quick_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def like(tree, size):
    return jax.tree.map(lambda x: RNG.normal(0, size, x.shape).astype("f4"), tree)


def random_model():
    model, key = create_model(CONFIG.method, {}), jax.random.key(0)
    shapes = jax.eval_shape(
        lambda: {s: model.initial_params(s, key) for s in ("histogram", "agents")}
    )
    return model.replace(params=like(shapes, 0.15))


MODEL = random_model()


def assert_slopes_agree(function, start, directions, monkeypatch):
    """What the function gives to `stop_gradient` keeps its value at `start` on both sides."""
    gradient = jax.device_get(quick_jit(jax.grad(function))(start))
    # Uphill, so that the steps add up to far more than rounding.
    directions = [jax.tree.map(np.copysign, each, gradient) for each in directions]
    flat = [
        np.concatenate([x.ravel() for x in jax.tree.leaves(t)]) for t in (gradient, *directions)
    ]
    points = jax.tree.map(
        lambda x, *d: x + np.stack([0 * x, *d, *(-e for e in d)]), start, *directions
    )
    monkeypatch.setattr(jax.lax, "stop_gradient", lambda x: jax.lax.all_gather(x, "points")[0])
    values = np.asarray(quick_jit(jax.vmap(function, axis_name="points"))(points))
    ahead, behind = np.split(values[1:], 2)
    assert np.abs(ahead - behind).min() > 1e-5
    np.testing.assert_allclose(np.stack(flat[1:]) @ flat[0], (ahead - behind) / 2, rtol=0.03)


def test_reconstruct_in_the_photo_and_in_each_stages_weights(monkeypatch):
    def light(inputs):
        model = MODEL.replace(params={stage: inputs[stage] for stage in MODEL.params})
        return jnp.log(hdrjax.reconstruct(inputs["photo"], model=model)).mean()

    start = {"photo": PHOTO, **MODEL.params}
    steps = {"photo": np.full_like(PHOTO, 0.25 / 255), **like(MODEL.params, 0.001)}
    directions = [like(start, 0) | {name: step} for name, step in steps.items()]
    assert_slopes_agree(light, start, directions, monkeypatch)


@pytest.mark.parametrize("name", ["histogram", "agents"])
def test_each_training_loss(name, monkeypatch):
    data = SimpleNamespace(views=lambda side: (None, None))
    extra = (MODEL, Hooks()) if name == "agents" else (Hooks(),)
    stage = getattr(default_stages, f"{name}_stage")(CONFIG, data, *extra)

    def loss(params):
        return stage.loss(MODEL.with_params(name, params), Pair(PHOTO, SCENE), jax.random.key(1))

    start = MODEL.params[name]
    assert_slopes_agree(loss, start, [like(start, 0.001) for _ in range(2)], monkeypatch)
