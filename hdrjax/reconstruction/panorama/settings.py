"""What a `panorama` model is built from. `configs/panorama.toml` explains each setting."""

from dataclasses import dataclass
from typing import Annotated

from hdrjax.core.limits import Count, Positive, Rule, Share


@dataclass(frozen=True)
class PanoramaMethod:
    rows: Annotated[int, Rule("a positive multiple of 16", lambda n: n > 0 and n % 16 == 0)]
    widths: Annotated[tuple[Count, ...], Rule("1 to 5 values", lambda w: 1 <= len(w) <= 5)]
    dropout: Share
    headroom: Positive
