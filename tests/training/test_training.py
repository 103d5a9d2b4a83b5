"""Whole runs: what they keep, and how they stop and resume."""

import errno
import fcntl
import json
import logging
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys

import images
import jax
import numpy as np
import pytest
from filelock import FileLock
from runs import ARGUMENTS, STORED, assert_same_weights, tiny, validations, write_pair, write_pairs

import hdrjax
from hdrjax import plots
from hdrjax.training import devices, locks, loop, stopping
from hdrjax.training.checkpoints import Checkpoints
from hdrjax.training.log import read_log


@pytest.fixture
def start(pairs):
    """Start the command in a process of its own."""
    processes = []

    def run(out, *more, devices=1, program=("-m", "hdrjax")):
        arguments = [sys.executable, *program, "train", *ARGUMENTS, "--data", pairs, "--out", out]
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
        processes.append(subprocess.Popen([*arguments, *more], env=environment))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()


@pytest.fixture
def stored(tmp_path):
    """A run of format 1, stopped after step 4 of the agents' 6."""
    return shutil.copytree(STORED, tmp_path / "stored")


def assert_same_model(first, second, tolerance=0.0):
    one, two = (jax.tree.leaves(hdrjax.load(run).params) for run in (first, second))
    differences = np.concatenate([np.abs(a - b).ravel() for a, b in zip(one, two, strict=True)])
    # Adam magnifies the rounding of gradients that are nearly zero, so a few weights may differ.
    assert np.quantile(differences, 0.99 if tolerance else 1) <= tolerance
    for a, b in zip(read_log(first), read_log(second), strict=True):
        assert (a["stage"], a["step"]) == (b["stage"], b["step"])
        assert a.get("error", 0) == pytest.approx(b.get("error", 0), rel=100 * tolerance)


def interrupting(path, signal_name):
    """The command, which signals itself after it has written a file, before that counts."""
    code = f"""
import os, signal, sys
from hdrjax.cli import main
def interrupt(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("{path}"):
        os.kill(os.getpid(), signal.{signal_name})
sys.addaudithook(interrupt)
sys.exit(main())"""
    return ("-c", code)


def hosts(count):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        address = f"127.0.0.1:{unused.getsockname()[1]}"
    return [
        ("--coordinator", address, "--processes", str(count), "--process-id", str(rank))
        for rank in range(count)
    ]


def test_a_run_holds_its_records_and_learns(finished):
    assert hdrjax.read_config(finished / "config.toml") == tiny()
    assert json.loads((finished / "run.json").read_text())["starts"][0]["jax"] == jax.__version__
    first, *_, last = validations(finished, "histogram")
    assert last["error"] < first["error"] < first["baseline"]
    assert set(hdrjax.load(finished).params) == {"histogram", "agents"}
    (events,) = (finished / "events/agents").iterdir()
    for tag in (b"agents/baseline", b"agents/sample"):
        assert tag in events.read_bytes()
    assert not (finished / "prepared").exists()


def test_a_finished_run_is_kept_and_exported(command, pairs, finished, tmp_path):
    before = (finished / "best.npz").stat().st_mtime_ns
    again = ("train", *ARGUMENTS, "--data", pairs, "-o", finished)
    assert command(*again)[0] == 0
    status, _, errors = command(*again, "--set", "seed=5")
    assert (status, "seed was 0, is 5" in errors, "--init" in errors) == (1, True, True)
    assert (finished / "best.npz").stat().st_mtime_ns == before
    assert [command("export", finished, "-o", tmp_path / "w.npz")[0] for _ in range(2)] == [0, 1]
    assert "--metrics needs --data" in command("sweep", finished, "--metrics", "all")[2]
    assert_same_weights(hdrjax.load(finished), hdrjax.load(tmp_path / "w.npz"))


def test_other_data_does_not_resume(finished, pairs, tmp_path):
    data = shutil.copytree(pairs, tmp_path / "data")
    hdrjax.train(tiny(), data, finished)
    write_pair(data, 0, images.scene(32, 32, 99))
    with pytest.raises(hdrjax.InputError, match="other contents"):
        hdrjax.train(tiny(), data, finished)
    for name in ("ldr/0.png", "hdr/0.pfm"):
        (data / name).unlink()
    with pytest.raises(hdrjax.InputError, match="data was"):
        hdrjax.train(tiny(), data, finished)


def test_a_kill_inside_a_save_changes_nothing(start, pairs, finished, tmp_path):
    assert start(tmp_path, program=interrupting("histogram/8", "SIGKILL")).wait() == -9
    assert list(tmp_path.glob("checkpoints/histogram/8.*"))
    hdrjax.train(tiny(), pairs, tmp_path)
    assert_same_model(finished, tmp_path)


def test_two_hosts_of_two_devices_stop_on_sigterm_and_one_resumes(start, pairs, finished, tmp_path):
    program = interrupting("agents/4", "SIGTERM")
    processes = [start(tmp_path, *host, devices=2, program=program) for host in hosts(2)]
    assert [process.wait(400) for process in processes] == [128 + signal.SIGTERM] * 2
    assert [path.name for path in (tmp_path / "checkpoints/agents").iterdir()] == ["4"]
    hdrjax.train(tiny(), pairs, tmp_path)
    assert_same_model(finished, tmp_path, tolerance=1e-5)


def test_sigterm_stops_a_distributed_job_that_is_preparing_images(start, tmp_path):
    process = start(tmp_path, *hosts(1)[0], program=interrupting("images/0.npy", "SIGTERM"))
    assert process.wait(400) == 128 + signal.SIGTERM
    assert not (tmp_path / "checkpoints").exists()


def test_a_stored_run_opens_and_resumes_and_its_best_is_validated_again(stored, tmp_path):
    pairs = write_pairs(tmp_path / "pairs", lambda scene: images.to_codes(scene).clip(6))
    expected, before = np.load(STORED.with_suffix(".npy")), hdrjax.load(stored)
    result = hdrjax.reconstruct(images.photo(8, 8), model=before)
    np.testing.assert_allclose(result, expected, rtol=0.02, atol=1e-4)
    # On other views, the stored best error could be one that no weights will ever reach.
    (stored / "checkpoints/agents/4/progress/metadata").write_text('{"best_error": 0.0}')
    useless = jax.tree.map(np.zeros_like, before.params["agents"])
    useless["network"]["params"]["Conv_11"]["bias"][0, -1] = 1  # for the action "nothing"
    hdrjax.export(before.with_params("agents", useless), stored / "best.npz")
    (stored / "log.jsonl").write_text((STORED / "log.jsonl").read_text() + '{"sta', "utf-8-sig")

    after = hdrjax.train(STORED / "config.toml", pairs, stored)
    assert read_log(stored)[:-2] == read_log(STORED)
    assert (read_log(STORED)[-1]["step"], read_log(stored)[-1]["step"]) == (4, 6)
    assert_same_weights(after.params["histogram"], before.params["histogram"])
    assert after.params["agents"]["reward_kernel"].any()


def test_a_damaged_checkpoint_names_its_remedies(command, pairs, stored):
    for path in stored.glob("checkpoints/agents/4/state/**/d/*"):
        path.write_bytes(path.read_bytes()[:20])
    status, _, errors = command("train", STORED / "config.toml", "--data", pairs, "--out", stored)
    assert (status, "Traceback" in errors) == (1, False)
    assert all(part in errors.splitlines()[-1] for part in ("agents", "remove this", "--init"))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_is_one_line_and_loses_nothing(
    pairs, finished, tmp_path, monkeypatch, capfd, caplog
):
    limits, save = resource.getrlimit(resource.RLIMIT_FSIZE), Checkpoints.save

    def save_with_no_room(self, step, state):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000 if step == 8 else limits[0], limits[1]))
        try:
            save(self, step, state)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(Checkpoints, "save", save_with_no_room)
    with pytest.raises(hdrjax.InputError, match=r"step 8 was not saved.*make room"):
        hdrjax.train(tiny(), pairs, tmp_path)
    for owner in ("orbax", "the user"):  # as asyncio says whenever an abandoned task is collected
        logging.getLogger("asyncio").error("Task exception was never retrieved, of %s", owner)
    assert ("of orbax" in caplog.text, "of the user" in caplog.text) == (False, True)
    assert "Traceback" not in capfd.readouterr().err + caplog.text
    assert Checkpoints(tmp_path / "checkpoints/histogram").step == 4


def test_without_flock_a_live_job_keeps_its_folder_and_a_dead_one_does_not(tmp_path, monkeypatch):
    def missing(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", missing)
    # Neither half races a clock: this lease outlasts the wait, and the next is never renewed.
    with locks.locked(tmp_path), monkeypatch.context() as patch:
        patch.setattr(locks, "PATIENCE", 0)
        with pytest.raises(hdrjax.InputError, match="another job"), locks.locked(tmp_path):
            pass
    monkeypatch.setattr(locks, "LEASE", 0.2)
    with locks.locked(tmp_path):
        claim = (tmp_path / ".lease").read_text()
    # What a killed job leaves. It names a live process, as one on another node seems to.
    (tmp_path / ".lease").write_text(claim)
    with locks.locked(tmp_path):
        assert (tmp_path / ".lease").read_text() != claim


def test_a_step_is_started_before_the_last_is_waited_for(pairs, tmp_path, monkeypatch):
    events, fetch = [], devices.first_copy

    def step(state, *_):
        events.append("start")
        if events.count("start") == 3:
            stopping.requested.set()
        return state, "outcome"

    def noting(tree):
        if isinstance(tree, str):
            events.append("wait")
            return 1.0, 0
        return fetch(tree)

    monkeypatch.setattr(loop, "make_step", lambda *_: step)
    monkeypatch.setattr(devices, "first_copy", noting)
    with pytest.raises(stopping.Terminated):
        hdrjax.train(tiny(), pairs, tmp_path)
    assert events == ["start", "start", "wait", "start", "wait", "wait"]
    assert [path.name for path in (tmp_path / "checkpoints/histogram").iterdir()] == ["3"]


def test_a_loss_that_is_not_finite_stops_the_run(pairs, tmp_path):
    with pytest.raises(hdrjax.InputError, match="not finite at step"):
        hdrjax.train(tiny("histogram.learning_rate=1e30"), pairs, tmp_path)


def test_bad_data_and_folders_are_refused(pairs, tmp_path, monkeypatch):
    shutil.copytree(pairs, tmp_path / "data")
    (tmp_path / "data/hdr/1.pfm").write_text("no")
    hdrjax.write_hdr(tmp_path / "data/hdr/2.pfm", np.zeros((32, 32)))
    hdrjax.write_hdr(tmp_path / "data/hdr/3.pfm", np.ones((32, 30)))
    with pytest.raises(hdrjax.InputError) as refusal:
        hdrjax.train(tiny(), tmp_path / "data", tmp_path / "run")
    for cause in ("1.pfm: is not an image", "2.pfm: is black", "3.pfm is 30 x 32"):
        assert cause in str(refusal.value)

    monkeypatch.chdir(tmp_path)
    causes = {"data": "not empty", "run[1]": "brackets", "run": "another job", "gs://a/b": "mount"}
    for out, cause in causes.items():
        with FileLock("run/.lock"), pytest.raises(hdrjax.InputError, match=cause):
            hdrjax.train(tiny(), pairs, out)
    assert sorted(os.listdir()) == ["data", "run"]
    monkeypatch.setattr(jax, "device_count", lambda: 3)
    with pytest.raises(hdrjax.InputError, match="does not divide over 3"):
        hdrjax.train(tiny(), pairs, "run")


def test_a_frozen_stage_stays_and_a_sweep_is_tabulated(command, pairs, finished, tmp_path):
    out, init = tmp_path / "sweep/=on", shutil.copytree(finished, tmp_path / "sweep/first")
    frozen = ("--set", "histogram.length=0", "--init", init)
    assert command("train", *ARGUMENTS, "--data", pairs, "--out", out, *frozen)[0] == 0
    assert_same_weights(*(hdrjax.load(run).params["histogram"] for run in (out, init)))
    assert not validations(out, "histogram")
    started, best = (
        validations(out, "agents")[0],
        min(r["error"] for r in validations(init, "agents")),
    )
    assert (started["step"], started["error"]) == (0, pytest.approx(best))
    assert "is done" in command("train", out / "config.toml", "--data", pairs, "--out", out)[2]

    scoring = ("--data", pairs, "--metrics", "pu21_psnr")
    status, table, _ = command("sweep", tmp_path / "sweep", "-o", tmp_path / "table.csv", *scoring)
    header, on, first = (
        line.split(",") for line in (tmp_path / "table.csv").read_text().split("\n")[:3]
    )
    assert (status, header[:3]) == (0, ["run", "histogram.length", "initial weights"])
    assert (on[:2], first[:2]) == (["'=on", "0"], ["first", "12"])
    assert float(first[header.index("agents error")]) == best
    (score,) = hdrjax.evaluate(pairs, models={"a": init}, metrics="pu21_psnr").means["a"].values()
    assert (header[-1], float(first[-1])) == ("pu21_psnr", pytest.approx(score.mean))
    assert "| first | 12 |" in table
    assert [len(axes.lines) for axes in plots.training([out, init]).axes] == [4, 4]


def test_a_stage_that_the_run_began_with_is_never_left_out(finished, tmp_path):
    srgb = write_pairs(tmp_path / "pairs", images.to_codes)
    model = hdrjax.train(tiny("agents.length=0"), srgb, tmp_path / "run", init=finished)
    assert all(r["error"] > r["baseline"] for r in validations(tmp_path / "run", "histogram"))
    assert set(model.params) == {"histogram", "agents"}


def test_photos_that_are_not_laid_out_as_pairs_are_not_passed_over_in_silence(pairs, tmp_path):
    shutil.copytree(pairs / "ldr", tmp_path / "photos")
    shutil.copytree(pairs / "hdr", tmp_path / "hdr")
    with pytest.warns(match="0.png are not used.*ldr/NAME"), pytest.raises(hdrjax.InputError):
        hdrjax.train(tiny(), tmp_path, tmp_path / "photos")  # which is refused as a run folder


def test_initial_weights_must_fit(pairs, finished, tmp_path):
    causes = {
        "method.width was 3, is 5": tiny("method.width=5"),
        "of the default preset": "finetune",
    }
    for cause, config in causes.items():
        with pytest.raises(hdrjax.InputError, match=cause):
            hdrjax.train(config, pairs, tmp_path, init=finished)
    with pytest.raises(hdrjax.InputError, match="initial weights was None"):
        hdrjax.train(tiny(), pairs, finished, init=finished)


def test_exposures_of_a_scene_stay_on_one_side_and_a_harmful_stage_is_left_out(tmp_path):
    for n, stops in np.ndindex(3, 2):
        write_pair(tmp_path / "data", f"{stops}{n}", images.scene(32, 32, n) / 2**stops)
    config = tiny("agents.length=0", "histogram.length=1", "histogram.learning_rate=30")
    model = hdrjax.train(config, tmp_path / "data", tmp_path / "run")
    held = json.loads((tmp_path / "run/run.json").read_text())["validation"]
    assert (len(held), held[0][1]) == (2, held[1][1])

    (only,) = validations(tmp_path / "run", "histogram")
    assert only["error"] > only["baseline"]
    assert model.params == hdrjax.load(tmp_path / "run").params == {}
    grey = np.full((8, 8, 3), 128, np.uint8)
    curve = hdrjax.decide(grey, model=model).curve
    np.testing.assert_allclose(curve, images.undo_srgb(np.arange(256)), rtol=0.01, atol=1e-4)
