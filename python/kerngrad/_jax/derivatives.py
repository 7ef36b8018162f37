"""The primitive's tangent and transpose, from which JAX makes both modes at both orders.

`grad` traces the tangent and transposes it, so the forward derivative is never generated for it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from .._errors import refusal
from .._forms import Form
from .call import Call
from .primitive import PRIMITIVE, run


def tangent(
    operands: Sequence[Any], tangents: Sequence[Any], *, call: Call
) -> tuple[list[jax.Array], list[Any]]:
    """Gives the results and their tangents: a term for the inputs, and one for each slot."""
    results = run(call, operands)
    inputs, form = _sort(call, operands)
    of_inputs, of_seeds = _sort(call, tangents)
    terms = [form.along(_nonzero(of_inputs))]
    terms += [form.replaced(number, _nonzero(slot)) for number, slot in enumerate(of_seeds.slots)]

    wanted = [index for index, spec in call.subjects.items() if spec.has_float]
    parts = [_gradient(call, inputs, term, wanted) for term in terms]

    def total(index: int, result: jax.Array) -> Any:
        found = [part[index] for part in parts if index in part]
        if not found:
            return ad.Zero(jax.typeof(result).to_tangent_aval())
        return sum(found[1:], found[0]).astype(result.dtype)

    return results, list(map(total, call.subjects, results))


def transpose(cotangents: Sequence[Any], *operands: Any, call: Call) -> list[Any]:
    """Gives the cotangents of the seeds that JAX has left undefined, which are all in one slot."""
    inputs, form = _sort(call, operands)
    unknown = [{i: it.aval for i, it in slot.items() if _is_open(it)} for slot in form.slots]
    numbers = [number for number, slot in enumerate(unknown) if slot]
    if len(numbers) != 1 or any(map(_is_open, inputs.values())):
        raise refusal(
            f"`{call.function.name}` is not known to be linear, so it has no transpose",
            "use `jax.vjp`, which gives the transpose of a linear function too",
        )
    (number,) = numbers
    given = _nonzero(dict(zip(call.subjects, cotangents, strict=True)))
    found = _gradient(call, inputs, form.transposed(number, given), unknown[number])

    gradients: list[Any] = [None] * len(inputs)
    for slot, types in zip(form.slots, unknown, strict=True):
        gradients += [
            _sum_shared(found[i], types[i].shape) if i in types and i in found else None
            for i in slot
        ]
    return gradients


def _sort(call: Call, items: Sequence[Any]) -> tuple[dict[int, Any], Form[Any]]:
    """Deals an item for each operand to the inputs and the slots."""
    rest = iter(items)
    inputs = {index: next(rest) for index in call.positions}
    return inputs, Form.of(call.kind, call.wrt, call.of, rest)


def _gradient(
    call: Call, inputs: dict[int, Any], form: Form[Any], wanted: Iterable[int]
) -> dict[int, Any]:
    def zeros(index: int) -> jax.Array:
        spec = call.inputs[index]
        return jnp.zeros((1,) * len(call.batch) + spec.shape, spec.dtype)

    def derive(kind: str, wrt: tuple[int, ...], of: tuple[int, ...], seeds: list[Any]) -> list[Any]:
        return run(
            replace(call, kind=kind, wrt=wrt, of=of), [*inputs.values(), *map(_widen, seeds)]
        )

    return form.gradient(wanted, call.function.name, zeros, derive)


def _widen(seed: jax.Array) -> jax.Array:
    """Gives a tangent or cotangent the type in which derivatives are computed."""
    return seed.astype(jnp.promote_types(seed.dtype, jnp.float32))


def _is_open(operand: Any) -> bool:
    return bool(ad.is_undefined_primal(operand))


def _nonzero(slot: dict[int, Any]) -> dict[int, Any]:
    """Leaves out symbolic zeros, and the tangents of integers."""
    kept = {index: it for index, it in slot.items() if not isinstance(it, ad.Zero)}
    return {index: it for index, it in kept.items() if it.dtype != jax.dtypes.float0}


def _sum_shared(gradient: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """Sums over the items of a batch that share an operand of this shape."""
    axes = [axis for axis, extent in enumerate(shape) if extent != gradient.shape[axis]]
    return gradient.sum(axes, keepdims=True) if axes else gradient


ad.primitive_jvps[PRIMITIVE] = tangent
ad.primitive_transposes[PRIMITIVE] = transpose
