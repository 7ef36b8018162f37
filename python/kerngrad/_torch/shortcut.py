"""Eager calls whose arguments are like those of an earlier one, and their backward passes.

Describing and checking the arguments takes Python several times as long as a launch. PyTorch's
compiler has guards that compare all of a tensor's type, layout and dispatch keys in one call.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo.guards import TensorGuards
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.overrides import has_torch_function

from .._function import Function
from .autograd import Slot, present, pull_back
from .call import TENSOR, Call, pack
from .direct import is_plain
from .launch import Launch
from .tape import taped_by

MOST_SHORTCUTS = 8
"""For each function. They are tried in turn."""


class Shortcut:
    """What calls have in common that differ only in addresses and in numbers passed by value."""

    def __init__(self, args: Sequence[Any], call: Call) -> None:
        self.launch, self.call, self.types = Launch(call), call.on([]), types_of(args)
        bound = self.launch.bound
        self.tensors_at = call.positions
        self.numbers_at = [index for index, entry in enumerate(call.layout) if entry != TENSOR]
        self.constants_at = [index for index in self.numbers_at if bound.inputs[index] is None]
        self.spelling = self.spell_constants(args)
        sizes: list[Any] = [list(tensor.shape) for tensor in call.tensors]
        strides: list[Any] = [list(tensor.stride()) for tensor in call.tensors]
        self.guards = TensorGuards(
            *call.tensors, dynamic_dims_sizes=sizes, dynamic_dims_strides=strides
        )
        places = enumerate(self.tensors_at + self.numbers_at)
        self.order = [at for at, i in sorted(places, key=lambda it: it[1]) if bound.inputs[i]]
        """Where each operand is, among the tensors and then the numbers."""
        self.primal = bound.operation("primal")
        self.results = [i if i in bound.float_outputs else None for i in range(len(bound.outputs))]
        self.is_recorded = torch.is_grad_enabled() and any(t.requires_grad for t in call.tensors)
        self.is_taped = self.is_recorded and bool(taped_by(bound, call))

    def spell_constants(self, args: Sequence[Any]) -> list[str]:
        """Tells apart those that Python takes as equal, such as `0.0` and `-0.0`."""
        return [repr(args[index]) for index in self.constants_at]

    def operands(self, tensors: Sequence[Tensor], numbers: list[Any]) -> list[Any]:
        """Gives what `Launch.operands` does."""
        values = [tensor.data_ptr() for tensor in tensors] + numbers
        return [values[at] for at in self.order]

    def outputs(self, tensors: Sequence[Tensor], numbers: list[Any]) -> tuple[Tensor, ...]:
        """Queues the function."""
        return tuple(self.launch.run(self.primal, self.operands(tensors, numbers))[0])

    def gradients(self, operands: list[Any], wrt: tuple[int, ...], cotangents: Slot) -> Slot:
        """Queues its reverse derivative."""
        launch, seeds = self.launch, list(cotangents.values())
        operation = launch.bound.operation("vjp", wrt, tuple(cotangents))
        gradients = launch.derive(operation, operands, seeds, [launch.described[i] for i in wrt])
        return dict(zip(wrt, gradients, strict=True))


class ShortNode(_SingleLevelFunction):
    """The node of a shortcut, which has no forward mode."""

    @staticmethod
    def forward(ctx: Any, callee: Any, numbers: Any, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Launches the call. `callee` is the function, which must stay alive, and its shortcut."""
        shortcut: Shortcut = callee[1]
        ctx.parts = callee, numbers
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        return shortcut.outputs(tensors, numbers)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        """Takes the shortcut again, unless the gradient will be differentiated or transformed."""
        (_, it), numbers = ctx.parts
        tensors, given = ctx.saved_tensors, present(it.results, cotangents)
        is_final = not torch.is_grad_enabled() and is_unwatched(tensors)
        # Hooks, or a write to `data`, may have replaced the saved tensors.
        if given and is_final and is_plain(list(given.values())) and it.guards.check(*tensors):
            needs = zip(it.tensors_at, ctx.needs_input_grad[2:], strict=True)
            wrt = tuple([index for index, need in needs if need])
            gradients = it.gradients(it.operands(tensors, numbers), wrt, given)
            return None, None, *map(gradients.get, it.tensors_at)
        call = it.call._replace(tensors=list(tensors), numbers=numbers)
        return None, None, *pull_back(ctx, call, given)


def by_shortcut(function: Function, args: Sequence[Any]) -> tuple[Tensor, ...] | None:
    """Gives the outputs, or `None` if the call must take the long way."""
    if not is_unwatched(args):
        return None
    types = types_of(args)
    for it in function._shortcuts:
        if it.types == types and (not it.constants_at or it.spell_constants(args) == it.spelling):
            tensors = [args[index] for index in it.tensors_at]
            if it.guards.check(*tensors):
                break
    else:
        call = pack(function, args)
        if not (all(isinstance(x, Tensor | int | float) for x in args) and is_plain(call.tensors)):
            return None
        it, tensors = Shortcut(args, call), call.tensors
        function._shortcuts = [it, *function._shortcuts][:MOST_SHORTCUTS]
    numbers = [args[index] for index in it.numbers_at]
    if not it.is_recorded:
        return it.outputs(tensors, numbers)  # type: ignore[no-any-return]
    return None if it.is_taped else ShortNode.apply((function, it), numbers, *tensors)  # type: ignore[attr-defined]


def is_unwatched(args: Sequence[Any]) -> bool:
    """Rules out what would see a call, and yet escapes the guards."""
    return not (
        torch.compiler.is_compiling()
        or forward_ad._current_level >= 0
        or torch._C._len_torch_dispatch_stack()
        or has_torch_function(args)
    )


def types_of(args: Sequence[Any]) -> tuple[Any, ...]:
    """Gives what two calls must share before the guards compare their tensors."""
    return torch.is_grad_enabled(), *map(type, args)
