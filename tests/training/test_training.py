"""Whole runs of a tiny `paper` model, which compiles fastest, and one of the default model."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import images
import jax
import numpy as np
import pytest
from filelock import FileLock

import hdrjax

STORED = Path(__file__).with_name("stored_run")
TINY = STORED / "config.toml"


def write_pairs(folder):
    """Pairs whose files have the same size whatever the libraries' versions."""
    (folder / "ldr").mkdir(parents=True)
    for n in range(6):
        codes = np.clip(images.photo(32, 32, n), 6, 255)
        (folder / f"ldr/{n}.png").write_bytes(b"P6\n32 32\n255\n" + codes.tobytes())
        hdrjax.write_hdr(folder / f"hdr/{n}.pfm", 77 * images.scene(32, 32, n))
    return folder


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("pairs"))


@pytest.fixture(scope="module")
def finished(pairs, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    hdrjax.train(TINY, pairs, out)
    return out


@pytest.fixture
def start(pairs):
    """Start the command in a process of its own."""
    processes = []

    def run(out, *more, devices=1, program=("-m", "hdrjax")):
        arguments = [sys.executable, *program, "train", TINY, "--data", pairs, "--out", out, *more]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
        processes.append(subprocess.Popen(arguments, env=environment))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()


def records(run):
    lines = (run / "log.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def assert_same_model(first, second, tolerance=0.0):
    one, two = (jax.tree.leaves(hdrjax.load(run).params) for run in (first, second))
    differences = np.concatenate([np.abs(a - b).ravel() for a, b in zip(one, two, strict=True)])
    # Adam magnifies the rounding of gradients that are nearly zero, so a few weights may differ.
    assert np.quantile(differences, 0.99 if tolerance else 1) <= tolerance
    for a, b in zip(records(first), records(second), strict=True):
        assert (a["stage"], a["step"]) == (b["stage"], b["step"])
        assert a.get("error", 0) == pytest.approx(b.get("error", 0), rel=100 * tolerance)


def interrupting(stage, step, signal_name):
    """The command, which signals itself inside one save: after writing it, before it counts."""
    code = f"""
import os, signal, sys
from hdrjax.cli import main
def interrupt(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("{stage}/{step}"):
        os.kill(os.getpid(), signal.{signal_name})
sys.addaudithook(interrupt)
sys.exit(main())"""
    return ("-c", code)


def test_a_run_holds_its_records_and_learns(finished):
    assert hdrjax.read_config(finished / "config.toml") == hdrjax.read_config(TINY)
    assert json.loads((finished / "run.json").read_text())["starts"][0]["jax"] == jax.__version__
    errors = [
        r["error"] for r in records(finished) if "baseline" in r and r["stage"] == "histogram"
    ]
    assert errors[-1] < 0.7 * errors[0]
    (events,) = (finished / "events/agents").iterdir()
    for tag in (b"agents/baseline", b"agents/sample"):
        assert tag in events.read_bytes()
    assert not (finished / "prepared").exists()


def test_a_finished_run_is_kept_and_exported(command, pairs, finished, tmp_path):
    before = (finished / "best.npz").stat().st_mtime_ns
    assert command("train", TINY, "--data", pairs, "--out", finished)[0] == 0
    status, _, errors = command(
        "train", TINY, "--data", pairs, "--out", finished, "--set", "seed=5"
    )
    assert (status, "seed was 0, is 5" in errors) == (1, True)
    assert (finished / "best.npz").stat().st_mtime_ns == before

    assert [command("export", finished, "-o", tmp_path / "w.npz")[0] for _ in range(2)] == [0, 1]
    photo = images.photo(20, 30)
    results = [
        hdrjax.reconstruct(photo, model=hdrjax.load(p)) for p in (finished, tmp_path / "w.npz")
    ]
    np.testing.assert_array_equal(*results)


def test_other_data_does_not_resume(finished, pairs, tmp_path):
    shutil.copytree(pairs, tmp_path / "data")
    for name in ("ldr/0.png", "hdr/0.pfm"):
        (tmp_path / "data" / name).unlink()
    with pytest.raises(hdrjax.InputError, match="data was"):
        hdrjax.train(TINY, tmp_path / "data", finished)


def test_kills_inside_saves_change_nothing(start, pairs, finished, tmp_path):
    for stage, step in (("histogram", 8), ("agents", 4)):
        assert start(tmp_path, program=interrupting(stage, step, "SIGKILL")).wait() == -9
        assert list(tmp_path.glob(f"checkpoints/{stage}/{step}.*"))
    hdrjax.train(TINY, pairs, tmp_path)
    assert_same_model(finished, tmp_path)


def test_four_devices_stop_on_sigterm_and_one_resumes(start, pairs, finished, tmp_path):
    process = start(tmp_path, devices=4, program=interrupting("agents", 4, "SIGTERM"))
    assert process.wait() == 128 + signal.SIGTERM
    assert [path.name for path in (tmp_path / "checkpoints/agents").iterdir()] == ["4"]
    hdrjax.train(TINY, pairs, tmp_path)
    assert_same_model(finished, tmp_path, tolerance=1e-5)


def test_two_processes_train_the_same_model(start, finished, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = f"127.0.0.1:{unused.getsockname()[1]}"
    hosts = ("--coordinator", address, "--processes", "2", "--process-id")
    processes = [start(tmp_path, *hosts, str(rank), devices=2) for rank in range(2)]
    assert [process.wait(400) for process in processes] == [0, 0]
    assert_same_model(finished, tmp_path, tolerance=1e-5)


def test_a_stored_run_of_format_1_opens_and_resumes(pairs, tmp_path):
    shutil.copytree(STORED, tmp_path / "run")
    expected = np.load(STORED.with_suffix(".npy"))
    result = hdrjax.reconstruct(images.photo(8, 8), model=hdrjax.load(tmp_path / "run"))
    np.testing.assert_allclose(result, expected, rtol=0.02, atol=1e-4)
    before = records(STORED)
    hdrjax.train(TINY, pairs, tmp_path / "run")
    assert records(tmp_path / "run")[: len(before)] == before
    assert (before[-1]["step"], records(tmp_path / "run")[-1]["step"]) == (4, 6)


def test_own_actions_and_reward(pairs, tmp_path):
    def brightness(before, after, _):
        return after - before

    actions = {"up": lambda x: x + 0.01, "down": lambda x: x - 0.01}
    config = hdrjax.read_config(TINY, ["agents.learning_rate=0.1", "agents.save_every=6"])
    model = hdrjax.train(config, pairs, tmp_path, actions=actions, reward=brightness)
    assert model.method.actions == ("up", "down")
    assert np.mean(hdrjax.trace(images.photo(16, 16), model=model).actions == 0) > 0.9
    with pytest.raises(hdrjax.InputError, match="'up'"):
        hdrjax.load(tmp_path)


def test_a_loss_that_is_not_finite_stops_the_run(pairs, tmp_path):
    with pytest.raises(hdrjax.InputError, match="not finite at step"):
        hdrjax.train(hdrjax.read_config(TINY, ["histogram.learning_rate=1e30"]), pairs, tmp_path)


def test_bad_data_and_folders_are_refused(pairs, tmp_path, monkeypatch):
    shutil.copytree(pairs, tmp_path / "data")
    (tmp_path / "data/hdr/1.pfm").write_text("no")
    hdrjax.write_hdr(tmp_path / "data/hdr/2.pfm", np.zeros((32, 32)))
    hdrjax.write_hdr(tmp_path / "data/hdr/3.pfm", np.ones((32, 30)))
    with pytest.raises(hdrjax.InputError) as refusal:
        hdrjax.train(TINY, tmp_path / "data", tmp_path / "run")
    for cause in ("1.pfm: is not an image", "2.pfm: is black", "3.pfm is 30 x 32"):
        assert cause in str(refusal.value)

    for out, cause in (("data", "not empty"), ("run[1]", "brackets"), ("run", "another job")):
        with FileLock(tmp_path / "run/.lock"), pytest.raises(hdrjax.InputError, match=cause):
            hdrjax.train(TINY, pairs, tmp_path / out)
    monkeypatch.setattr(jax, "device_count", lambda: 3)
    with pytest.raises(hdrjax.InputError, match="does not divide over 3"):
        hdrjax.train(TINY, pairs, tmp_path / "run")


def test_the_default_preset_learns_from_a_mixed_folder(command, tmp_path):
    for n, (name, shape) in enumerate(
        {"a.exr": (32, 64), "b.hdr": (70, 50), "c.tif": (20, 30)}.items()
    ):
        hdrjax.write_hdr(tmp_path / "data" / name, images.scene(*shape, n) * 10.0 ** (9 * n))
    small = ["method.view=32", "method.widths=[8]", "histogram.length=40", "agents.length=60"]
    small += ["method.thumbnail=16", "method.cell_samples=2", "camera.plain=0", "camera.phones=0"]
    small += ["histogram.optimiser=muon", "histogram.learning_rate=0.005"]
    status, _, printed = command(
        "train", "quick", "--data", tmp_path / "data", "--out", tmp_path / "run", "--set", *small
    )
    assert (status, "2 training and 1 validation images" in printed) == (0, True)
    last = {r["stage"]: r for r in records(tmp_path / "run") if "error" in r}
    assert [last[stage]["error"] < 0.9 * last[stage]["baseline"] for stage in last] == [True, True]


def test_a_frozen_stage_keeps_its_initial_weights(pairs, finished, tmp_path):
    init = hdrjax.load(finished)
    model = hdrjax.train(
        hdrjax.read_config(TINY, ["histogram.length=0"]), pairs, tmp_path, init=init
    )
    jax.tree.map(np.testing.assert_array_equal, model.params["histogram"], init.params["histogram"])
    assert {record["stage"] for record in records(tmp_path)} == {"agents"}
