"""Eager calls whose arguments are like those of an earlier one, and their backward passes.

Describing and checking the arguments takes Python several times as long as a launch. PyTorch's
compiler has guards that compare all of a tensor's type, layout and dispatch keys in one call.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo.guards import TensorGuards

from .._function import Function
from .._spec import VALUE
from .autograd import Level, Slot, present, pull_back, untraced
from .call import Call, pack
from .direct import is_final, is_plain, is_unwatched, wants_graph
from .launch import Launch
from .tape import taped_by


class Shortcut:
    """What calls have in common that differ only in addresses and in numbers passed by value."""

    def __init__(self, call: Call) -> None:
        self.launch, self.call, self.positions = Launch(call), call.on([]), call.positions
        bound = self.launch.bound
        sizes: list[Any] = [list(tensor.shape) for tensor in call.tensors]
        strides: list[Any] = [list(tensor.stride()) for tensor in call.tensors]
        self.guards = TensorGuards(
            *call.tensors, dynamic_dims_sizes=sizes, dynamic_dims_strides=strides
        )
        inputs = self.positions + [i for i in range(len(call.layout)) if i not in self.positions]
        self.order = [inputs.index(index) for index, spec in enumerate(bound.inputs) if spec]
        """Where each operand is, among the tensors and then the numbers."""
        self.is_recorded = wants_graph(call.tensors)
        self.is_taped = self.is_recorded and bool(taped_by(bound, call))

    def operands(self, tensors: Sequence[Tensor], numbers: list[Any]) -> list[Any]:
        """Gives what `Launch.operands` does."""
        values = [tensor.data_ptr() for tensor in tensors] + numbers
        return [values[at] for at in self.order]

    def outputs(self, tensors: Sequence[Tensor], numbers: list[Any]) -> tuple[Tensor, ...]:
        """Queues the function."""
        return tuple(self.launch.outputs(self.operands(tensors, numbers)))

    def gradients(self, operands: list[Any], wrt: tuple[int, ...], cotangents: Slot) -> Slot:
        """Queues its reverse derivative."""
        operation = self.launch.bound.operation("vjp", wrt, tuple(cotangents))
        return self.launch.gradients(operation, operands, list(cotangents.values()), wrt)


class KerngradShortcut(Level):
    """The node of a shortcut, which has no forward mode."""

    @staticmethod
    def forward(
        ctx: Any, function: Function, taken: tuple[Shortcut, list[Any]], *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        """Launches the call, given its shortcut and its numbers."""
        ctx.function = function  # The graph may outlive the caller's reference.
        shortcut, numbers = ctx.taken = taken
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        return shortcut.outputs(tensors, numbers)

    @staticmethod
    @untraced
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        """Takes the shortcut again, unless the gradient will be differentiated or transformed."""
        shortcut, numbers = ctx.taken
        tensors, given = ctx.saved_tensors, present(range(len(cotangents)), cotangents)
        # Hooks, or a write to `data`, may have replaced the saved tensors.
        if given and is_final(list(given.values())) and shortcut.guards.check(*tensors):
            needs = zip(shortcut.positions, ctx.needs_input_grad[2:], strict=True)
            wrt = tuple([index for index, need in needs if need])
            gradients = shortcut.gradients(shortcut.operands(tensors, numbers), wrt, given)
            return None, None, *map(gradients.get, shortcut.positions)
        call = shortcut.call._replace(tensors=list(tensors), numbers=numbers)
        return None, None, *pull_back(ctx, call, given)


def by_shortcut(function: Function, args: Sequence[Any]) -> tuple[Tensor, ...] | None:
    """Gives the outputs, or `None` if the call must take the long way."""
    if not is_unwatched(args):
        return None
    tensors, numbers = [], []
    kinds: list[Any] = [torch.is_grad_enabled()]
    for index, value in enumerate(args):
        if isinstance(value, Tensor):
            tensors.append(value)
            kinds += value.shape, value.requires_grad, value.get_device()
        elif isinstance(value, (float, int)):
            numbers.append(value)
            constant = function._describe(index, value)
            kinds.append(None if constant is VALUE else repr(constant))
        else:
            return None
    shortcut: Shortcut | None = function._shortcuts.get(key := tuple(kinds))
    if shortcut is None or not shortcut.guards.check(*tensors):
        # The guards pass no tensor twice.
        if len(set(map(id, tensors))) < len(tensors) or not is_plain(tensors):
            return None
        shortcut = function._shortcuts[key] = Shortcut(pack(function, args))
    if not shortcut.is_recorded:
        return shortcut.outputs(tensors, numbers)
    if shortcut.is_taped:
        return None
    return KerngradShortcut.apply(function, (shortcut, numbers), *tensors)  # type: ignore[attr-defined, no-any-return]
