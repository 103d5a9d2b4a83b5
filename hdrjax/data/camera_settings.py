"""The virtual camera's settings. `configs/default.toml` explains each."""

from dataclasses import dataclass
from typing import Annotated

from hdrjax.core.limits import RANGE, Angle, Fraction, Positive, Share, Weight


@dataclass(frozen=True)
class Camera:
    field_of_view: Annotated[tuple[Angle, ...], RANGE]
    clipped_share: Annotated[tuple[Fraction, ...], RANGE]
    plain: Share
    plain_weight: Positive
    typical: Share
    phones: Share
    lamps: Share
    floodlights: Share
    night: Share
    paper: Share
    glow: Share
    veil: Share
    jpeg: Share
    graphics: Share
    consistency: Weight
