"""Tells when a call may skip the dispatcher, which costs more than a small launch does."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet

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
    return not (keys & OTHER_KEYS or torch.overrides.has_torch_function(tensors))
