"""Every step between two files and their scores, so that anyone can repeat a result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
from jaxtyping import Array

from hdrjax import metrics, tonemap
from hdrjax.colour.levels import midtone_gain
from hdrjax.colour.transfer import REFERENCE_WHITE, decode_srgb
from hdrjax.core.errors import InputError, unknown
from hdrjax.metrics.pairs import ImageArray
from hdrjax.metrics.reconstruction import highlight_error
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
    title: str
    digits: int
    score: Callable[[Aligned, "Protocol"], Array]


METRICS = {
    "pu21_psnr": Metric("PU21-PSNR", 2, lambda x, _: metrics.pu21_psnr(*x[1:])),
    "pu21_ssim": Metric("PU21-SSIM", 4, lambda x, _: metrics.pu21_ssim(*x[1:])),
    "highlight_error": Metric("Highlight error", 3, lambda x, _: highlight_error(*x)),
    "hdrvdp2": Metric("HDR-VDP-2 Q", 2, lambda x, p: metrics.hdrvdp2(*x[1:], ppd=p.ppd)),
    "hdrvdp2_mos": Metric(
        "HDR-VDP-2 Q_MOS", 2, lambda x, p: metrics.hdrvdp2_mos(*x[1:], ppd=p.ppd)
    ),
    "hdrvdp3": Metric("HDR-VDP-3 JOD", 3, lambda x, p: metrics.hdrvdp3(*x[1:], ppd=p.ppd)),
    "mu_law_psnr": Metric("Mu-law PSNR", 2, lambda x, _: metrics.mu_law_psnr(*x[1:])),
    "mu_law_ssim": Metric("Mu-law SSIM", 4, lambda x, _: metrics.mu_law_ssim(*x[1:])),
    "tone_mapped_psnr": Metric(
        "Tone-mapped PSNR", 2, lambda x, p: metrics.tone_mapped_psnr(*x[1:], operator=p.operator)
    ),
    "tone_mapped_ssim": Metric(
        "Tone-mapped SSIM", 4, lambda x, p: metrics.tone_mapped_ssim(*x[1:], operator=p.operator)
    ),
}
LOWER_IS_BETTER = {"highlight_error"}


_gain = jax.jit(midtone_gain)


def _check_absolute(peak: float, remedy: str) -> None:
    if peak < DIMMEST_PEAK:
        raise InputError(f"peaks at {peak:.3g} cd/m², so its values look relative; {remedy}")


@dataclass(frozen=True)
class Protocol:
    """A reference is in cd/m² if `nits` or its file says so. Else it is scaled to `peak`, or else
    to the photo on a display whose white is 203 cd/m².
    """

    metrics: tuple[str, ...] = ("pu21_psnr", "pu21_ssim", "highlight_error", "hdrvdp3")
    alignment: str = "gain"
    peak: float | None = None
    nits: float | None = None
    ppd: float = 30.0
    operator: str = "reinhard"

    def __post_init__(self) -> None:
        for name in set(self.metrics) - METRICS.keys():
            raise unknown("metric", name, METRICS)
        if self.alignment not in ALIGNMENTS:
            raise unknown("alignment", self.alignment, ALIGNMENTS)
        catalogue.find(self.operator)
        checked_ppd(self.ppd)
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

    def scale(self, photo: ImageArray, reference: ImageArray, stated: float | None) -> float:
        """The cd/m² of a value of 1 in the reference. `stated` is what its file says."""
        brightest = float(reference.max())
        if not brightest:
            raise InputError("is black all over")
        if self.peak:
            return self.peak / brightest
        if not (nits := self.nits or stated):
            return REFERENCE_WHITE * float(_gain(photo, reference, decode_srgb(photo)))
        _check_absolute(nits * brightest, "pass --peak")
        return nits

    def align(
        self, photo: ImageArray, test: ImageArray, reference: ImageArray, scale: float
    ) -> Aligned:
        """Bring `test` to a reference in cd/m². Unaligned, a value of 1 is `scale` cd/m²."""
        if self.alignment == "none":
            _check_absolute(scale * float(test.max()), "choose an alignment")
            return Aligned(photo, test * scale, reference)
        if self.alignment == "percentiles":
            return Aligned(photo, *map(metrics.stretch_percentiles, (test, reference)))
        test = test * _gain(photo, test, reference)
        if self.alignment == "response":
            test = metrics.correct_response(test, reference)
        return Aligned(photo, test, reference)

    def score(self, images: Aligned) -> dict[str, float]:
        return {name: float(METRICS[name].score(images, self)) for name in self.metrics}
