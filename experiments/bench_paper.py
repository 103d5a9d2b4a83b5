"""Time the full-size `paper` preset beside PyTorch, which must be installed. Weights are random."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from bench_reconstruct import SAMPLE
from PIL import Image
from timing import in_new_process, once, peak_gib, print_hardware, print_header, print_row, typical

import hdrjax

Job = Callable[[], Any]
CROPS = np.random.default_rng(0).integers(0, 65536, (32, 2, 1, 70, 70), np.uint16)
PHOTO = np.asarray(Image.open(SAMPLE).resize((512, 512)))


def with_jax(task: str, steps: int, crops: int | None = None) -> tuple[float, Job]:
    """The seconds spent compiling, and the job. An episode may take fewer `crops`."""
    import jax
    import optax

    from hdrjax.reconstruction import create_model, squared_error_drop
    from hdrjax.training.batches import Batch
    from hdrjax.training.paper_stages import episode_loss
    from hdrjax.training.stage import Stage
    from hdrjax.training.steps import mean_gradient

    config, key = hdrjax.read_config("paper", [f"method.steps={steps}"]), jax.random.key(0)
    model = create_model(config.method, {})
    for stage in ("agents", "histogram")[: 2 if task == "inference" else 1]:
        model = model.with_params(stage, model.initial_params(stage, key))
    adam = optax.adam(1e-3)
    loss = partial(episode_loss, config=config, reward=squared_error_drop)

    def episode(model: Any, crops: np.ndarray) -> Any:
        batch = Batch(crops, jax.random.key_data(jax.random.split(key, len(crops))))
        _, grads = mean_gradient(Stage(None, None, loss, None, True), model, "agents", batch)
        return adam.update(grads, adam.init(grads))

    function, data = (
        (episode, CROPS[:crops]) if task == "episode" else (type(model).reconstruct, PHOTO)
    )
    compiled = []
    seconds = once(lambda: compiled.append(jax.jit(function).lower(model, data).compile()))
    return seconds, lambda: jax.block_until_ready(compiled[0](model, data))


def with_torch(task: str, steps: int) -> tuple[float, Job]:
    import pixelrl_torch as baseline
    import torch

    agents = baseline.Agents().to(baseline.DEVICE)
    if task == "episode":
        crops = np.float32(CROPS[:, :, 0].swapaxes(0, 1) / 65535)
        job = partial(baseline.train_episode, agents, torch.optim.Adam(agents.parameters()), *crops)
    else:
        histograms = baseline.histogram_network().to(baseline.DEVICE)
        job = partial(baseline.reconstruct, histograms, agents, PHOTO)
    return once(partial(job, 1)), partial(job, steps)


def torch_episode(steps: int) -> tuple[float, str]:
    """The seconds that PyTorch takes once it is warm, and the device that it uses."""
    import pixelrl_torch as baseline

    return typical(with_torch("episode", steps)[1]), baseline.DEVICE


def measure(library: str, task: str, steps: int) -> list[object]:
    warm_up, job = (with_jax if library == "hdrjax" else with_torch)(task, steps)
    return [task, library, warm_up, once(job), peak_gib()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=15)
    parser.add_argument("--libraries", nargs="+", default=["hdrjax", "PyTorch"])
    options = parser.parse_args()
    print_hardware()
    print_header("Job", "Library", "Compiling or warming up, s", "Seconds", "Peak, GiB")
    for task in ("episode", "inference"):
        for library in options.libraries:
            print_row(in_new_process(measure, library, task, options.steps))
