"""Commands load compiled programs without tracing, and never the wrong one."""

import os
import subprocess
import sys
from functools import partial

import images
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hdrjax
from hdrjax.cli import cache
from hdrjax.core import programs

ONES = np.ones(3, np.float32)
TRACES = []


def scaled(values, factor, *, then=jnp.negative):
    TRACES.append(factor)
    return then(values * factor)


def doubled(values):
    return 2 * values


def inverted(values):
    return jnp.linalg.inv(values * np.eye(3)).diagonal()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Call `scaled` as a new process would; give its first value, and whether it was traced."""

    def run(*arguments, **keywords):
        monkeypatch.setattr(programs, "_store", cache.ProgramFiles(tmp_path / "cache"))
        TRACES.clear()
        function = programs.jit(partial(scaled), static_argnames=("factor", "then"))
        return function(*arguments, **{"then": doubled} | keywords)[0].item(), bool(TRACES)

    return run


def test_a_program_is_kept_for_its_static_arguments_and_the_types_of_the_others(run):
    calls = [(ONES, 2), (ONES, 3), (ONES[:2], 2), (np.ones(3, np.int32), 2)]
    assert [run(*call) for call in calls] == [(4, True), (6, True), (4, True), (4, True)]
    assert [run(5 * values, factor) for values, factor in calls[:2]] == [(20, False), (30, False)]
    assert [run(ONES, 2, then=inverted) for _ in "ab"] == [(0.5, True), (0.5, False)]


def test_a_closure_or_a_tracer_is_left_to_jax(run, tmp_path):
    assert [run(ONES, 1, then=lambda x, n=n: n * x) for n in (2, 3)] == [(2, True), (3, True)]
    assert jax.grad(programs.jit(doubled))(1.0) == 2
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("change", ["code", "library", "flags", "processor", "setting"])
def test_a_program_is_not_used_in_other_circumstances(run, tmp_path, monkeypatch, change):
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    (tmp_path / "module.py").write_text("gain = 1")
    run(ONES, 2)
    {
        "code": lambda: (tmp_path / "module.py").write_text("gain = 2"),
        "library": lambda: monkeypatch.setattr("importlib.metadata.version", str),
        "flags": lambda: monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_max_isa=AVX"),
        "processor": lambda: monkeypatch.setattr(cache, "_processor", str),
        "setting": str,
    }[change]()
    with jax.default_matmul_precision("highest" if change == "setting" else None):
        assert run(ONES, 2) == (4, True)


@pytest.mark.parametrize("damage", ["cut", "one bit", "another program"])
def test_a_damaged_program_is_replaced(run, tmp_path, damage):
    run(ONES, 3)
    (other,) = files = set(tmp_path.glob("cache/programs/*"))
    run(ONES, 2)
    (file,) = set(tmp_path.glob("cache/programs/*")) - files
    whole = file.read_bytes()
    flipped = whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]
    file.write_bytes({"cut": whole[:-1], "one bit": flipped}.get(damage, other.read_bytes()))
    assert [run(ONES, 2) for _ in "ab"] == [(4, True), (4, False)]


def test_a_cache_that_cannot_be_written_costs_only_time(run, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert [run(ONES, 2) for _ in "ab"] == [(4, True)] * 2


def test_both_commands_run_again_in_a_new_process_and_compile_nothing(tmp_path):
    code = """if True:
        import sys, hdrjax.cli, jax
        events = []
        note = lambda event, *_, **__: events.append(event)
        jax.monitoring.register_event_duration_secs_listener(note)
        for line in ("reconstruct a.png -o a.exr", "tonemap a.exr -o b.png"):
            sys.argv[1:] = [*line.split(), "--overwrite"]
            assert hdrjax.cli.main() == 0
        print(sum("backend_compile" in event for event in events))
    """
    hdrjax.write_photo(tmp_path / "a.png", images.photo())
    folder = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        line = [sys.executable, "-c", code]
        printed = subprocess.check_output(line, cwd=tmp_path, env=os.environ | folder)
        return int(printed.split()[-1]), (tmp_path / "b.png").read_bytes()

    (cold, first), (warm, second) = run(), run()
    assert (cold >= 4, warm, first) == (True, 0, second)
    assert not list(tmp_path.glob("cache/jit_stored*"))
