"""Which images of a data set show one scene: from a list, or by what their HDR images show."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from hdrjax.colour.on_host import as_rgb, resized
from hdrjax.core.errors import InputError, first_few
from hdrjax.data.layouts import Item
from hdrjax.files.spreadsheets import read_lines

CELLS = 16
"""How many cells across two images are compared in, at shifts of half a cell each way."""
ALIKE = 0.8
"""The correlation from which two images are of one scene. Unrelated ones seldom pass 0.7."""
BLOCK = 256
"""How many sketches are compared with the others at once, which bounds the memory."""

Sketch = Float[np.ndarray, "33 33"]
SceneNumbers = Int[np.ndarray, " images"]
"""Each image's scene, numbered from 0 in order of first appearance."""


def sketch(hdr: Float[np.ndarray, "height width *channels"]) -> Sketch:
    """A tiny picture in stops to compare scenes by, the same at any exposure and size."""
    side = 2 * (CELLS + 1)
    grey = resized(as_rgb(hdr), 2 * side, 2 * side).mean(-1, dtype=np.float64)
    # The floor is far under the mid-tones, and keeps noise in the blacks from counting.
    stops = np.log2(grey + np.median(grey) / 64 + 1e-300)
    cells = sliding_window_view(stops - stops.mean(), (4, 4))[::2, ::2]
    return cells.mean((2, 3), dtype=np.float32)


def _patterns(windows: Float[np.ndarray, "*many 16 16"]) -> Float[np.ndarray, "*many features"]:
    """Unit vectors of the steps between cells, less what whole rows and columns share.

    Unrelated scenes have a bright sky over a dark ground in common, but not these. Limiting each
    step keeps one lamp from deciding alone.
    """
    detail = windows - windows.mean(-1, keepdims=True)
    detail -= detail.mean(-2, keepdims=True)
    steps = [np.diff(detail, axis=axis).reshape(*windows.shape[:-2], -1) for axis in (-1, -2)]
    features = np.concatenate(steps, -1)
    features = np.tanh(features / (2 * np.abs(features).mean(-1, keepdims=True) + 1e-3))
    return features / (np.linalg.norm(features, axis=-1, keepdims=True) + 1e-3)


def group_by_sight(sketches: Sequence[Sketch]) -> SceneNumbers:
    """Join images that show nearly the same view, directly or through others."""
    windows = sliding_window_view(np.stack(sketches), (2 * CELLS - 1,) * 2, (1, 2))[..., ::2, ::2]
    centres, first = _patterns(windows[:, 1, 1]), np.arange(len(sketches))
    for start in range(0, len(sketches), BLOCK):
        shifted = _patterns(windows[start : start + BLOCK])
        earlier = centres[: start + BLOCK]
        likeness = shifted.reshape(-1, shifted.shape[-1]) @ earlier.T
        alike = likeness.reshape(len(shifted), -1, len(earlier)).max(1) >= ALIKE
        for image, row in enumerate(alike, start):
            joined = np.unique(first[[image, *np.flatnonzero(row)]])
            if len(joined) > 1:
                first[np.isin(first, joined)] = joined[0]
    return np.unique(first, return_inverse=True)[1]


def group_by_list(listing: Path, items: Sequence[Item], root: Path) -> SceneNumbers:
    """Read a CSV file with the columns `image` and `scene`.

    An image goes by the path below `root` of its photo or its HDR file, or by the end of that path,
    with or without the suffix.
    """
    listed: dict[str, set[str]] = defaultdict(set)
    for line in read_lines(listing, ("image", "scene")):
        if scene := line.cells["scene"]:
            listed[line.cells["image"].replace("\\", "/").removeprefix("./")].add(scene)

    def scenes_of(item: Item) -> set[str]:
        paths = [path.relative_to(root) for path in reversed(item) if path]
        paths += [path.with_suffix("") for path in paths]
        names = ["/".join(p.parts[start:]) for p in paths for start in range(len(p.parts))]
        most_exact = sorted([*names, item.name(root)], key=lambda name: -name.count("/"))
        return next((listed[name] for name in most_exact if name in listed), set())

    found = [scenes_of(item) for item in items]
    if problems := [
        f"{item.name(root)} has {'several scenes' if scenes else 'no scene'}"
        for item, scenes in zip(items, found, strict=True)
        if len(scenes) != 1
    ]:
        raise InputError(f"{listing}: {first_few(problems)}")
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(scene, len(numbers)) for (scene,) in found])
