"""The outputs of a call, with a function that gives its gradients later."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _frameworks
from ._call import Call
from ._names import Names, floats, indices, seeds_of
from ._places import place_of

if TYPE_CHECKING:
    from ._function import Function

Pullback = Callable[[Any], tuple[Any, ...]]


def with_pullback(
    function: "Function", args: Sequence[Any], wrt: Names | None, copy: bool
) -> tuple[Sequence[Any], Pullback]:
    """Does the work of `Function.vjp`."""
    framework = _frameworks.adapter(args)
    if framework is None:
        # Without the function's `device`, to which the copies would only travel and back.
        kept = Call(function, args, place_of(args, None)).copy_of_args() if copy else args
        return _of_arrays(function, kept, wrt)
    outputs, of = function._outputs(args)
    variables = floats(args) if wrt is None else indices("input", function.inputs, wrt)
    kept = [framework.copy_of(it) for it in args] if copy else args
    return outputs, lambda given: function._apply("vjp", variables, of, kept, seeds_of(given, of))


def _of_arrays(
    function: "Function", args: Sequence[Any], wrt: Names | None
) -> tuple[Sequence[Any], Pullback]:
    call = Call(function, args)
    bound, place, reversal = call.bound, call.place, None
    variables, of = function._wrt(wrt, bound), bound.float_outputs
    bound.check_variables(variables, of)
    if bound.prefers_split(variables, of):
        outputs, tape = call.run(bound.operation("split", variables, of))
        reversal = bound.reversal(tape, variables, of)
    else:
        outputs = call.run(bound.operation("primal"))[0]

    def pullback(cotangents: Any) -> tuple[Any, ...]:
        seeds = seeds_of(cotangents, of)
        if _frameworks.adapter(seeds) is not None:
            return function._apply("vjp", variables, of, args, seeds)
        again = Call(function, args, place.again())
        if reversal is not None:
            return again.run_on(reversal, [], seeds)[0]
        return again.run(bound.operation("vjp", variables, of), seeds)[0]

    return outputs, pullback
