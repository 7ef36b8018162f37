"""Functions on PyTorch's tensors.

Each runs as the operator `torch.ops.kerngrad.run`, which autograd, `torch.func` and
`torch.compile` know.
"""

from . import support  # noqa: F401 (It refuses a release on which the rest would fail.)

# isort: split
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import usage
from .._forms import gives_cotangents
from .._function import Function
from . import batching  # noqa: F401 (It registers a part of the operator.)
from .autograd import run
from .call import pack
from .results import describe
from .shortcut import by_shortcut


def outputs_of(function: Function, args: Sequence[Any]) -> tuple[Tensor, ...]:
    """Calls the function."""
    outputs = by_shortcut(function, args)
    return tuple(run(pack(function, args))) if outputs is None else outputs


def copy_of(value: Any) -> Any:
    """Gives an argument as it is now."""
    if isinstance(value, Tensor):
        return value.clone()
    return tuple(value) if isinstance(value, list) else value


def derivative_of(
    function: Function,
    kind: str,
    wrt: Sequence[int],
    of: Sequence[int],
    args: Sequence[Any],
    seeds: Sequence[Any],
) -> tuple[Tensor, ...]:
    """Runs one of the function's operations."""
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
        message = f"the arguments of `{function.name}` are tensors, but a seed is not"
        raise usage(message, "convert it with `torch.as_tensor`")
    call = pack(function, args)
    tensors = [*call.tensors, *seeds]
    return tuple(run(call._replace(kind=kind, wrt=list(wrt), of=list(of), tensors=tensors)))


def _recorded_dtype(function: Function, args: Sequence[Any], index: int) -> str | None:
    """Gives the type that a recording's kernels take one of its floats as."""
    if isinstance(args[index], Tensor):
        return None
    spec = function._bind(describe(function, pack(function, args).inputs())).inputs[index]
    return spec.dtype if spec else None


def _as_tensor(value: Any, dtype: str, device: torch.device) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, tuple | list):
        return torch.stack([_as_tensor(lane, dtype, device) for lane in value])
    # A fill is queued, where a copy from the host would wait.
    return torch.full((), value, dtype=getattr(torch, dtype), device=device)
