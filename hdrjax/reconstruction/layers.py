"""Flax's layers, without the check that they make of their weights' shapes at every call.

That check traces each initialiser, which is a third of the time that tracing a model takes.
Weights are checked once instead, when they are read. The classes keep Flax's names, because a
weights file goes by them.
"""

from typing import Any

import flax.linen as nn


class _Unchecked(nn.Module):
    def param(self, name: str, *arguments: Any, **options: Any) -> Any:
        if self.has_variable("params", name):
            return self.get_variable("params", name)
        return super().param(name, *arguments, **options)


class Dense(_Unchecked, nn.Dense):
    """`flax.linen.Dense`."""


class Conv(_Unchecked, nn.Conv):
    """`flax.linen.Conv`."""
