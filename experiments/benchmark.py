"""Run every benchmark, or some. One whose peer or data is missing is named, and sets the status."""

import argparse
import subprocess
import sys
from pathlib import Path

PARTS = {
    "reconstruct": "bench_reconstruct.py",
    "folders": "bench_folders.py",
    "files": "bench_files.py",
    "commands": "bench_commands.py {hdr}",
    "metrics": "bench_metrics.py {hdr}",
    "tonemap": "bench_tonemap.py {panoramas}/val",
    "tonemap_small": "bench_tonemap.py {panoramas}/val --side 600",
    "tonemap_sizes": "bench_tonemap.py {panoramas}/val --sizes",
    "tonemap_mixed": "bench_tonemap.py {panoramas}/val --mixed",
    "merge": "bench_merge.py {panoramas}/val",
    "panorama": "bench_panorama.py {sphere}",
    "video": "bench_video.py {clip}",
    "paper": "bench_paper.py",
    "training": "bench_training.py {panoramas}",
    "mtcnn": "bench_mtcnn.py {faces} {mtcnn}",
    "faces": "bench_faces.py {faces} --detectors vj_alt vj_alt_tree vj_default mmod "
    "mtcnn={mtcnn} yunet={yunet}",
}
INPUTS = {
    "hdr": "any HDR file",
    "panoramas": "the folder of `hdrjax data`",
    "sphere": "a sunny 360° photo",
    "clip": "any ordinary video",
    "faces": "a folder of HDR images with boxes",
    "mtcnn": "the folder of MTCNN's weights",
    "yunet": "YuNet's ONNX file",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    for name, description in INPUTS.items():
        parser.add_argument(f"--{name}", type=Path, help=description)
    options, failed = parser.parse_args(), []
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no part is named {min(unknown)}")
    given = {name: path.resolve() for name in INPUTS if (path := getattr(options, name))}
    for part in options.parts:
        print(f"\n## {part}\n", flush=True)
        try:
            words = [word.format(**given) for word in PARTS[part].split()]
            subprocess.run([sys.executable, *words], cwd=Path(__file__).parent, check=True)
        except KeyError as missing:
            failed.append(f"{part} needs --{missing.args[0]}")
        except subprocess.CalledProcessError:
            failed.append(f"{part} failed")
    sys.exit("; ".join(failed) or 0)
