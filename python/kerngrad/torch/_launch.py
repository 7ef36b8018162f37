"""Runs a call on the tensors' own memory, and on PyTorch's current stream."""

from functools import cache, partial

import torch
from torch import Tensor

from .. import _native
from .._errors import ArgumentError
from .._function import Function, by_id
from .._spec import Spec
from ._call import LIBRARY, Call
from ._results import describe, empty, name_of, result_specs


def launch(call: Call) -> list[Tensor]:
    """Queues the call."""
    function, inputs, device = by_id(call.function), call.inputs(), call.tensors[0].device
    described = describe(function, inputs)
    bound = function._bind(described)
    operation = bound.operation(call.kind, tuple(call.wrt), tuple(call.of))

    operands = [
        value.data_ptr() if isinstance(value, Tensor) else value
        for value, spec in zip(inputs, bound.inputs, strict=True)
        if spec is not None
    ]
    results = [empty(spec, device) for spec in operation.results]
    queue, addresses = queue_of(function, device), [result.data_ptr() for result in results]
    if call.kind == "primal":
        operation.run_at(queue, operands, addresses)
        return results

    seeds = [
        as_seed(seed, operation.operands[at], operation.names[at], device, bound.alignment)
        for at, seed in enumerate(call.seeds, len(operands))
    ]
    operation.run_at(queue, operands + [seed.data_ptr() for seed in seeds], addresses)
    specs = result_specs(call, described, bound.outputs)
    return [r.half() if s.dtype == "float16" else r for r, s in zip(results, specs, strict=True)]


def as_seed(seed: Tensor, spec: Spec, name: str, device: torch.device, alignment: int) -> Tensor:
    """Lays a seed out for the kernel: autograd hands over any layout, and half floats."""
    if seed.layout != torch.strided:
        seed = seed.to_dense()
    if seed.dtype == torch.float16 and spec.dtype == "float32":
        seed = seed.float()
    if (seed.shape, name_of(seed.dtype), seed.device) != (spec.shape, spec.dtype, device):
        raise ArgumentError(
            f"{name} is {name_of(seed.dtype)} of shape {tuple(seed.shape)} on {seed.device}\n"
            f"  = help: pass {spec.dtype} of shape {spec.shape} on {device}"
        )
    if seed.is_contiguous() and seed.data_ptr() % alignment == 0:
        return seed
    return seed.clone(memory_format=torch.contiguous_format)


def queue_of(function: Function, device: torch.device) -> _native.Queue:
    """Gives the queue that PyTorch's own work on `device` is ordered with."""
    kind = device.type
    if kind == "cpu":
        return function._host_queue()
    if kind == "cuda":
        return cuda_queue(device.index, torch._C._cuda_getCurrentRawStream(device.index))
    raise ArgumentError(
        f"the arguments of `{function.name}` are on {device}, where kerngrad cannot run\n"
        "  = help: move them to the CPU or to a CUDA device"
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
