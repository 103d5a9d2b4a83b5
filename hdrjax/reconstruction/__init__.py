"""The two stages, as pure functions. `hdrjax.reconstruct` checks its input and calls these."""

from hdrjax.core.errors import InputError
from hdrjax.reconstruction.agents import Episode, Reward, squared_error_drop
from hdrjax.reconstruction.default.model import DefaultModel
from hdrjax.reconstruction.default.settings import DefaultMethod
from hdrjax.reconstruction.histograms import (
    cumulative_histogram,
    match_histogram,
    matching_curve,
    running_maximum,
    savitzky_golay,
    to_16_bits,
)
from hdrjax.reconstruction.model import Decision, Model, Params, Result, Trace
from hdrjax.reconstruction.own_networks import STAGES, Networks, checked_networks
from hdrjax.reconstruction.panorama.model import PanoramaModel
from hdrjax.reconstruction.panorama.settings import PanoramaMethod
from hdrjax.reconstruction.paper.actions import ACTIONS, Action, ActionTable, act
from hdrjax.reconstruction.paper.expansion import expand
from hdrjax.reconstruction.paper.model import PaperModel
from hdrjax.reconstruction.paper.settings import PaperMethod
from hdrjax.reconstruction.responses import Response

__all__ = [
    "ACTIONS",
    "STAGES",
    "Action",
    "ActionTable",
    "Decision",
    "Episode",
    "Model",
    "Networks",
    "PanoramaModel",
    "PaperModel",
    "Params",
    "Response",
    "Result",
    "Reward",
    "Trace",
    "act",
    "create_model",
    "cumulative_histogram",
    "expand",
    "match_histogram",
    "matching_curve",
    "running_maximum",
    "savitzky_golay",
    "squared_error_drop",
    "to_16_bits",
]


def create_model(
    method: DefaultMethod | PaperMethod | PanoramaMethod,
    params: Params,
    *,
    actions: ActionTable | None = None,
    networks: Networks | None = None,
) -> Model:
    """Make the model of a preset. `actions` supplies those of its actions that are not built in."""
    own = checked_networks(networks)
    if actions is not None and not isinstance(method, PaperMethod):
        raise InputError("only the paper preset has a table of actions")
    if isinstance(method, PanoramaMethod):
        if own:
            raise InputError("the panorama preset takes no networks of your own")
        return PanoramaModel(params, method)
    if isinstance(method, DefaultMethod):
        return DefaultModel(params, method, networks=own)
    table = {**ACTIONS, **(actions or {})}
    for name in method.actions:
        if name not in table:
            raise InputError(
                f"the action {name!r} is not among {', '.join(table)}; pass your own as `actions`"
            )
    return PaperModel(params, method, tuple(table[name] for name in method.actions), networks=own)
