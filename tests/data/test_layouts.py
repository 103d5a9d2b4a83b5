from pathlib import Path

import pytest

from hdrjax import InputError, read_config
from hdrjax.data.layouts import find_items
from hdrjax.training.splits import find_split


def split(folder, share):
    settings = read_config("quick", ["data.split=file", f"data.validation_share={share}"]).data
    return find_split(folder, settings)[:2]


def lay_out(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a.exr sub/b.HDR notes.txt ._a.exr .cache/c.exr", "a.exr sub/b.HDR"),
        ("ldr/a.png hdr/a.exr ldr/b.jpg hdr/b.hdr", "hdr/a.exr+ldr/a.png hdr/b.hdr+ldr/b.jpg"),
        ("LDR_in/in_1.jpg HDR_gt/gt_1.hdr", "HDR_gt/gt_1.hdr+LDR_in/in_1.jpg"),
        ("01/gt.hdr 01/gt.png 01/input.jpg 01/ours.hdr", "01/gt.hdr+01/input.jpg"),
        (
            "reference/1.exr input/clip_95/1.png input/clip_97/1.png reconstructions/x/1.exr",
            "reference/1.exr+input/clip_95/1.png reference/1.exr+input/clip_97/1.png",
        ),
    ],
)
def test_layouts(tmp_path, files, expected):
    lay_out(tmp_path, files)
    wanted = [tuple(map(Path, item.split("+"))) for item in expected.split()]
    assert [tuple(p.relative_to(tmp_path) for p in i if p) for i in find_items(tmp_path)] == wanted


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            "ldr/a.png ldr/b.png hdr/a.exr hdr/c.exr",
            r"b\.png has no HDR file; .*c\.exr has no photo",
        ),
        ("LDR_in/1.jpg LDR_in/2.jpg HDR_gt/1.hdr HDR_gt/3.hdr", r"2\.jpg has no HDR"),
        ("ldr/a.png ldr/a.jpg hdr/a.exr", "one name"),
        ("01/gt.hdr 01/input.jpg 02/input.jpg", "02: must hold"),
        ("a.jpg", "no HDR files"),
    ],
)
def test_mismatches_are_refused_by_name(tmp_path, files, cause):
    lay_out(tmp_path, files)
    with pytest.raises(InputError, match=cause):
        find_items(tmp_path)


@pytest.mark.parametrize("name", ["val", "valid", "Validation"])
def test_a_validation_folder_decides_the_split(tmp_path, name):
    lay_out(tmp_path, f"train/a.exr train/b.exr {name}/c.exr test/d.exr")
    assert [[item.hdr.stem for item in side] for side in split(tmp_path, 0.5)] == [
        ["a", "b"],
        ["c"],
    ]


def test_two_exposures_of_a_scene_stay_on_one_side_of_the_split(tmp_path):
    for n in range(10):
        lay_out(tmp_path, f"reference/{n}.exr input/clip_95/{n}.png input/clip_97/{n}.png")
    training, validation = split(tmp_path, 0.2)
    assert (len(training), len(validation)) == (16, 4)
    assert not {item.hdr for item in training} & {item.hdr for item in validation}
