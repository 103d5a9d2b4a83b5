"""What the benchmarks share."""

import multiprocessing
import os
import platform
import re
import statistics
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from jaxtyping import Float

import hdrjax
from hdrjax.colour.on_host import as_rgb, resized

T = TypeVar("T")


def once(job: Callable[[], Any]) -> float:
    """The seconds that one call takes."""
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def typical(job: Callable[[], Any], repeats: int = 5) -> float:
    """The median seconds of a call, from fewer calls if they are slow."""
    times = [once(job)]
    while len(times) < repeats and sum(times) < 2:
        times.append(once(job))
    return statistics.median(times)


def peak_gib() -> float:
    """The most memory that this process has held. Linux only."""
    status = Path("/proc/self/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 2**20


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function where nothing is compiled and no memory has been used."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def scene_at(path: Path, height: int, width: int) -> Float[np.ndarray, "height width 3"]:
    """An HDR file at any size, with a geometric mean of 30 and a little grain."""
    with warnings.catch_warnings(action="ignore"):
        scene = as_rgb(hdrjax.read_hdr(path)) + np.float32(1e-5)
    scene = resized(scene * (30 / np.exp(np.log(scene).mean())), height, width)
    scene *= 0.98 + 0.04 * np.random.default_rng(0).random((height, width, 1), np.float32)
    return scene


def print_hardware() -> None:
    import jax

    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = f"{os.cpu_count()} cores of {names[0] if names else platform.machine()}"
    print(f"{cpu}; jax {jax.__version__} on {jax.devices()[0].device_kind}\n")


def print_row(cells: Iterable[object]) -> None:
    """One row of a Markdown table."""
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(titles)
    print_row(["---"] * len(titles))
