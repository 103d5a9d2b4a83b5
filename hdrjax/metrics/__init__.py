"""Measures of how close an HDR image is to its reference.

Each takes images or batches (2-D is grey; otherwise channels come last), gives one score an image,
and works under `jax.jit`, `jax.vmap` and `jax.grad`. An image with a NaN or an infinite pixel
scores NaN.
"""

from hdrjax.metrics.alignments import correct_response, stretch_percentiles
from hdrjax.metrics.colour_video import cvvdp
from hdrjax.metrics.fidelity import (
    mu_law_psnr,
    mu_law_ssim,
    psnr,
    ssim,
    tone_mapped_psnr,
    tone_mapped_ssim,
)
from hdrjax.metrics.lighting import lighting_error, sun_direction_error, sun_share_error
from hdrjax.metrics.pu21 import pu21_mse, pu21_psnr, pu21_ssim
from hdrjax.metrics.tone_mapped import tmqi
from hdrjax.metrics.vdp2 import hdrvdp2, hdrvdp2_map, hdrvdp2_mos
from hdrjax.metrics.vdp3 import hdrvdp3, hdrvdp3_map

__all__ = [
    "correct_response",
    "cvvdp",
    "hdrvdp2",
    "hdrvdp2_map",
    "hdrvdp2_mos",
    "hdrvdp3",
    "hdrvdp3_map",
    "lighting_error",
    "mu_law_psnr",
    "mu_law_ssim",
    "psnr",
    "pu21_mse",
    "pu21_psnr",
    "pu21_ssim",
    "ssim",
    "stretch_percentiles",
    "sun_direction_error",
    "sun_share_error",
    "tmqi",
    "tone_mapped_psnr",
    "tone_mapped_ssim",
]
