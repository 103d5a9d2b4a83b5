"""Self-contained HTML pages, in which every value stays text."""

import base64
import io

import jinja2
import numpy as np
import PIL.Image
from jaxtyping import UInt8


def embed(picture: UInt8[np.ndarray, "height width *channels"], *, quality: int = 85) -> str:
    """A picture as a JPEG in base64."""
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, "JPEG", quality=quality)
    return base64.b64encode(file.getvalue()).decode()


def unembed(text: str) -> UInt8[np.ndarray, "height width 3"]:
    """Undo `embed`."""
    return np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB"))


def render(template: str, **values: object) -> str:
    """Fill in a template, which is named by its file in `templates`."""
    loader = jinja2.PackageLoader("hdrjax.reports")
    pages = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    return pages.get_template(template).render(values)
