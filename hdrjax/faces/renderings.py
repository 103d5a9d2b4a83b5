"""The benchmark's rows: ways to turn a wide-range image into the 8 bits that a detector takes."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from hdrjax import api, tonemap
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Pixels, display, luminance_of, to_8_bits
from hdrjax.core.errors import InputError
from hdrjax.faces.published import ACCURACY
from hdrjax.faces.scores import Picture
from hdrjax.faces.sources import code_digest, program_digest
from hdrjax.files import reading
from hdrjax.files.disk import digest
from hdrjax.tonemap import catalogue, mapping

EXPOSURE, RECONSTRUCTED = "8-bit exposure", "8-bit exposure + hdrjax + reinhard"
"""The names of the two rows that follow the operators."""
MIDDLE_GREY = 0.18
Operators = str | Iterable[str] | Mapping[str, catalogue.Choice]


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
    return display(pixels * np.float32(MIDDLE_GREY / key))


def _tone_map(operator: catalogue.Choice, scale: float | str | None, scene: Image) -> Picture:
    return to_8_bits(np.asarray(tonemap.tone_map(scene.pixels, operator, scale=scene.scale(scale))))


def _reconstruct(scene: Image) -> Picture:
    restored = np.asarray(api.reconstruct(expose(scene.pixels), response="srgb"))
    return _tone_map("reinhard", "auto", Image(restored, transfer="linear"))


def _code_of(operator: catalogue.Choice) -> str:
    """Text that changes with an operator, or with the code that reads an image and runs it."""
    record, _ = catalogue.find(operator)
    own = (record.decide or record.apply).__module__ if isinstance(operator, str) else __name__
    # Both lists import every operator, and this module the whole reconstruction.
    lists = (__name__, tonemap.__name__, catalogue.__name__)
    code = code_digest(own, mapping.__name__, reading.__name__, *lists, without=lists)
    if isinstance(operator, str):
        return f"{code} {operator}"
    mapper = partial(tonemap.tone_map, operator=operator)
    return f"{code} {program_digest(mapper, np.ones((64, 64, 3), np.float32))}"


def choose(operators: Operators | None, scale: float | str | None) -> list[Rendering]:
    """The operators, by default all, and then the two rows that start from one exposure."""
    operators = "all" if operators is None else operators
    if not isinstance(operators, Mapping):
        groups = {"all": [*tonemap.OPERATORS], "paper": [*ACCURACY]}
        words = [operators] if isinstance(operators, str) else operators
        operators = {tonemap.label(x): x for word in words for x in groups.get(word, [word])}
    if operators.keys() & {EXPOSURE, RECONSTRUCTED}:
        raise InputError(f"{EXPOSURE!r} and {RECONSTRUCTED!r} name the benchmark's own rows")
    rows = [
        Rendering(name, partial(_tone_map, operator, scale), f"{scale} {_code_of(operator)}")
        for name, operator in operators.items()
    ]
    exposing = code_digest(__name__, reading.__name__, without=[__name__])
    restoring = f"{exposing} {code_digest(__name__)} {digest(api.SHIPPED_WEIGHTS)}"
    rows.append(Rendering(EXPOSURE, lambda scene: expose(scene.pixels), exposing))
    return [*rows, Rendering(RECONSTRUCTED, _reconstruct, restoring)]
