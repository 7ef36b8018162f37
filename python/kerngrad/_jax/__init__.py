"""Functions on JAX's arrays, as a primitive that JAX can compile, differentiate and batch."""

from . import support  # noqa: F401 (It refuses a release on which the rest would fail.)

# isort: split
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np

from .._function import Function
from . import derivatives  # noqa: F401 (It registers the primitive's rules.)
from .arguments import as_operands, as_seeds, plain_constants
from .primitive import run


def outputs_of(function: Function, args: Sequence[Any]) -> tuple[jax.Array, ...]:
    """Calls the function."""
    constants = plain_constants(function, args)
    if constants is None:
        return _traced(function, *args)
    return _compiled(function, constants)(*args)


def _traced(function: Function, *args: Any) -> tuple[jax.Array, ...]:
    return tuple(run(*as_operands(function, args)))


@lru_cache(maxsize=256)
def _compiled(
    function: Function, constants: tuple[int, ...]
) -> Callable[..., tuple[jax.Array, ...]]:
    """`jit` finds a program by its arguments far sooner than Python can check them."""
    return jax.jit(partial(_traced, function), static_argnums=constants, inline=True)


def copy_of(value: Any) -> Any:
    """Gives an argument as it is now. JAX's own arrays never change."""
    return jax.tree.map(lambda it: it.copy() if isinstance(it, np.ndarray) else it, value)


def derivative_of(
    function: Function,
    kind: str,
    wrt: Sequence[int],
    of: Sequence[int],
    args: Sequence[Any],
    seeds: Sequence[Any],
) -> tuple[jax.Array, ...]:
    """Runs one of the function's operations."""
    primal, operands = as_operands(function, args, wrt)
    call = replace(primal, kind=kind, wrt=tuple(wrt), of=tuple(of))
    results = run(call, [*operands, *as_seeds(call, seeds)])
    pairs = zip(results, call.subjects.values(), strict=True)
    return tuple(result.astype(spec.dtype) for result, spec in pairs)
