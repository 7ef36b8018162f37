"""Times cached calls of a tiny kernel from PyTorch and JAX, beside a bare launch of it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import in_torch
import jax
import numpy as np
import torch
from overhead import BARE, ITEMS, bare_launch, scale
from timing import Job

from kerngrad._torch.launch import queue_finder


def measure(device: str, repeats: int, calls: int) -> dict[str, float]:
    """Gives the median seconds of each kind of call."""
    host = np.ones(ITEMS, np.float32)
    tensor, output = (torch.from_numpy(host).to(device, copy=True) for _ in range(2))
    leaf = tensor.clone().requires_grad_()
    array, factor = jax.device_put((host, np.float32(2)), jax.devices(device)[0])

    def in_jax(function: Callable[..., Any]) -> Job:
        return Job(partial(function, array, factor), jax.block_until_ready, jax.device_get)

    queue = queue_finder(scale, tensor.device)()
    bare = bare_launch(queue, tensor.data_ptr(), output.data_ptr())
    jobs = {
        BARE: in_torch.job(bare, device),
        "PyTorch": in_torch.job(partial(scale, tensor, 2.0), device),
        "PyTorch, recorded by autograd": in_torch.job(partial(scale, leaf, 2.0), device),
        "JAX, under `jit`": in_jax(jax.jit(scale)),
        "JAX, without `jit`": in_jax(scale),
        "JAX's own product, under `jit`": in_jax(jax.jit(lambda x, a: a * x)),
    }
    return {label: job.median_seconds(repeats, calls) for label, job in jobs.items()}
