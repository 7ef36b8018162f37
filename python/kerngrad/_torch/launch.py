"""Runs a call on the tensors' own memory, and on PyTorch's current stream."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._bound import Indices
from .._errors import usage
from .._function import Function, by_id
from .._operation import Operation
from .._spec import Spec
from .call import LIBRARY, Call
from .results import allocators, describe, name_of, result_specs


class Launch:
    """The function for the shapes, types and device of a call's inputs."""

    __slots__ = ("bound", "described", "device", "find_queue", "label")

    def __init__(self, call: Call) -> None:
        function = by_id(call.function)
        self.described = describe(function, call.inputs())
        self.bound = function._bind(self.described)
        self.device = call.tensors[0].device
        self.find_queue = queue_finder(function, self.device)
        self.label = f"kerngrad::{self.bound.name}"

    def operands(self, call: Call) -> list[Any]:
        """Gives the addresses of the inputs, and the numbers that are passed by value."""
        return [
            value.data_ptr() if isinstance(value, Tensor) else value
            for value, spec in zip(call.inputs(), self.bound.inputs, strict=True)
            if spec is not None
        ]

    def run(self, operation: Operation, operands: list[Any]) -> tuple[list[Tensor], Any]:
        """Queues an operation, and gives its results and any tape."""
        results = [allocate() for allocate in allocators(operation.results, self.device)]
        addresses = [result.data_ptr() for result in results]
        with torch._C._profiler._RecordFunctionFast(self.label):
            return results, operation.run_at(self.find_queue(), operands, addresses)

    def outputs(self, operands: list[Any]) -> list[Tensor]:
        """Queues the function itself."""
        return self.run(self.bound.operation("primal"), operands)[0]

    def gradients(
        self, operation: Operation, inputs: list[Any], seeds: list[Tensor], wrt: Indices
    ) -> dict[int, Tensor]:
        """Queues a reverse derivative, and gives the cotangents of `wrt`."""
        results = self.derive(operation, inputs, seeds, [self.described[i] for i in wrt])
        return dict(zip(wrt, results, strict=True))

    def derive(
        self, operation: Operation, inputs: list[Any], seeds: list[Tensor], due: Sequence[Spec]
    ) -> list[Tensor]:
        """Queues a derivative, and gives results of the types that are `due`."""
        specs, names, alignment = operation.operands, operation.names, self.bound.alignment
        seeds = [
            as_seed(seed, specs[at], names[at], self.device, alignment)
            for at, seed in enumerate(seeds, len(inputs))
        ]
        results, _ = self.run(operation, inputs + [seed.data_ptr() for seed in seeds])
        return [r.half() if s.dtype == "float16" else r for r, s in zip(results, due, strict=True)]


def launch(call: Call) -> list[Tensor]:
    """Queues the call."""
    it = Launch(call)
    if call.kind == "primal":
        return it.outputs(it.operands(call))
    operation = it.bound.operation(call.kind, tuple(call.wrt), tuple(call.of))
    due = result_specs(call, it.described, it.bound.outputs)
    return it.derive(operation, it.operands(call), call.seeds, due)


def as_seed(seed: Tensor, spec: Spec, name: str, device: torch.device, alignment: int) -> Tensor:
    """Lays a seed out for the kernel: autograd hands over any layout, and half floats."""
    if seed.layout != torch.strided:
        seed = seed.to_dense()
    if seed.dtype == torch.float16 and spec.dtype == "float32":
        seed = seed.float()
    if (seed.shape, name_of(seed.dtype), seed.device) != (spec.shape, spec.dtype, device):
        raise usage(
            f"{name} is {name_of(seed.dtype)} of shape {tuple(seed.shape)} on {seed.device}",
            f"pass {spec.dtype} of shape {spec.shape} on {device}",
        )
    if seed.is_contiguous() and seed.data_ptr() % alignment == 0:
        return seed
    return seed.clone(memory_format=torch.contiguous_format)


def queue_finder(function: Function, device: torch.device) -> Callable[[], _native.Queue]:
    """Gives a way to the queue that PyTorch's own work on `device` is ordered with at the time."""
    kind, index = device.type, device.index
    if kind == "cpu":
        return _native.Queue.host
    if kind == "cuda":
        return lambda: cuda_queue(index, torch._C._cuda_getCurrentRawStream(index))
    raise usage(
        f"the arguments of `{function.name}` are on {device}, where kerngrad cannot run",
        "move them to the CPU or to a CUDA device",
    )


@cache
def cuda_queue(device: int, stream: int) -> _native.Queue:
    """Wraps a stream. Scratch comes from the caching allocator, which reuses it in its order."""
    allocate = partial(torch.cuda.caching_allocator_alloc, device=device, stream=stream)
    with torch.cuda.device(device):
        if stream == 0:
            # The null stream belongs to the current context, which a new thread lacks until its
            # first call of the runtime. This one does not wait.
            torch.cuda.current_stream().query()
        return _native.Queue.cuda(stream, allocate, torch.cuda.caching_allocator_delete)


LIBRARY.impl("run", lambda *it: launch(Call(*it)), "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
