"""Turn one ordinary photo into a scene-linear HDR image."""

import importlib
from typing import TYPE_CHECKING, Any

from hdrjax.core.errors import InputError

if TYPE_CHECKING:
    from hdrjax import evaluation, faces, metrics, reconstruction, tonemap
    from hdrjax.api import (
        apply,
        decide,
        export,
        load,
        reconstruct,
        reconstruct_frames,
        trace,
        train,
    )
    from hdrjax.colour.image import Image
    from hdrjax.data.brackets.frames import merge
    from hdrjax.evaluation import evaluate
    from hdrjax.files.hdr import write_hdr
    from hdrjax.files.photos import write_photo
    from hdrjax.files.reading import read_exif, read_hdr, read_image, read_photo
    from hdrjax.files.response_tables import read_response
    from hdrjax.reports.balls import lighting_sheet
    from hdrjax.reports.sheets import exposure_strip
    from hdrjax.tonemap import tone_map
    from hdrjax.tonemap.frames import tone_map_frames
    from hdrjax.training.config_files import read_config
    from hdrjax.training.virtual_camera import photograph

__version__ = "0.4.0"
__all__ = [
    "Image",
    "InputError",
    "apply",
    "decide",
    "evaluate",
    "evaluation",
    "export",
    "exposure_strip",
    "faces",
    "lighting_sheet",
    "load",
    "merge",
    "metrics",
    "photograph",
    "read_config",
    "read_exif",
    "read_hdr",
    "read_image",
    "read_photo",
    "read_response",
    "reconstruct",
    "reconstruct_frames",
    "reconstruction",
    "tone_map",
    "tone_map_frames",
    "tonemap",
    "trace",
    "train",
    "write_hdr",
    "write_photo",
]

# Names load on first use, so that `hdrjax --help` does not wait for JAX.
_HOMES = {
    "api": (
        "apply",
        "decide",
        "export",
        "load",
        "reconstruct",
        "reconstruct_frames",
        "trace",
        "train",
    ),
    "evaluation": ("evaluate",),
    "training.config_files": ("read_config",),
    "training.virtual_camera": ("photograph",),
    "data.brackets.frames": ("merge",),
    "files.hdr": ("write_hdr",),
    "files.photos": ("write_photo",),
    "files.reading": ("read_exif", "read_hdr", "read_image", "read_photo"),
    "files.response_tables": ("read_response",),
    "colour.image": ("Image",),
    "reports.balls": ("lighting_sheet",),
    "reports.sheets": ("exposure_strip",),
    "tonemap": ("tone_map",),
    "tonemap.frames": ("tone_map_frames",),
}


def __getattr__(name: str) -> Any:
    if name not in (*__all__, "plots"):  # a star import must not need the plots extra
        raise AttributeError(f"module 'hdrjax' has no attribute {name!r}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"hdrjax.{module}"), name)
    return importlib.import_module(f"hdrjax.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
