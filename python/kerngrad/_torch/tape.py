"""Split mode, in which the forward pass leaves a tape for the backward pass.

That spares a recording its second forward pass, and is the only reverse mode of a kernel whose
atomics decide where it writes. No graph can hold a tape, so it serves eager calls alone.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from .. import _native
from .._bound import Bound, Indices
from .._errors import RefusedError
from .call import Call
from .launch import Launch
from .results import empty

REFUSED: WeakKeyDictionary[Bound, set[Indices]] = WeakKeyDictionary()
"""The sets of inputs by which split mode has been refused."""


class Tape(NamedTuple):
    """What one launch has left. It holds the addresses of the inputs, and not the tensors."""

    launch: Launch
    operands: list[Any]
    native: _native.Tape
    wrt: Indices
    of: Indices

    def belongs_to(self, call: Call) -> bool:
        """Tells whether the inputs are where they were: a parameter's storage may be replaced."""
        return Launch(call).operands(call) == self.operands

    def reverse(self, cotangents: dict[int, Tensor]) -> dict[int, Tensor]:
        """Gives the cotangents of `wrt`."""
        launch = self.launch
        seeds = [
            cotangents[i]
            if i in cotangents
            else empty(launch.bound.outputs[i], launch.device).zero_()
            for i in self.of
        ]
        reversal = launch.bound.reversal(self.native, self.wrt, self.of)
        return launch.gradients(reversal, [], seeds, self.wrt)


def taped_by(bound: Bound, call: Call) -> Indices:
    """Gives the inputs that need gradients if a tape serves, and otherwise none."""
    pairs, of = zip(call.positions, call.tensors, strict=True), bound.float_outputs
    wrt = tuple([index for index, tensor in pairs if tensor.requires_grad])
    serves = of and bound.prefers_split(wrt, of) and wrt not in REFUSED.get(bound, ())
    return wrt if serves else ()


def launch_with_tape(call: Call) -> tuple[list[Tensor], Tape | None]:
    """Runs a primal call, with a tape if it needs one or gains by it."""
    launch = Launch(call)
    bound, of, operands = launch.bound, launch.bound.float_outputs, launch.operands(call)
    if wrt := taped_by(bound, call):
        try:
            results, native = launch.run(bound.operation("split", wrt, of), operands)
            return results, Tape(launch, operands, native, wrt, of)
        except RefusedError:  # A backward pass may never come, or may not need what is refused.
            REFUSED.setdefault(bound, set()).add(wrt)
    return launch.outputs(operands), None


def may_run_twice() -> bool:
    """Tells whether `torch.utils.checkpoint` may be at work, in either of its forms.

    It would pair the cotangents of one run with the tape of another.
    """
    hooks = torch._C._autograd._top_saved_tensors_default_hooks(True)
    return hooks is not None or torch._C._current_graph_task_id() != -1
