"""Where a method's predictions come from: a model, a function, or files that something wrote."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hdrjax import api
from hdrjax.colour import encodings, gamut
from hdrjax.colour.bt2100 import REFERENCE_WHITE
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import Codes, as_rgb
from hdrjax.colour.projection import recognised
from hdrjax.core.errors import InputError, first_few
from hdrjax.data.layouts import Item
from hdrjax.evaluation.clip_pairs import digest_of, find_predicted_clips, hdr_frames, is_clip
from hdrjax.evaluation.predictions import find_predictions
from hdrjax.files.disk import PathLike
from hdrjax.files.photos import one_image
from hdrjax.files.reading import read_hdr_image
from hdrjax.reconstruction import Model
from hdrjax.training import weights

NOTHING, SHIPPED, FUNCTION = "doing nothing", "default", "a function"
ModelSource = Model | PathLike | Callable[[Codes], Any]
Models = ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource]
Predictions = PathLike | Sequence[PathLike] | Mapping[str, PathLike]


class Predictor(NamedTuple):
    """One method. Both functions raise `InputError` for a pair that it has nothing for."""

    predict: Callable[[Item, Image], Image]
    """From a pair and its photo to an HDR image."""
    fingerprint: Callable[[Item], str]
    """It changes whenever the prediction may have, if the photo has not."""
    source: str
    predict_clip: Callable[[Item, Iterator[Image]], Iterable[Image]] | None = None
    """From a pair of clips and its ordinary frames to HDR ones, if not by `predict` of each."""

    @property
    def is_function(self) -> bool:
        """Whether it is the user's own, which may change unseen, and may not be safe in threads."""
        return self.source == FUNCTION

    def frames(self, item: Item, photos: Iterator[Image]) -> Iterable[Image]:
        """Its prediction of a clip."""
        if self.predict_clip:
            return self.predict_clip(item, photos)
        return (self.predict(item, photo) for photo in photos)


def _light(pixels: np.ndarray) -> Image:
    return Image(pixels, transfer="linear", white_luminance=REFERENCE_WHITE)


def _undo_encoding(_: Item, photo: Image) -> Image:
    return _light(gamut.convert(encodings.decode(photo.pixels, photo.encoding), photo.primaries))


def _from_model(model: Model, source: str) -> Predictor:
    def in_nits(result: Image) -> Image:
        return result.replace(white_luminance=result.white_luminance or REFERENCE_WHITE)

    fingerprint = weights.fingerprint_of(model)
    return Predictor(
        lambda _, photo: in_nits(api.reconstruct(recognised(photo), model=model)),
        lambda _: fingerprint,
        source,
        lambda _, photos: map(in_nits, api.reconstruct_frames(photos, model=model)),
    )


def _from_function(function: Callable[[Codes], Any]) -> Predictor:
    def predict(_: Item, photo: Image) -> Image:
        result = function(np.array(as_rgb(photo.srgb())))
        return result if isinstance(result, Image) else _light(one_image(result, "linear").pixels)

    unique = uuid.uuid4().hex  # nothing tells whether a function has changed
    return Predictor(predict, lambda _: unique, FUNCTION)


def _from_files(source: Path, items: Sequence[Item], root: Path, suffix: str | None) -> Predictor:
    find = find_predicted_clips if is_clip(items[0]) else find_predictions
    found, pattern = find(source, items, root, suffix)

    def only_one(item: Item) -> Path:
        if len(paths := found[item]) > 1:
            raise InputError(f"several predictions: {first_few([str(path) for path in paths])}")
        if not paths:
            raise InputError(f"no prediction among {pattern}")
        return paths[0]

    return Predictor(
        lambda item, _: read_hdr_image(only_one(item)),
        lambda item: digest_of(only_one(item)),
        pattern,
        lambda item, _: hdr_frames(only_one(item)),
    )


def _named(sources: Any) -> Iterable[tuple[str, Any]]:
    """Text may be `NAME=PATH`, unless the whole of it is a path that exists."""

    def named(source: Any) -> tuple[str, Any]:
        if not isinstance(source, str | os.PathLike):
            return getattr(source, "__name__", "model"), source
        name, _, path = os.fspath(source).partition("=")
        if name and path and not os.path.exists(source):
            return name, path
        return os.fspath(source), source

    if isinstance(sources, Mapping):
        return [(str(name), source) for name, source in sources.items()]
    return map(named, sources if isinstance(sources, list | tuple) else [sources])


def _models(models: Models) -> Iterator[tuple[str, Predictor]]:
    for name, source in _named(models):
        if isinstance(source, str | os.PathLike):
            is_shipped = weights.locate(source) == weights.SHIPPED[SHIPPED]
            model = api.load(None if is_shipped else source)
            name = "hdrjax" if is_shipped and name == SHIPPED else name
            yield name, _from_model(model, os.fspath(source))
        elif isinstance(source, Model):
            yield name, _from_model(source, "a model")
        elif callable(source):
            yield name, _from_function(source)
        else:
            raise InputError(f"{name}: must be a model, a path or a function, not {source!r:.60}")


def choose(
    models: Models | None,
    predictions: Predictions | None,
    items: Sequence[Item],
    root: Path,
    suffix: str | None,
) -> dict[str, Predictor]:
    """Doing nothing, then the models, then the other methods. With neither, the shipped model."""
    named = list(_models(models or ([] if predictions else SHIPPED)))
    for name, source in _named(predictions or []):
        named.append((name, _from_files(Path(source), items, root, suffix)))
    chosen = {NOTHING: Predictor(_undo_encoding, lambda _: NOTHING, "the photo")}
    for name, predictor in named:
        if chosen.setdefault(name, predictor) is not predictor:
            raise InputError(f"{name}: names two methods; name each, as NAME=PATH or in a mapping")
    return chosen
