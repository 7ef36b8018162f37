"""The primitive, with its types, its batching and its lowering to XLA."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir, xla

from .. import _native
from .._errors import usage
from .call import Call

TARGET = "kerngrad"
"""What XLA knows the handlers by."""
FORMAT = 1
"""Of the attributes and buffers, which `crates/python/src/xla/request.rs` reads."""

PRIMITIVE = Primitive("kerngrad")
PRIMITIVE.multiple_results = True


def run(call: Call, operands: Sequence[Any]) -> list[jax.Array]:
    """Applies the primitive.

    Under `shard_map`, every operand is first marked as varying wherever any does. That moves no
    data, but its transpose is the sum of a replicated input's gradient over the devices.
    """
    varying = [jax.typeof(operand).manual_axis_type.varying for operand in operands]
    if anywhere := frozenset().union(*varying):
        operands = [
            jax.lax.pcast(operand, tuple(sorted(anywhere - own, key=str)), to="varying")
            for operand, own in zip(operands, varying, strict=True)
        ]
    return list(PRIMITIVE.bind(*operands, call=call))


def result_types(*operands: Any, call: Call) -> list[Any]:
    """Gives the types of the results, which generates no derivative."""
    for operand in operands:
        manual = operand.manual_axis_type
        spec = operand.sharding.spec
        if any(spec.partitions) or spec.unreduced or manual.unreduced or manual.reduced:
            raise usage(
                f"`{call.function.name}` takes whole arrays, and was given {operand}",
                "call it under `jax.shard_map` for a launch on each device's part, or gather the "
                "array with `jax.reshard`",
            )
    model = max(operands, key=lambda operand: not operand.sharding.mesh.empty)
    whole = model.sharding.update(spec=jax.sharding.PartitionSpec())
    return [
        model.update(call.batch + spec.shape, np.dtype(spec.dtype), False, sharding=whole)
        for spec in call.results
    ]


def batched(
    operands: Sequence[Any], axes: Sequence[int | None], *, call: Call
) -> tuple[list[jax.Array], list[int]]:
    """Adds an axis to the batch. An operand that the items share is not broadcast."""
    pairs = list(zip(operands, axes, strict=True))
    size = next(operand.shape[axis] for operand, axis in pairs if axis is not None)
    moved = [it[None] if axis is None else jnp.moveaxis(it, axis, 0) for it, axis in pairs]
    results = run(replace(call, batch=(size, *call.batch)), moved)
    return results, [0] * len(results)


def lower(context: Any, *operands: Any, call: Call) -> Any:
    """Generates the operation, and emits a custom call that names it."""
    operation = call.bound.operation(call.kind, call.wrt, call.of)
    name = f"{call.function.name}-{call.kind}-{operation.digest}"
    _native.xla_register(name, operation.native)
    attributes = {"format": np.int64(FORMAT), "name": name, "batch_axes": np.int64(len(call.batch))}
    return jax.ffi.ffi_lowering(TARGET)(context, *operands, **attributes)


PRIMITIVE.def_impl(partial(xla.apply_primitive, PRIMITIVE))
PRIMITIVE.def_abstract_eval(result_types)
batching.primitive_batchers[PRIMITIVE] = batched
for platform, address in _native.xla_handlers().items():
    # JAX holds a registration back until it has loaded that platform, which it knows in capitals.
    known_as = platform if platform == "cpu" else platform.upper()
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(address), platform=known_as)
    mlir.register_lowering(PRIMITIVE, lower, platform=platform)
