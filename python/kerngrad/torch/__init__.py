"""Functions on PyTorch's tensors.

Nothing here needs importing: a `kerngrad.Function` that is given a tensor runs as the operator
`torch.ops.kerngrad.run`, which autograd, `torch.func` and `torch.compile` know.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._errors import ArgumentError
from .._forms import gives_cotangents
from .._function import Function
from . import _batching  # noqa: F401 (It registers a part of the operator.)
from ._autograd import run
from ._call import NUMBER, RUN, TENSOR, Call
from ._results import describe

__all__ = ["operator"]


def operator(function: Function, *args: Any) -> tuple[Any, tuple[Any, ...]]:
    """Gives the operator and the arguments that `function(*args)` runs as.

    They are what `torch.library.opcheck` takes. The arguments hold for this process only.
    """
    if len(args) != len(function.inputs):
        raise ArgumentError(f"`{function.name}` takes the arguments {', '.join(function.inputs)}")
    return RUN, tuple(_pack(function, "primal", (), (), args, ()))


def _call(function: Function, args: Sequence[Any]) -> tuple[Tensor, ...]:
    return tuple(run(_pack(function, "primal", (), (), args, ())))


def _apply(
    function: Function,
    kind: str,
    wrt: Sequence[int],
    of: Sequence[int],
    args: Sequence[Any],
    seeds: Sequence[Any],
) -> tuple[Tensor, ...]:
    # The operator differentiates by tensors alone.
    device = next(value.device for value in (*args, *seeds) if isinstance(value, Tensor))
    args, seeds = list(args), list(seeds)
    cotangents = len(of) if gives_cotangents(kind) else 0
    for place, index in enumerate(wrt):
        if dtype := function._by_value[index] or _recorded_dtype(function, args, index):
            args[index] = _as_tensor(args[index], dtype, device)
            for at in range(cotangents + place, len(seeds), len(wrt)):
                seeds[at] = _as_tensor(seeds[at], dtype, device)
    if not all(isinstance(seed, Tensor) for seed in seeds):
        raise ArgumentError(
            f"the arguments of `{function.name}` are tensors, but a seed is not\n"
            "  = help: convert it with `torch.as_tensor`"
        )
    return tuple(run(_pack(function, kind, wrt, of, args, seeds)))


def _recorded_dtype(function: Function, args: Sequence[Any], index: int) -> str | None:
    """Gives the type that a recording's kernels take one of its floats as."""
    if isinstance(args[index], Tensor):
        return None
    inputs = _pack(function, "primal", (), (), args, ()).inputs()
    spec = function._bind(describe(function, inputs)).inputs[index]
    return spec.dtype if spec else None


def _as_tensor(value: Any, dtype: str, device: torch.device) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, tuple | list):
        return torch.stack([_as_tensor(lane, dtype, device) for lane in value])
    # A fill is queued, where a copy from the host would wait.
    return torch.full((), value, dtype=getattr(torch, dtype), device=device)


def _pack(
    function: Function,
    kind: str,
    wrt: Sequence[int],
    of: Sequence[int],
    args: Sequence[Any],
    seeds: Sequence[Tensor],
) -> Call:
    layout, tensors, numbers = [], [], []
    for name, value in zip(function.inputs, args, strict=True):
        if isinstance(value, Tensor):
            layout.append(TENSOR)
            tensors.append(value)
        elif isinstance(value, (tuple, list)) and value:
            layout.append(len(value))
            numbers += [_as_number(name, lane) for lane in value]
        else:
            layout.append(NUMBER)
            numbers.append(_as_number(name, value))
    return Call(function._id, kind, layout, list(wrt), list(of), [*tensors, *seeds], numbers)


def _as_number(name: str, value: Any) -> Any:
    if isinstance(value, (int, float, torch.SymInt, torch.SymFloat)):
        return value
    if isinstance(value, np.number | np.bool_):
        return value.item()
    raise ArgumentError(
        f"`{name}` is a `{type(value).__name__}`, in a call with PyTorch's tensors\n"
        "  = help: pass a number, or a tensor from `torch.as_tensor`"
    )
