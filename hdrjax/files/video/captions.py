"""Television's closed captions (CEA-608 and CEA-708), which travel inside the coded pictures.

PyAV reads them but cannot hand them to an encoder, so they are put into the encoder's packets.
"""

import re
from typing import Any

import av

A53_START = b"\xb5\x00\x31GA94\x03"
"""How a message of ITU-T T.35 says that it holds the captions of ATSC A/53."""
LONGEST = 31 * 3
"""The most bytes of captions in one message, which counts their triples in five bits."""
START_CODE = b"\0\0\1"
SEI_HEADERS = {"h264": b"\x06", "hevc": b"\x4e\x01"}
"""Those of the units that hold messages."""
SLICE_HEADERS = {"h264": rb"[\x01\x21\x41\x61\x25\x45\x65]", "hevc": rb"[\x00-\x3f]"}
"""The first byte of the units that hold the picture, before which messages must come."""
AV1_METADATA, T35, STOP = b"\x2a", b"\x04", b"\x80"
"""The header of AV1's unit for messages; their type in all three codecs; and a unit's end."""


def _unit(captions: bytes, codec: str) -> bytes:
    message = A53_START + bytes([0x40 | len(captions) // 3, 0xFF]) + captions + b"\xff"
    if codec == "av1":
        content = T35 + message + STOP
        return AV1_METADATA + bytes([len(content)]) + content
    content = T35 + bytes([len(message)]) + message + STOP
    escaped = re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", content)  # or it might hold a start code
    return START_CODE + SEI_HEADERS[codec] + escaped


def _last_av1_unit(content: bytes) -> int:
    """Where the frame that is shown begins. A unit is a header, a size in LEB128, and the rest."""
    start = stop = 0
    while stop < len(content):
        digits = re.match(rb"[\x80-\xff]*[\x00-\x7f]", content[stop + 1 : stop + 9])
        assert digits
        size = sum((digit & 0x7F) << 7 * place for place, digit in enumerate(digits[0]))
        start, stop = stop, stop + 1 + digits.end() + size
    return start


def with_captions(packet: Any, captions: bytes, codec: str) -> Any:
    """A copy of one picture's packet, with the captions that a decoder gave for its source."""
    content = bytes(packet)
    if codec == "av1":
        place = _last_av1_unit(content)
    else:
        place = next(re.finditer(START_CODE + SLICE_HEADERS[codec], content)).start()
    units = (_unit(captions[n : n + LONGEST], codec) for n in range(0, len(captions), LONGEST))
    new = av.Packet(b"".join([content[:place], *units, content[place:]]))
    new.pts, new.dts, new.time_base = packet.pts, packet.dts, packet.time_base
    new.is_keyframe = packet.is_keyframe
    return new
