"""Time video at 1920 x 1080, beside single frames and beside FFmpeg, which needs `zscale`."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path

from timing import in_new_process, peak_gib, print_hardware, print_header, print_row

import hdrjax
from hdrjax.cli import main
from hdrjax.files.clip_settings import Settings
from hdrjax.files.video.reading import open_video
from hdrjax.tonemap.planes import tone_map_planes

TO_PQ = "zscale=tin=bt709:pin=bt709:min=bt709:t=smpte2084:p=bt2020:m=bt2020nc:npl=203"
TO_SDR = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=reinhard:desat=0,"
    "zscale=t=bt709:m=bt709:r=tv,format=yuv420p"
)


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def drain(frames: Iterable[object]) -> None:
    deque(frames, 0)


def seconds(job: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and of all cores together."""

    def now() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime

    start, _, stop = now(), job(), now()
    return stop[0] - start[0], stop[1] - start[1]


def compare(name: str, count: int, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    (clock, work), (peer_clock, peer_work) = seconds(ours), seconds(peer)
    each = (1000 * clock / count, 1000 * peer_clock / count)
    print_row([name, *each, peer_clock / clock, peer_work / work])


def reconstruct(clip: Path, out: Path) -> None:
    command = [sys.executable, "-m", "hdrjax", "reconstruct", clip, "-o", out, "--overwrite"]
    subprocess.run(command, check=True, capture_output=True)


def tone_map(path: Path, operator: str, count: int | None = None) -> None:
    """All that the command does, up to the encoder."""
    with open_video(path) as clip:
        drain(islice(tone_map_planes(clip.planes, clip.coding, operator, scale=None), count))


def peak_of_command(clip: Path) -> float:
    assert main(["reconstruct", str(clip), "-o", f"{clip}.mkv", "--speed", "fastest"]) == 0
    return peak_gib()


def looped(source: Path, path: Path, count: int) -> Path:
    scale = "scale=1920:1080:out_color_matrix=bt709,format=yuv420p"
    tags = ("-colorspace", "bt709", "-color_trc", "bt709", "-color_primaries", "bt709")
    encoder = ("-c:v", "libx264", "-preset", "ultrafast", "-crf", 18, *tags)
    ffmpeg(
        "-stream_loop", -1, "-i", source, "-an", "-frames:v", count, "-vf", scale, *encoder, path
    )
    return path


def time_all(source: Path, folder: Path, count: int) -> None:
    clip, hdr = looped(source, folder / "clip.mp4", count), folder / "hdr.mp4"
    with open_video(clip) as opened:
        photos = [image.pixels for image in opened.images]
    drain(hdrjax.reconstruct_frames(photos))
    hdrjax.reconstruct(photos[0])
    print_header("Job", "Ours, ms a frame", "Peer's", "Peer over ours", "The same in CPU time")
    compare(
        "`reconstruct_frames`; the peer is `reconstruct`",
        count,
        lambda: drain(hdrjax.reconstruct_frames(photos)),
        lambda: drain(map(hdrjax.reconstruct, photos)),
    )
    options = Settings(hdr, "pq").encoder_options()
    encoder = ["-c:v", "libx265", *(x for name in options for x in (f"-{name}", options[name]))]
    to_pq = ("-vf", f"{TO_PQ},format=yuv420p10le", *encoder, folder / "peer.mp4")
    short = looped(source, folder / "short.mp4", 3)
    reconstruct(looped(source, folder / "first.mp4", 20), hdr)  # fills the cache of compiled code
    for name, path, length in (("3 frames", short, 3), ("the clip", clip, count)):
        ours, peer = partial(reconstruct, path, hdr), partial(ffmpeg, "-i", path, *to_pq)
        compare(f"`hdrjax reconstruct` of {name}", length, ours, peer)
    for operator in ("reinhard", "mantiuk08"):
        tone_map(hdr, operator, 20)
        compare(
            f"Decoding and `{operator}`",
            count,
            lambda name=operator: tone_map(hdr, name),
            lambda: ffmpeg("-i", hdr, "-vf", TO_SDR, "-f", "null", "-"),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="any ordinary clip; it is scaled and looped")
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument("--memory", action="store_true", help="instead, at 100 and 1,000 frames")
    options = parser.parse_args()
    print_hardware()
    with tempfile.TemporaryDirectory() as scratch:
        if not options.memory:
            time_all(options.clip, Path(scratch), options.frames)
        for count in (100, 1000) if options.memory else ():
            clip = looped(options.clip, Path(scratch, f"{count}.mp4"), count)
            print(f"{count} frames: {in_new_process(peak_of_command, clip):.2f} GiB")
