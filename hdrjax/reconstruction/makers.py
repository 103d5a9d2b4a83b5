"""Telling a phone from a camera by what EXIF calls it."""

import re

PHONE_MAKERS = (
    "apple asus blackberry blackview blu coolpad doogee essential fairphone google hmd honor htc "
    "huawei infinix iqoo itel lava lenovo lg lge meizu micromax microsoft motorola nokia nothing "
    "nubia oneplus oppo oukitel poco realme redmi tcl tecno ulefone umidigi vivo wiko xiaomi zte"
)
"""The first words of makers whose only cameras are in phones and tablets."""
PHONE_MODELS = {
    "samsung": r"galaxy|\b(sm|gt|sgh|sch|sph|shv|sc)-|\bsc[gv]\d",
    "sony": r"xperia|\b(xq|so)-|\bso[gv]\d|^[c-j]\d{4}$|^a?\d{3}so$",
    "sharp": r"aquos|\bsh-|\bsh[gv]\d",
}
"""For makers of both, how the names of their phones go."""


def is_phone(maker: str, camera: str) -> bool:
    """Whether EXIF's Make and Model are a phone's.

    A phone has evened out the light and lifted its shadows, and then encoded that as sRGB. A
    camera's curve would lift them again.
    """
    name = "".join(re.findall("[a-z]+", maker.casefold())[:1])
    pattern = PHONE_MODELS.get(name)
    return (
        bool(re.search(pattern, camera.strip().casefold()))
        if pattern
        else name in PHONE_MAKERS.split()
    )
