"""Which files a folder gives, and which outputs a rerun may reuse."""

import dataclasses
import os
import shutil
import warnings
from pathlib import Path

import images
import pytest

import hdrjax
from hdrjax.cli import cache
from hdrjax.files import disk

PHOTO = images.photo()
RUN = ("reconstruct", "in", "-o", "out")


@pytest.fixture(autouse=True)
def photo_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hdrjax.write_photo("in/a.png", PHOTO)


def other_weights():
    model = hdrjax.load()
    hdrjax.export(model.without_agents(), "other.npz")
    return ["--model", "other.npz"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: hdrjax.write_photo("in/a.png", PHOTO[::-1]), "another input"),
        (lambda: ["--bits", 32], "other settings"),
        (other_weights, "another model"),
        (lambda: os.truncate("out/a.exr", 100), "has changed"),
        (lambda: os.remove("out/.hdrjax.jsonl"), "no record"),
    ],
)
def test_an_output_is_reused_only_for_its_own_input_and_settings(command, change, cause):
    assert command(*RUN)[0] == 0
    options, before = change() or [], Path("out/a.exr").read_bytes()
    hdrjax.write_photo("in/b.png", PHOTO)
    status, _, errors = command(*RUN, *options)
    assert (status, cause in errors, Path("out/b.exr").exists()) == (1, True, True)
    assert Path("out/a.exr").read_bytes() == before
    if cause == "another input":
        assert command(*RUN, "--overwrite")[0] == 0
        assert Path("out/a.exr").read_bytes() != before
        assert "kept 2" in command(*RUN)[1]


def test_shards_share_a_folder_and_any_later_run_knows_their_outputs(command):
    for name in ("b.png", "b.jpg", "sub/c.png"):
        hdrjax.write_photo(f"in/{name}", PHOTO)
    draft = Path(f"out/.{'0' * 32}.part")
    disk.write_text(draft, "another node's")
    made = [command(*RUN, "--shard", f"{index}/5")[1].count("->") for index in range(5)]
    assert (made, draft.exists()) == ([1, 1, 1, 1, 0], True)
    assert "kept 4" in command(*RUN)[1]
    assert command(*RUN, "--shard", "0/2", "--bits", 32, "--overwrite")[0] == 0
    assert "2 of 4 files failed" in command(*RUN)[2]
    assert "kept 2" in command(*RUN, "--shard", "0/2", "--bits", 32)[1]
    assert "no shard 2/2" in command(*RUN, "--shard", "2/2")[2]


def test_the_same_weights_with_other_settings_are_another_model(command):
    model = hdrjax.load()
    hdrjax.export(model, "same.npz")
    hdrjax.export(model.replace(method=dataclasses.replace(model.method, headroom=1.0)), "low.npz")
    assert command(*RUN)[0] == 0
    assert "kept 1" in command(*RUN, "--model", "same.npz")[1]
    assert "another model" in command(*RUN, "--model", "low.npz")[2]


def test_a_killed_job_resumes_and_its_drafts_go(command):
    assert command(*RUN)[0] == 0
    records, draft = Path("out/.hdrjax.jsonl"), Path(f"out/.{'0' * 32}.part")
    records.write_bytes(records.read_bytes()[:-30])  # killed just after the output was written
    draft.write_text("half")
    shutil.move("in", "moved")
    with disk.atomic("out/another job's") as file:
        assert "kept 1" in command("reconstruct", "moved", "-o", "out")[1]
        file.write(b"whole")
    assert sorted(os.listdir("out")) == [".hdrjax.jsonl", "a.exr", "another job's"]


def test_other_files_are_counted(command):
    for name in ("b.jfif", "c.HIF", "d.CR3", "e.cr3", ".hidden"):
        shutil.copy("in/a.png", f"in/{name}")
    assert "passed over 2 other files: 2 .cr3" in command(*RUN)[1]
    assert sorted(path.stem for path in Path("out").glob("*.exr")) == ["a", "b", "c"]


def test_tonemap_takes_a_folders_hdr_photos_and_passes_over_the_others(command):
    for name in ("b.jpg", "c.avif"):
        hdrjax.write_hdr(f"in/{name}", images.scene())
    status, printed, _ = command("tonemap", "in", "-o", "out")
    assert (status, printed.count("->"), "1 .png" in printed) == (0, 2, True)


def test_links_list_nothing_twice_and_never_lead_out_by_a_loop():
    hdrjax.write_photo("in/sub/b.png", PHOTO)
    hdrjax.write_photo("elsewhere/c.png", PHOTO)
    hdrjax.write_photo("neighbour/d.png", PHOTO)
    links = {"self": ".", "up": "..", "alias": "sub", "sub/back": "..", "far": "../elsewhere"}
    for name, target in links.items():
        Path("in", name).symlink_to(target)
    Path("elsewhere/home").symlink_to("../in")
    found = [path.as_posix() for path in disk.files_under(Path("in"))]
    assert found == ["in/a.png", "in/far/c.png", "in/sub/b.png"]


def test_an_unreadable_subfolder_is_an_error(command, monkeypatch):
    def scandir(path, original=os.scandir):
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return original(path)

    Path("in/locked").mkdir()
    with monkeypatch.context() as patches:
        patches.setattr(os, "scandir", scandir)
        assert command(*RUN) == (1, "", "hdrjax: in/locked: Permission denied\n")


def test_a_damaged_entry_of_the_compilation_cache_is_replaced(tmp_path, monkeypatch):
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    def compile_again():
        with warnings.catch_warnings(action="always"):
            warnings.showwarning = lambda message, *_: cache.deals_with(str(message))
            jax.jit(lambda x: x + 1).lower(1.0).compile()

    settings = {
        "jax_compilation_cache_dir": "cache",
        "jax_persistent_cache_min_compile_time_secs": 0,
    }
    before = {name: getattr(jax.config, name) for name in settings}
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", "cache")
    try:
        for name, value in settings.items():
            jax.config.update(name, value)
        compilation_cache.reset_cache()
        compile_again()
        (entry,) = Path("cache").glob("*-cache")
        os.truncate(entry, 10)
        compile_again()
        assert entry.stat().st_size > 10
    finally:
        for name, value in before.items():
            jax.config.update(name, value)
        compilation_cache.reset_cache()
