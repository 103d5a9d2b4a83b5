"""Reading run configs: strict TOML over a preset."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hdrjax.core.errors import InputError, unknown
from hdrjax.core.limits import build
from hdrjax.files.disk import PathLike, blaming, read_text
from hdrjax.reconstruction.default.settings import ONCE_FIXED
from hdrjax.reconstruction.paper.settings import FIRST_CHOICES
from hdrjax.training.config import METHODS, VERSION, Config

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the checkout's configs/ inside the package.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "configs"

_FIRST_SCHEDULE = {"save_every": 1500, "optimiser": "adamw", "learning_rate": 0.002}
_EARLIER: dict[tuple[int, str], dict[str, Any]] = {
    (1, "default"): {
        "method": {"histogram_width": 192, "widths": [16, 24, 32, 48, 64]},
        "camera": {"plain_weight": 1, "typical": 0, "veil": 0},
        "histogram": {"batch": 16, "weight_decay": 0.05, **_FIRST_SCHEDULE},
        "agents": {"length": 9000, "weight_decay": 0.02, **_FIRST_SCHEDULE},
    },
    (2, "default"): {
        "method": {"view": 160, "thumbnail": 128, **ONCE_FIXED},
        "camera": {
            "glow": 0.1,
            "jpeg": 0.5,
            "phones": 0,
            "floodlights": 0,
            "graphics": 0,
            "consistency": 0,
        },
    },
    (2, "paper"): {
        "method": {"smoothing_window": 51, **FIRST_CHOICES},
        "histogram": {"decay": "constant"},
    },
}
"""By version and preset, where the preset differed from that of the next version."""
FIRST_SPLIT_BY_SCENE = 3
"""Before this version, every preset held out files and not scenes."""


def _read_table(path: Path) -> dict[str, Any]:
    with blaming(path, tomllib.TOMLDecodeError):
        return tomllib.loads(read_text(path))


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged


def parse_change(change: str) -> dict[str, Any]:
    """Turn `a.b=value` into nested tables."""
    key, equals, text = change.partition("=")
    if not equals:
        raise InputError(f"{change!r} is not of the form key=value")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            value = float(text)  # TOML has no .5 or 5.
        except ValueError:
            value = text.strip()  # a shell has taken the quotes off
    for name in reversed(key.strip().split(".")):
        value = {name: value}
    return dict(value)


def _presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}


def _preset_table(name: str) -> dict[str, Any]:
    if name not in _presets():
        raise unknown("preset", name, _presets())
    return _read_table(_presets()[name])


def _check_sections(table: Mapping[str, Any], complete: Mapping[str, Any]) -> None:
    """Refuse a name that is no section. It is often a setting that lacks its section."""
    for name in table.keys() - complete.keys():
        homes = [key for key, own in complete.items() if isinstance(own, Mapping) and name in own]
        if not homes:
            raise unknown("setting", name, complete)
        raise InputError(f"{name} needs its section: {' or '.join(f'{h}.{name}' for h in homes)}")


def _completed(table: dict[str, Any]) -> Config[Any]:
    """Fill in what a table leaves out, from its preset as that was at the table's version."""
    version, preset = table.pop("version", VERSION), str(table.pop("preset", "default"))
    if version not in range(1, VERSION + 1):
        raise InputError(f"is a config of version {version!r}; upgrade hdrjax")
    if preset not in METHODS:  # such as `quick`, which changes a few settings of another
        return _completed(_merged(_preset_table(preset), table) | {"version": version})
    stated = list(table["method"]) if isinstance(table.get("method"), Mapping) else []
    for earlier in range(int(version), VERSION):
        table = _merged(_EARLIER.get((earlier, preset), {}), table)
    if version < FIRST_SPLIT_BY_SCENE:
        table = _merged({"data": {"split": "file"}}, table)
    complete = _merged(_preset_table("default") | {"method": {}}, _preset_table(preset))
    _check_sections(table, complete)
    return build(Config, _merged(complete, table) | {"stated": stated}, "", method=METHODS[preset])


def read_config(source: PathLike, changes: str | Iterable[str] = ()) -> Config[Any]:
    """Read the settings of a training run, to inspect them or to give them to `train`.

    Args:
        source: A TOML file, or the name of a preset.
        changes: Settings to replace, each written as `"section.name=value"`.

    Example:
        >>> hdrjax.read_config("paper", ["agents.batch=16"]).agents.batch
        16
    """
    path = Path(source)
    is_name = not path.is_file() and not path.suffix and len(path.parts) == 1
    table = _preset_table(path.name) if is_name else _read_table(path)
    init = table.get("init")
    if not is_name and init and isinstance(init, str) and (path.parent / init).exists():
        table["init"] = str(path.parent / init)
    for change in [changes] if isinstance(changes, str) else changes:
        table = _merged(table, parse_change(change))
    with blaming(source):
        return _completed(table)
