"""What a call gives, from shapes and types alone, and the checks that need no more."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import torch
from torch import Tensor

from .._errors import not_contiguous, usage
from .._forms import gives_cotangents
from .._function import MOST_SHAPES, Function, by_id
from .._spec import Spec
from .call import LIBRARY, RUN, Call

TRACED: set[Function] = set()
"""A compiled graph holds only the name of a function, and may run at any later time."""


@cache
def name_of(dtype: torch.dtype) -> str:
    """Gives NumPy's name of a type."""
    return str(dtype).removeprefix("torch.")


def describe(function: Function, inputs: Sequence[Any]) -> tuple[Any, ...]:
    """Describes the inputs, whose tensors must be contiguous and on one device."""
    described, first = [], None
    for index, value in enumerate(inputs):
        if not isinstance(value, Tensor):
            described.append(function._describe(index, value))
            continue
        name = function.inputs[index]
        first = first or (name, value.device)
        if value.device != first[1]:
            raise usage(
                f"`{name}` is on {value.device}, but `{first[0]}` is on {first[1]}",
                "move one of them with `.to(device)`",
            )
        if value.layout != torch.strided or not value.is_contiguous():
            raise not_contiguous(name)
        described.append(Spec(tuple(value.shape), name_of(value.dtype)))
    return tuple(described)


def result_specs(call: Call, inputs: Sequence[Any], outputs: Sequence[Spec]) -> Sequence[Spec]:
    """Gives the results' shapes and types, which are those of what they are derivatives of."""
    if gives_cotangents(call.kind):
        return [inputs[index] for index in call.wrt]
    return outputs if call.kind == "primal" else [outputs[index] for index in call.of]


def empty(spec: Spec, device: torch.device) -> Tensor:
    """Allocates a result. Its sizes may be symbolic."""
    return torch.empty(size=spec.shape, dtype=getattr(torch, spec.dtype), device=device)


@lru_cache(maxsize=MOST_SHAPES)
def allocators(specs: tuple[Spec, ...], device: torch.device) -> list[Callable[[], Tensor]]:
    """Gives `empty` for each of some results, in the form that PyTorch parses soonest."""

    def allocator(shape: tuple[int, ...], dtype: str) -> Callable[[], Tensor]:
        # Those of a contiguous tensor, in which an empty axis counts as one.
        strides = [math.prod(max(n, 1) for n in shape[axis + 1 :]) for axis in range(len(shape))]
        options = {"dtype": getattr(torch, dtype), "device": device}
        return partial(torch.empty_strided, shape, strides, **options)

    return [allocator(*spec) for spec in specs]


def empty_results(call: Call) -> list[Tensor]:
    """Gives results that hold nothing."""
    function = by_id(call.function)
    inputs = describe(function, call.inputs())
    if not function.outputs:
        inputs = tuple(map(specialised, inputs))
    specs = result_specs(call, inputs, function._output_specs(inputs))
    return [empty(spec, call.tensors[0].device) for spec in specs]


def specialised(description: Any) -> Any:
    """Ties the graph to the present sizes and integers, for which a recording's body runs."""
    if isinstance(description, Spec):
        return Spec(specialised(description.shape), description.dtype)
    if isinstance(description, tuple):
        return tuple(map(specialised, description))
    return int(description) if isinstance(description, torch.SymInt) else description


def trace(*arguments: Any) -> list[Tensor]:
    """Stands for the call while PyTorch traces."""
    call = Call(*arguments)
    TRACED.add(by_id(call.function))
    return empty_results(call)


torch.library.register_fake(RUN, trace, lib=LIBRARY)
