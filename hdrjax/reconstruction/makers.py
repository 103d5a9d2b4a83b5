"""Telling a phone from a camera by what its file says."""

import re

from hdrjax.colour.image import Metadata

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
PHONE_NAMESPACES = re.compile(
    rb"ns\.google\.com/photos/1\.0/(camera|container)/|ns\.apple\.com/HDRGainMap/"
)
"""What phones write in XMP. It often outlives the EXIF and the gain map that it came with."""


def is_phone(metadata: Metadata) -> bool:
    """Whether EXIF's Make and Model, or with no Make the XMP, are a phone's.

    A phone has evened out the light and lifted its shadows, and then encoded that as sRGB. A
    camera's curve would lift them again.
    """
    if not (words := re.findall("[a-z]+", metadata.maker.casefold())):
        return any(map(PHONE_NAMESPACES.search, metadata.xmp))
    if words[0] in PHONE_MODELS:
        return bool(re.search(PHONE_MODELS[words[0]], metadata.camera.strip().casefold()))
    return words[0] in PHONE_MAKERS.split()
