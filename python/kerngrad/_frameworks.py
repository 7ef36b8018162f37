"""Which framework a call belongs to. None is imported here, unless it already has been."""

import sys
from collections.abc import Iterable, Sequence
from pkgutil import resolve_name
from typing import Any

from ._errors import refusal


def adapter(values: Sequence[Any]) -> Any:
    """Gives the package `_torch` or `_jax` if one of `values` is its array, or else `None`.

    Each has the functions `outputs_of`, `derivative_of` and `copy_of`.
    """
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    if tensor is not None:
        for value in values:
            if isinstance(value, tensor):
                # `torch.compile` follows only a statement, and `from` is the slower one.
                import kerngrad._torch as _torch

                return _torch
    array = getattr(sys.modules.get("jax"), "Array", None)
    if array is not None:
        for value in values:
            if type(value).__module__ not in ("numpy", "builtins") and isinstance(value, array):
                from . import _jax

                return _jax
    return None


def require(framework: str, names: Iterable[str], tested: str) -> None:
    """Refuses a release of a framework that lacks one of these dotted names."""
    for name in names:
        try:
            resolve_name(name)
        except (AttributeError, ImportError) as error:
            release = f"{framework} {resolve_name(f'{framework}.__version__')}"
            way_out = f"install another release: kerngrad is tested with {tested}"
            raise refusal(f"{release} has no `{name}`, which kerngrad needs", way_out) from error
