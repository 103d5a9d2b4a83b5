"""The settings of a video file, and what each encoder is told of them. It needs no PyAV."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from hdrjax.colour.bt2100 import HLG_PEAK, PQ_PEAK, REFERENCE_WHITE
from hdrjax.colour.primaries import REC2020
from hdrjax.core.errors import InputError

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
ENCODERS = {"hevc": "libx265", "av1": "libsvtav1", "h264": "libx264"}
USUAL_CRF = {"hevc": 20, "av1": 26, "h264": 18}
"""At these, few viewers can tell a clip from its source."""
HIGHEST_CRF = 51
LOWEST_AV1_CRF = 10
"""Under this, SVT-AV1 limits how far a pixel changes in a frame, and so dims a sudden lamp."""
PRESETS = {"fastest": ("ultrafast", 12), "fast": ("fast", 9), "slow": ("slow", 5)}
"""Those of x264 and x265, and of SVT-AV1."""
MASTERED_PEAK, MASTERED_BLACK = 1000.0, 0.0001
"""In cd/m². Most HDR10 is made for such a screen, and so screens show it best."""
UNMEASURED = (0xA7C5, 0x9E3B)
"""Light levels that no clip has. They hold the place of the true ones until those are known."""
_LEVELS_FOLLOW = {"hevc": b"\x90\x04", "av1": b"\x06\x01"}
"""The type and the size of HEVC's message; the size and the type of AV1's."""
BLOCK = 2**22
"""The bytes of a finished file that are searched at once."""


@dataclass(frozen=True)
class Settings:
    """How a clip is to be written. With no `transfer`, it is an ordinary one."""

    path: Path
    transfer: Literal["pq", "hlg"] | None = None
    chosen_codec: str | None = None
    crf: int | None = None
    speed: str = "fast"
    headroom: float | None = None
    keep_location: bool = False

    def __post_init__(self) -> None:
        if self.transfer and self.codec == "h264":
            raise InputError("HDR video is HEVC or AV1, not H.264")
        if self.container == ("mov" if self.codec == "av1" else "webm"):
            raise InputError(f"{self.path}: cannot hold {self.codec.upper()}; write a .mp4")
        if self.crf is not None and not 1 <= self.crf <= HIGHEST_CRF:
            raise InputError(f"--crf is from 1 to {HIGHEST_CRF}, not {self.crf}")
        if self.headroom is not None and not 0 <= self.headroom < np.inf:
            raise InputError("headroom is at least 0 stops")

    @property
    def container(self) -> str:
        return CONTAINERS[self.path.suffix.lower()]

    @property
    def codec(self) -> str:
        usual = "av1" if self.container == "webm" else "hevc" if self.transfer else "h264"
        return self.chosen_codec or usual

    @property
    def peak(self) -> float:
        """The cd/m² under which highlights roll off."""
        most = HLG_PEAK if self.transfer == "hlg" else PQ_PEAK
        if self.headroom is None:
            return MASTERED_PEAK
        return 2 ** min(np.log2(most), np.log2(REFERENCE_WHITE) + self.headroom)

    def encoder_options(self) -> dict[str, str]:
        """FFmpeg's options for the encoder."""
        is_av1 = self.codec == "av1"
        crf = max(self.crf or USUAL_CRF[self.codec], is_av1 * LOWEST_AV1_CRF)
        options = {"crf": crf, "preset": PRESETS[self.speed][is_av1]}
        own = [] if is_av1 else ["log-level=none"]
        if self.transfer == "pq":
            levels = "{},{}".format(*UNMEASURED)
            if is_av1:
                own += [f"mastering-display={self._display(1, 1)}", f"content-light={levels}"]
            else:
                display = self._display(50_000, 10_000)
                own += [f"master-display={display}", f"max-cll={levels}", "hdr10-opt=1"]
        if is_av1:
            os.environ.setdefault("SVT_LOG", "0")  # it has no other way to be quiet
        if own and self.codec != "h264":
            options["svtav1-params" if is_av1 else "x265-params"] = ":".join(own)
        return {name: str(value) for name, value in options.items()}

    def _display(self, chromaticity_unit: int, luminance_unit: int) -> str:
        """SMPTE ST 2086. x265 counts in small units, and SVT-AV1 takes plain numbers."""
        red, green, blue, white = np.reshape(REC2020, (4, 2)) * chromaticity_unit
        light = np.array([round(self.peak), MASTERED_BLACK]) * luminance_unit
        pairs = {"G": green, "B": blue, "R": red, "WP": white, "L": light}
        return "".join(f"{name}({a:.9g},{b:.9g})" for name, (a, b) in pairs.items())


def state_light_levels(path: Path, codec: str, brightest: float, brightest_mean: float) -> None:
    """Put a finished file's MaxCLL and MaxFALL in. Encoders want them before the first frame, and
    to measure them first would take a second pass over the clip.
    """
    # HEVC escapes two zero bytes in a row, which would make the message longer. So neither level
    # may be 0, and the first may not end in a zero byte.
    most, mean = (max(round(level), 1) for level in (brightest, brightest_mean))
    most += most % 256 == 0
    old, new = (
        _LEVELS_FOLLOW[codec] + struct.pack(">HH", *levels) + b"\x80"
        for levels in (UNMEASURED, (most, mean))
    )
    with path.open("r+b") as file:
        for start in range(0, path.stat().st_size, BLOCK):
            file.seek(start)
            if old in (block := file.read(BLOCK + len(old))):
                file.seek(start)
                file.write(block.replace(old, new))
