"""Every step between two files and their scores, so that anyone can repeat a result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Array

from hdrjax import metrics, tonemap
from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.on_host import Codes, Pixels
from hdrjax.colour.transfer import decode_srgb, unit_range
from hdrjax.core.errors import InputError, unknown
from hdrjax.core.shapes import Scalar
from hdrjax.core.stages import in_tiles, namespace, run_in_stages
from hdrjax.metrics import alignments, colour_video, vdp2, vdp3
from hdrjax.metrics.pairs import ImageArray, check_shapes
from hdrjax.metrics.reconstruction import highlight_error
from hdrjax.metrics.structure import WINDOW
from hdrjax.metrics.vision import checked_ppd
from hdrjax.tonemap import catalogue

ALIGNMENTS = ("gain", "percentiles", "response", "none")
DIMMEST_PEAK = 10.0
"""An image whose peak is under so many cd/m² is taken to be relative."""


class Aligned(NamedTuple):
    """An encoded photo, and a prediction and its reference in cd/m²."""

    photo: ImageArray
    test: ImageArray
    reference: ImageArray


class Metric(NamedTuple):
    """A function of `hdrjax.metrics`, and how its scores are shown."""

    title: str
    unit: str
    digits: int
    smallest: int = 1
    """The least side of an image."""
    option: str = ""
    """The setting of the protocol that it takes."""
    sign: int = 1
    """-1 if lower is better."""


METRICS = {
    "pu21_psnr": Metric("PU21-PSNR", "dB", 2),
    "pu21_ssim": Metric("PU21-SSIM", "", 4),
    "highlight_error": Metric("Highlight error", "stops", 3, sign=-1),
    "hdrvdp2": Metric("HDR-VDP-2", "Q", 2, vdp2.SMALLEST, "ppd"),
    "hdrvdp2_mos": Metric("HDR-VDP-2.2.0", "Q_MOS", 2, vdp2.SMALLEST, "ppd"),
    "hdrvdp3": Metric("HDR-VDP-3", "JOD", 3, vdp3.SMALLEST, "ppd"),
    "cvvdp": Metric("ColorVideoVDP", "JOD", 3, colour_video.SMALLEST, "ppd"),
    "mu_law_psnr": Metric("Mu-law PSNR", "dB", 2),
    "mu_law_ssim": Metric("Mu-law SSIM", "", 4, len(WINDOW)),
    "tone_mapped_psnr": Metric("Tone-mapped PSNR", "dB", 2, 1, "operator"),
    "tone_mapped_ssim": Metric("Tone-mapped SSIM", "", 4, len(WINDOW), "operator"),
    "lighting_error": Metric("Lighting error", "stops", 3, sign=-1),
    "sun_direction_error": Metric("Sun direction error", "degrees", 2, sign=-1),
    "sun_share_error": Metric("Sun share error", "", 3, sign=-1),
}
FOR_PANORAMAS = ("lighting_error", "sun_direction_error", "sun_share_error")
"""These mean nothing for other images, so "all" leaves them out."""
MAY_NOT_APPLY = ("highlight_error", "sun_direction_error")
"""These are NaN for an image with no highlights, or no sun."""
USUAL_METRICS = ("pu21_psnr", "pu21_ssim", "highlight_error", "hdrvdp3")


def metric_names(chosen: str | Sequence[str] | None) -> tuple[str, ...]:
    """A user's choice as distinct names."""
    names = [chosen] if isinstance(chosen, str) else list(chosen or USUAL_METRICS)
    general = [name for name in METRICS if name not in FOR_PANORAMAS]
    return tuple(dict.fromkeys(x for name in names for x in (general if name == "all" else [name])))


def check_absolute(peak: float, remedy: str) -> None:
    if peak < DIMMEST_PEAK:
        raise InputError(f"peaks at {peak:.3g} cd/m², so its values look relative; {remedy}")


def _photo_and_light(codes: Array) -> tuple[ImageArray, ImageArray]:
    return unit_range(codes), decode_srgb(unit_range(codes))


def _align(
    codes: Array, test: Array, reference: Array, scale: Scalar, own_scale: Scalar, *, alignment: str
) -> Aligned:
    """A scale of 0 is one that is not stated."""
    xp, (photo, light) = namespace(codes), in_tiles(_photo_and_light, (codes,), channels_last=True)
    scale = xp.where(scale > 0, scale, REFERENCE_WHITE * midtone_gain(photo, reference, light))
    reference = reference * scale
    if alignment == "none":
        return Aligned(photo, test * xp.where(own_scale > 0, own_scale, scale), reference)
    if alignment == "percentiles":
        return Aligned(photo, *map(alignments.stretched, (test, reference)))
    test = test * midtone_gain(photo, test, reference)
    if alignment == "response":
        test = alignments.corrected(test, reference)
    return Aligned(photo, test, reference)


@dataclass(frozen=True)
class Protocol:
    """The settings of `evaluate` that decide a score.

    A reference is scaled to `peak`, or by `nits`, or by the units that its file states. With none
    of those, it is scaled to the photo on a display whose white is 203 cd/m².
    """

    metrics: tuple[str, ...]
    alignment: str
    peak: float | None
    nits: float | None
    ppd: float
    operator: str

    def __post_init__(self) -> None:
        for name in set(self.metrics) - METRICS.keys():
            raise unknown("metric", name, METRICS)
        if self.alignment not in ALIGNMENTS:
            raise unknown("alignment", self.alignment, ALIGNMENTS)
        catalogue.find(self.operator)
        checked_ppd(self.ppd)
        if self.peak is not None and self.nits is not None:
            raise InputError("peak and nits both set the references' scale; give one of them")
        if self.peak is not None and not DIMMEST_PEAK <= self.peak < math.inf:
            raise InputError(f"the peak is in cd/m², and must be at least {DIMMEST_PEAK:g}")
        if self.nits is not None and not 0 < self.nits < math.inf:
            raise InputError(f"the cd/m² of a value of 1 must be above 0, not {self.nits}")

    def describe(self) -> str:
        """The settings in a sentence."""
        units = f"as their files state, or else to a photo's white of {REFERENCE_WHITE:g} cd/m²"
        if self.alignment == "percentiles":
            units = "to 1 and 999 cd/m² at their 0.1 and 99.9 percentiles"
        elif self.peak:
            units = f"to a peak of {self.peak:g} cd/m²"
        elif self.nits:
            units = f"by {self.nits:g} cd/m² a unit"
        return (
            f"Alignment: {self.alignment}. References scaled {units}. {self.ppd:g} pixels a "
            f"degree. Tone mapper: {tonemap.label(self.operator)}."
        )

    def check_size(self, height: int, width: int) -> None:
        """Refuse an image that is too small for any of the metrics."""
        smallest = max(METRICS[name].smallest for name in self.metrics)
        check_shapes((height, width), (height, width), smallest)
        if abs(width - 2 * height) > 1 and (asked := set(self.metrics) & set(FOR_PANORAMAS)):
            raise InputError(f"is not twice as wide as high, and {min(asked)} is for panoramas")

    def scale(self, brightest: float, stated: float | None) -> float | None:
        """The cd/m² of a value of 1 in a reference, whose file has `stated`; None if unknown."""
        if not brightest:
            raise InputError("is black all over")
        if self.peak:
            return self.peak / brightest
        if nits := self.nits or stated:
            check_absolute(nits * brightest, "pass --peak")
        return nits

    def align(
        self, codes: Codes, test: Pixels, reference: Pixels, scale: float | None, own: float | None
    ) -> Aligned:
        """Put `reference` in cd/m² and bring `test` to it. Unaligned, `own` is the test's scale."""
        scales = np.float32(scale or 0), np.float32(own or 0)
        images = run_in_stages(_align, (codes, test, reference), scales, alignment=self.alignment)
        if self.alignment == "none":
            check_absolute(float(images.test.max()), "choose an alignment")
        return images

    def score(self, images: Aligned, *, with_map: bool) -> tuple[dict[str, float], Pixels | None]:
        """Each metric's score, and HDR-VDP-3's map if it is asked for."""
        pair, quality, seen = images[1:], None, None
        if with_map:
            quality, seen = run_in_stages(vdp3.quality_and_map, pair, ppd=self.ppd)

        def one(name: str) -> Scalar:
            if name == "hdrvdp3" and quality is not None:
                return quality
            if name == "highlight_error":
                return run_in_stages(highlight_error, images)
            option = METRICS[name].option
            options = {option: getattr(self, option)} if option else {}
            return getattr(metrics, name)(*pair, **options)

        scores = {name: float(one(name)) for name in self.metrics}
        return scores, None if seen is None else np.asarray(seen)
