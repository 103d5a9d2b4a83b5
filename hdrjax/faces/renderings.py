"""The benchmark's rows: ways to turn a wide-range image into the 8 bits that a detector takes."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from hdrjax import __version__, api, tonemap
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Pixels, display, luminance_of, to_8_bits
from hdrjax.core.errors import InputError
from hdrjax.faces.scores import Picture
from hdrjax.files.disk import digest
from hdrjax.tonemap import catalogue

EXPOSURE, RECONSTRUCTED = "8-bit exposure", "8-bit exposure + hdrjax + reinhard"
Operators = Iterable[str] | Mapping[str, catalogue.Choice]


class Rendering(NamedTuple):
    """As in `Detector`, `settings` changes whenever the results would."""

    name: str
    render: Callable[[Image], Picture]
    settings: str


def expose(pixels: Pixels) -> Picture:
    """What an ordinary camera keeps: the geometric mean at 18% of white, clipped, in sRGB."""
    light = luminance_of(pixels)
    lit = light[light > 0]
    key = 2 ** float(np.log2(lit).mean()) if lit.size else 1
    return display(pixels * np.float32(0.18 / key))


def _tone_map(operator: catalogue.Choice, scale: float | str | None, scene: Image) -> Picture:
    return to_8_bits(np.asarray(tonemap.tone_map(scene.pixels, operator, scale=scene.scale(scale))))


def _reconstruct(scene: Image) -> Picture:
    restored = np.asarray(api.reconstruct(expose(scene.pixels), response="srgb"))
    return _tone_map("reinhard", "auto", Image(restored, transfer="linear"))


def choose(operators: Operators | None, scale: float | str | None) -> list[Rendering]:
    """The operators, by default all, and then the two rows that start from one exposure."""
    operators = tonemap.OPERATORS.keys() if operators is None else operators
    if not isinstance(operators, Mapping):
        operators = {tonemap.label(name): name for name in operators}
    if operators.keys() & {EXPOSURE, RECONSTRUCTED}:
        raise InputError(f"{EXPOSURE!r} and {RECONSTRUCTED!r} name the benchmark's own rows")
    rows = []
    for name, operator in operators.items():
        code = str(operator)
        catalogue.find(operator)
        if not isinstance(operator, str):  # its program shows every value that it closes over
            code = (
                jax.jit(partial(tonemap.tone_map, operator=operator))
                .lower(np.ones((64, 64, 3), np.float32))
                .as_text()
            )
        rows.append(
            Rendering(name, partial(_tone_map, operator, scale), f"{__version__} {scale} {code}")
        )
    return [
        *rows,
        Rendering(EXPOSURE, lambda scene: expose(scene.pixels), __version__),
        Rendering(RECONSTRUCTED, _reconstruct, f"{__version__} {digest(api.SHIPPED_WEIGHTS)}"),
    ]
