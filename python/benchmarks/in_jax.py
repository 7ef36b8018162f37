"""Each workload's gradients under `jax.jit`: of the kernel, and of its mathematics."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import formulas
import jax
import jax.numpy as jnp
from timing import Job
from workloads import Problem, formula_indices


def _cdf(x: Any) -> Any:
    return 0.5 * jax.lax.erfc(-(0.5**0.5) * x)


def _nbody(body: Any, softening: float) -> Any:
    blocks = body.reshape(-1, min(len(body), formulas.BODIES_AT_A_TIME), 4)
    block = jax.checkpoint(lambda some: formulas.attraction(jnp, some, body, softening))
    return jax.lax.map(block, blocks).reshape(-1, 3)


def _layernorm(x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(1, keepdims=True) + 1e-5) * gain + bias


def _duffing(x0: Any, v0: Any, stiffness: Any, dt: float, steps: int) -> Any:
    def step(_: int, state: tuple[Any, Any]) -> tuple[Any, Any]:
        return formulas.duffing_step(*state, stiffness, dt)

    return jax.lax.fori_loop(0, steps, step, (x0, v0))[0]


def _spmv(value: Any, x: Any, row: Any, column: Any) -> Any:
    return jax.ops.segment_sum(value * x[column], row, len(x), indices_are_sorted=True)


_FORMULAS: dict[str, Callable[..., Any]] = {
    "black_scholes": partial(formulas.call_price, jnp, _cdf),
    "wave": lambda u, prev, c: jnp.pad(formulas.wave_interior(u, prev, c), 2),
    "nbody": _nbody,
    # A GPU would otherwise round the factors to 10 bits.
    "matmul": partial(jnp.matmul, precision="highest"),
    "layernorm": _layernorm,
    "duffing": _duffing,
    "composite": partial(formulas.composite, jnp),
    "spmv": _spmv,
}


def kernel_job(name: str, problem: Problem, seed: Any, device: str) -> Job:
    """The gradients from kerngrad."""
    return _job(problem.function(name), problem, list(problem.indices.values()), seed, device)


def formula_job(name: str, problem: Problem, seed: Any, device: str) -> Job:
    """The gradients from JAX itself."""
    formula = partial(_FORMULAS[name], **problem.constants)
    return _job(formula, problem, formula_indices(problem), seed, device)


def _job(
    function: Callable[..., Any], problem: Problem, indices: Sequence[Any], seed: Any, device: str
) -> Job:
    @jax.jit
    def gradients(wrt: Sequence[Any], indices: Sequence[Any], seed: Any) -> Any:
        return jax.vjp(lambda *wrt: function(*wrt, *indices), *wrt)[1](seed)

    data = jax.device_put((list(problem.wrt.values()), indices, seed), jax.devices(device)[0])
    return Job(lambda: gradients(*data), jax.block_until_ready, jax.device_get)
