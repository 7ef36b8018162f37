"""Each workload's gradients in PyTorch: of the kernel, and of its mathematics when compiled."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import formulas
import torch
from timing import Job
from torch.nn import functional
from workloads import Problem, formula_indices

_STEPS_AT_A_TIME = 5
"""`torch.compile` unrolls `duffing`'s loop, and takes minutes over ten steps of it."""

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]
Gradients = Callable[[Sequence[Any], Sequence[Any], Any], Sequence[Any]]
"""From `wrt`, the indices and the seed."""


def _spmv(value: Any, x: Any, row: Any, column: Any) -> Any:
    return torch.zeros_like(x).index_add(0, row, value * x.index_select(0, column))


_FORMULAS: dict[str, Callable[..., Any]] = {
    "black_scholes": partial(formulas.call_price, torch, torch.special.ndtr),
    "wave": lambda u, prev, c: functional.pad(formulas.wave_interior(u, prev, c), (2, 2, 2, 2)),
    "matmul": torch.matmul,
    "layernorm": lambda x, gain, bias: functional.layer_norm(x, gain.shape, gain, bias),
    "composite": partial(formulas.composite, torch),
    "spmv": _spmv,
}


def _one_graph(formula: Callable[..., Any], compiler: Compiler, **constants: Any) -> Gradients:
    """Both passes in one graph, so that the compiler can drop what the gradients do not need."""

    def gradients(wrt: Sequence[Any], indices: Sequence[Any], seed: Any) -> Any:
        return torch.func.vjp(lambda *wrt: formula(*wrt, *indices, **constants), *wrt)[1](seed)

    return compiler(gradients)


def _nbody(compiler: Compiler, softening: float) -> Gradients:
    block = _one_graph(partial(formulas.attraction, torch), compiler, softening=softening)

    def gradients(wrt: Sequence[Any], indices: Sequence[Any], seed: Any) -> Sequence[Any]:
        (body,) = wrt
        split = [it.split(formulas.BODIES_AT_A_TIME) for it in (body.clone(), seed)]
        parts = [block((some, body), (), part) for some, part in zip(*split, strict=True)]
        of_some, of_all = zip(*parts, strict=True)
        return [torch.cat(of_some) + torch.stack(of_all).sum(0)]

    return gradients


def _duffing(compiler: Compiler, dt: float, steps: int) -> Gradients:
    @compiler
    def advance(x: Any, v: Any, stiffness: Any) -> tuple[Any, Any]:
        for _ in range(_STEPS_AT_A_TIME):
            x, v = formulas.duffing_step(x, v, stiffness, dt)
        return x, v

    def gradients(wrt: Sequence[Any], indices: Sequence[Any], seed: Any) -> Sequence[Any]:
        x, v, stiffness = leaves = [it.detach().requires_grad_() for it in wrt]
        for _ in range(steps // _STEPS_AT_A_TIME):
            x, v = advance(x, v, stiffness)
        return torch.autograd.grad(x, leaves, seed)

    return gradients


_IN_PARTS: dict[str, Callable[..., Gradients]] = {"nbody": _nbody, "duffing": _duffing}


def kernel_job(name: str, problem: Problem, seed: Any, device: str) -> Job:
    """The gradients from kerngrad, whose forward pass keeps nothing but the inputs."""
    wrt = [it.requires_grad_() for it in _tensors(list(problem.wrt.values()), device)]
    *indices, seed = _tensors([*problem.indices.values(), seed], device)
    output = problem.function(name)(*wrt, *indices)
    return job(lambda: torch.autograd.grad(output, wrt, seed, retain_graph=True), device)


def formula_job(name: str, problem: Problem, seed: Any, device: str, backend: str) -> Job:
    """The gradients from PyTorch itself."""
    torch.compiler.reset()
    compiler = partial(torch.compile, backend=backend, fullgraph=True, dynamic=False)
    build = _IN_PARTS.get(name) or partial(_one_graph, _FORMULAS[name])
    gradients = build(compiler, **problem.constants)
    wrt = _tensors(list(problem.wrt.values()), device)
    *indices, seed = _tensors([*formula_indices(problem), seed], device)
    return job(lambda: gradients(wrt, indices, seed), device)


def _tensors(arrays: Sequence[Any], device: str) -> list[torch.Tensor]:
    return [torch.from_numpy(array).to(device) for array in arrays]


def job(start: Callable[[], Any], device: str) -> Job:
    """Work on the device's current stream."""

    def wait(_: Any) -> None:
        if device == "cuda":
            torch.cuda.synchronize()

    return Job(start, wait, lambda tensors: [it.cpu().numpy() for it in tensors])
