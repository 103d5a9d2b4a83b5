from pathlib import Path

import pytest

from hdrjax import InputError, read_config


def test_a_config_changes_its_preset(tmp_path):
    text = 'preset = "paper"\r\n[agents]\r\nbatch = 4 # café\r\n'
    (tmp_path / "a.toml").write_text(text, encoding="utf-8-sig")
    config = read_config(tmp_path / "a.toml", ["agents.decay=cosine", "method.alpha=-0.5"])
    assert (config.agents.batch, config.agents.decay, config.method.alpha) == (4, "cosine", -0.5)
    assert config.histogram == read_config("paper").histogram


@pytest.mark.parametrize("preset", ["quick", "finetune", "paper_narrow", "panorama"])
def test_a_config_may_start_from_any_preset(tmp_path, preset):
    (tmp_path / "a.toml").write_text(f'preset = "{preset}"\nseed = 3')
    assert read_config(tmp_path / "a.toml") == read_config(preset, "seed=3") != read_config(preset)


def test_a_config_of_version_1_keeps_the_values_of_its_preset(tmp_path):
    whole = read_config(Path(__file__).with_name("default_1.toml"))
    (tmp_path / "a.toml").write_text("version = 1")
    assert read_config(tmp_path / "a.toml") == whole
    assert (whole.version, whole.histogram.optimiser, whole.agents.optimiser) == (3, *["adamw"] * 2)
    assert (whole.camera.veil, whole.camera.typical, whole.camera.plain_weight) == (0, 0, 1)
    assert read_config(tmp_path / "a.toml", ["agents.length=7"]).agents.length == 7


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("agents.learning_rat=1", "did you mean 'agents.learning_rate'"),
        ("agnets.batch=1", "did you mean 'agents'"),
        ("batch=1", "histogram.batch or agents.batch"),
        ("stated=1", "unknown setting"),
        ("agents.batch=0", "at least 1"),
        ("agents.batch=true", "whole number"),
        ("agents.batch=2.5", "whole number"),
        ("agents.learning_rate=nan", "a number"),
        ("agents.decay=cosin", "cosine"),
        ("agents=3", "table"),
        ("method.view=100", "multiple of 32"),
        ("camera.field_of_view=[90, 40]", "lower first"),
        ("version=4", "upgrade"),
        ("preset=papre", "paper"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_setting_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        read_config("quick", [change])


def test_a_bad_file_is_named(tmp_path):
    (tmp_path / "a.toml").write_text("seed = = 1")
    for source, cause in [
        (tmp_path / "a.toml", "line 1"),
        ("b.toml", "No such"),
        ("quik", "quick"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_config(source)


def test_a_config_of_version_2_keeps_its_split_and_the_papers_first_choices(tmp_path):
    (tmp_path / "a.toml").write_text('version = 2\npreset = "paper"')
    old, new = read_config(tmp_path / "a.toml"), read_config("paper")
    assert (old.data.split, new.data.split, old.histogram.decay) == ("file", "scene", "constant")
    method = old.method
    assert (method.centred, method.rank, method.tail) == (False, "highest", 0)
    assert (method.smoothing_window, method.align_targets) == (51, False)
