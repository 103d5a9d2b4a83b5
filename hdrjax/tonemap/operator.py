"""The one record that describes a tone mapper."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from hdrjax.core.cpu import settle
from hdrjax.core.limits import Rule
from hdrjax.core.shapes import Plane
from hdrjax.core.statistics import sample
from hdrjax.tonemap.exposure import log_mean
from hdrjax.tonemap.parts import DARKEST, Rgb, light_of
from hdrjax.tonemap.scene import SampleGrid, extremes, within
from hdrjax.tonemap.staging import Source

Values = dict[str, Any]
"""What a global operator has decided: arrays, by the names of its `apply`'s arguments."""
Size = Annotated[float, Rule("above 0, as a size is", lambda x: x > 0)]
"""An option that sets the shape of an array, as whole numbers do. It cannot be traced."""
LIT_ROOM = 30.0
"""The geometric mean of a lit room, in cd/m²."""


class Surroundings(NamedTuple):
    """Blurs of the log10 luminance, with mirrored edges and within `reach` pixels."""

    filter: Callable[[Plane], Float[Array, "height width planes"]]
    reach: int


@dataclass(frozen=True)
class Operator:
    """A tone mapper. Called on linear Rec.709 in cd/m², it gives display-encoded values.

    Attributes:
        apply: From a `(height, width, 3)` image, and options by keyword, to the picture.
        decide: For a global operator, from `Statistics` and the options to the keywords of
            `apply`, which then treats each pixel alone.
        surroundings: What `decide` needs to know of each sample's neighbours.
        needs_extremes: If not, a pass over the image is saved, and `decide` gets the widest range.
        level: The cd/m² at which `scale="auto"` puts the geometric mean.
        label: Its name in tables. By default, its function's.
        source: Where it was published.
        in_stages: Whether `apply` is written as the built-in local operators are: it takes a
            `staging.Source`, and compiles nothing for an image's size.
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
        darkest, brightest = extremes(light := settle(light_of(rgb)))
        grid, blurs = sample(light), self.surroundings
        scene = within(grid, darkest, brightest)._replace(
            log_mean=log_mean(jnp.where(grid > DARKEST, grid, 0)),
            surroundings=blurs and sample(blurs.filter(jnp.log10(light.clip(darkest, brightest)))),
            samples=SampleGrid(sample(rgb), *grid.shape),
        )
        return self.apply(rgb, **self.decide(scene, **options))


def staged_operator(**fields: Any) -> Callable[[Callable[..., Rgb]], Operator]:
    """Make an `Operator` of a local one, which runs in stages."""
    return functools.partial(Operator, in_stages=True, **fields)


def global_operator(
    apply: Callable[..., Rgb], **fields: Any
) -> Callable[[Callable[..., Values]], Operator]:
    """Make an `Operator` of the function that decides on the arguments of `apply`."""
    return functools.partial(Operator, apply, **fields)
