"""Functions on JAX's arrays.

Nothing here needs importing: a `kerngrad.Function` that is given a JAX array runs as a primitive,
which JAX can compile, differentiate and batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax

from .._function import Function
from . import _derivatives  # noqa: F401 (It registers the primitive's rules.)
from ._arguments import as_operands, as_seeds, plain_constants
from ._primitive import run

__all__: list[str] = []


def _call(function: Function, args: Sequence[Any]) -> tuple[jax.Array, ...]:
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


def _apply(
    function: Function,
    kind: str,
    wrt: Sequence[int],
    of: Sequence[int],
    args: Sequence[Any],
    seeds: Sequence[Any],
) -> tuple[jax.Array, ...]:
    primal, operands = as_operands(function, args, wrt)
    call = replace(primal, kind=kind, wrt=tuple(wrt), of=tuple(of))
    results = run(call, [*operands, *as_seeds(call, seeds)])
    pairs = zip(results, call.subjects.values(), strict=True)
    return tuple(result.astype(spec.dtype) for result, spec in pairs)
