"""The top-level functions. They check what users pass, and load the shipped model."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, overload

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.half_floats import fits_half_floats
from hdrjax.colour.image import Image
from hdrjax.colour.on_host import extremes
from hdrjax.core import executor
from hdrjax.core.batches import run_whole
from hdrjax.core.errors import InputError
from hdrjax.core.shapes import check_batch
from hdrjax.core.shots import check_stream, kept_frame
from hdrjax.files.disk import PathLike
from hdrjax.reconstruction import (
    ActionTable,
    Decision,
    Model,
    Networks,
    PanoramaModel,
    PaperModel,
    Response,
    Trace,
)
from hdrjax.reconstruction.agents import Reward, squared_error_drop
from hdrjax.reconstruction.frames import reconstruct_stream
from hdrjax.reconstruction.halves import InHalfFloats
from hdrjax.reconstruction.inputs import Input, finish_steps, unpack
from hdrjax.reconstruction.makers import is_phone
from hdrjax.reconstruction.model import apply_decision
from hdrjax.reconstruction.panorama.choice import check_sun, model_for, with_sun
from hdrjax.reconstruction.responses import checked_response, static_if_named
from hdrjax.training.config import Config
from hdrjax.training.weights import SHIPPED, read_weights, write_weights

if TYPE_CHECKING:
    from hdrjax.training.hooks import Loss, OwnCamera

SHIPPED_WEIGHTS = SHIPPED["default"]
Light = Float[np.ndarray | Array, "..."]


@cache
def _shipped_model(name: str = "default") -> Model:
    return read_weights(SHIPPED[name])


def load(
    path: PathLike | None = None,
    *,
    actions: ActionTable | None = None,
    networks: Networks | None = None,
) -> Model:
    """Load a model, a pytree, from a run folder or a weights file, or a shipped one by its name:
    `"default"`, as with no path, `"panorama"` or `"paper_narrow"`.

    A model that was trained with `actions` or `networks` of your own needs them again.

    Example:
        >>> sorted(hdrjax.load().params)
        ['agents', 'histogram']
    """
    if path is None:
        return _shipped_model()
    return read_weights(path, actions=actions, networks=networks)


def export(model: Model, path: PathLike) -> None:
    """Write a model as one weights file, which `load` opens.

    Example:
        >>> hdrjax.export(hdrjax.load().without_agents(), "stage_1.npz")
        >>> list(hdrjax.load("stage_1.npz").params)
        ['histogram']
    """
    write_weights(path, model)


def _checked_model(model: Model | None) -> Model:
    if not isinstance(model, Model | None):
        raise InputError(f"model must come from hdrjax.load or hdrjax.train, not be {model!r:.60}")
    return model or _shipped_model()


def _has_own_curves(model: Model) -> bool:
    """Whether the user trained stage 1, which then may know their phone. No shipped one does."""
    if "histogram" not in model.params:
        return False
    shipped = _shipped_model("paper_narrow" if isinstance(model, PaperModel) else "default")
    own, theirs = (jax.tree.leaves(each.params["histogram"]) for each in (model, shipped))
    return len(own) != len(theirs) or not all(map(np.array_equal, own, theirs))


def _arguments(
    photo: ArrayLike | Image, model: Model | None, response: Response, panorama: bool | None
) -> tuple[Input, Model, Response]:
    response, shipped = checked_response(response), partial(_shipped_model, "panorama")
    is_tagged = isinstance(photo, Image) and photo.projection is not None
    given = _checked_model(model)
    model = model_for(given, panorama, is_tagged=is_tagged, shipped=shipped)
    if isinstance(photo, Image) and (panorama is False or isinstance(model, PanoramaModel)):
        photo = photo.replace(projection=None if panorama is False else "equirectangular")
    taken = unpack(photo, curve_is_given=not isinstance(response, str))
    if taken.is_measured:
        response = "srgb"
    elif isinstance(response, str) and response == "auto":
        by_phone = isinstance(photo, Image) and is_phone(photo.metadata)
        response = "srgb" if by_phone and not _has_own_curves(given) else "estimate"
    return taken, model, static_if_named(response)


def _decide(photo: Any, model: Model, response: Response) -> Decision:
    return model.decide(photo, response)


def _trace(photo: Any, model: Model, response: Response) -> Trace:
    return model.trace(photo, response)


def _decided(taken: Input, model: Model, response: Response, sun: float | None) -> Decision:
    check_sun(sun)
    if sun is not None and taken.is_measured:
        raise InputError("has HDR light of its own, so its sun cannot be set")
    return with_sun(executor.each_image(_decide, taken.codes, model, response), sun)


def _apply(taken: Input, decision: Decision) -> Any:
    return taken.finish(apply_decision(taken.codes, decision), decision.curves())


def decide(
    photo: ArrayLike | Image,
    *,
    model: Model | None = None,
    response: Response = "auto",
    panorama: bool | None = None,
    sun: float | None = None,
) -> Decision:
    """The first half of `reconstruct`: what the model makes of a photo, as a small pytree.

    Inspect it, change it with `replace`, or average it with others, and give it to `apply`.

    Example:
        >>> decision = hdrjax.decide(hdrjax.read_photo("docs/rocket.jpg"))
        >>> decision.curve.shape, decision.gain.shape
        ((256,), (128, 128, 3))
    """
    return _decided(*_arguments(photo, model, response, panorama), sun)


@overload
def apply(photo: Image, decision: Decision) -> Image: ...
@overload
def apply(photo: ArrayLike, decision: Decision) -> Light: ...
def apply(photo: ArrayLike | Image, decision: Decision) -> Light | Image:
    """The second half of `reconstruct`. For a batch, the decision has the same first axes.

    With the default preset, a code `c` becomes `curve[c] * 2 ** (gain * clipped(c))`, where
    `clipped` rises smoothly from 0 at code 217 to 1 at code 247.

    Example:
        >>> photo = hdrjax.read_photo("docs/rocket.jpg")
        >>> decision = hdrjax.decide(photo)
        >>> subdued = hdrjax.apply(photo, decision.replace(gain=decision.gain / 2))
    """
    taken = unpack(photo, curve_is_given=decision.given_curves() is not None)
    check_batch(taken.codes, decision.curve.shape[:-1])
    return _apply(taken, decision)


@overload
def reconstruct(
    photo: Image,
    *,
    model: Model | None = ...,
    response: Response = ...,
    panorama: bool | None = ...,
    sun: float | None = ...,
) -> Image: ...
@overload
def reconstruct(
    photo: ArrayLike,
    *,
    model: Model | None = ...,
    response: Response = ...,
    panorama: bool | None = ...,
    sun: float | None = ...,
) -> Light: ...
def reconstruct(
    photo: ArrayLike | Image,
    *,
    model: Model | None = None,
    response: Response = "auto",
    panorama: bool | None = None,
    sun: float | None = None,
) -> Light | Image:
    """Turn a photo into a scene-linear HDR image.

    Args:
        photo: sRGB codes as uint8, uint16 or floats in [0, 1]. 2-D is grey; otherwise the last axis
            is 1, 3 or 4 channels (RGBA), and any axes before height and width are a batch. Or an
            `Image`. If that has a gain map, or is in PQ or HLG, its own light is kept.
        model: From `load` or `train`. By default, the shipped one.
        response: `"estimate"` learns the camera's curve from the photo. `"srgb"` says that it is
            exactly sRGB's, as in a render, and only restores the highlights. So does a table of
            the linear value of each code, at any scale: `(256,)` or `(256, 3)`. `"auto"` is
            `"srgb"` for an `Image` whose file names a phone, unless you trained the model's
            stage 1, and else `"estimate"`.
        panorama: Whether the photo is 360° equirectangular, so that its sun and lamps get the
            energy to light a scene. By default, what an `Image` says.
        sun: For a panorama, the sun's light as a multiple of all the other light: 0 for no sun,
            and about 2 on a clear day. By default it is estimated.

    Returns:
        Linear Rec.709 float32 of the same shape: a JAX array for a JAX array, else a NumPy array.
        Mid-tones keep the level that undoing sRGB gives them, and highlights go above 1.
        An `Image` gives an `Image`, in its own primaries.

    Example:
        >>> hdr = hdrjax.reconstruct(hdrjax.read_photo("docs/rocket.jpg"))
        >>> hdr.shape, bool(hdr.max() > 4)
        ((427, 640, 3), True)
    """
    taken, model, response = _arguments(photo, model, response, panorama)
    return _apply(taken, _decided(taken, model, response, sun))


def reconstruct_for_file(
    photo: Image,
    *,
    model: Model,
    response: Response,
    panorama: bool | None,
    sun: float | None,
    halves: bool,
) -> tuple[Image, Decision]:
    """`reconstruct` and its decision, for the command. With `halves`, the result of a photo with
    no alpha and no HDR light of its own is made as half floats, if they hold it.
    """
    taken, model, response = _arguments(photo, model, response, panorama)
    decision = _decided(taken, model, response, sun)
    if halves and photo.alpha is None and not photo.is_hdr:
        result = _apply(taken, InHalfFloats(decision.curve, decision))
        if fits_half_floats(result.pixels, extremes(result.pixels)[1]):
            return result, decision
        del result  # or both would be in memory at once
    return _apply(taken, decision), decision


def reconstruct_frames(
    frames: Iterable[Any],
    *,
    model: Model | None = None,
    response: Response = "auto",
    panorama: bool | None = None,
    sun: float | None = None,
) -> Iterator[Any]:
    """Turn a clip into scene-linear HDR frames that do not flicker. Each cut starts afresh.

    Args:
        frames: Any iterable of single photos that `reconstruct` takes. Only a few are held at once.
        model: As for `reconstruct`, and so are `response`, `panorama` and `sun`.

    Returns:
        An iterator of as many frames, each of the kind that `reconstruct` gives.

    Example:
        >>> photo = hdrjax.read_photo("docs/rocket.jpg")
        >>> [hdr.shape for hdr in hdrjax.reconstruct_frames([photo, photo])]
        [(427, 640, 3), (427, 640, 3)]
    """
    check_stream(frames)
    check_sun(sun)
    model, response = _checked_model(model), checked_response(response)

    def stream() -> Iterator[Any]:
        kept = (frame if isinstance(frame, Image) else kept_frame(frame) for frame in frames)
        arguments = (_arguments(frame, model, response, panorama) for frame in kept)
        for first, own_model, own_response in islice(arguments, 1):  # one camera took them all
            decide = partial(_decided, model=own_model, response=own_response, sun=sun)
            yield from reconstruct_stream(chain([first], (rest[0] for rest in arguments)), decide)

    return stream()


def trace(
    photo: ArrayLike | Image,
    *,
    model: Model | None = None,
    response: Response = "auto",
    panorama: bool | None = None,
) -> Trace:
    """Like `reconstruct`, but return the curve and each step's image, actions and values.

    Example:
        >>> steps = hdrjax.trace(hdrjax.read_photo("docs/rocket.jpg"))
        >>> steps.images.shape  # after stage 1, and after each of the agents' two steps
        (3, 427, 640, 3)
    """
    taken, model, response = _arguments(photo, model, response, panorama)
    steps = run_whole(_trace, (taken.codes,), (model, response))
    return steps._replace(images=finish_steps(taken, steps.images, steps.curve))


def train(
    config: PathLike | Config[Any],
    data: PathLike,
    out: PathLike,
    *,
    init: Model | PathLike | None = None,
    actions: ActionTable | None = None,
    reward: Reward = squared_error_drop,
    networks: Networks | None = None,
    loss: "Loss | None" = None,
    camera: "OwnCamera | None" = None,
) -> Model:
    """Train a model, or resume its run, and return the weights that validated best.

    A stage that validates worse than leaving it out is left out.

    Args:
        config: A TOML file, a preset's name, or the result of `read_config`.
        data: A folder of HDR files or of pairs.
        out: The run folder.
        init: The model to start from, or what `load` takes. By default, the config's `init`. A
            stage whose `length` is 0 keeps these weights as they are.
        actions: For the `paper` preset, a table of actions to use instead of the config's.
        reward: From the agents' states before and after a step, and their target, to their rewards.
        networks: Flax modules to use for `"histogram"`, `"agents"` or both.
        loss: From stage 1's prediction for one example, and its target, to what is minimised.
        camera: From a key and a linear view of an HDR file, to its photo in [0, 1].

    Example:
        >>> model = hdrjax.train("finetune", "pairs/", "runs/mine")  # doctest: +SKIP
    """
    from hdrjax.training import trainer
    from hdrjax.training.config_files import read_config
    from hdrjax.training.hooks import Hooks

    config = config if isinstance(config, Config) else read_config(config)
    return trainer.train(config, data, out, init, Hooks(actions, reward, networks, loss, camera))
