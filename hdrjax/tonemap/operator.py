"""The one record that describes a tone mapper."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import jax.numpy as jnp

from hdrjax.core.limits import Rule
from hdrjax.tonemap.measurements import Surroundings, measure
from hdrjax.tonemap.parts import Rgb
from hdrjax.tonemap.staging import Source

Values = dict[str, Any]
"""What a global operator has decided: arrays, by the names of its `apply`'s arguments."""
Size = Annotated[float, Rule("above 0", lambda x: x > 0)]
"""An option that sets the shape of an array, as whole numbers do. It cannot be traced."""
LIT_ROOM = 30.0
"""The geometric mean of a lit room, in cd/m²."""


@dataclass(frozen=True)
class Operator:
    """A tone mapper. Called on linear Rec.709 in cd/m², it gives display-encoded values.

    Attributes:
        apply: From a `(height, width, 3)` image, and options by keyword, to the picture.
        decide: For a global operator, from `Statistics` and the options to the keywords of
            `apply`, which then treats each pixel alone.
        surroundings: What `decide` needs to know of each sample's neighbours.
        needs_extremes: Whether `decide` reads `darkest` or `brightest`. If not, a pass over the
            image is saved, and they are the least and the greatest luminance that is allowed.
        level: The cd/m² at which `scale="auto"` puts the geometric mean.
        label: Its name in tables. By default, its function's.
        source: Where it was published.
        in_stages: Whether `apply` is written as the built-in local operators are: it takes a
            `staging.Source`, and compiles nothing for an image's size.

    >>> dim = hdrjax.tonemap.Operator(lambda rgb: rgb / 100, level=25.0)
    >>> np.asarray(hdrjax.tone_map(np.ones((1, 2)), dim)).round(2).tolist()
    [[0.25, 0.25]]
    """

    apply: Callable[..., Rgb]
    decide: Callable[..., Values] | None = None
    surroundings: Surroundings | None = None
    needs_extremes: bool = True
    level: float = LIT_ROOM
    label: str = ""
    source: str = ""
    in_stages: bool = False

    def __post_init__(self) -> None:
        # It stands in for the function that takes its options, in `help` and in `inspect`.
        function = self.decide or self.apply
        summary, _, rest = (function.__doc__ or "").partition("\n")
        name = getattr(function, "__name__", type(function).__name__)
        cited = f"{summary.removesuffix('.')} ({self.source})." if self.source else summary
        vars(self).update(
            __wrapped__=function,
            __name__=name,
            __doc__=f"{cited}\n{rest}",
            label=self.label or name,
        )

    @property
    def name(self) -> str:
        """Its key in `OPERATORS`."""
        return str(vars(self)["__name__"])

    def __call__(self, rgb: Rgb, **options: Any) -> Rgb:
        if self.decide is None:
            return self.apply(Source(jnp.asarray(rgb)) if self.in_stages else rgb, **options)
        scene = measure(jnp.asarray(rgb), self.needs_extremes, self.surroundings).statistics(1.0)
        return self.apply(rgb, **self.decide(scene, **options))


def staged_operator(**fields: Any) -> Callable[[Callable[..., Rgb]], Operator]:
    """A decorator that makes an `Operator` of a local operator's function, written in stages."""
    return functools.partial(Operator, in_stages=True, **fields)


def global_operator(
    apply: Callable[..., Rgb], **fields: Any
) -> Callable[[Callable[..., Values]], Operator]:
    """A decorator that makes an `Operator` of the function that decides on `apply`'s keywords."""
    return functools.partial(Operator, apply, **fields)
