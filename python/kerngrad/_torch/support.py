"""The parts of PyTorch that a release may lack. Without any of them, no tensor is taken."""

import torch

from .._frameworks import require

NEEDED = (
    "torch.Tag.cudagraph_unsafe",
    "torch.Tag.needs_exact_strides",
    "torch._C.DispatchKeySet.raw_repr",
    "torch._C._AutoDispatchBelowAutograd",
    "torch._C._after_autograd_keyset",
    "torch._C._are_functorch_transforms_active",
    "torch._C._autograd._get_current_graph_task_keep_graph",
    "torch._C._autograd._top_saved_tensors_default_hooks",
    "torch._C._current_graph_task_id",
    "torch._C._dispatch_keys",
    "torch._C._dispatch_tls_local_include_set",
    "torch._C._dynamo.guards.TensorGuards",
    "torch._C._functorch.is_legacy_batchedtensor",
    "torch._C._is_fwd_grad_enabled",
    "torch._C._len_torch_dispatch_stack",
    "torch._C._profiler._RecordFunctionFast",
    "torch._C._will_engine_execute_node",
    "torch._add_batch_dim",
    "torch._compile._disable_dynamo",
    "torch._functorch.utils.enable_single_level_autograd_function",
    "torch._remove_batch_dim",
    "torch._unpack_dual",
    "torch.autograd.Function._compiled_autograd_key",
    "torch.autograd.forward_ad._current_level",
    "torch.autograd.forward_ad._set_fwd_grad_enabled",
    "torch.autograd.function._SingleLevelFunction",
)
NEEDED_FOR_CUDA = ("torch._C._cuda_getCurrentRawStream",)

require("torch", NEEDED + NEEDED_FOR_CUDA * bool(torch.version.cuda), "2.11 and 2.16")
