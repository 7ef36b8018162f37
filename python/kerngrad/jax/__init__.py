"""Functions on JAX's arrays.

Nothing here needs importing: a `kerngrad.Function` that is given a JAX array runs as a primitive,
which JAX can compile, differentiate and batch.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax

from .._function import Function
from . import _derivatives  # noqa: F401 (It registers the primitive's rules.)
from ._arguments import as_operands, as_seeds
from ._primitive import run

__all__: list[str] = []


def _call(function: Function, args: Sequence[Any]) -> tuple[jax.Array, ...]:
    return tuple(run(*as_operands(function, args)))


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
