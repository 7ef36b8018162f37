"""Which framework a call belongs to. None is imported here, unless it already has been."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any


def adapter(values: Sequence[Any]) -> Any:
    """Gives `kerngrad.torch` or `kerngrad.jax` if one of `values` is its array, or else `None`.

    Each has `_call(function, args)` and `_apply(function, kind, wrt, of, args, seeds)`.
    """
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    if tensor is not None:
        for value in values:
            if isinstance(value, tensor):
                # `torch.compile` follows this statement, and no other way to import.
                from . import torch

                return torch
    array = getattr(sys.modules.get("jax"), "Array", None)
    if array is not None:
        for value in values:
            if type(value).__module__ not in ("numpy", "builtins") and isinstance(value, array):
                return import_module("kerngrad.jax")
    return None
