"""What a `paper` model is built from."""

from dataclasses import dataclass
from typing import Annotated, Literal

from hdrjax.core.errors import InputError
from hdrjax.core.limits import Count, Odd, Positive, Rule, Share, Side, Whole

FIRST_CHOICES = {"centred": False, "rank": "highest", "tail": 0, "align_targets": False}
"""What configs and weights mean that were stored before these settings came."""


@dataclass(frozen=True)
class PaperMethod:
    """The `[method]` section of a `paper` config. `configs/paper.toml` explains each setting."""

    view: Side
    alpha: Annotated[float, Rule("from -1 to 0", lambda x: -1 <= x <= 0)]
    encoding: Literal["mu_law", "linear"]
    share_channels: bool
    centred: bool
    histogram_widths: tuple[Count, ...]
    dropout: Annotated[float, Rule("at least 0 and under 1", lambda x: 0 <= x < 1)]
    smoothing_window: Annotated[Odd, Rule("under 4096", lambda n: n < 4096)]
    smoothing_order: Whole
    rank: Literal["middle", "highest"]
    tail: Annotated[float, Rule("at least 0 and under 0.5", lambda x: 0 <= x < 0.5)]
    width: Count
    steps: Count
    actions: Annotated[tuple[str, ...], Rule("distinct names", lambda a: 0 < len(a) == len({*a}))]
    crop: Count
    extreme_share: Share
    align_targets: bool
    reward_scale: Positive
    reward_kernel: Odd

    def __post_init__(self) -> None:
        if self.crop > self.view:
            raise InputError("method.crop must not exceed method.view")
        if self.smoothing_order >= self.smoothing_window:
            raise InputError("method.smoothing_order must be under method.smoothing_window")
