"""Fit the operator `for_detection` by the gradients of MTCNN and YOLOv3, and print its numbers.

Each DATA comes from `hdrjax faces compose --people 4`. Share no portrait and no place with the set
on which the result is judged, and judge it with other detectors than these two.
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

import hdrjax
from hdrjax.core.tiling import Place
from hdrjax.faces import mtcnn, scores, yolo
from hdrjax.faces.mtcnn_networks import STAGES
from hdrjax.tonemap import learned
from hdrjax.tonemap.staging import repaired

START = learned.Mixture(
    gains=np.float32([0.6, 0.6, 0.6, 0.6, 0.15]),
    limits=np.float32([2, 2, 2, 2, 8]),
    dampings=np.zeros(5, np.float32),
    lift=np.float32(0),
)
"""Details have about the contrast of a photo, and the base a quarter of it."""
RATE, JITTER, STRAY_OVERLAP = 0.06, 0.08, 0.3
"""Adam's first step; how far MTCNN's crops stray, in faces; and under what a box is false."""
LEAST_CHANCE = 1e-3
BASE_SHIFTS = (-2, 7)
"""In stops. Composed faces are all darker than their scene, and real ones need not be."""


def mixture_of(free: learned.Mixture) -> learned.Mixture:
    """Gains and limits are learned as logarithms, which keeps them above 0."""
    return free._replace(gains=jnp.exp(free.gains), limits=jnp.exp(free.limits))


def surprise(chances: jax.Array) -> jax.Array:
    return -jnp.log(chances + LEAST_CHANCE)


def mtcnn_loss(networks: dict, picture: jax.Array, faces: jax.Array, key: jax.Array) -> jax.Array:
    """Each network should pass a square around each face, placed as roughly as a proposal is."""
    shifts = JITTER * jax.random.uniform(key, (len(faces), 3), minval=-1)
    sides = faces[:, 2:].mean(1, keepdims=True) * (1.1 + shifts[:, 2:])
    corners = faces[:, :2] + faces[:, 2:] / 2 + sides * (shifts[:, :2] - 0.5)

    def loss_of(name: str) -> jax.Array:
        def crop(corner: jax.Array, side: jax.Array) -> jax.Array:
            zoom, shape = jnp.tile(STAGES[name][1] / side, 2), (STAGES[name][1],) * 2
            return jax.image.scale_and_translate(
                picture, shape, (0, 1), zoom, -corner[::-1] * zoom, "linear"
            )

        crops = jax.vmap(crop)(corners, sides)[..., None]
        return surprise(networks[name](2 * crops - 1)[..., 4]).mean()

    return sum(map(loss_of, networks)) / len(networks)


def yolo_loss(network: yolo.Network, picture: jax.Array, faces: jax.Array) -> jax.Array:
    """Each face should have a sure box, and nothing else should."""
    side = min(network.size)
    left, top = ((whole - side) // 2 for whole in network.size)
    small = jax.image.resize(picture, (side, side), "linear", antialias=False)
    canvas = jnp.pad(small, [(top, top), (left, left)], constant_values=0.5)
    found = network.boxes(jnp.dstack([canvas] * 3))
    boxes = (found[:, :4] - np.array([left, top, 0, 0])) * len(picture) / side
    kind = jax.ShapeDtypeStruct((len(boxes), len(faces)), np.float32)
    overlaps = jax.pure_callback(
        lambda *both: scores.overlaps(*map(np.asarray, both)).astype(np.float32),
        kind,
        jax.lax.stop_gradient(boxes),
        faces,
    )
    best = jnp.where(overlaps > scores.OVERLAP, found[:, 4:], 0).max(0)
    worst = jnp.where(overlaps.max(1) < STRAY_OVERLAP, found[:, 4], 0).max()
    return (surprise(best).sum() + surprise(1 - worst)) / len(faces)


@jax.jit
def split(light: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The layers and the grain. Nothing that is learned changes them."""
    light, scene = repaired(light)
    blurred, surrounds = learned.analyse(light, scene.log_mean)
    return jnp.stack(
        learned.layers_of(blurred, surrounds, Place(0, 0, *light.shape))
    ), blurred.grain


def fit(data: list[Path], mtcnn_weights: Path, yolo_weights: Path, passes: int) -> learned.Mixture:
    cascade, network = mtcnn.load_networks(mtcnn_weights), yolo.load_network(yolo_weights)
    examples = [
        (*split(hdrjax.read_hdr(image.path)), np.float32(image.faces))
        for folder in data
        for image in hdrjax.faces.load_dataset(folder)
    ]
    optimiser = optax.chain(
        optax.clip_by_global_norm(1),
        optax.adam(optax.cosine_decay_schedule(RATE, passes * len(examples))),
    )

    def loss(free: learned.Mixture, example: tuple, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        layers, grain, faces = example
        key, for_base = jax.random.split(key)
        shift = jax.random.uniform(for_base, (), float, *BASE_SHIFTS)
        picture = learned.mix(layers.at[-1].add(shift), grain, mixture_of(free))
        both = mtcnn_loss(cascade, picture, faces, key), yolo_loss(network, picture, faces)
        return sum(both), jnp.stack(both)

    @jax.jit
    def step(free: learned.Mixture, state: optax.OptState, example: tuple, seed: int) -> tuple:
        slopes, losses = jax.grad(loss, has_aux=True)(free, example, jax.random.key(seed))
        updates, state = optimiser.update(slopes, state)
        return optax.apply_updates(free, updates), state, losses

    free = START._replace(gains=np.log(START.gains), limits=np.log(START.limits))
    state, rng = optimiser.init(free), np.random.default_rng(0)
    for number in range(1, passes + 1):
        total = np.zeros(2)
        for index in rng.permutation(len(examples)):
            free, state, losses = step(free, state, examples[index], rng.integers(2**31))
            total += losses
        print("pass {}: MTCNN {:.3f}, YOLOv3 {:.3f}".format(number, *total / len(examples)))
    return mixture_of(free)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path, nargs="+")
    parser.add_argument("--mtcnn", type=Path, required=True, help="the folder of its weights")
    parser.add_argument("--yolov3", type=Path, required=True, help="Darknet's .weights")
    parser.add_argument("--passes", type=int, default=4)
    options = parser.parse_args()
    fitted = fit(options.data, options.mtcnn, options.yolov3, options.passes)
    for name, values in fitted._asdict().items():
        print(f"{name}={np.asarray(values, float).round(3).tolist()},")
