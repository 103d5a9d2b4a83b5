from pathlib import Path

import images
import pytest

from hdrjax import InputError
from hdrjax.data import scenes
from hdrjax.data.layouts import Item


def test_exposures_sizes_and_small_shifts_of_a_scene_are_one_scene(monkeypatch):
    monkeypatch.setattr(scenes, "BLOCK", 7)
    wide = [images.scene(132, 132, seed) for seed in range(20)]
    versions = [
        lambda scene: scene[:128, :128],
        lambda scene: 1e9 * scene[:128, :128],
        lambda scene: 1e-9 * scene[:128:2, :128:2, 1],
        lambda scene: scene[4:, 3:131],
    ]
    sketches = [scenes.sketch(version(scene)) for version in versions for scene in wide]
    assert scenes.group_by_sight(sketches).tolist() == [*range(20)] * 4


def test_a_list_names_images_as_people_do(tmp_path):
    root = Path("data")
    items = [Item(root / f"HDR_gt/{n}.hdr", root / f"LDR_in/{n}.jpg") for n in "abcé"]
    rows = ["Scene;Image", "hall;a", "yard;b.jpg", "hall;HDR_gt\\c.hdr", "7;./LDR_in/é.jpg", "8;x"]

    def group(rows):
        (tmp_path / "scenes.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
        return scenes.group_by_list(tmp_path / "scenes.csv", items, root).tolist()

    assert group(rows) == [0, 1, 0, 2]
    with pytest.raises(InputError, match="é has no scene"):
        group(rows[:4])
    with pytest.raises(InputError, match="a has several scenes"):
        group([*rows, "yard;a"])
