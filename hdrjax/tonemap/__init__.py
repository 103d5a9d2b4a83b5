"""Tone mapping: from linear HDR values to a picture for an ordinary display."""

from hdrjax.tonemap.catalogue import OPERATORS, label, parameters
from hdrjax.tonemap.decisions import Decision
from hdrjax.tonemap.mapping import apply, decide, tone_map
from hdrjax.tonemap.operator import Operator
from hdrjax.tonemap.scene import Statistics

__all__ = [
    "OPERATORS",
    "Decision",
    "Operator",
    "Statistics",
    "apply",
    "decide",
    "label",
    "parameters",
    "tone_map",
]
