"""The tags by which a player shows a clip on a sphere, or gives half of it to each eye.

PyAV cannot set them, but it copies those of a track that serves as a template. So they are written
as a tiny Matroska file (RFC 9559), from which FFmpeg carries them into any container.
"""

import io
import struct
from typing import Any

import av
from av.container import OutputContainer

from hdrjax.files.clips import Sphere

CUBE_MAP, HALF_SPHERE = 1, 3
"""Among FFmpeg's projections. The others up to the second are equirectangular, whole or cropped."""
QUARTER = 2**30
"""Of the sphere's width, in the units of its bounds."""
STEREO_MODES = {(1, 0): 1, (1, 1): 11, (2, 0): 3, (2, 1): 2}
"""From FFmpeg's packing (side by side, or one above the other) and whether the right eye comes
first, to Matroska's number."""
CODEC_IDS = {"h264": b"V_MPEG4/ISO/AVC", "hevc": b"V_MPEGH/ISO/HEVC", "av1": b"V_AV1"}
ELEMENTS = {
    "EBML": "1a45dfa3",
    "DocType": "4282",
    "Segment": "18538067",
    "Tracks": "1654ae6b",
    "TrackEntry": "ae",
    "TrackNumber": "d7",
    "TrackType": "83",
    "CodecID": "86",
    "Video": "e0",
    "StereoMode": "53b8",
    "Projection": "7670",
    "ProjectionType": "7671",
    "ProjectionPrivate": "7672",
    "Yaw": "7673",
    "Pitch": "7674",
    "Roll": "7675",
    "Cluster": "1f43b675",
}
"""The identifiers of Matroska's elements."""
_OF_THE_ENCODER = (
    *("width", "height", "pix_fmt", "sample_aspect_ratio", "framerate", "extradata", "codec_tag"),
    *("color_range", "color_primaries", "color_trc", "colorspace"),
)


def sphere_of(frame: av.VideoFrame) -> Sphere | None:
    """That of a decoded frame, if it has one of the projections that Matroska names."""
    if (tag := frame.side_data.get("SPHERICAL")) is None:
        return None
    sphere = Sphere._make(struct.unpack_from("4i5I", bytes(tag)))
    if sphere.projection == HALF_SPHERE:
        return sphere._replace(left=QUARTER, right=QUARTER)
    return sphere if sphere.projection < HALF_SPHERE else None


def stereo_mode_of(frame: av.VideoFrame) -> int:
    """Matroska's number for where each eye's picture lies in a decoded frame; 0 if there is one."""
    tag = frame.side_data.get("STEREO3D")
    return 0 if tag is None else STEREO_MODES.get(struct.unpack_from("2i", bytes(tag)), 0)


def _element(name: str, *parts: bytes) -> bytes:
    content = b"".join(parts)
    size = (0x4000 | len(content)).to_bytes(2)  # the first bits say that it takes two bytes
    return bytes.fromhex(ELEMENTS[name]) + size + content


def _projection(sphere: Sphere) -> bytes:
    if sphere.projection == CUBE_MAP:
        kind, private = b"\2", struct.pack(">3I", 0, 0, sphere.padding)
    else:
        bounds = sphere.top, sphere.bottom, sphere.left, sphere.right
        kind, private = b"\1", struct.pack(">5I", 0, *bounds)
    pose = {"Yaw": sphere.yaw, "Pitch": sphere.pitch, "Roll": sphere.roll}
    return _element(
        "Projection",
        _element("ProjectionType", kind),
        _element("ProjectionPrivate", private),
        *(_element(name, struct.pack(">d", angle / 2**16)) for name, angle in pose.items()),
    )


def add_tagged_track(
    output: OutputContainer, encoder: Any, codec: str, sphere: Sphere | None, stereo_mode: int
) -> av.VideoStream:
    """A track with those tags, for the packets of an open encoder."""
    eyes = _element("StereoMode", bytes([stereo_mode])) if stereo_mode else b""
    entry = _element(
        "TrackEntry",
        _element("TrackNumber", b"\1"),
        _element("TrackType", b"\1"),
        _element("CodecID", CODEC_IDS[codec]),
        _element("Video", eyes, _projection(sphere) if sphere else b""),
    )
    header = _element("EBML", _element("DocType", b"matroska"))
    segment = _element("Segment", _element("Tracks", entry), _element("Cluster"))
    with av.open(io.BytesIO(header + segment), "r", "matroska") as template:
        track = output.add_stream_from_template(template.streams.video[0], opaque=True)
    track.time_base = encoder.time_base
    for name in _OF_THE_ENCODER:
        if value := getattr(encoder, name):
            setattr(track.codec_context, name, value)
    return track
