"""Tells when a call may skip the dispatcher, which costs more than a small launch does."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch.autograd import forward_ad
from torch.overrides import has_torch_function

PLAIN_KEYS = (
    DispatchKey.CPU,
    DispatchKey.CUDA,
    DispatchKey.AutogradCPU,
    DispatchKey.AutogradCUDA,
    DispatchKey.AutocastCPU,
    DispatchKey.AutocastCUDA,
    DispatchKey.ADInplaceOrView,
    DispatchKey.BackendSelect,
)
"""The keys of autograd and of the launch, and those that the operator falls through."""

OTHER_KEYS = ~reduce(DispatchKeySet.__or__, map(DispatchKeySet, PLAIN_KEYS)).raw_repr()


def is_plain(tensors: Sequence[Tensor]) -> bool:
    """Tells whether no compiler, transform, mode or subclass would see the call."""
    if torch.compiler.is_compiling():
        return False
    keys = torch._C._dispatch_tls_local_include_set().raw_repr()
    for tensor in tensors:
        keys |= torch._C._dispatch_keys(tensor).raw_repr()
    return not (keys & OTHER_KEYS or has_torch_function(tensors))


def wants_graph(tensors: Sequence[Tensor]) -> bool:
    """Tells whether autograd would record a call for a backward pass."""
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def is_final(cotangents: Sequence[Tensor]) -> bool:
    """Tells whether nothing would see this backward pass, or differentiate it."""
    return not torch.is_grad_enabled() and forward_ad._current_level < 0 and is_plain(cotangents)


def is_unwatched(args: Sequence[Any]) -> bool:
    """Rules out forward mode, and that part of what `is_plain` does which guards would miss."""
    return not (
        torch.compiler.is_compiling()
        or forward_ad._current_level >= 0
        or torch._C._len_torch_dispatch_stack()
        or has_torch_function(args)
    )
