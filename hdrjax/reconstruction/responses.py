"""What a user may say of a photo's curve: nothing, that it is sRGB's, or its table."""

from typing import Any, Literal, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hdrjax.colour.camera_curves import ANCHOR, check_curves
from hdrjax.colour.transfer import srgb_curve
from hdrjax.core.errors import InputError, unknown

Table = Float[ArrayLike, "256 ..."]
"""The linear value of each 8-bit code, at any scale: for all channels, or for each of three."""
Response = Literal["auto", "estimate", "srgb"] | Table
NAMES = ("auto", "estimate", "srgb")


@jax.tree_util.register_static
class _Name(str):
    """Text that can be an argument of a jitted function."""


def static_if_named(response: Response) -> Any:
    """A response as a pytree: a name is static, and a table is an array like any other."""
    return _Name(response) if isinstance(response, str) else response


def checked_response(response: Any) -> Response:
    """Refuse anything but a name or a rising table, and make a table float32."""
    if isinstance(response, str):
        if response not in NAMES:
            raise unknown("response", response, NAMES)
        return cast(Response, response)
    table = response if isinstance(response, jax.Array) else np.asarray(response)
    if not any(jnp.issubdtype(table.dtype, kind) for kind in (jnp.integer, jnp.floating)):
        raise InputError(f"response must be a name or a table of numbers, not {response!r:.60}")
    if table.shape not in ((256,), (256, 1), (256, 3)):
        raise InputError(f"the response has shape {table.shape}; it must be (256,) or (256, 3)")
    if not isinstance(table, jax.core.Tracer):
        check_curves(table := np.asarray(table, np.float64))
    return (table / table.max()).astype(np.float32)


def known_curves(response: Response) -> Float[Array, "256 ..."] | None:
    """The curve or curves that a response stands for, at the scale of results; None to estimate.

    Only a table has an axis of channels. They keep their ratios, and so the table's white balance.
    """
    if isinstance(response, str):
        return srgb_curve() if response == "srgb" else None
    table = jnp.asarray(response, jnp.float32).reshape(256, -1)
    return table * (srgb_curve()[ANCHOR] / table[ANCHOR].mean())
