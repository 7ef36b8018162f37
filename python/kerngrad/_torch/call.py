"""The operator's definition, and its arguments as one value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._errors import usage
from .._forms import Form
from .._function import Function

LIBRARY = torch.library.Library("kerngrad", "DEF")  # type: ignore[no-untyped-call]
LIBRARY.define(  # type: ignore[no-untyped-call]
    "run(str function, str kind, int[] layout, int[] wrt, int[] of, Tensor[] tensors,"
    " Scalar[] numbers) -> Tensor[]",
    tags=(
        torch.Tag.pt2_compliant_tag,
        torch.Tag.needs_exact_strides,
        # A plan may read a tape's size back from the device.
        torch.Tag.cudagraph_unsafe,
    ),
)
RUN = torch.ops.kerngrad.run.default

TENSOR, NUMBER = -1, 0


class Call(NamedTuple):
    """The arguments of `kerngrad::run`, which runs a function or one of its derivatives."""

    function: str
    kind: str
    layout: list[int]
    """For each input: `TENSOR`, `NUMBER`, or the length of a vector of numbers."""
    wrt: list[int]
    of: list[int]
    tensors: list[Tensor]
    """The inputs that are tensors, and then the seeds."""
    numbers: list[Any]

    @property
    def positions(self) -> list[int]:
        """The indices of the inputs that are tensors."""
        return [index for index, entry in enumerate(self.layout) if entry == TENSOR]

    @property
    def seeds(self) -> list[Tensor]:
        """The cotangents of `of`, if this kind takes them, and then the tangents of `wrt`."""
        return self.tensors[self.layout.count(TENSOR) :]

    @property
    def form(self) -> Form[Tensor]:
        """The seeds, sorted into slots."""
        return Form.of(self.kind, self.wrt, self.of, self.seeds)

    def inputs(self) -> list[Any]:
        """Puts the function's arguments together again."""
        tensors, numbers = iter(self.tensors), iter(self.numbers)
        inputs: list[Any] = []
        for entry in self.layout:
            if entry == TENSOR:
                inputs.append(next(tensors))
            elif entry == NUMBER:
                inputs.append(next(numbers))
            else:
                inputs.append(tuple(next(numbers) for _ in range(entry)))
        return inputs

    def on(self, tensors: Sequence[Tensor]) -> "Call":
        """Gives the same call of other tensors."""
        return Call(*self[:5], list(tensors), self.numbers)


def pack(function: Function, args: Sequence[Any]) -> Call:
    """Gives the operator's arguments for a call of the function itself."""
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
    return Call(function._id, "primal", layout, [], [], tensors, numbers)


def _as_number(name: str, value: Any) -> Any:
    if isinstance(value, (int, float, torch.SymInt, torch.SymFloat)):
        return value
    if isinstance(value, np.number | np.bool_):
        return value.item()
    raise usage(
        f"`{name}` is a `{type(value).__name__}`, in a call with PyTorch's tensors",
        "pass a number, or a tensor from `torch.as_tensor`",
    )
