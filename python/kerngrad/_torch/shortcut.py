"""Eager calls whose arguments are like those of an earlier one, and need no second look.

Describing and checking the arguments takes Python several times as long as a launch. PyTorch's
compiler has guards that compare all of a tensor's type, layout and dispatch keys in one call.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo.guards import TensorGuards
from torch.autograd import forward_ad
from torch.overrides import has_torch_function

from .._function import Function
from .autograd import Node
from .call import TENSOR, Call, pack
from .direct import is_plain
from .launch import Launch, profiled, queue_finder
from .results import allocator
from .tape import taped_by

MOST_SHORTCUTS = 8
"""For each function. They are tried in turn."""


class Shortcut:
    """What calls have in common that differ only in addresses and in numbers passed by value."""

    def __init__(self, function: Function, args: Sequence[Any], call: Call) -> None:
        launch = Launch(call)
        bound = launch.bound
        self.call, self.types = call.on([]), types_of(args)
        self.tensors = call.positions
        self.numbers = [index for index, entry in enumerate(call.layout) if entry != TENSOR]
        self.constants = [index for index in self.numbers if bound.inputs[index] is None]
        self.operands = [(i, i in self.tensors) for i, spec in enumerate(bound.inputs) if spec]
        self.spelling = self.spell_constants(args)
        sizes: list[Any] = [list(tensor.shape) for tensor in call.tensors]
        strides: list[Any] = [list(tensor.stride()) for tensor in call.tensors]
        self.guards = TensorGuards(
            *call.tensors, dynamic_dims_sizes=sizes, dynamic_dims_strides=strides
        )
        self.is_recorded = torch.is_grad_enabled() and any(t.requires_grad for t in call.tensors)
        self.is_taped = self.is_recorded and bool(taped_by(bound, call))
        self.label, self.primal = launch.label, bound.operation("primal")
        self.find_queue = queue_finder(function, launch.device)
        self.allocators = [allocator(spec, launch.device) for spec in bound.outputs]
        self.results = [i if i in bound.float_outputs else None for i in range(len(bound.outputs))]

    def spell_constants(self, args: Sequence[Any]) -> list[str]:
        """Tells apart those that Python takes as equal, such as `0.0` and `-0.0`."""
        return [repr(args[index]) for index in self.constants]

    def launch(self, args: Sequence[Any]) -> tuple[Tensor, ...]:
        """Queues the function."""
        operands = [args[i].data_ptr() if is_tensor else args[i] for i, is_tensor in self.operands]
        outputs = [allocate() for allocate in self.allocators]
        with profiled(self.label):
            self.primal.run_at(self.find_queue(), operands, [it.data_ptr() for it in outputs])
        return tuple(outputs)


class ShortNode(Node):
    """Puts off until a backward pass whatever can wait."""

    @staticmethod
    def forward(ctx: Any, callee: Any, args: Sequence[Any], *tensors: Tensor) -> tuple[Tensor, ...]:
        """Launches the call. `callee` is the function, which must stay alive, and its shortcut."""
        shortcut: Shortcut = callee[1]
        ctx.put_off = callee, [args[index] for index in shortcut.numbers]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        return shortcut.launch(args)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        """Gives the cotangents of the inputs."""
        (_, shortcut), numbers = ctx.put_off
        ctx.call, ctx.results = shortcut.call._replace(numbers=numbers), shortcut.results
        return Node.backward(ctx, *cotangents)


def by_shortcut(function: Function, args: Sequence[Any]) -> tuple[Tensor, ...] | None:
    """Gives the outputs, or `None` if the call must take the long way."""
    # The guards do not see these.
    if (
        torch.compiler.is_compiling()
        or forward_ad._current_level >= 0
        or torch._C._len_torch_dispatch_stack()
        or has_torch_function(args)
    ):
        return None
    types = types_of(args)
    for it in function._shortcuts:
        if it.types == types and (not it.constants or it.spell_constants(args) == it.spelling):
            tensors = [args[index] for index in it.tensors]
            if it.guards.check(*tensors):
                break
    else:
        call = pack(function, args)
        if not (
            all(isinstance(arg, Tensor | int | float) for arg in args) and is_plain(call.tensors)
        ):
            return None
        it, tensors = Shortcut(function, args, call), call.tensors
        function._shortcuts = [it, *function._shortcuts][:MOST_SHORTCUTS]
    if not it.is_recorded:
        return it.launch(args)  # type: ignore[no-any-return]
    return None if it.is_taped else ShortNode.apply((function, it), args, *tensors)  # type: ignore[attr-defined]


def types_of(args: Sequence[Any]) -> tuple[Any, ...]:
    """Gives what two calls must share before the guards compare their tensors."""
    return torch.is_grad_enabled(), *map(type, args)
