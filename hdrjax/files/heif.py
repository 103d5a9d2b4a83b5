"""AVIF and HEIC images at their full depth, and their gain maps."""

import dataclasses
import importlib.util
import io
import struct

import numpy as np

from hdrjax.colour import gain_maps, h273, profiles
from hdrjax.colour.encodings import Encoding
from hdrjax.colour.gain_maps import GainMap
from hdrjax.colour.image import Image, Metadata
from hdrjax.colour.on_host import Codes
from hdrjax.core.errors import InputError
from hdrjax.core.threads import cores
from hdrjax.files import bitmaps, formats, gain_map_tags, metadata
from hdrjax.files.disk import decoding
from hdrjax.files.heif_items import XMP_TYPE, Heif, HeifItem, assemble, parse
from hdrjax.files.xmp import Xmp

_OVER_8_BITS, _12_BITS = 0x40, 0x20
_TURNS = (b"irot", b"imir")
_ALPHA_NAMES = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")


def _inputs(heif: Heif, name: int) -> list[int]:
    """The items that an item is made from: a grid's tiles, or a photo and its gain map."""
    return heif.items[name].references.get(b"dimg", [])


def _parse(content: bytes) -> Heif:
    """If the main item pairs a picture with a gain map, that picture takes its place."""
    heif = parse(content)
    if heif.items[heif.main].kind == b"tmap" and _inputs(heif, heif.main):
        return heif._replace(main=_inputs(heif, heif.main)[0])
    return heif


def _property(heif: Heif, name: int, kind: bytes, start: bytes = b"") -> bytes:
    """An image's property, which a grid may leave to its tiles."""
    found = (heif.items[each].property(kind, start) for each in (name, *_inputs(heif, name)[:1]))
    return next(filter(None, found), b"")


def _is_alpha(item: HeifItem) -> bool:
    return item.property(b"auxC")[4:].startswith(_ALPHA_NAMES)


def _alphas(heif: Heif, name: int) -> list[int]:
    return [each for each, item in heif.referring_to(name, b"auxl").items() if _is_alpha(item)]


def _alone(heif: Heif, name: int) -> bytes:
    """A file of one image and its alpha: not turned, and with no metadata that could be faulty."""
    items, is_avif = {}, bool(_property(heif, name, b"av1C"))
    for each in (name, *_alphas(heif, name)):
        unwanted = {*_TURNS, b"clap" if is_avif else b"", b"auxC" if each == name else b""}
        properties = [own for own in heif.items[each].properties if own.kind not in unwanted]
        items[each] = dataclasses.replace(heif.items[each], properties=properties)
    waiting = list(items)
    while waiting:
        tiles = {
            tile: heif.items[tile] for tile in _inputs(heif, waiting.pop()) if tile not in items
        }
        items |= tiles
        waiting += tiles
    # Alpha may be given tile by tile.
    for tile_name, tile in heif.items.items():
        if _is_alpha(tile) and items.keys() & set(tile.references.get(b"auxl", ())):
            items.setdefault(tile_name, tile)
    brand = b"avif" if is_avif else b"heic"
    return assemble(Heif(brand + bytes(4) + brand + b"mif1miaf", name, items))


def _cropped(samples: Codes, aperture: bytes) -> Codes:
    """Apply a `clap` property, which is a size and an offset from the centre."""
    fractions = struct.unpack(">4IiIiI", aperture) if len(aperture) == 32 else (0, 0)
    if not all(fractions[1::2]):
        return samples
    width, height, right, down = np.divide(fractions[::2], fractions[1::2])
    top = int((samples.shape[0] - height) / 2 + down)
    left = int((samples.shape[1] - width) / 2 + right)
    part = samples[top : top + round(height), left : left + round(width)]
    return part if part.size and min(top, left) >= 0 else samples


def _decode_avif(content: bytes, settings: bytes) -> tuple[Codes, int]:
    """The samples and their bits. `settings` is the `av1C` property, whose third byte has flags."""
    if not settings[2] & _OVER_8_BITS:
        return bitmaps.samples_of(bitmaps.opened(content)), 8
    import imagecodecs  # Pillow cuts it to 8 bits

    with decoding():
        return imagecodecs.avif_decode(content, numthreads=cores()), 12 if settings[
            2
        ] & _12_BITS else 10


def _decode_heic(content: bytes) -> tuple[Codes, int]:
    if not importlib.util.find_spec("pillow_heif"):
        raise InputError(
            "is a HEIC photo; reading it needs the `heic` extra: pip install pillow-heif"
        )
    import pillow_heif

    with decoding():
        file = pillow_heif.open_heif(io.BytesIO(content), False, hdr_to_16bit=False)
        return np.array(file), max(file.info["bit_depth"], 8)


def _decode(heif: Heif, name: int) -> tuple[Codes, Codes | None, int]:
    """An image's colours and alpha as they are stored, and their bits."""
    item, settings = heif.items[name], _property(heif, name, b"av1C")
    formats.check_size(*(int.from_bytes(item.property(b"ispe")[at : at + 4]) for at in (8, 4)))
    if len(settings) >= 4:
        samples, bits = _decode_avif(_alone(heif, name), settings)
        samples = _cropped(samples, item.property(b"clap"))
    else:
        samples, bits = _decode_heic(_alone(heif, name))
    colours, alpha = formats.split_alpha(formats.over_whole_range(samples, bits))
    is_narrow = _property(heif, name, b"colr", b"nclx")[6:7] == b"\0"
    if is_narrow and colours.ndim == 2 and not settings:  # libheif stretches only colour
        colours = h273.to_full_range(colours)
    if alpha is not None and not settings and b"prem" in item.references:
        colours = formats.unmultiplied(colours, alpha)
    return colours, alpha, bits


def _turned(samples: Codes, item: HeifItem) -> Codes:
    for kind, body, _ in item.properties:
        if kind in _TURNS:
            value = int.from_bytes(body[:1])
            samples = np.rot90(samples, value) if kind == b"irot" else np.flip(samples, value % 2)
    return samples


def _colour_tags(heif: Heif, name: int) -> tuple[Encoding | None, bytes]:
    """What an image's code points say, if it has them, and its profile."""
    codes = _property(heif, name, b"colr", b"nclx")
    profile = _property(heif, name, b"colr", b"prof") or _property(heif, name, b"colr", b"rICC")
    return h273.encoding_of(*struct.unpack(">HH", codes[:4])) if codes[3:] else None, profile


def _descriptions(heif: Heif, name: int) -> tuple[bytes, tuple[bytes, ...]]:
    """An image's EXIF and XMP."""
    items = heif.referring_to(name, b"cdsc").values()
    exif = next((item.data for item in items if item.kind == b"Exif"), b"")
    packets = tuple(item.data for item in items if item.content_type.startswith(XMP_TYPE[:-1]))
    return exif[4 + int.from_bytes(exif[:4]) :], packets


def read_metadata(content: bytes) -> Metadata:
    heif = _parse(content)
    return metadata.read_metadata(*_descriptions(heif, heif.main))


def read(content: bytes) -> Image:
    """The main image, turned as the container says. EXIF only repeats that, and so is ignored."""
    heif = _parse(content)
    (colours, alpha, bits), item = _decode(heif, heif.main), heif.items[heif.main]
    coded, profile = _colour_tags(heif, heif.main)
    return metadata.tagged_image(
        _turned(colours, item),
        None if alpha is None else _turned(alpha, item),
        read_metadata(content),
        orientation=1,
        profile=profile,
        stated=coded if coded and coded.is_hdr else None,
        usual=coded,
    ).replace(bits=None if bits in (8, 16) else bits)


def _gain_map_items(heif: Heif) -> tuple[list[int], list[int]]:
    """The items that pair the main image with an ISO gain map, and gain maps of other kinds."""
    pairs = [n for n, item in heif.referring_to(heif.main, b"dimg").items() if item.kind == b"tmap"]
    pairs = [n for n in pairs if len(_inputs(heif, n)) == 2 and _inputs(heif, n)[0] == heif.main]
    extras = heif.referring_to(heif.main, b"auxl").items()
    return pairs, [n for n, item in extras if b":aux:hdrgainmap" in item.property(b"auxC")]


def holds_hdr(content: bytes) -> bool:
    heif = _parse(content)
    coded, profile = _colour_tags(heif, heif.main)
    is_hdr = (coded and coded.is_hdr) or (profile and profiles.hdr_encoding(profile))
    return bool(is_hdr or any(_gain_map_items(heif)))


def read_gain_map(content: bytes, image: Image) -> GainMap | None:
    heif = _parse(content)
    pairs, others = _gain_map_items(heif)

    def codes_of(name: int) -> Codes:
        """A map that has no turns of its own lies as its photo does."""
        is_turned = any(each.kind in _TURNS for each in heif.items[name].properties)
        return _turned(_decode(heif, name)[0], heif.items[name if is_turned else heif.main])

    if pairs:
        content = heif.items[pairs[0]].data  # a version of its own, then ISO's parameters
        if not (stated := gain_map_tags.from_iso(b"" if any(content[:1]) else content[1:])):
            return None
        coded, profile = _colour_tags(heif, pairs[0])
        other = None if stated[1] else profiles.encoding_of(profile) or coded
        codes = codes_of(_inputs(heif, pairs[0])[1])
        return gain_maps.standard(codes, stated[0], other.primaries if other else None)
    if not others:
        return None
    xmp = Xmp(_descriptions(heif, others[0])[1])
    is_apples = gain_map_tags.APPLE_NAME in heif.items[others[0]].property(b"auxC")
    return gain_map_tags.by_xmp(codes_of(others[0]), xmp, image.metadata.exif, is_apples=is_apples)
