"""Sharing a node's GPUs among its Slurm tasks. Left alone, JAX gives each task a single one."""

import re
from collections.abc import Mapping

from hdrjax.core.errors import InputError


def _tasks_here(environment: Mapping[str, str]) -> int:
    """Slurm writes `2(x3),1` for two tasks on each of three nodes, and one on a fourth."""
    listed = environment.get("SLURM_STEP_TASKS_PER_NODE") or environment["SLURM_TASKS_PER_NODE"]
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", listed)
    counts = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]
    return counts[int(environment.get("SLURM_NODEID", 0))]


def my_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """Which of the GPUs that it sees this task should use; None leaves the choice to JAX."""
    has_counts = {"SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"} & environment.keys()
    if not (has_counts and "SLURM_LOCALID" in environment) or "JAX_LOCAL_DEVICE_IDS" in environment:
        return None
    listed = environment.get("CUDA_VISIBLE_DEVICES") or environment.get("ROCR_VISIBLE_DEVICES")
    on_node, tasks = int(environment.get("SLURM_GPUS_ON_NODE", 0)), _tasks_here(environment)
    seen = len(listed.split(",")) if listed else on_node
    if not seen:
        return None
    if "SLURM_GPUS_PER_TASK" in environment or seen < tasks or seen * tasks <= on_node:
        return list(range(seen))  # Slurm has shared them out already
    if seen % tasks:
        raise InputError(f"this node's {seen} GPUs do not divide over its {tasks} Slurm tasks")
    first = int(environment["SLURM_LOCALID"]) * seen // tasks
    return list(range(first, first + seen // tasks))
