"""Times cached calls of a tiny kernel from each framework, beside a bare launch of it."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import in_torch
import jax
import numpy as np
import torch
from overhead import BARE, ITEMS, bare_launch, scale
from timing import Job

from kerngrad._torch.launch import queue_finder

LINKS = 20
CHAINED = f"JAX, each of {LINKS} in one `jit`"


def measure(device: str, repeats: int, calls: int) -> dict[str, float]:
    """Gives the median seconds of each kind of call."""
    host = np.ones(ITEMS, np.float32)
    tensor, output = (torch.from_numpy(host).to(device, copy=True) for _ in range(2))
    leaf = tensor.clone().requires_grad_()
    array, factor = jax.device_put((host, np.float32(2)), jax.devices(device)[0])

    def in_jax(function: Callable[..., Any]) -> Job:
        return Job(partial(function, array, factor), jax.block_until_ready, jax.device_get)

    def backward(result: torch.Tensor) -> Job:
        grad = partial(torch.autograd.grad, result, leaf, tensor, retain_graph=True)
        return in_torch.job(grad, device)

    def chain(x: Any, a: Any) -> Any:
        for _ in range(LINKS):
            x = scale(x, a)
        return x

    queue = queue_finder(scale, tensor.device)()
    bare = bare_launch(queue, tensor.data_ptr(), output.data_ptr())
    jobs = {
        BARE: in_torch.job(bare, device),
        "PyTorch": in_torch.job(partial(scale, tensor, 2.0), device),
        "PyTorch, recorded by autograd": in_torch.job(partial(scale, leaf, 2.0), device),
        "PyTorch, a backward pass": backward(scale(leaf, 2.0)),
        "PyTorch's own product, a backward pass": backward(2.0 * leaf),
        CHAINED: in_jax(jax.jit(chain)),
        "JAX, under `jit`": in_jax(jax.jit(scale)),
        "JAX, without `jit`": in_jax(scale),
        "JAX's own product, under `jit`": in_jax(jax.jit(lambda x, a: a * x)),
    }
    if device == "cuda" and find_spec("cupy"):
        view = import_module("cupy").from_dlpack(tensor)
        jobs["CuPy"] = in_torch.job(partial(scale, view, 2.0), device)
    times = {label: job.median_seconds(repeats, calls) for label, job in jobs.items()}
    times[CHAINED] /= LINKS
    return times
