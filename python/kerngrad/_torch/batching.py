"""Batched calls, as one launch for each member of the batch."""

from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import is_legacy_batchedtensor

from .._errors import refusal
from .call import LIBRARY, RUN, Call
from .results import empty_results


def run_each(call: Call, dims: list[int | None], size: int) -> list[Tensor]:
    """Runs `call` on each slice along `dims`, and stacks the results."""
    pairs = list(zip(call.tensors, dims, strict=True))
    if size == 0:
        member = [t if d is None else t.new_empty(t.movedim(d, 0).shape[1:]) for t, d in pairs]
        return [t.new_empty((0, *t.shape)) for t in empty_results(call.on(member))]
    # One `unbind` has one gradient, where each `select` would have one of the whole batch's size.
    columns = [[t] * size if d is None else t.movedim(d, 0).contiguous().unbind() for t, d in pairs]
    results = [RUN(*call.on(member)) for member in zip(*columns, strict=True)]
    return [torch.stack(members) for members in zip(*results, strict=True)]


def vmap(info: Any, in_dims: tuple[Any, ...], *arguments: Any) -> tuple[list[Tensor], list[int]]:
    """Serves `torch.func.vmap`."""
    results = run_each(Call(*arguments), Call(*in_dims).tensors, info.batch_size)  # type: ignore[arg-type]
    return results, [0] * len(results)


def legacy_vmap(*arguments: Any) -> list[Tensor]:
    """Serves `is_grads_batched` and `vectorize=True`, which use an older `vmap`."""
    call, level = Call(*arguments), 1
    dims = [0 if is_legacy_batchedtensor(tensor) else None for tensor in call.tensors]
    pairs = zip(call.tensors, dims, strict=True)
    tensors = [t if d is None else torch._remove_batch_dim(t, level, 1, 0) for t, d in pairs]
    if any(map(is_legacy_batchedtensor, tensors)):
        raise refusal("batched gradients of a kernel cannot be nested", "use `torch.func.vmap`")
    results = run_each(call.on(tensors), dims, len(tensors[dims.index(0)]))
    return [torch._add_batch_dim(result, 0, level) for result in results]


torch.library.register_vmap(RUN, vmap, lib=LIBRARY)
LIBRARY.impl("run", legacy_vmap, "Batched")  # type: ignore[no-untyped-call]
