"""Synthetic clips for the tests, as arrays and as video files."""

from fractions import Fraction
from functools import cache

import av
import images
import numpy as np
from scipy.ndimage import gaussian_filter

HEIGHT, WIDTH = 96, 128
MILLISECOND = Fraction(1, 1000)
BT709, BT2020 = (0.2126, 0.0722), (0.2627, 0.0593)
PQ_TAGS = {"color_primaries": 9, "color_trc": 16, "colorspace": 9}


@cache
def wall(seed=0):
    """Textured mid-tones and shadows, wide enough to pan across."""
    noise = np.random.default_rng(seed).normal(size=(HEIGHT, 2 * WIDTH))
    stops = 2.5 * gaussian_filter(noise, 1.5) + 16 * gaussian_filter(noise, 8)
    return np.minimum(0.08 * 2**stops, 0.6)[..., None].astype("f4") * np.float32([1, 0.9, 0.8])


def lamp(column, peak=40):
    y, x = np.mgrid[:HEIGHT, : 2 * WIDTH]
    light = peak / (1 + ((x - column) ** 2 + (y - 40) ** 2) / 5**2) ** 2
    return light[..., None].astype("f4")


def view(scene, left=0):
    return scene[:, left : left + WIDTH]


def filmed(scenes):
    """Codes, with one of noise."""
    codes = images.to_codes(np.stack(scenes))
    noise = np.random.default_rng(0).normal(size=codes.shape)
    return (codes + noise).round().clip(0, 255).astype(np.uint8)


def chart(*colours):
    """Upright bands of one colour each."""
    row = np.repeat(np.float64([np.broadcast_to(x, 3) for x in colours]), WIDTH // len(colours), 0)
    return np.tile(row, (HEIGHT, 1, 1))


def bands(image, count=4):
    """The middle of each of a chart's bands."""
    return image[HEIGHT // 2, WIDTH // count // 2 :: WIDTH // count]


def _matrix(weights, bits, is_full):
    red, blue = weights
    luma = np.array([red, 1 - red - blue, blue])
    rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    spans, black = ([255] * 3, 0) if is_full else ([219, 224, 224], 16)
    return np.c_[spans] * rows * 2 ** (bits - 8), np.array([black, 128, 128]) * 2 ** (bits - 8)


def _planes(frame):
    dtype = np.uint16 if "10" in frame.format.name else np.uint8
    return [np.frombuffer(p, dtype).reshape(p.height, -1)[:, : p.width] for p in frame.planes]


def write(path, signals, *, weights=BT709, is_full=False, rate=25, times=None, add=None, **tags):
    """R'G'B' in [0, 1] as lossless H.264: 10 bits with BT.2020's weights, and else 8."""
    bits = 10 if weights == BT2020 else 8
    matrix, black = _matrix(weights, bits, is_full)
    with av.open(f"file:{path}", "w") as output:
        video = output.add_stream("libx264", rate, {"qp": "0"}, time_base=MILLISECOND)
        encoder = video.codec_context
        encoder.height, encoder.width = signals[0].shape[:2]
        encoder.pix_fmt = "yuv420p10le" if bits == 10 else "yuv420p"
        for name, value in (tags | ({"color_range": 2} if is_full else {})).items():
            setattr(encoder, name, value)
        packets = add(output, video) if add else []
        for n, signal in enumerate(signals):
            frame = av.VideoFrame(encoder.width, encoder.height, encoder.pix_fmt)
            codes = np.unstack(signal @ matrix.T + black + 0.5, axis=-1)
            for plane, own, step in zip(_planes(frame), codes, (1, 2, 2), strict=True):
                plane[...] = own[::step, ::step]
            frame.pts, frame.time_base = times[n] if times else 40 * n, MILLISECOND
            output.mux(video.encode(frame))
        output.mux([*video.encode(None), *packets])
    return path


def decode(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def signal_of(frame):
    """The R'G'B' of a narrow-range frame, by the standards' formulas."""
    luma, *chroma = _planes(frame)
    codes = np.dstack([luma, *(plane.repeat(2, 0).repeat(2, 1) for plane in chroma)])
    matrix, black = _matrix(*((BT2020, 10) if luma.itemsize == 2 else (BT709, 8)), False)
    return ((codes - black) @ np.linalg.inv(matrix).T).clip(0, 1)
