"""What `reconstruct` and `tonemap` share for 360° panoramas: the flags, and what they report."""

import argparse
import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hdrjax.colour.image import Image
    from hdrjax.reconstruction import Decision

CHOICES = {"yes": True, "no": False, None: None}
"""The option is text, since a folder's record of its settings leaves out those that are False."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    for flag, answer, meaning in (
        ("--panorama", "yes", "the images are 360° (default: by their tags, else by their edges)"),
        ("--no-panorama", "no", "they are not"),
    ):
        choice.add_argument(flag, dest="panorama", action="store_const", const=answer, help=meaning)


def notice(options: argparse.Namespace, evidence: str) -> str:
    """The line that says why an image or a clip is taken for a panorama."""
    reason = "as told" if options.panorama == "yes" else f"{evidence}; see --no-panorama"
    return f"\n  360° panorama: {reason}"


def as_chosen(image: "Image", options: argparse.Namespace) -> tuple["Image", str]:
    """The image with its projection settled, and a line that says why if it is a panorama."""
    from hdrjax.colour.projection import recognised
    from hdrjax.files.metadata import without_projection

    if options.panorama == "no":
        return without_projection(image), ""
    if image.projection or options.panorama == "yes":
        return image.replace(projection="equirectangular"), notice(options, "by its tag")
    image = recognised(image)
    return image, notice(options, "by its shape and edges") if image.projection else ""


def describe_sun(decision: "Decision", *, is_cut: bool) -> str:
    """Its strength, as `--sun` takes it, and its place. `is_cut` if the file cannot hold it."""
    from hdrjax.reconstruction.panorama.full_size import LightDecision

    if not isinstance(decision, LightDecision):
        return "\n  sun: not restored, as the model is not for panoramas"
    if not (strength := float(decision.sun)):
        return "\n  sun: none"
    height, heading = map(math.degrees, decision.sun_place.tolist())
    return (
        f"\n  sun: strength {strength:.2f}, or {strength / (1 + strength):.0%} of the light; "
        f"{height:.0f}° up, {abs(heading):.0f}° {'left' if heading < 0 else 'right'} of the middle"
    ) + "\n  this format cuts off the sun; to light a scene, write .exr or .hdr" * is_cut
