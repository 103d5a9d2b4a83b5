"""Darknet's two files: a `.cfg` that lists a network's layers, and their `.weights`."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hdrjax.core.errors import InputError
from hdrjax.files.disk import blaming

VARIANCE_FLOOR = 1e-5
"""What Darknet's batch normalisation adds to a variance."""
SHORT_NAMES = {"network": "net", "conv": "convolutional", "max": "maxpool", "avg": "avgpool"}


class Section(NamedTuple):
    """A `[kind]` of a `.cfg` file, and the options under it."""

    kind: str
    options: dict[str, str]

    def numbers(self, name: str, *default: float) -> list[float]:
        """An option's values. With no `default`, it must be there."""
        text = self.options.get(name, "")
        try:
            values = [float(part) for part in text.split(",") if part] or [*default]
        except ValueError:
            values = []
        if not values or not np.isfinite(values).all():
            raise InputError(f"[{self.kind}] needs numbers for {name}, not {text!r}")
        return values

    def whole(self, name: str, *default: int) -> int:
        return int(self.numbers(name, *default)[0])


def read_sections(path: Path) -> list[Section]:
    """As in Darknet, spaces mean nothing, and of two options with one name the first counts."""
    with blaming(path):
        text = path.read_text(encoding="utf-8-sig", errors="replace")  # only comments go past ASCII
    sections: list[Section] = []
    for number, written in enumerate(text.split("\n"), 1):
        line = re.sub(r"[#;].*|\s", "", written)
        name, equals, value = line.partition("=")
        if line.startswith("["):
            kind = line.strip("[]")
            sections.append(Section(SHORT_NAMES.get(kind, kind), {}))
        elif equals and sections:
            sections[-1].options.setdefault(name, value)
        elif line:
            raise InputError(f"{path}: line {number} is no [section], nor an option of one")
    return sections


class Convolution(NamedTuple):
    kernel: Float[np.ndarray, "size size inputs filters"]
    bias: Float[np.ndarray, " filters"]


class Weights:
    """A `.weights` file. It holds no shapes, so each layer in turn takes as much as it needs."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        major, minor = np.frombuffer(content[:8].ljust(8, b"\0"), "<i4").tolist()
        header = 20 if 10 * major + minor >= 2 else 16  # its count of images grew to 64 bits
        if len(content) <= header or len(content) % 4:
            raise InputError("is not a whole Darknet .weights file")
        self._left = np.frombuffer(content, "<f4", offset=header)

    def _take(self, *shape: int) -> np.ndarray:
        count = int(np.prod(shape))
        taken, self._left = self._left[:count], self._left[count:]
        if len(taken) < count:
            raise InputError("has fewer weights than its .cfg needs")
        return taken.reshape(shape)

    def convolution(self, layer: Section, channels: int) -> Convolution:
        """The next layer's weights, with its batch normalisation folded in."""
        filters, size = layer.whole("filters", 1), layer.whole("size", 1)
        bias, gain = self._take(filters), np.ones(filters, np.float32)
        if layer.whole("batch_normalize", 0):
            scale, mean, variance = self._take(3, filters)
            gain = scale / np.sqrt(np.where(variance >= 0, variance + VARIANCE_FLOOR, np.nan))
            bias = bias - mean * gain
        kernel = self._take(filters, channels // layer.whole("groups", 1), size, size)
        if not (np.isfinite(kernel).all() and np.isfinite(bias).all()):
            raise InputError("is damaged, or is not the network of its .cfg")
        return Convolution(kernel.transpose(2, 3, 1, 0) * gain, bias)

    def check_all_taken(self) -> None:
        if len(self._left):
            raise InputError(f"has {len(self._left):,} more weights than its .cfg needs")
