"""The code points of ITU-T H.273 (CICP), which AVIF, HEIC, PNG and ICC profiles carry."""

import numpy as np

from hdrjax.colour import primaries
from hdrjax.colour.encodings import RAMP, Encoding, Signal, Transfer, power_law
from hdrjax.colour.on_host import Codes, white_of

_D65, _C = (0.3127, 0.3290), (0.310, 0.316)
_SMPTE_170 = (0.630, 0.340, 0.310, 0.595, 0.155, 0.070, *_D65)
PRIMARIES: dict[int, primaries.Chromaticities] = {
    1: primaries.REC709,
    4: (0.67, 0.33, 0.21, 0.71, 0.14, 0.08, *_C),
    5: (0.64, 0.33, 0.29, 0.60, 0.15, 0.06, *_D65),
    6: _SMPTE_170,
    7: _SMPTE_170,
    8: (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *_C),
    9: primaries.REC2020,
    10: primaries.XYZ,
    11: (*primaries.DISPLAY_P3[:6], 0.314, 0.351),
    12: primaries.DISPLAY_P3,
    22: (0.630, 0.340, 0.295, 0.605, 0.155, 0.077, *_D65),
}
UNSPECIFIED, BT2020, SRGB, PQ, HLG = 2, 9, 13, 16, 18
"""BT.2020's primaries and its matrix have the same number."""


def undo_bt709(signal: Signal, slope: float = 4.5, lift: float = 0.0993) -> Signal:
    """The inverse of BT.709's camera curve, or with other constants, of SMPTE 240's."""
    power = ((signal + lift) / (1 + lift)) ** (1 / 0.45)
    return np.where(signal < lift * 0.45 / 0.55, signal / slope, power)


def _transfer(code: int) -> Transfer:
    match code:
        case 1 | 6 | 11 | 12 | 14 | 15:
            return undo_bt709(RAMP)[:, None]
        case 7:
            return undo_bt709(RAMP, 4.0, 0.1115)[:, None]
        case 4 | 5 | 8 | 17:
            return power_law({4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}[code])
        case 9 | 10:
            return np.where(RAMP > 0, 10 ** ({9: 2.0, 10: 2.5}[code] * (RAMP - 1)), 0)[:, None]
    return "pq" if code == PQ else "hlg" if code == HLG else "srgb"


def encoding_of(primaries_code: int, transfer_code: int) -> Encoding:
    """What is unspecified is sRGB's, but for the primaries of PQ and HLG, which are BT.2020's."""
    usual = primaries.REC2020 if transfer_code in (PQ, HLG) else primaries.REC709
    return Encoding(PRIMARIES.get(primaries_code, usual), _transfer(transfer_code))


def to_full_range(codes: Codes) -> Codes:
    """Stretch narrow-range codes, whose black and white are at 16 and 235 of 256."""
    white = white_of(codes.dtype)
    signal = (np.arange(white + 1) / ((white + 1) / 256) - 16) / 219
    return np.round(white * signal.clip(0, 1)).astype(codes.dtype)[codes]
