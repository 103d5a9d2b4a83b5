"""What each part of the default model is worth, on views of the validation panoramas."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import jax
from validate import print_scores, take_shots

import hdrjax
from hdrjax.colour.transfer import decode_srgb
from hdrjax.reconstruction import Model
from hdrjax.training import default_stages, default_views
from hdrjax.training.hooks import Hooks
from hdrjax.training.identity import identify
from hdrjax.training.loop import train_stage
from hdrjax.training.run import open_run
from hdrjax.training.splits import find_split
from hdrjax.training.trainer import prepare_images


def retrain_stage_2(data: Path, out: Path, steps: int, *, regress: bool) -> Model:
    """The same networks on the shipped stage 1, by actor-critic or by the error's own gradient."""
    config = hdrjax.read_config("default", [f"agents.length={steps}", f"agents.save_every={steps}"])
    start, hooks = hdrjax.load().without_agents(), Hooks()

    def regression(model: Any, example: Any, key: jax.Array) -> jax.Array:
        task, _ = default_views.set_tasks(config, hooks, model, example, jax.random.split(key)[0])
        gain = model.run_agents(task.seen, model.describe_surroundings(task.seen)).states[-1]
        return task.mean((gain - task.target) ** 2) * task.importance(gain)

    split = find_split(data, config.data)
    with open_run(out, config, identify(split, data, start, hooks), start) as run:
        if not run.is_done:
            stage = default_stages.agents_stage(config, prepare_images(run, split), start, hooks)
            train_stage(run, start, "agents", stage._replace(loss=regression) if regress else stage)
            run.finish()
    return hdrjax.load(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of `hdrjax data`")
    parser.add_argument("out", type=Path, help="a folder for two short runs")
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args()
    methods = {
        "Doing nothing": decode_srgb,
        'No stage 1 (`response="srgb"`)': partial(hdrjax.reconstruct, response="srgb"),
        "No stage 2": partial(hdrjax.reconstruct, model=hdrjax.load().without_agents()),
        "Both stages, as shipped": hdrjax.reconstruct,
    }
    for name, regress in {"agents": False, "regression": True}.items():
        model = retrain_stage_2(options.data, options.out / name, options.steps, regress=regress)
        methods[f"Stage 2 by {name}, {options.steps} steps"] = partial(
            hdrjax.reconstruct, model=model
        )
    print_scores(methods, take_shots(options.data / "val", 12))
