"""The operator's node in autograd, for both modes and at every level of `torch.func`.

`torch.library.register_autograd` has no forward mode, and drops tangents in silence. So this
does what PyTorch's own operators do: it records a node for one level, and dispatches again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import wraps
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._compile import _disable_dynamo
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from .._forms import Form, gives_cotangents
from .._function import by_id
from .call import LIBRARY, RUN, Call
from .direct import is_final, is_plain, wants_graph
from .launch import launch
from .tape import launch_with_tape, may_run_twice

T = TypeVar("T")

Slot = dict[int, Tensor]
"""Tensors by the index of their input or output. Those left out are zero."""


class Level(_SingleLevelFunction):
    """A node of one level. Users see the names of its subclasses, as that of a `grad_fn`."""

    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)


def untraced(backward: Callable[..., T]) -> Callable[..., T]:
    """Makes compiled autograd run a backward pass as it is, between two graphs."""
    hidden = _disable_dynamo(backward)

    @wraps(backward)
    def choose(*args: Any) -> T:
        return (hidden if torch.compiler.is_compiling() else backward)(*args)

    return choose


class KerngradCall(Level):
    """Saves only the operands: a derivative kernel computes again what it needs."""

    @staticmethod
    def forward(
        ctx: Any, below: Callable[[Call], list[Tensor]], call: Call, *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        """Hands the call to what is `below` this level."""
        results = below(call)
        ctx.call = call.on([])
        ctx.function = by_id(call.function)  # The graph may outlive the caller's reference.
        ctx.results = call.wrt if gives_cotangents(call.kind) else call.of
        if call.kind == "primal":
            ctx.results = [i if y.is_floating_point() else None for i, y in enumerate(results)]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        return tuple(results)

    @staticmethod
    @untraced
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        """Gives the cotangents of the inputs and of the seeds."""
        call, given = ctx.call.on(ctx.saved_tensors), present(ctx.results, cotangents)
        return None, None, *pull_back(ctx, call, given)

    @staticmethod
    def jvp(ctx: Any, _: None, __: None, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        """Gives the tangents of the results."""
        wanted = [index for index in ctx.results if index is not None]
        total: Slot = {}
        # Outer levels of forward mode must see this work, and this level must not.
        with forward_ad._set_fwd_grad_enabled(True):
            call = ctx.call.on([torch._unpack_dual(t, 0)[0] for t in ctx.saved_tensors])
            form = call.form
            for slot, given in by_slot(call, tangents):
                tangent = present(list(given), list(given.values()))
                term = form.along(tangent) if slot is None else form.replaced(slot, tangent)
                for index, part in gradient(call, term, wanted).items():
                    total[index] = total[index] + part if index in total else part
        return tuple(map(total.get, ctx.results))


class KerngradTapedCall(KerngradCall):
    """Keeps a tape too where one serves, for a plain backward pass."""

    @staticmethod
    def forward(ctx: Any, _: Any, call: Call, *tensors: Tensor) -> tuple[Tensor, ...]:
        """Launches the call."""
        results, ctx.tape = launch_with_tape(call)
        return KerngradCall.forward(ctx, lambda _: results, call, *tensors)

    @staticmethod
    @untraced
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        """Reads the tape, unless the gradient will itself be differentiated or transformed."""
        tape = ctx.tape
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            ctx.tape = None
        call, given = ctx.call.on(ctx.saved_tensors), present(ctx.results, cotangents)
        if tape and is_final(list(given.values())) and tape.belongs_to(call):
            return None, None, *map(tape.reverse(given).get, call.positions)
        return None, None, *pull_back(ctx, call, given)


def pull_back(ctx: Any, call: Call, cotangents: Slot) -> list[Tensor | None]:
    """Gives the cotangent of each of the call's tensors, by calls that autograd can follow."""
    form = call.form
    gradients: list[Tensor | None] = []
    for slot, needs in by_slot(call, needed(ctx, call)):
        opened = form.filled(cotangents) if slot is None else form.transposed(slot, cotangents)
        parts = gradient(call, opened, (index for index, need in needs.items() if need))
        gradients += map(parts.get, needs)
    return gradients


def gradient(call: Call, form: Form[Tensor], wanted: Iterable[int]) -> Slot:
    """Runs the operation that `form` stands for, at the inputs of `call`."""
    inputs = dict(zip(call.positions, call.tensors, strict=False))

    def derive(kind: str, wrt: Sequence[int], of: Sequence[int], seeds: list[Tensor]) -> Any:
        tensors = [*inputs.values(), *seeds]
        return run(call._replace(kind=kind, wrt=list(wrt), of=list(of), tensors=tensors))

    name = by_id(call.function).name
    return form.gradient(wanted, name, lambda index: torch.zeros_like(inputs[index]), derive)


def present(indices: Sequence[int], tensors: Sequence[Tensor | None]) -> Slot:
    """Makes a slot of those `tensors` that autograd has not left out as zero."""
    return {i: tensor for i, tensor in zip(indices, tensors, strict=True) if tensor is not None}


def by_slot(call: Call, items: Sequence[T]) -> Iterator[tuple[int | None, dict[int, T]]]:
    """Deals an item for each of the call's tensors to the inputs (`None`) and to each slot."""
    rest = iter(items)
    yield None, {index: next(rest) for index in call.positions}
    for number, slot in enumerate(call.form.slots):
        yield number, {index: next(rest) for index in slot}


def needed(ctx: Any, call: Call) -> Sequence[bool]:
    """Tells which tensors this backward pass wants the cotangents of.

    `torch.autograd.functional` differentiates a derivative by its seeds alone. That must not
    cost, or be refused for, the next order by the inputs.
    """
    needs: Sequence[bool] = ctx.needs_input_grad[2:]
    if call.kind == "primal":
        return needs
    edges = zip(needs, ctx.next_functions, strict=True)
    return [need and is_reached(node) for need, (node, _) in edges]


def is_reached(node: Any) -> bool:
    """Tells whether the running backward pass uses what flows into `node`."""
    try:
        return bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:  # PyTorch does not answer for a leaf that `autograd.grad` was asked for.
        return True


def run(call: Call) -> Sequence[Tensor]:
    """Does what the operator does, by the shortest way."""
    if not is_plain(call.tensors):
        return RUN(*call)  # type: ignore[no-any-return]
    node: Any = KerngradCall
    # Only calls from Python can trust this level: a compiled graph enters one without setting it.
    if call.kind == "primal" and forward_ad._current_level < 0:
        if not wants_graph(call.tensors):
            return launch(call)
        node = KerngradCall if may_run_twice() else KerngradTapedCall
    return node.apply(launch, call, *call.tensors)  # type: ignore[no-any-return]


def record(keys: torch.DispatchKeySet, *arguments: Any) -> Sequence[Tensor]:
    """Serves the dispatcher's autograd keys. PyTorch drops the node if neither mode needs it."""
    backward_mode, forward_mode = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

    def below(call: Call) -> Any:
        # A node's `forward` runs with both modes off, but outer levels of `torch.func` need them.
        with (
            torch.set_grad_enabled(backward_mode),
            forward_ad._set_fwd_grad_enabled(forward_mode),
            torch._C._AutoDispatchBelowAutograd(),
        ):
            return RUN.redispatch(keys & torch._C._after_autograd_keyset, *call)

    call = Call(*arguments)
    is_transformed = torch._C._are_functorch_transforms_active()
    with enable_single_level_autograd_function() if is_transformed else nullcontext():
        results: Sequence[Tensor] = KerngradCall.apply(below, call, *call.tensors)  # type: ignore[attr-defined]
    return results


LIBRARY.impl("run", record, "Autograd", with_keyset=True)  # type: ignore[no-untyped-call]
