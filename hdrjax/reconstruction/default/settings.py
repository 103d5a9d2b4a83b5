"""What a `default` model is built from. `configs/default.toml` explains each setting."""

from dataclasses import dataclass
from typing import Annotated, Any

from hdrjax.core.limits import Count, Positive, Rule, Side, Weight

RISING = Rule("two values, the lower first", lambda pair: len(pair) == 2 and pair[0] < pair[1])
Code = Annotated[int, Rule("from 0 to 255", lambda code: 0 <= code <= 255)]


@dataclass(frozen=True)
class DefaultMethod:
    view: Side
    thumbnail: Annotated[int, Rule("a positive multiple of 16", lambda n: n > 0 and n % 16 == 0)]
    cell_samples: Count
    clipped_codes: Annotated[tuple[Code, ...], RISING]
    white_codes: Annotated[tuple[Code, ...], RISING]
    symmetric: bool
    histogram_width: Count
    steepest: Annotated[float, Rule("above 1", lambda factor: factor > 1)]
    near_srgb: Annotated[tuple[Weight, ...], RISING]
    rim_scales: Annotated[tuple[Positive, ...], Rule("one value or more", bool)]
    widths: Annotated[tuple[Count, ...], Rule("1 to 5 values", lambda w: 1 <= len(w) <= 5)]
    steps: Count
    smoothing: Weight
    exploration: Positive
    headroom: Positive


ONCE_FIXED: dict[str, Any] = {
    "cell_samples": 2,
    "clipped_codes": [217, 247],
    "white_codes": [241, 249],
    "symmetric": False,
    "steepest": 6.0,
    "near_srgb": [0.1, 0.25],
    "rim_scales": [1.0, 2.5, 6.0, 15.0, 40.0],
    "smoothing": 0.0,
}
"""What weights of format 1, and run configs before version 3, depend on but do not state."""
