"""Training the `paper` preset, on a fixed set of pairs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.signal import fftconvolve
from jaxtyping import Array, Float, PRNGKeyArray, UInt16

from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.transfer import srgb_curve, unit_range
from hdrjax.core.errors import InputError
from hdrjax.core.shapes import Plane, Scalar
from hdrjax.data.camera import Pair
from hdrjax.reconstruction import agents, cumulative_histogram, expand
from hdrjax.reconstruction.model import Params
from hdrjax.reconstruction.paper.actions import WHITE
from hdrjax.reconstruction.paper.encoding import codes_of, decode, encode
from hdrjax.reconstruction.paper.expansion import CODES
from hdrjax.reconstruction.paper.settings import PaperMethod
from hdrjax.training import dataset
from hdrjax.training.config import Config
from hdrjax.training.dataset import Dataset
from hdrjax.training.hooks import Hooks
from hdrjax.training.stage import Errors, Stage

HistogramPair = Float[Array, "2 3 4096"]
"""The photo's, then the HDR image's."""
Crop = UInt16[Array, "2 channels side side"]
"""Stage 1's result, then the HDR image."""
DARKEST, BRIGHTEST = 6, 249
"""The paper's subset rule counts 8-bit codes outside these as under- or overexposed."""


def _pairs(config: Config[PaperMethod], data: Dataset, hooks: Hooks) -> dict[str, list[Path]]:
    """The data's own pairs, or else some that the virtual camera makes."""
    if data.paired:
        return data.parts
    photograph = jax.jit(partial(hooks.photograph, size=config.method.view, settings=config.camera))

    def make(path: Path, view: int) -> np.ndarray:
        rng = np.random.default_rng([config.seed, int(path.stem), view])
        key = jax.random.key(rng.integers(2**31))
        return dataset.pack(*jax.device_get(photograph(key, dataset.random_window(path, rng))[:2]))

    views = range(config.data.views_per_scene)
    return {
        part: dataset.cached(
            data.folder / f"{part} pairs", [partial(make, p, view) for p in paths for view in views]
        )
        for part, paths in data.parts.items()
    }


def _derive(folder: Path, pairs: list[Path], function: Callable[[Pair], Array]) -> list[Path]:
    """Store what a function makes of each pair, so that no epoch computes it again."""

    def make(path: Path) -> np.ndarray:
        return np.asarray(function(dataset.unpack(dataset.mapped(path))))

    return dataset.cached(folder, [partial(make, path) for path in pairs])


def _squared_error(found: Array, target: Array) -> Scalar:
    return jnp.mean((found - target) ** 2)


def histogram_stage(config: Config[PaperMethod], data: Dataset, hooks: Hooks) -> Stage:
    """Learn the HDR image's cumulative histogram from the photo's, on all pairs."""

    @jax.jit
    def histograms(pair: Pair) -> HistogramPair:
        target = jnp.round(encode(pair.scene, config.method.encoding) * (CODES - 1))
        images = (expand(pair.photo, alpha=config.method.alpha), target.astype(jnp.uint16))
        return jnp.stack([cumulative_histogram(codes) for codes in images])

    def loss(model: Any, example: HistogramPair, key: PRNGKeyArray) -> Scalar:
        return jnp.mean(
            (hooks.loss or _squared_error)(model.predict_histograms(example[0], key), example[1])
        )

    def validate(model: Any, example: HistogramPair, _: PRNGKeyArray) -> Errors:
        # Undoing sRGB takes every code of the photo up to `last` to at most this HDR code.
        (undone,) = codes_of(srgb_curve(), config.method.encoding, channels=1)
        last = jnp.searchsorted(undone, jnp.arange(CODES), "right") - 1
        guesses = model.predict_histograms(example[0]), example[0][:, last]
        return Errors(*(_squared_error(guess, example[1]) for guess in guesses))

    training, validation = (
        dataset.examples(
            _derive(data.folder / f"{part} histograms", pairs, histograms),
            lambda path, _: np.load(path),
        )
        for part, pairs in _pairs(config, data, hooks).items()
    )
    return Stage(training, validation, loss, validate)


def extreme_share(codes: np.ndarray) -> float:
    """The share of 8-bit samples that are under- or overexposed."""
    return float(np.mean((codes > BRIGHTEST) | (codes < DARKEST)))


def random_crop(path: Path, rng: np.random.Generator, *, method: PaperMethod) -> np.ndarray:
    """Crop, flip and turn. Channels that share weights are examples of their own."""
    images = dataset.mapped(path)
    top, left = rng.integers(method.view - method.crop + 1, size=2)
    channels = [rng.integers(3)] if method.share_channels else [0, 1, 2]
    crop = images[..., top : top + method.crop, left : left + method.crop][:, channels]
    return np.rot90(crop[..., :: rng.choice([-1, 1])], rng.integers(4), (-2, -1))


def episode_loss(
    model: Any,
    example: Crop,
    key: PRNGKeyArray,
    *,
    config: Config[PaperMethod],
    reward: agents.Reward,
) -> Scalar:
    """PixelRL's loss over one episode on one crop.

    Its gradient is a policy gradient: the sampled actions are constants to it, and so are the
    advantages that weight their log probabilities. The critic's and the entropy's parts are true
    derivatives.
    """

    def channel(params: Params, start: Plane, target: Plane, key: PRNGKeyArray) -> Array:
        episode = model.run_agents(params, start, key)
        kernel = jax.nn.softmax(params["reward_kernel"], axis=None)
        returns = agents.discounted_returns(
            config.method.reward_scale * agents.rewards(episode, target, reward),
            discount=config.agents.discount,
            share=lambda later: fftconvolve(jnp.pad(later, len(kernel) // 2), kernel, "valid"),
        )
        return agents.actor_critic_loss(
            episode,
            returns,
            value_weight=config.agents.value_weight,
            entropy_weight=config.agents.entropy_weight,
        )

    starts, targets = unit_range(example)
    keys = jax.random.split(key, len(starts))
    return jnp.mean(model.over_channels("agents", channel, starts, targets, keys))


def agents_stage(config: Config[PaperMethod], data: Dataset, model: Any, hooks: Hooks) -> Stage:
    """Learn to move stage 1's result towards the HDR image, on the well-exposed pairs."""
    pairs, limit = dict(_pairs(config, data, hooks)), config.method.extreme_share
    pairs["training"] = [
        p for p in pairs["training"] if extreme_share(dataset.mapped(p)[0]) <= limit
    ]
    if not pairs["training"]:
        raise InputError(
            f"every training photo has over {limit:.0%} of its codes above {BRIGHTEST} or below "
            f"{DARKEST}, so none is left for the agents; raise method.extreme_share"
        )

    encoding = config.method.encoding

    @jax.jit
    def matched(model: Any, pair: Pair) -> Crop:
        start = model.first_state(pair.photo, model.match(pair.photo))
        target = encode(pair.scene, encoding)
        if config.method.align_targets:
            gain = midtone_gain(pair.photo, decode(target, encoding), decode(start, encoding))
            target = encode(gain * pair.scene, encoding)
        both = jnp.stack([start, target])
        return jnp.round(jnp.moveaxis(both, -1, 1) * WHITE).astype(jnp.uint16)

    def validate(model: Any, example: Crop, _: PRNGKeyArray) -> Errors:
        starts, targets = unit_range(example)
        ends = model.over_channels("agents", model.run_agents, starts).states[:, -1]
        return Errors(_squared_error(ends, targets), _squared_error(starts, targets))

    training, validation = (
        dataset.examples(
            _derive(data.folder / f"{part} matches", paths, partial(matched, model)),
            partial(random_crop, method=config.method),
        )
        for part, paths in pairs.items()
    )
    loss = partial(episode_loss, config=config, reward=hooks.reward)
    return Stage(training, validation, loss, validate, is_heavy=True)
