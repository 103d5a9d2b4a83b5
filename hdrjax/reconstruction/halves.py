"""Reconstructing straight into half floats, for an EXR. That takes a third of the memory."""

from jaxtyping import Array, Float

from hdrjax.colour.half_floats import halved
from hdrjax.core.tiling import Place, Tiling
from hdrjax.reconstruction.model import Decision, Linear, Photo


class InHalfFloats(Decision):
    """Another decision, whose tiles are rounded as they are made."""

    exact: Decision

    def given_curves(self) -> Float[Array, "*batch 256 channels"] | None:
        return self.exact.given_curves()

    def tiling(self) -> Tiling:
        return self.exact.tiling()

    def apply(self, tile: Photo, place: Place) -> Linear:
        return halved(self.exact.apply(tile, place))
