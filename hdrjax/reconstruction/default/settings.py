"""What a `default` model is built from. `configs/default.toml` explains each setting."""

from dataclasses import dataclass
from typing import Annotated

from hdrjax.core.limits import Count, Positive, Rule, Side


@dataclass(frozen=True)
class DefaultMethod:
    view: Side
    thumbnail: Side
    histogram_width: Count
    widths: Annotated[tuple[Count, ...], Rule("1 to 5 values", lambda w: 1 <= len(w) <= 5)]
    steps: Count
    exploration: Positive
    headroom: Positive
