"""Sorts a caller's arguments into operands and constants, and checks them."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._element import Element, flattened
from .._errors import usage
from .._forms import gives_cotangents
from .._function import Function
from .._launch import not_a_number
from .._spec import VALUE, Spec, is_struct, name_of
from .call import Call


def as_operands(
    function: Function, args: Sequence[Any], wrt: Sequence[int] = ()
) -> tuple[Call, list[Any]]:
    """Gives the call and its operands, among which are the inputs in `wrt`."""
    inputs = [_describe(function, index, value) for index, value in enumerate(args)]
    bound = function._bind(tuple(inputs))
    operands = []
    for index, (value, spec) in enumerate(zip(args, bound.inputs, strict=True)):
        name, element = function._phrases[index], bound.values.get(index)
        if spec is None:
            continue
        if element and not _holds_array(value) and index not in wrt and _suits_a_constant(spec):
            element.encode(name, value)
            inputs[index] = value if element.scalar else tuple(flattened(value))
            continue
        if element and not function._by_value[index] and _is_narrowed(spec):
            # A recording takes a float that none of its kernels reads for a double.
            spec = Spec((), "float32")
        _check_dtype(name, spec)
        inputs[index] = spec
        operands.append(_as_array(name, value, spec, element) if element else value)
    for name, spec in zip(bound.output_names, bound.outputs, strict=True):
        _check_dtype(name, spec)
    return Call(function, tuple(inputs)), operands


def plain_constants(function: Function, args: Sequence[Any]) -> tuple[int, ...] | None:
    """Gives the positions of the constants, if `jit` would pass every argument on as it is."""
    constants = []
    for index, value in enumerate(args):
        if type(value) in (int, float):
            dtype = function._by_value[index]
            if dtype == "float32" and type(value) is float and not function._is_static(index):
                continue
            if type(value) is float or (dtype or "").startswith("float"):
                return None
            constants.append(index)
        elif isinstance(value, jax.core.Tracer) or not isinstance(value, jax.Array):
            return None
    return tuple(constants)


def as_seeds(call: Call, seeds: Sequence[Any]) -> list[Any]:
    """Gives the seeds of a derivative as its operands."""
    bound = call.bound
    bound.check_variables(call.wrt, call.of)
    due = [(f"the tangent of `{bound.input_names[i]}`", call.inputs[i]) for i in call.wrt]
    if gives_cotangents(call.kind):
        first = [(f"the cotangent of {bound.output_names[i]}", bound.outputs[i]) for i in call.of]
        due = first + due if call.kind == "hvp" else first
    return [_as_seed(name, seed, spec) for (name, spec), seed in zip(due, seeds, strict=True)]


def _as_seed(name: str, seed: Any, spec: Spec) -> Any:
    if not _is_typed(seed):
        return _from_lanes(name, seed, spec.shadow())
    given = Spec(seed.shape, name_of(seed.dtype))
    if given not in (spec, spec.shadow()):
        raise usage(f"{name} is {given}", f"pass {spec}")
    return seed.astype(spec.shadow().dtype)


def _describe(function: Function, index: int, value: Any) -> Any:
    if not _holds_array(value):
        return function._describe(index, value)
    name = function.inputs[index]
    if function._is_static(index):
        raise not_a_number(name)
    if not _is_typed(value) and function._by_value[index]:
        return VALUE
    if isinstance(value, tuple | list):
        raise usage(f"`{name}` is a {type(value).__name__} of arrays", "join them with `jnp.stack`")
    if not isinstance(value.dtype, np.dtype):
        raise usage(f"`{name}` is a {value.dtype}", "pass a key's bits, from `jax.random.key_data`")
    if not all(isinstance(extent, int) for extent in value.shape):
        raise usage(f"`{name}` has the symbolic shape {value.shape}", "trace it for each size")
    spec = Spec(value.shape, name_of(value.dtype))
    is_recording = not function.outputs
    return VALUE if is_recording and not _is_typed(value) and spec.has_float else spec


def _holds_array(value: Any) -> bool:
    lanes = value if isinstance(value, tuple | list) else [value]
    return any(isinstance(lane, jax.Array | np.ndarray) for lane in lanes)


def _is_typed(value: Any) -> bool:
    """Tells an array from a Python number, which `jit` makes a weakly typed scalar."""
    if isinstance(value, jax.Array):
        return value.ndim > 0 or not jax.typeof(value).weak_type
    return isinstance(value, np.ndarray)


def _suits_a_constant(spec: Spec) -> bool:
    """An integer may bound a loop, whose tape is then sized without waiting for the device."""
    return not spec.dtype.startswith("float") or _is_narrowed(spec)


def _as_array(name: str, value: Any, spec: Spec, element: Element) -> Any:
    """Gives what is passed by value the type of its parameter."""
    if _holds_array(value):
        return _from_lanes(name, value, spec)
    return np.frombuffer(element.encode(name, value), spec.dtype, spec.size).reshape(spec.shape)


def _from_lanes(name: str, value: Any, spec: Spec) -> jax.Array:
    """Converts a number or a tuple of them, any of which may be traced."""
    is_vector = isinstance(value, tuple | list)

    def fits(lane: Any) -> bool:
        if _is_typed(lane):
            return Spec(lane.shape, name_of(lane.dtype)) == Spec((), spec.dtype)
        is_number = isinstance(lane, jax.Array | np.number | int | float)
        return is_number and jnp.result_type(lane).kind in ("fiub" if spec.has_float else "iub")

    shape = (len(value),) if is_vector else ()
    if shape != spec.shape or not all(map(fits, value if is_vector else [value])):
        raise usage(f"{name} was given {value!r}", f"pass {spec}")
    return jnp.asarray(value, spec.dtype)


def _is_narrowed(spec: Spec) -> bool:
    return spec.dtype in ("float64", "int64", "uint64") and not jax.enable_x64.value


def _check_dtype(name: str, spec: Spec) -> None:
    if is_struct(spec.dtype):
        raise usage(
            f"{name} holds structs of mixed types, for which JAX has no arrays",
            "give the kernel a parameter for each field",
        )
    if _is_narrowed(spec):
        raise usage(
            f"{name} is {spec.dtype}, which JAX would cut to 32 bits",
            'call `jax.config.update("jax_enable_x64", True)` before making any array',
        )
